//! `callward check`

use std::io::Write;

use anyhow::{Result, ensure};
use clap::Args;

use crate::io::problems;
use crate::io::terminal::{self, GREEN};
use crate::open::Policies;

#[derive(Args)]
#[command(after_help = "Exits with 0 if the folder loads, and with 2 if it does not.")]
pub(crate) struct Check {
    #[command(flatten)]
    policies: Policies,
    /// Exit with 2 if there is a warning, too
    #[arg(long)]
    strict: bool,
}

impl Check {
    pub(super) fn run(self) -> Result<()> {
        let host = self.policies.builder()?.load()?;
        let mut summary = terminal::count(host.policies().len(), "policy", "policies");
        let warning_count = problems::warn(&host.status());
        if warning_count > 0 {
            let warnings = terminal::count(warning_count, "warning", "warnings");
            ensure!(!self.strict, "{warnings}, which --strict refuses.");
            summary += &format!(", {warnings}");
        }
        let revision = host.revision();
        let mut out = terminal::out();
        writeln!(out, "{GREEN}ok:{GREEN:#} {summary}, revision {revision}")?;
        Ok(())
    }
}
