//! `callward policies`

use std::io::Write;

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use crate::io::terminal::{self, BOLD, DIM, Format, Safe};
use crate::open;

#[derive(Args)]
pub(crate) struct Policies {
    #[command(flatten)]
    folder: open::Policies,
    #[command(flatten)]
    format: Format,
}

impl Policies {
    pub(super) fn run(self) -> Result<()> {
        let (host, mut out) = (self.folder.builder().load()?, terminal::out());
        if self.format.is_json() {
            return Ok(host.policies().iter().try_for_each(terminal::write_json)?);
        }
        for policy in host.policies() {
            let fields = json!(policy);
            let field = |pointer| fields.pointer(pointer).map(text).unwrap_or_default();
            let mode = if policy.is_monitor() {
                "  (monitor)"
            } else {
                ""
            };
            writeln!(out, "{BOLD}{}{BOLD:#}{mode}", Safe(policy.name()))?;
            let memory = fields.get("memory").and_then(Value::as_u64).unwrap_or(0) as f64
                / f64::from(1 << 20);
            let lines = [
                (
                    "component",
                    format!(
                        "{} {}",
                        field("/component/name"),
                        field("/component/version")
                    ),
                ),
                ("phases", field("/phases")),
                ("tools", field("/tools")),
                (
                    "limits",
                    format!(
                        "{} fuel, {:?}, {memory:.1} MiB, {}",
                        field("/fuel"),
                        policy.timeout(),
                        field("/isolation")
                    ),
                ),
                ("state", field("/state")),
                ("digest", field("/digest")),
            ];
            for (label, value) in lines.iter().filter(|(_, value)| !value.is_empty()) {
                writeln!(out, "  {DIM}{label:<11}{DIM:#}{}", Safe(value))?;
            }
        }
        Ok(writeln!(out, "\nrevision {}", host.revision())?)
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}
