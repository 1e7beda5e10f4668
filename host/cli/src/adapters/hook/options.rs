//! The hook's command line, and the folders and the store that it names.

use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use callward_plumbing::folders;
use clap::{Args, Parser};
use serde::Serialize;

use super::Runtime;
use super::settings::repository_top;
use crate::open::{self, Policies, StoreOption};

/// This is below the shortest of the runtimes' own default timeouts, which is 30 s.
const DEFAULT_TIMEOUT: &str = "25s";
/// The variables that move a user's own policies, store and cache.
const FOLDER_VARIABLES: [&str; 5] = [
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
    "LOCALAPPDATA",
    "CALLWARD_CACHE_DIR",
];

/// Whose settings a hook is in.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Scope {
    System,
    User,
    Project,
}

impl Scope {
    /// The option that chooses it.
    pub(crate) fn flag(self) -> Option<&'static str> {
        match self {
            Self::System => Some("--system"),
            Self::User => None,
            Self::Project => Some("--project"),
        }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::System => "system",
            Self::User => "user",
            Self::Project => "project",
        })
    }
}

#[derive(Args, Clone)]
pub(crate) struct ScopeFlags {
    /// The hook of a project, whose settings can be committed. Relative paths start at the project
    #[arg(long)]
    project: bool,
    /// The hook of every user of this machine
    #[arg(long, conflicts_with = "project")]
    system: bool,
}

impl ScopeFlags {
    pub(crate) fn scope(&self) -> Scope {
        match self {
            Self { project: true, .. } => Scope::Project,
            Self { system: true, .. } => Scope::System,
            _ => Scope::User,
        }
    }
}

/// The options that `install` writes into the settings, and that the hook is then run with.
#[derive(Args, Clone)]
pub(crate) struct Options {
    /// A folder of policies. Each further one can only tighten those before it
    /// [default: $CALLWARD_POLICIES, or this user's own. Installing with --project first tries
    /// ./policies, and with --system /etc/callward/policies]
    #[arg(long, short, value_name = "DIR")]
    policies: Vec<PathBuf>,
    /// The store: an SQLite file or a postgres:// URL
    /// [default: $CALLWARD_STORE, or this user's own]
    #[arg(long, short, value_name = "STORE")]
    store: Option<PathBuf>,
    /// Nobody is there to answer, so deny what would ask
    #[arg(long)]
    pub(crate) unattended: bool,
}

impl Options {
    pub(crate) fn named_folders(&self) -> Vec<PathBuf> {
        let policies = self.policies.clone();
        Policies { policies }.named()
    }

    pub(crate) fn named_store(&self) -> Option<PathBuf> {
        let store = self.store.clone();
        StoreOption { store }.named()
    }
}

/// What follows `callward hook RUNTIME`.
#[derive(Parser, Clone)]
#[command(no_binary_name = true, about = None, long_about = None)]
pub(crate) struct HookArguments {
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    scope: ScopeFlags,
    /// Block if there is no decision by then. Keep it below the runtime's own limit
    #[arg(long, value_name = "TIME", default_value = DEFAULT_TIMEOUT)]
    #[arg(value_parser = humantime::parse_duration)]
    pub(crate) timeout: Duration,
}

impl HookArguments {
    /// What they mean for a session that was started in the folder `start`.
    pub(crate) fn setup(&self, runtime: &Runtime, start: &Path) -> Setup {
        let mut setup = Setup {
            scope: self.scope.scope(),
            folders: self.options.named_folders(),
            store: self.options.named_store(),
            project: None,
            is_unattended: self.options.unattended,
        };
        if setup.scope == Scope::System {
            // A runtime may give its hooks the variables of a repository's `.env`.
            setup.folders.clone_from(&self.options.policies);
            setup.store.clone_from(&self.options.store);
        }
        if setup.scope == Scope::Project {
            let project = project_of(runtime, start, &setup.folders);
            for path in setup.folders.iter_mut().chain(&mut setup.store) {
                *path = from_project(project, path);
            }
            setup.project = Some(project.to_owned());
        }
        setup
    }
}

/// What one run of a hook judges with.
#[derive(Clone)]
pub(crate) struct Setup {
    pub(crate) scope: Scope,
    /// The folders that are named. If there are none, the user's own is used.
    pub(crate) folders: Vec<PathBuf>,
    /// The store, if one is named.
    pub(crate) store: Option<PathBuf>,
    /// For a project's hook, the project. It is the workspace, wherever in it the session started.
    pub(crate) project: Option<PathBuf>,
    pub(crate) is_unattended: bool,
}

impl Setup {
    /// That of a user's hook which names only these folders.
    pub(crate) fn with_folders(folders: Vec<PathBuf>) -> Self {
        Self {
            scope: Scope::User,
            folders,
            store: None,
            project: None,
            is_unattended: false,
        }
    }

    /// A hook never falls back to `./policies`, since a repository could then choose its own guard.
    pub(crate) fn folders(&self) -> Result<Vec<PathBuf>> {
        if !self.folders.is_empty() {
            return Ok(self.folders.clone());
        }
        let own = open::user_folder()?;
        ensure!(
            own.exists(),
            "There is no folder of policies at {}. Make it with `callward init`.",
            own.display()
        );
        Ok(vec![own])
    }

    /// Fails if the machine's hook would use files that came with the repository around `start`.
    pub(crate) fn check_environment(&self, start: &Path) -> Result<()> {
        if self.scope != Scope::System {
            return Ok(());
        }
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let top = real(repository_top(start));
        if std::env::home_dir().is_some_and(|home| real(&home).starts_with(&top)) {
            return Ok(());
        }
        for name in FOLDER_VARIABLES {
            ensure!(
                !folders::from_variable(name).is_some_and(|path| real(&path).starts_with(&top)),
                "{name} names a folder in {}, which could then choose its own guard",
                top.display()
            );
        }
        Ok(())
    }

    pub(crate) fn store(&self) -> Result<PathBuf> {
        self.store.clone().map_or_else(open::user_store, Ok)
    }
}

/// The nearest folder at or above `start` that has the runtime's settings and these folders.
fn project_of<'a>(runtime: &Runtime, start: &'a Path, folders: &[PathBuf]) -> &'a Path {
    let is_project = |project: &&Path| {
        project.join(runtime.settings.project_file).exists()
            && folders
                .iter()
                .all(|path| from_project(project, path).exists())
    };
    start.ancestors().find(is_project).unwrap_or(start)
}

/// A path of a project's settings, which may start with `~`, on this machine.
fn from_project(project: &Path, path: &Path) -> PathBuf {
    if open::is_url(path) {
        return path.to_owned();
    }
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => project.join(path),
    }
}
