//! `callward status`: whether the coding agents that start in this folder are guarded.

mod report;
mod text;

use anyhow::{Context, Result};
use clap::Args;

use crate::adapters::hook::{Runtime, runtimes};
use crate::io::terminal;
use crate::{FAILED, SUCCEEDED};
use report::Report;

#[derive(Args)]
#[command(after_help = "\
It reads settings, and changes nothing. Run it in the folder where you start the agent.
Exits with 1 if a hook is installed and is not in force, or if a runtime that is named has none.")]
pub(crate) struct Status {
    /// Look only at these runtimes, and require that each is guarded
    #[arg(value_name = "RUNTIME")]
    runtimes: Vec<&'static Runtime>,
    /// Write one JSON object
    #[arg(long)]
    json: bool,
}

impl Status {
    pub(super) fn run(self) -> Result<u8> {
        let start = std::env::current_dir().context("Cannot find the current folder")?;
        let report = match self.runtimes.as_slice() {
            [] => Report::of(runtimes::ALL, false, &start),
            named => Report::of(named, true, &start),
        };
        if self.json {
            terminal::write_json(&report)?;
        } else {
            text::write(&mut terminal::out(), &report)?;
        }
        let has_error = report.problems.iter().any(|problem| problem.is_error());
        Ok(if has_error { FAILED } else { SUCCEEDED })
    }
}
