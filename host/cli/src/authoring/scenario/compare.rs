//! Says how a decision differs from what a step expects.

use callward::{Cause, Decision, Event};
use serde_json::Value;

use super::Expected;
use crate::io::gist::Gist;
use crate::io::{facts, terminal};

/// How much of a value that differs is shown.
const MAX_VALUE_CHARS: usize = 200;

/// Checks the decision of one round of a step. The first round is 1.
///
/// An error holds the lines to show: the event, each difference, and what each policy said.
pub(super) fn check(
    expected: &Expected,
    event: &Event,
    decision: &Decision,
    round: u16,
    folder_number: usize,
) -> Result<(), Vec<String>> {
    let differences = differences(expected, event, decision, folder_number);
    if differences.is_empty() {
        return Ok(());
    }
    let mut lines = vec![describe_event(event, round)];
    lines.extend(differences);
    lines.extend(describe_policies(decision));
    Err(lines)
}

fn differences(
    expected: &Expected,
    event: &Event,
    decision: &Decision,
    folder_number: usize,
) -> Vec<String> {
    let result = decision.result().as_str();
    let cause = decision.cause().as_str();
    // A scenario names a policy of its own folder in the same way wherever that folder stands.
    let own_prefix = format!("{folder_number}/");
    let policy = decision
        .policy()
        .map(|name| match name.strip_prefix(&own_prefix) {
            Some(own) if expected.policy.as_deref() == Some(own) => own,
            _ => name,
        });
    let fields = [
        ("result", Some(expected.result.as_str()), Some(result)),
        ("cause", expected.cause.map(Cause::as_str), Some(cause)),
        ("policy", expected.policy.as_deref(), policy),
        ("rule", expected.rule.as_deref(), decision.rule()),
    ];
    let mut lines = Vec::new();
    for (key, expected, got) in fields {
        if let Some(expected) = expected
            && got != Some(expected)
        {
            let got = got.unwrap_or("none");
            lines.push(format!("{key}: expected {expected}, got {got}"));
        }
    }
    // A policy that crashes denies too, and must not pass for one that works.
    if expected.cause.is_none() && !is_deliberate(decision.cause()) {
        lines.push(format!(
            "cause: got {cause}, which a step must name if it expects it"
        ));
    }
    if let Some(part) = &expected.reason
        && !decision.reason().unwrap_or("").contains(part)
    {
        lines.push(format!("reason: expected it to hold {part:?}"));
    }
    if let Some(data) = &expected.data {
        let going_ahead = decision.data().or(event.data());
        diff_json("data", Some(data), going_ahead, &mut lines);
    }
    lines
}

/// Whether a decision with this cause is what the policies or a person meant, and not a failure.
fn is_deliberate(cause: Cause) -> bool {
    matches!(
        cause,
        Cause::Policy
            | Cause::Default
            | Cause::Approved
            | Cause::Rejected
            | Cause::NoApprover
            | Cause::ApprovalExpired
    )
}

/// Adds a line for each innermost key at which two values differ. `None` is an absent key.
fn diff_json(path: &str, expected: Option<&Value>, got: Option<&Value>, lines: &mut Vec<String>) {
    if let (Some(Value::Object(expected)), Some(Value::Object(got))) = (expected, got) {
        let unexpected_keys = got.keys().filter(|key| !expected.contains_key(*key));
        for key in expected.keys().chain(unexpected_keys) {
            let path = format!("{path}.{key}");
            diff_json(&path, expected.get(key), got.get(key), lines);
        }
    } else if expected != got {
        let expected = describe_value(expected);
        let got = describe_value(got);
        lines.push(format!("{path}: expected {expected}, got {got}"));
    }
}

fn describe_value(value: Option<&Value>) -> String {
    match value {
        Some(value) => terminal::clip(&value.to_string(), MAX_VALUE_CHARS),
        None => "nothing".to_owned(),
    }
}

/// Such as `Bash git push (time 3)`.
fn describe_event(event: &Event, round: u16) -> String {
    let mut line = String::new();
    if let Some(tool) = event.tool() {
        line += &format!("{tool} ");
    }
    if let Some(data) = event.data() {
        line += &Gist::of(data).start();
    }
    if round > 1 {
        line += &format!(" (time {round})");
    }
    line
}

/// What each policy said and printed.
fn describe_policies(decision: &Decision) -> Vec<String> {
    if decision.steps().is_empty() {
        let reason = decision.reason().unwrap_or("");
        return vec![format!("  No policy ran. {reason}")];
    }
    let mut lines = Vec::new();
    for step in decision.steps() {
        let mut words = vec![terminal::verdict_word(step.result())];
        words.extend(step.rule());
        words.extend(step.reason());
        lines.push(format!("  {}: {}", step.policy(), words.join("  ")));
        for line in step.output().lines() {
            lines.push(format!("    | {line}"));
        }
    }
    lines.extend(facts::note_if_lacking(decision).map(|note| format!("  {note}")));
    lines
}
