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
        let host = self.policies.builder().load()?;
        let warnings = problems::warn(&host.status());
        let warned = terminal::count(warnings, "warning", "warnings");
        ensure!(
            warnings == 0 || !self.strict,
            "{warned}, which --strict refuses."
        );
        let count = terminal::count(host.policies().len(), "policy", "policies");
        let warned = if warnings > 0 {
            format!(", {warned}")
        } else {
            String::new()
        };
        Ok(writeln!(
            terminal::out(),
            "{GREEN}ok:{GREEN:#} {count}{warned}, revision {}",
            host.revision()
        )?)
    }
}
