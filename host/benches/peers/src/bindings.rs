//! The allowlist from Python and from Node, which each time it in a process of their own.

use std::process::Command;
use std::time::Duration;

use anyhow::Result;

use crate::process::{run, variable};
use crate::table::{Figures, Work};
use crate::work;

pub(crate) fn python() -> Result<()> {
    let folder = work::folder(&work::allowlist())?;
    let mut python = Command::new(variable("BENCH_PYTHON")?);
    python
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/from_python.py"))
        .arg(folder.path())
        .arg(work::ALLOWED);
    report("The allowlist from Python, dict to decision", &mut python)
}

pub(crate) fn node() -> Result<()> {
    let folder = work::folder(&work::allowlist())?;
    let mut node = Command::new("node");
    node.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/from_node.mjs"))
        .arg(variable("BENCH_NODE_PACKAGE")?)
        .arg(folder.path());
    report("The allowlist from Node, object to decision", &mut node)
}

/// Gives a script the events, and prints the nanoseconds that it returns for each engine.
fn report(title: &str, script: &mut Command) -> Result<()> {
    let output = run(script, &work::mixed_calls("s").join("\n"))?;
    let rows: Vec<(String, Vec<u64>)> = serde_json::from_slice(&output.stdout)?;
    let rows = rows.into_iter().map(|(name, times)| {
        let times = times.into_iter().map(Duration::from_nanos);
        (name, Figures::of_times(times))
    });
    Work::new(title).print(rows);
    Ok(())
}
