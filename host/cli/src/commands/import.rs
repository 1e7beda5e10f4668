//! `callward import`

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;

use crate::FAILED;
use crate::authoring::omnigent;
use crate::io::files;
use crate::io::terminal::{self, GREEN, RED, Safe, YELLOW};

#[derive(Args)]
#[command(
    after_help = "Exits with 1 if any policy could not be translated. The others are still written."
)]
pub(crate) struct Import {
    /// omnigent's config.yaml: a bundle's, a single-file agent's or a server's
    file: PathBuf,
    /// The folder to make
    #[arg(
        long,
        short,
        visible_alias = "out",
        value_name = "DIR",
        default_value = "policies"
    )]
    policies: PathBuf,
}

impl Import {
    pub(super) fn run(self) -> Result<u8> {
        let config = serde_saphyr::from_str(&files::read_text(&self.file)?);
        let imported = omnigent::translate(
            &config.with_context(|| format!("{} is not valid YAML", self.file.display()))?,
        )?;
        if !imported.translated.is_empty() {
            files::write_new(&self.policies, &imported.files)?;
        }
        let mut out = terminal::out();
        for name in &imported.translated {
            writeln!(out, "{GREEN}translated{GREEN:#}      {}", Safe(name))?;
        }
        for (name, why) in &imported.left {
            writeln!(
                out,
                "{RED}not translated{RED:#}  {}: {}",
                Safe(name),
                Safe(why)
            )?;
        }
        for note in &imported.notes {
            writeln!(out, "{YELLOW}note:{YELLOW:#} {}", Safe(note))?;
        }
        Ok(if imported.left.is_empty() { 0 } else { FAILED })
    }
}
