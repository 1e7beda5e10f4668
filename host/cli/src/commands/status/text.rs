//! Shows a [`Report`] to a person.

use std::io::{self, Write};

use super::report::{Report, StoreReport};
use crate::io::terminal::{self, BOLD, DIM, GREEN, RED, Safe, YELLOW};

/// How many of the approvals that wait are listed.
const MAX_PENDING: usize = 10;

pub(super) fn write(out: &mut impl Write, report: &Report) -> io::Result<()> {
    write_hooks(out, report)?;
    for folders in &report.folders {
        terminal::write_heading(out, "Policies")?;
        writeln!(out, "  {}", Safe(folders.policies.join(", and on top ")))?;
        if folders.loads {
            let warnings = terminal::count(folders.warnings.len(), "warning", "warnings");
            writeln!(out, "  Loads, with {warnings}.")?;
        } else {
            writeln!(out, "  {RED}Does not load.{RED:#}")?;
        }
    }
    for store in &report.stores {
        write_store(out, store)?;
    }
    for problem in &report.problems {
        let style = if problem.is_error() { RED } else { YELLOW };
        let runtime = problem.runtime.map(|name| format!(" {name}:"));
        write!(
            out,
            "\n{style}{}:{style:#}{}",
            problem.severity,
            runtime.unwrap_or_default()
        )?;
        for line in problem.problem.lines() {
            writeln!(out, " {}", Safe(line))?;
        }
        writeln!(out, "  {}", Safe(&problem.remedy))?;
    }
    Ok(())
}

fn write_hooks(out: &mut impl Write, report: &Report) -> io::Result<()> {
    for runtime in &report.runtimes {
        let name = runtime.runtime;
        if runtime.hooks.is_empty() {
            writeln!(out, "{name:<12} {DIM}no hook{DIM:#}")?;
        }
        for hook in &runtime.hooks {
            let (style, state) = match (hook.in_force, hook.trusted) {
                (true, true) => (GREEN, "in force"),
                (true, false) => (YELLOW, "once trusted"),
                (false, _) => (RED, "NOT IN FORCE"),
            };
            let file = Safe(&hook.file);
            let scope = hook.scope;
            writeln!(
                out,
                "{BOLD}{name:<12}{BOLD:#} {style}{state:<13}{style:#} {scope:<8} {file}"
            )?;
        }
    }
    Ok(())
}

fn write_store(out: &mut impl Write, store: &StoreReport) -> io::Result<()> {
    terminal::write_heading(out, "Store")?;
    writeln!(out, "  {}", Safe(&store.store))?;
    if !store.usable {
        return writeln!(out, "  {RED}Cannot be used.{RED:#}");
    }
    let last = store.last_decision.as_deref().unwrap_or("none yet");
    writeln!(out, "  Last decision: {last}")?;
    if store.pending.is_empty() {
        return writeln!(out, "  No approval is waiting.");
    }
    let waiting = terminal::count(store.pending.len(), "approval is", "approvals are");
    writeln!(
        out,
        "  {waiting} waiting. Answer with `callward console`, or `callward approvals approve ID`."
    )?;
    for pending in store.pending.iter().rev().take(MAX_PENDING) {
        let reasons = Safe(pending.reasons.join(" "));
        writeln!(
            out,
            "    {}  {}  {DIM}{reasons}{DIM:#}",
            Safe(&pending.id),
            Safe(&pending.about)
        )?;
    }
    Ok(())
}
