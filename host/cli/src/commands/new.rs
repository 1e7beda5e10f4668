//! `callward new`

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, ensure};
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
        let name = self
            .name
            .file_name()
            .and_then(|name| name.to_str())
            .unwrap_or_default();
        let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        ensure!(
            is_plain,
            "A policy's name starts with a letter, and has only letters, digits, `-` and `_`."
        );
        ensure!(
            !name.eq_ignore_ascii_case("callward"),
            "That name is taken by the folder's own settings."
        );
        files::write_new(&self.name, &self.lang.files(name))?;

        let (mut out, folder) = (terminal::out(), Safe(self.name.display()));
        let main_file = self.lang.main_file().replace("@NAME@", name);
        writeln!(
            out,
            "{GREEN}Made{GREEN:#} {folder}. The policy is in {main_file}. Next:\n\n  cd {folder}"
        )?;
        let steps = [
            (self.lang == Language::Js).then_some("npm install"),
            self.lang.unit_tests(),
            (self.lang != Language::Cel).then_some("callward build"),
            Some("callward test"),
        ];
        steps
            .into_iter()
            .flatten()
            .try_for_each(|step| writeln!(out, "  {step}"))?;
        Ok(writeln!(
            out,
            "\nTo enforce it, copy the files in policies/ to your policies folder."
        )?)
    }
}
