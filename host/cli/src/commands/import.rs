//! `callward import`

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;

use crate::authoring::omnigent::{self, Imported};
use crate::io::files;
use crate::io::terminal::{self, GREEN, RED, Safe, YELLOW};
use crate::{FAILED, SUCCEEDED};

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
        let text = files::read_text(&self.file)?;
        let config = serde_saphyr::from_str(&text)
            .with_context(|| format!("{} is not valid YAML", self.file.display()))?;
        let imported = omnigent::translate(&config)?;
        if !imported.translated.is_empty() {
            files::write_new(&self.policies, &imported.files)?;
        }
        write_report(&mut terminal::out(), &imported)?;
        if imported.untranslated.is_empty() {
            Ok(SUCCEEDED)
        } else {
            Ok(FAILED)
        }
    }
}

fn write_report(out: &mut impl Write, imported: &Imported) -> io::Result<()> {
    for name in &imported.translated {
        writeln!(out, "{GREEN}translated{GREEN:#}      {}", Safe(name))?;
    }
    for policy in &imported.untranslated {
        let name = Safe(&policy.name);
        let reason = Safe(&policy.reason);
        writeln!(out, "{RED}not translated{RED:#}  {name}: {reason}")?;
    }
    for note in &imported.notes {
        writeln!(out, "{YELLOW}note:{YELLOW:#} {note}")?;
    }
    Ok(())
}
