//! `callward new`

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clap::Args;

use crate::authoring::project::Language;
use crate::io::files;
use crate::io::terminal::{self, GREEN, Safe};

#[derive(Args)]
pub(crate) struct New {
    /// The folder to make. Its last name is the policy's
    name: PathBuf,
    /// The language
    #[arg(long, short, default_value = "cel")]
    lang: Language,
}

impl New {
    pub(super) fn run(self) -> Result<()> {
        let name = self.policy_name()?;
        files::write_new(&self.name, &self.lang.files(name))?;
        self.write_next_steps(name)?;
        Ok(())
    }

    fn policy_name(&self) -> Result<&str> {
        let name = match self.name.file_name().and_then(OsStr::to_str) {
            Some(name) if is_plain(name) => name,
            _ => bail!(
                "A policy's name starts with a letter, and has only letters, digits, `-` and `_`."
            ),
        };
        ensure!(
            !name.eq_ignore_ascii_case("callward"),
            "That name is taken by the folder's own settings."
        );
        Ok(name)
    }

    fn write_next_steps(&self, name: &str) -> io::Result<()> {
        let mut out = terminal::out();
        let folder = Safe(self.name.display());
        let main_file = self.lang.main_file(name);
        writeln!(
            out,
            "{GREEN}Made{GREEN:#} {folder}. The policy is in {main_file}. Next:\n"
        )?;
        writeln!(out, "  cd {folder}")?;
        for command in self.lang.first_commands() {
            writeln!(out, "  {command}")?;
        }
        writeln!(
            out,
            "\nTo enforce it, copy the files in policies/ to your policies folder."
        )
    }
}

/// Whether a name can go into file names, and into the source of each language, as it stands.
fn is_plain(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_')
}
