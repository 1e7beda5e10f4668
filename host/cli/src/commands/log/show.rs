//! One record, explained or turned into a scenario.

use std::io::{self, Write};

use anyhow::{Context, Result};
use callward::Record;
use serde_json::{Value, json};

use crate::io::terminal::{self, BOLD, DIM, Safe, colour};
use crate::recorded::Recorded;

pub(super) fn explain(record: &Record) -> io::Result<()> {
    let mut out = terminal::out();
    let Some(decision) = Recorded::of(record.json()) else {
        return write_part(&mut out, record.kind(), record.json());
    };
    let style = colour(record.result());
    writeln!(
        out,
        "{style}{}{style:#}  {} {BOLD}{}{BOLD:#}",
        Safe(decision.text("result")),
        Safe(decision.text("type")),
        Safe(decision.tool())
    )?;
    for key in [
        "reason", "cause", "policy", "rule", "approval", "time", "session", "call_id", "revision",
    ] {
        if !decision.text(key).is_empty() {
            writeln!(out, "  {DIM}{key:<10}{DIM:#}{}", Safe(decision.text(key)))?;
        }
    }
    writeln!(out, "\n{BOLD}Policies{BOLD:#}")?;
    for step in decision.steps() {
        let pass = Some(step.text("pass"))
            .filter(|pass| *pass != "first")
            .unwrap_or_default();
        let notes = [
            pass,
            step.text("fault"),
            if *step.get("replaced") == true {
                "replaced"
            } else {
                ""
            },
            step.text("rule"),
            step.text("reason"),
        ];
        let (notes, style) = (
            notes
                .into_iter()
                .filter(|note| !note.is_empty())
                .collect::<Vec<_>>(),
            colour(step.text("result").parse().ok()),
        );
        let cost = format!(
            "fuel {} of {}, {} µs",
            step.get("fuel"),
            step.get("fuel_budget"),
            step.get("micros")
        );
        writeln!(
            out,
            "  {}  {style}{}{style:#}  {}  {DIM}{cost}{DIM:#}",
            Safe(step.text("policy")),
            Safe(step.text("result")),
            Safe(notes.join("; "))
        )?;
    }
    let parts = [
        ("Call", "request_data"),
        ("Payload", "data"),
        ("Context", "context"),
        ("Facts", "facts"),
        ("State", "state"),
        ("Labels", "labels"),
    ];
    parts
        .into_iter()
        .filter(|(_, key)| !decision.get(key).is_null())
        .try_for_each(|(title, key)| write_part(&mut out, title, decision.get(key)))?;
    match decision.doubts().join(" and ").as_str() {
        "" => Ok(()),
        doubts => writeln!(out, "\nParts of this record were {doubts}."),
    }
}

fn write_part(out: &mut impl Write, title: &str, value: &Value) -> io::Result<()> {
    writeln!(out, "\n{BOLD}{}{BOLD:#}", Safe(title))?;
    format!("{value:#}")
        .lines()
        .try_for_each(|line| writeln!(out, "  {}", Safe(line)))
}

/// The scenario expects what the policies said, since it starts with no approvals.
pub(super) fn scenario(record: &Record) -> Result<()> {
    let decision = Recorded::of(record.json()).context("That record is not of a decision.")?;
    let event = decision
        .event()
        .context("That record does not hold its whole event.")?;
    let is_unattended = event.pointer("/context/interactive") == Some(&Value::Bool(false));
    let expected = match decision.verdict().context("That record has no result.")? {
        callward::Verdict::Ask if is_unattended => "deny".to_owned(),
        verdict => verdict.as_str().to_lowercase(),
    };
    let policies: Value = decision
        .get("state")
        .as_object()
        .into_iter()
        .flatten()
        .filter_map(|(name, _)| Some((name, decision.state(Some(name))?.clone())))
        .collect();
    let state =
        json!({"policies": policies, "labels": decision.state(None).cloned().unwrap_or(json!({}))});
    let cause = Some(decision.text("cause"))
        .filter(|_| decision.verdict() == Some(callward::Verdict::Deny));

    // JSON text in a literal string needs no escapes but for this quote, and a JSON string is a TOML string too.
    let literal = |value: &Value| {
        terminal::json(value).map(|json| format!("'{}'", json.replace('\'', "\\u0027")))
    };
    let quoted = |text: &str| {
        toml::Value::from(
            text.chars()
                .filter(|c| !terminal::is_unsafe(*c))
                .collect::<String>(),
        )
        .to_string()
    };
    let mut out = io::stdout().lock();
    writeln!(out)?;
    for doubt in decision.doubts() {
        writeln!(
            out,
            "# Parts of the record were {doubt}, so check the event."
        )?;
    }
    writeln!(
        out,
        "[[scenario]]\nname = {}\nstart = {}",
        quoted(&format!("record {}", record.id())),
        quoted(decision.text("time"))
    )?;
    writeln!(out, "\n[[scenario.steps]]\nevent = {}", literal(&event)?)?;
    if state != json!({"policies": {}, "labels": {}}) {
        writeln!(out, "state = {}", literal(&state)?)?;
    }
    let expectations = [
        ("expect", Some(expected.as_str())),
        ("cause", cause),
        ("policy", decision.get("policy").as_str()),
        ("rule", decision.get("rule").as_str()),
    ];
    Ok(expectations
        .into_iter()
        .filter_map(|(key, text)| Some((key, text?)))
        .try_for_each(|(key, text)| writeln!(out, "{key} = {}", quoted(text)))?)
}
