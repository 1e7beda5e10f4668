//! `callward approvals show`: all that a person needs in order to answer one approval.

use std::io::{self, Write};

use anyhow::Result;
use callward::{Approval, ApprovalError, Remember, Store, Tool};
use serde_json::{Value, json};

use super::{list, write_json_with};
use crate::io::terminal::{self, BOLD, Format, Safe};
use crate::io::{facts, question};

const LABEL_WIDTH: usize = 12;

pub(super) fn run(store: &Store, id: &str, format: &Format) -> Result<()> {
    let Some(approval) = store.approval(id)? else {
        return show_remembered(store, id, format);
    };
    if format.is_json() {
        let remembering = json!({
            "arguments": coverage(&approval, Remember::Arguments),
            "tool": coverage(&approval, Remember::Tool),
        });
        write_json_with(&approval, "remembering", remembering)?;
    } else {
        write_approval(&mut terminal::out(), &approval)?;
    }
    Ok(())
}

/// An approval is gone once it has been used, but a remembered answer to it keeps its id.
fn show_remembered(store: &Store, id: &str, format: &Format) -> Result<()> {
    let remembered = store.remembered()?;
    let answer = remembered
        .iter()
        .find(|answer| answer.id() == id)
        .ok_or(ApprovalError::NotFound)?;
    if format.is_json() {
        terminal::write_json(answer)?;
    } else {
        list::write_remembered(&mut terminal::out(), answer)?;
    }
    Ok(())
}

/// What remembering an answer would cover, or why it cannot be remembered.
fn coverage(approval: &Approval, scope: Remember) -> String {
    approval
        .would_cover(scope)
        .unwrap_or_else(|error| error.to_string())
}

pub(super) fn write_approval(out: &mut impl Write, approval: &Approval) -> io::Result<()> {
    let status = list::status(approval);
    writeln!(out, "{BOLD}{}{BOLD:#}  {status}", approval.id())?;
    write_fields(out, approval)?;
    terminal::write_heading(out, "Asked by")?;
    for ask in approval.asks() {
        writeln!(out, "  {}  {}", Safe(ask), Safe(ask.reason()))?;
    }
    if let Some(call) = approval.request_data() {
        terminal::write_section(out, "Call", call)?;
    }
    if !approval.data().is_null() {
        terminal::write_section(out, "Payload", approval.data())?;
        write_long_arguments(out, approval.data())?;
    }
    facts::write(out, approval.facts())?;
    for caution in question::cautions(approval) {
        writeln!(out, "\n{caution}")?;
    }
    writeln!(out, "\n{BOLD}--remember arguments{BOLD:#}")?;
    writeln!(out, "  {}", Safe(coverage(approval, Remember::Arguments)))?;
    writeln!(out, "{BOLD}--remember tool{BOLD:#}")?;
    writeln!(out, "  {}", Safe(coverage(approval, Remember::Tool)))
}

/// Shows each argument of several lines, such as a patch, once more as those lines.
fn write_long_arguments(out: &mut impl Write, payload: &Value) -> io::Result<()> {
    let arguments = payload.get("arguments").and_then(Value::as_object);
    for (name, value) in arguments.into_iter().flatten() {
        if let Some(text) = value.as_str().filter(|text| text.trim_end().contains('\n')) {
            terminal::write_heading(out, &format!("Lines of `{name}`"))?;
            // The bar keeps a line from passing for one of callward's own.
            for line in text.split_terminator('\n') {
                writeln!(out, "  | {}", Safe(line))?;
            }
        }
    }
    Ok(())
}

fn write_fields(out: &mut impl Write, approval: &Approval) -> io::Result<()> {
    let tool = approval.tool().map(Tool::to_string);
    let agents = approval.agents().join(" > ");
    let expires_at = humantime::format_rfc3339_millis(approval.expires_at()).to_string();
    let fields = [
        ("type", approval.phase().as_str()),
        ("tool", tool.as_deref().unwrap_or("")),
        ("call_id", approval.call_id().unwrap_or("")),
        ("session", approval.session()),
        ("actor", approval.actor()),
        ("agents", &agents),
        ("namespace", approval.namespace()),
        ("harness", approval.harness()),
        ("workspace", approval.workspace()),
        ("cwd", approval.cwd()),
        ("expires_at", &expires_at),
        ("answered_by", approval.answered_by().unwrap_or("")),
        ("message", approval.message().unwrap_or("")),
    ];
    terminal::write_fields(out, LABEL_WIDTH, &fields)
}
