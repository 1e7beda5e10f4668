//! `callward check`

use std::io::Write;

use anyhow::Result;
use clap::Args;

use crate::open::Policies;
use crate::terminal::{self, GREEN};

#[derive(Args)]
#[command(after_help = "Exits with 0 if the folder loads, and with 2 if it does not.")]
pub(crate) struct Check {
    #[command(flatten)]
    policies: Policies,
}

impl Check {
    pub(super) fn run(self) -> Result<()> {
        let host = self.policies.builder().load()?;
        let count = terminal::count(host.policies().len(), "policy", "policies");
        Ok(writeln!(terminal::out(), "{GREEN}ok:{GREEN:#} {count}, revision {}", host.revision())?)
    }
}
