//! `callward inspect`

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use callward::{ComponentInfo, user_cache_dir};
use clap::Args;
use serde_json::{Value, json};

use crate::io::terminal::{self, DIM, Format, Safe};

#[derive(Args)]
pub(crate) struct Inspect {
    /// A .wasm file
    file: PathBuf,
    #[command(flatten)]
    format: Format,
}

impl Inspect {
    pub(super) fn run(self) -> Result<()> {
        let info = ComponentInfo::inspect(&self.file, user_cache_dir().as_deref())?;
        if self.format.is_json() {
            return Ok(terminal::write_json(&info)?);
        }
        let (mut out, fields) = (terminal::out(), json!(info));
        for key in ["name", "version", "phases", "size", "sha256", "imports"] {
            let lines = match fields.get(key) {
                Some(Value::Array(items)) => items
                    .iter()
                    .filter_map(Value::as_str)
                    .map(str::to_owned)
                    .collect(),
                Some(Value::Number(size)) => vec![format!("{size} bytes")],
                other => vec![other.and_then(Value::as_str).unwrap_or_default().to_owned()],
            };
            for (label, line) in [key].into_iter().chain(std::iter::repeat("")).zip(lines) {
                writeln!(out, "{DIM}{label:<9}{DIM:#}{}", Safe(line))?;
            }
        }
        Ok(())
    }
}
