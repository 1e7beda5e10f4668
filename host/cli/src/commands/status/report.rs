//! Finds all that `callward status` reports. These types are its JSON.

use std::path::{Path, PathBuf};

use anyhow::Result;
use callward::{Approval, ApprovalStatus, LoadError, RecordFilter, Verdict};
use serde::Serialize;

use crate::adapters::hook::settings::{Installed, Obstacle, duplicates};
use crate::adapters::hook::{Runtime, Scope, Setup, judge};
use crate::io::facts::quote;
use crate::io::gist::Gist;
use crate::io::{question, terminal};
use crate::open::{self, Policies, StoreOption};

#[derive(Default, Serialize)]
pub(super) struct Report {
    /// Whether there is a hook, and every one is in force.
    pub(super) guarded: bool,
    pub(super) runtimes: Vec<RuntimeReport>,
    pub(super) folders: Vec<FoldersReport>,
    pub(super) stores: Vec<StoreReport>,
    pub(super) problems: Vec<Problem>,
}

#[derive(Serialize)]
pub(super) struct RuntimeReport {
    pub(super) runtime: &'static str,
    pub(super) hooks: Vec<HookReport>,
}

#[derive(Serialize)]
pub(super) struct HookReport {
    pub(super) scope: Scope,
    pub(super) file: String,
    pub(super) in_force: bool,
    /// Whether the runtime trusts it, or needs no trust.
    pub(super) trusted: bool,
    pub(super) policies: Vec<String>,
    store: Option<String>,
}

/// The folders that one hook loads together.
#[derive(Serialize)]
pub(super) struct FoldersReport {
    pub(super) policies: Vec<String>,
    pub(super) loads: bool,
    pub(super) revision: Option<String>,
    pub(super) warnings: Vec<String>,
}

#[derive(Default, Serialize)]
pub(super) struct StoreReport {
    pub(super) store: String,
    pub(super) usable: bool,
    pub(super) last_decision: Option<String>,
    pub(super) pending: Vec<Pending>,
}

#[derive(Serialize)]
pub(super) struct Pending {
    pub(super) id: String,
    pub(super) about: String,
    pub(super) reasons: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct Problem {
    /// `error` if a guard is not in force because of it, and otherwise `warning`.
    pub(super) severity: &'static str,
    pub(super) runtime: Option<&'static str>,
    pub(super) problem: String,
    pub(super) remedy: String,
}

impl Problem {
    pub(super) fn is_error(&self) -> bool {
        self.severity == "error"
    }
}

impl Report {
    /// The report for sessions that start in `start`. If `are_required`, each must have a hook.
    pub(super) fn of(runtimes: &[&'static Runtime], are_required: bool, start: &Path) -> Self {
        let mut report = Self::default();
        for &runtime in runtimes {
            let installed = Installed::all(runtime, start);
            if installed.is_empty() && are_required {
                let remedy = format!("Run `callward hook install {}`.", runtime.name);
                report.add(
                    Some(runtime),
                    Obstacle::fatal("No hook is installed.", remedy),
                );
            }
            if let Some(obstacle) = duplicates(&installed) {
                report.add(Some(runtime), obstacle);
            }
            let hooks = installed
                .iter()
                .map(|hook| report.examine(hook, start))
                .collect();
            report.runtimes.push(RuntimeReport {
                runtime: runtime.name,
                hooks,
            });
        }
        let has_hook = report.runtimes.iter().any(|each| !each.hooks.is_empty());
        if !has_hook && !are_required {
            report.examine_without_hooks();
        }
        report.guarded = has_hook && !report.problems.iter().any(Problem::is_error);
        report
    }

    fn add(&mut self, runtime: Option<&Runtime>, obstacle: Obstacle) {
        self.problems.push(Problem {
            severity: if obstacle.is_fatal {
                "error"
            } else {
                "warning"
            },
            runtime: runtime.map(|runtime| runtime.name),
            problem: obstacle.problem,
            remedy: obstacle.remedy,
        });
    }

    fn examine(&mut self, hook: &Installed, start: &Path) -> HookReport {
        let obstacles = hook.obstacles(start);
        let mut report = HookReport {
            scope: hook.scope,
            file: hook.file.display().to_string(),
            in_force: !obstacles.iter().any(|obstacle| obstacle.is_fatal),
            trusted: !obstacles.iter().any(|obstacle| obstacle.is_about_trust),
            policies: Vec::new(),
            store: None,
        };
        for obstacle in obstacles {
            self.add(Some(hook.runtime), obstacle);
        }
        if let Some(setup) = hook.setup(start) {
            let store = setup.store();
            report.policies = folder_names(&setup);
            report.store = store.as_deref().map(open::shown).ok();
            report.in_force &= self.examine_folders(&setup);
            report.in_force &= self.examine_store(store);
        }
        report
    }

    /// With no hook, the folder and the store that other commands would use are still of interest.
    fn examine_without_hooks(&mut self) {
        let mut remedy = "Run `callward hook install RUNTIME`.";
        match Policies::default().folders() {
            Ok(folders) => drop(self.examine_folders(&Setup::with_folders(folders))),
            Err(_) => remedy = "Run `callward init`, and then `callward hook install RUNTIME`.",
        }
        self.examine_store(StoreOption::default().path());
        self.add(
            None,
            Obstacle::warning(
                "No hook is installed, so no coding agent is guarded.",
                remedy,
            ),
        );
    }

    /// Returns whether they load. Each list of folders is loaded once.
    fn examine_folders(&mut self, setup: &Setup) -> bool {
        let policies = folder_names(setup);
        if let Some(known) = self.folders.iter().find(|known| known.policies == policies) {
            return known.loads;
        }
        let options: Vec<_> = policies
            .iter()
            .map(|folder| format!("--policies {}", quote(folder)))
            .collect();
        let remedy = format!(
            "Mend that. `callward check {}` shows it in place.",
            options.join(" ")
        );
        let mut report = FoldersReport {
            policies,
            loads: false,
            revision: None,
            warnings: Vec::new(),
        };
        match judge::host_builder(setup).and_then(|builder| Ok(builder.load()?)) {
            Ok(host) => {
                report.loads = true;
                report.revision = Some(host.revision());
                report.warnings = host
                    .status()
                    .warnings()
                    .iter()
                    .map(ToString::to_string)
                    .collect();
                for warning in &report.warnings {
                    self.add(None, Obstacle::warning(warning, &remedy));
                }
            }
            Err(error) => {
                let problem =
                    format!("The policies do not load, so every step is blocked. {error:#}");
                let remedy = if error.is::<LoadError>() {
                    &remedy
                } else {
                    "Run `callward init`."
                };
                self.add(None, Obstacle::fatal(problem, remedy));
            }
        }
        let loads = report.loads;
        self.folders.push(report);
        loads
    }

    /// Returns whether it can be used. Each store is opened once.
    fn examine_store(&mut self, location: Result<PathBuf>) -> bool {
        let store = location.as_deref().map(open::shown).unwrap_or_default();
        if let Some(known) = self.stores.iter().find(|known| known.store == store) {
            return known.usable;
        }
        let mut report = StoreReport {
            store,
            ..StoreReport::default()
        };
        match location.and_then(|location| report.read(&location)) {
            Ok(()) => report.usable = true,
            Err(error) => {
                let problem =
                    format!("The store cannot be used, so every step is blocked. {error:#}");
                let remedy = "Mend it, or install the hook again with another --store.";
                self.add(None, Obstacle::fatal(problem, remedy));
            }
        }
        let usable = report.usable;
        self.stores.push(report);
        usable
    }
}

impl StoreReport {
    fn read(&mut self, location: &Path) -> Result<()> {
        // The first decision makes the file.
        if !open::is_url(location) && !location.try_exists()? {
            return Ok(());
        }
        let store = open::store(location)?;
        let mut times = Vec::new();
        // Only a decision has a result.
        for result in [Verdict::Allow, Verdict::Ask, Verdict::Deny] {
            let newest = store.records(&RecordFilter::default().result(result).last(1))?;
            times.extend(newest.iter().map(callward::Record::time));
        }
        self.last_decision = times
            .into_iter()
            .max()
            .map(|time| terminal::time(time).to_string());
        let approvals = store.approvals()?;
        let waiting = approvals
            .iter()
            .filter(|each| each.status() == ApprovalStatus::Pending);
        self.pending = waiting.map(Pending::of).collect();
        Ok(())
    }
}

impl Pending {
    fn of(approval: &Approval) -> Self {
        let subject = question::subject(approval.tool(), approval.phase());
        Self {
            id: approval.id().to_owned(),
            about: format!("{subject} {}", Gist::of_approval(approval).start()),
            reasons: approval
                .asks()
                .iter()
                .map(|ask| ask.reason().to_owned())
                .collect(),
        }
    }
}

fn folder_names(setup: &Setup) -> Vec<String> {
    let folders = setup
        .folders()
        .or_else(|_| open::user_folder().map(|own| vec![own]));
    let folders = folders.unwrap_or_default();
    folders
        .iter()
        .map(|folder| folder.display().to_string())
        .collect()
}
