//! `callward test`

use std::io::{self, Write};

use anyhow::{Result, ensure};
use callward::Host;
use clap::Args;

use crate::authoring::project;
use crate::authoring::scenario::{self, Failure, File, Reached, Scenario};
use crate::io::problems;
use crate::io::terminal::{self, DIM, GREEN, RED, Safe, YELLOW};
use crate::open::{self, Policies};
use crate::{FAILED, SUCCEEDED};

#[derive(Args)]
#[command(after_help = "\
Scenarios are in the folder's NAME.test.toml files. Each runs with an empty store, on the \
policies of its own folder and of those before it.
Exits with 1 if a scenario fails, and with 2 if the folder or a scenario file cannot be read, \
or if a project's .wasm file is older than its sources.")]
pub(crate) struct Test {
    #[command(flatten)]
    policies: Policies,
    /// Only the scenarios whose name holds this
    filter: Option<String>,
}

impl Test {
    pub(super) fn run(self) -> Result<u8> {
        let folders = self.policies.folders()?;
        for folder in &folders {
            project::refuse_stale(folder)?;
        }
        let host = open::builder(&folders)?.load()?;
        problems::warn(&host.status());

        let mut out = terminal::out();
        let mut reached = Reached::new();
        let mut passed = 0;
        let mut failed = 0;
        let mut so_far = Vec::new();
        for folder in &folders {
            // A later folder may tighten what an earlier one's scenarios expect, so it is left out.
            so_far.push(folder.clone());
            let host = if so_far.len() == folders.len() {
                host.clone()
            } else {
                open::builder(&so_far)?.load()?
            };
            for file in &scenario::read_folder(folder)? {
                for scenario in file.scenarios.iter().filter(|each| self.wants(each)) {
                    match scenario::run(&host, so_far.len(), scenario, &mut reached) {
                        Ok(()) => {
                            passed += 1;
                            writeln!(out, "{GREEN}ok{GREEN:#}    {}", Safe(&scenario.name))?;
                        }
                        Err(failure) => {
                            failed += 1;
                            write_failure(&mut out, file, scenario, &failure)?;
                        }
                    }
                }
            }
        }
        ensure!(
            passed + failed > 0,
            "There is no such scenario in a NAME.test.toml file of {}.",
            terminal::paths(&folders)
        );
        if self.filter.is_none() {
            write_unreached(&mut out, &unreached(&host, &reached))?;
        }
        writeln!(out, "\n{passed} passed, {failed} failed")?;
        Ok(if failed == 0 { SUCCEEDED } else { FAILED })
    }

    fn wants(&self, scenario: &Scenario) -> bool {
        self.filter
            .as_ref()
            .is_none_or(|part| scenario.name.contains(part))
    }
}

fn write_failure(
    out: &mut impl Write,
    file: &File,
    scenario: &Scenario,
    failure: &Failure,
) -> io::Result<()> {
    writeln!(out, "{RED}FAIL{RED:#}  {}", Safe(&scenario.name))?;
    let location = file.location(failure.offset);
    writeln!(out, "      {DIM}{}{DIM:#}", Safe(location))?;
    for line in &failure.explanation {
        writeln!(out, "      {}", Safe(line))?;
    }
    Ok(())
}

/// A line for each rule that no scenario reached, and for each policy without rules that never ran.
fn unreached(host: &Host, reached: &Reached) -> Vec<String> {
    let mut lines = Vec::new();
    for policy in host.policies() {
        let name = policy.name();
        let reached_rules = reached.get(name);
        if reached_rules.is_none() && policy.rules().is_empty() {
            lines.push(format!("{name}  (it judged no event)"));
        }
        for rule in policy.rules() {
            if !reached_rules.is_some_and(|rules| rules.contains(rule)) {
                lines.push(format!("{name}  {rule}"));
            }
        }
    }
    lines
}

fn write_unreached(out: &mut impl Write, lines: &[String]) -> io::Result<()> {
    if !lines.is_empty() {
        writeln!(out, "\n{YELLOW}No scenario reached:{YELLOW:#}")?;
    }
    for line in lines {
        writeln!(out, "  {}", Safe(line))?;
    }
    Ok(())
}
