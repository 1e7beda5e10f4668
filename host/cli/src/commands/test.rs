//! `callward test`

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use callward::Host;
use clap::Args;

use crate::FAILED;
use crate::authoring::scenario::{self, Reached};
use crate::io::terminal::{self, DIM, GREEN, RED, Safe, YELLOW};
use crate::open::Policies;

#[derive(Args)]
#[command(after_help = "\
Scenarios are in the folder's NAME.test.toml files. Each runs on all of the policies, with an empty store.
Exits with 1 if a scenario fails, and with 2 if the folder or a scenario file cannot be read.")]
pub(crate) struct Test {
    #[command(flatten)]
    policies: Policies,
    /// Only the scenarios whose name holds this
    filter: Option<String>,
}

impl Test {
    pub(super) fn run(self) -> Result<u8> {
        let host = self.policies.builder().load()?;
        crate::io::problems::warn(&host.status());
        let paths = scenario_files(&self.policies.policies)?;
        let files = paths
            .iter()
            .map(|path| scenario::File::read(path))
            .collect::<Result<Vec<_>>>()?;
        let (mut out, mut reached, mut passed, mut failed) =
            (terminal::out(), Reached::new(), 0, 0);
        for (path, file) in paths.iter().zip(&files) {
            for scenario in file
                .scenarios()
                .filter(|scenario| scenario.name.contains(self.filter.as_deref().unwrap_or("")))
            {
                let Err(failure) = scenario::run(&host, file, scenario, &mut reached) else {
                    passed += 1;
                    writeln!(out, "{GREEN}ok{GREEN:#}    {}", Safe(&scenario.name))?;
                    continue;
                };
                failed += 1;
                writeln!(out, "{RED}FAIL{RED:#}  {}", Safe(&scenario.name))?;
                writeln!(
                    out,
                    "      {DIM}{}:{}{DIM:#}",
                    Safe(path.display()),
                    failure.line
                )?;
                failure
                    .lines
                    .iter()
                    .try_for_each(|line| writeln!(out, "      {}", Safe(line)))?;
            }
        }
        ensure!(
            passed + failed > 0,
            "There is no such scenario in a NAME.test.toml file of {}.",
            self.policies.policies.display()
        );
        if self.filter.is_none() {
            write_unreached(&mut out, &host, &reached)?;
        }
        writeln!(out, "\n{passed} passed, {failed} failed")?;
        Ok(if failed == 0 { 0 } else { FAILED })
    }
}

/// The folder has loaded, so it has no loop of links.
fn scenario_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        let path = entry?.path();
        let name = path
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        if name.starts_with('.') {
            continue;
        } else if name.ends_with(".test.toml") {
            files.push(path);
        } else if path.is_dir() {
            files.extend(scenario_files(&path).unwrap_or_default());
        }
    }
    files.sort();
    Ok(files)
}

fn write_unreached(out: &mut impl Write, host: &Host, reached: &Reached) -> io::Result<()> {
    let mut unreached = Vec::new();
    for policy in host.policies() {
        let none = BTreeSet::new();
        let rules = reached.get(policy.name());
        let missed = policy
            .rules()
            .iter()
            .filter(|rule| !rules.unwrap_or(&none).contains(*rule));
        unreached.extend(missed.map(|rule| format!("{}  {rule}", policy.name())));
        if rules.is_none() && policy.rules().is_empty() {
            unreached.push(format!("{}  (it judged no event)", policy.name()));
        }
    }
    if !unreached.is_empty() {
        writeln!(out, "\n{YELLOW}No scenario reached:{YELLOW:#}")?;
    }
    unreached
        .iter()
        .try_for_each(|line| writeln!(out, "  {}", Safe(line)))
}
