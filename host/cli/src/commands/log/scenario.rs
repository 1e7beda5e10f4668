//! `callward log scenario`: one decision, written as a scenario for `callward test`.

use std::io::{self, Write};

use anyhow::{Context, Result};
use callward::{Record, Verdict};
use serde_json::{Value, json};

use crate::io::terminal;
use crate::recorded::DecisionRecord;

pub(super) fn write(record: &Record) -> Result<()> {
    let decision =
        DecisionRecord::of(record.json()).context("That record is not of a decision.")?;
    let event = decision
        .event()
        .context("That record does not hold its whole event.")?;
    // A scenario starts with no approvals, so it expects what the policies said, not the answer.
    let verdict = decision
        .policies_verdict()
        .context("That record has no result.")?;

    let mut out = io::stdout().lock();
    writeln!(out)?;
    for doubt in decision.doubts() {
        writeln!(
            out,
            "# Parts of the record were {doubt}, so check the event."
        )?;
    }
    writeln!(out, "[[scenario]]")?;
    write_text(&mut out, "name", &format!("record {}", decision.id))?;
    write_text(&mut out, "start", decision.time)?;
    writeln!(out, "\n[[scenario.steps]]")?;
    write_json(&mut out, "event", &event)?;
    write_state(&mut out, &decision)?;
    write_expectations(&mut out, &decision, verdict)?;
    Ok(())
}

/// Writes the state that the policies read, if they read any. A monitor's decides nothing.
fn write_state(out: &mut impl Write, decision: &DecisionRecord) -> io::Result<()> {
    let mut policies = decision.whole_states();
    for monitor in decision.steps.iter().filter(|step| step.is_monitor()) {
        policies.remove(monitor.policy);
    }
    let labels = decision.whole_labels().cloned().unwrap_or_default();
    if policies.is_empty() && labels.is_empty() {
        return Ok(());
    }
    write_json(
        out,
        "state",
        &json!({"policies": policies, "labels": labels}),
    )
}

fn write_expectations(
    out: &mut impl Write,
    decision: &DecisionRecord,
    verdict: Verdict,
) -> io::Result<()> {
    let expected = match verdict {
        Verdict::Ask if decision.was_unattended() => Verdict::Deny,
        verdict => verdict,
    };
    write_text(out, "expect", &expected.as_str().to_lowercase())?;
    // A scenario accepts a DENY from a fault only if it names the cause.
    if verdict == Verdict::Deny {
        write_text(out, "cause", decision.cause)?;
    }
    if let Some(policy) = decision.policy {
        write_text(out, "policy", policy)?;
    }
    if let Some(rule) = decision.rule {
        write_text(out, "rule", rule)?;
    }
    Ok(())
}

/// Writes a TOML key whose value is this text, without its unsafe characters.
fn write_text(out: &mut impl Write, key: &str, text: &str) -> io::Result<()> {
    let safe = text.replace(terminal::is_unsafe, "");
    writeln!(out, "{key} = {}", toml::Value::from(safe))
}

/// Writes a TOML key whose value is JSON text, since TOML itself cannot hold a null.
fn write_json(out: &mut impl Write, key: &str, value: &Value) -> io::Result<()> {
    // A literal string has no escapes, and cannot hold its own quote. JSON's escape stands for it.
    let json = terminal::json(value)?.replace('\'', "\\u0027");
    writeln!(out, "{key} = '{json}'")
}
