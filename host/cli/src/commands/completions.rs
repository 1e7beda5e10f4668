//! `callward completions`

use std::io::Write;

use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::Shell;

#[derive(Args)]
#[command(after_help = "\
Example:
  callward completions bash > ~/.local/share/bash-completion/completions/callward")]
pub(crate) struct Completions {
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self) -> Result<()> {
        // The script goes into memory first, because the generator panics if it cannot write.
        let mut script = Vec::new();
        let mut command = crate::Arguments::command();
        clap_complete::generate(self.shell, &mut command, "callward", &mut script);
        std::io::stdout().write_all(&script)?;
        Ok(())
    }
}
