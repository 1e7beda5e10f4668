//! `callward approvals list`: each approval and each remembered answer, in brief.

use std::io::{self, Write};

use anyhow::Result;
use callward::{Approval, ApprovalStatus, Remembered, Store};
use serde_json::json;

use super::write_json_with;
use crate::io::gist::Gist;
use crate::io::terminal::{self, BOLD, DIM, Format, GREEN, RED, Safe, YELLOW};
use crate::io::{question, time};

const STATUS_WIDTH: usize = 8;
const INDENT: &str = "    ";
/// `approvals show` has the rest of a longer reason.
const MAX_REASON_CHARS: usize = 200;

pub(super) fn run(
    store: &Store,
    prefix: Option<&str>,
    session: Option<&str>,
    format: &Format,
) -> Result<()> {
    let mut approvals = store.approvals()?;
    let mut remembered = store.remembered()?;
    if let Some(prefix) = prefix {
        approvals.retain(|approval| approval.id().starts_with(prefix));
        remembered.retain(|answer| answer.id().starts_with(prefix));
    }
    if let Some(wanted) = session {
        approvals.retain(|approval| approval.session() == wanted);
        // An answer that holds in all of its actor's sessions may hold in this one too.
        remembered.retain(|answer| answer.session().is_none_or(|own| own == wanted));
    }
    if format.is_json() {
        write_json(&approvals, &remembered)?;
    } else if prefix.is_some() && approvals.is_empty() && remembered.is_empty() {
        writeln!(terminal::out(), "No id starts with that.")?;
    } else {
        write_text(&approvals, &remembered)?;
    }
    Ok(())
}

fn write_json(approvals: &[Approval], remembered: &[Remembered]) -> io::Result<()> {
    for approval in approvals {
        write_json_with(approval, "kind", json!("approval"))?;
    }
    for answer in remembered {
        write_json_with(answer, "kind", json!("remembered"))?;
    }
    Ok(())
}

fn write_text(approvals: &[Approval], remembered: &[Remembered]) -> io::Result<()> {
    let mut out = terminal::out();
    if approvals.is_empty() && remembered.is_empty() {
        writeln!(out, "Nothing is waiting, and nothing is remembered.")?;
    }
    for approval in approvals {
        write_approval(&mut out, approval)?;
    }
    for answer in remembered {
        write_remembered(&mut out, answer)?;
    }
    Ok(())
}

fn write_approval(out: &mut impl Write, approval: &Approval) -> io::Result<()> {
    let subject = question::subject(approval.tool(), approval.phase());
    writeln!(
        out,
        "{}  {}  {}  {BOLD}{}{BOLD:#}  {}",
        approval.id(),
        status(approval),
        Safe(approval.session()),
        Safe(subject),
        Safe(Gist::of_approval(approval).telling())
    )?;
    writeln!(out, "{INDENT}{}", Safe(origin(approval)))?;
    for ask in approval.asks() {
        let reason = terminal::clip(ask.reason(), MAX_REASON_CHARS);
        writeln!(out, "{INDENT}{} {DIM}({}){DIM:#}", Safe(reason), Safe(ask))?;
    }
    Ok(())
}

/// Such as `4 min ago, for ana, in /ws/app, from codex > main`.
fn origin(approval: &Approval) -> String {
    let age = time::span(time::since(approval.created_at()));
    let mut parts = vec![format!("{age} ago")];
    let agent = question::agent(approval.harness(), approval.agents());
    for (word, name) in [
        ("for", approval.actor()),
        ("in", question::project(approval)),
        ("from", &agent),
    ] {
        if !name.is_empty() {
            parts.push(format!("{word} {name}"));
        }
    }
    parts.join(", ")
}

pub(super) fn write_remembered(out: &mut impl Write, answer: &Remembered) -> io::Result<()> {
    let status = if answer.is_approved() {
        format!("{GREEN}{:<STATUS_WIDTH$}{GREEN:#}", "always")
    } else {
        format!("{RED}{:<STATUS_WIDTH$}{RED:#}", "never")
    };
    let session = match answer.session() {
        Some(session) => session.to_owned(),
        None => format!("all of {}", answer.actor()),
    };
    let subject = question::subject(answer.tool(), answer.phase());
    let covered = match answer.data() {
        Some(data) => Gist::of(data).telling(),
        None => "(any arguments)".to_owned(),
    };
    write!(
        out,
        "{}  {status}  {}  {BOLD}{}{BOLD:#}  {}",
        answer.id(),
        Safe(session),
        Safe(subject),
        Safe(covered)
    )?;
    if let Some(end) = answer.expires_at() {
        write!(out, "  until {}", terminal::time(end))?;
    }
    writeln!(out)
}

/// An approval's status, coloured and padded to its column.
pub(super) fn status(approval: &Approval) -> String {
    let (style, word) = match approval.status() {
        ApprovalStatus::Pending => (YELLOW, "pending"),
        ApprovalStatus::Approved => (GREEN, "approved"),
        ApprovalStatus::Rejected => (RED, "rejected"),
        _ => (DIM, "expired"),
    };
    format!("{style}{word:<STATUS_WIDTH$}{style:#}")
}
