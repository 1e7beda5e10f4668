//! `callward inspect`

use std::fmt::Display;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use callward::{ComponentInfo, user_cache_dir};
use clap::Args;

use crate::io::terminal::{self, DIM, Format, Safe};

const LABEL_WIDTH: usize = 9;

#[derive(Args)]
pub(crate) struct Inspect {
    /// A .wasm file
    file: PathBuf,
    #[command(flatten)]
    format: Format,
}

impl Inspect {
    pub(super) fn run(self) -> Result<()> {
        let component = ComponentInfo::inspect(&self.file, user_cache_dir().as_deref())?;
        if self.format.is_json() {
            terminal::write_json(&component)?;
        } else {
            write_text(&mut terminal::out(), &component)?;
        }
        Ok(())
    }
}

fn write_text(out: &mut impl Write, component: &ComponentInfo) -> io::Result<()> {
    write_row(out, "name", component.name())?;
    write_row(out, "version", component.version())?;
    write_list(out, "phases", component.phases())?;
    write_row(out, "size", format!("{} bytes", component.size()))?;
    write_row(out, "sha256", component.sha256())?;
    write_list(out, "imports", component.imports())
}

/// Writes a row for each item, with the label on the first alone.
fn write_list(out: &mut impl Write, label: &str, items: &[impl Display]) -> io::Result<()> {
    for (index, item) in items.iter().enumerate() {
        let label = if index == 0 { label } else { "" };
        write_row(out, label, item)?;
    }
    Ok(())
}

fn write_row(out: &mut impl Write, label: &str, value: impl Display) -> io::Result<()> {
    writeln!(out, "{DIM}{label:<LABEL_WIDTH$}{DIM:#}{}", Safe(value))
}
