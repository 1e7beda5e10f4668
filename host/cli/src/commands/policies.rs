//! `callward policies`

use std::io::{self, Write};

use anyhow::Result;
use callward::PolicyInfo;
use clap::Args;

use crate::io::terminal::{self, BOLD, Format, Safe};
use crate::open;

const LABEL_WIDTH: usize = 11;
const BYTES_PER_MIB: f64 = 1024.0 * 1024.0;

#[derive(Args)]
pub(crate) struct Policies {
    #[command(flatten)]
    folder: open::Policies,
    #[command(flatten)]
    format: Format,
}

impl Policies {
    pub(super) fn run(self) -> Result<()> {
        let host = self.folder.builder()?.load()?;
        if self.format.is_json() {
            for policy in host.policies() {
                terminal::write_json(&policy)?;
            }
            return Ok(());
        }
        let mut out = terminal::out();
        for policy in host.policies() {
            write_policy(&mut out, &policy)?;
        }
        writeln!(out, "\nrevision {}", host.revision())?;
        Ok(())
    }
}

fn write_policy(out: &mut impl Write, policy: &PolicyInfo) -> io::Result<()> {
    let mode = if policy.is_monitor() {
        "  (monitor)"
    } else {
        ""
    };
    writeln!(out, "{BOLD}{}{BOLD:#}{mode}", Safe(policy.name()))?;

    let component = policy.component();
    let component = format!("{} {}", component.name(), component.version());
    let phases: Vec<_> = policy.phases().iter().map(|phase| phase.as_str()).collect();
    let tools = policy.tools().unwrap_or_default();
    let limits = format!(
        "{} fuel, {:?}, {:.1} MiB, {}",
        policy.fuel(),
        policy.timeout(),
        policy.memory() as f64 / BYTES_PER_MIB,
        policy.isolation()
    );
    let mut state = policy.state_scope().to_owned();
    if let Some(key) = policy.state_key() {
        state += &format!(", for each {key}");
    }
    if let Some(ttl) = policy.state_ttl() {
        state += &format!(", kept for {}", humantime::format_duration(ttl));
    }
    let fields = [
        ("component", component.as_str()),
        ("phases", &phases.join(", ")),
        ("tools", &tools.join(", ")),
        ("limits", &limits),
        ("state", &state),
        ("digest", policy.digest()),
    ];
    terminal::write_fields(out, LABEL_WIDTH, &fields)
}
