//! Says how a decision differs from what a step expects.

use callward::{Cause, Decision, Event};
use serde_json::Value;

use super::file::Step;
use crate::io::terminal::{clip, gist};

pub(super) fn check(
    step: &Step,
    event: &Event,
    decision: &Decision,
    round: u16,
) -> Result<(), Vec<String>> {
    let mut lines = Vec::new();
    let (result, cause) = (decision.result().as_str(), decision.cause().as_str());
    let fields = [
        (
            "result",
            step.expect.as_ref().map(|result| result.to_uppercase()),
            Some(result),
        ),
        (
            "cause",
            step.cause.as_ref().map(|cause| cause.to_lowercase()),
            Some(cause),
        ),
        ("policy", step.policy.clone(), decision.policy()),
        ("rule", step.rule.clone(), decision.rule()),
    ];
    for (key, expected, got) in fields {
        if let Some(expected) = expected.filter(|expected| Some(expected.as_str()) != got) {
            lines.push(format!(
                "{key}: expected {expected}, got {}",
                got.unwrap_or("none")
            ));
        }
    }
    // A policy that crashes denies too, and must not pass for one that works.
    let is_verdict = matches!(
        decision.cause(),
        Cause::Policy
            | Cause::Default
            | Cause::Approved
            | Cause::Rejected
            | Cause::NoApprover
            | Cause::ApprovalExpired
    );
    if step.cause.is_none() && !is_verdict {
        lines.push(format!(
            "cause: got {cause}, which a step must name if it expects it"
        ));
    }
    if let Some(part) = step
        .reason
        .as_ref()
        .filter(|part| !decision.reason().unwrap_or_default().contains(*part))
    {
        lines.push(format!("reason: expected it to hold {part:?}"));
    }
    if let Some(expected) = &step.data {
        differences(
            "data",
            Some(expected),
            decision.data().or(event.data()),
            &mut lines,
        );
    }
    if lines.is_empty() {
        return Ok(());
    }

    let tool = event
        .tool()
        .map(|tool| format!("{tool} "))
        .unwrap_or_default();
    let again = if round > 1 {
        format!(" (time {round})")
    } else {
        String::new()
    };
    lines.insert(
        0,
        format!(
            "{tool}{}{again}",
            event.data().map(gist).unwrap_or_default()
        ),
    );
    for step in decision.steps() {
        let words = [
            Some(step.result().map_or("ABSTAIN", |result| result.as_str())),
            step.rule(),
            step.reason(),
        ];
        lines.push(format!(
            "  {}: {}",
            step.policy(),
            words.into_iter().flatten().collect::<Vec<_>>().join("  ")
        ));
        lines.extend(step.output().lines().map(|line| format!("    | {line}")));
    }
    if decision.steps().is_empty() {
        lines.push(format!(
            "  No policy ran. {}",
            decision.reason().unwrap_or_default()
        ));
    }
    Err(lines)
}

fn differences(
    place: &str,
    expected: Option<&Value>,
    got: Option<&Value>,
    lines: &mut Vec<String>,
) {
    match (expected, got) {
        (Some(Value::Object(expected)), Some(Value::Object(got))) => {
            for key in expected
                .keys()
                .chain(got.keys().filter(|key| !expected.contains_key(*key)))
            {
                differences(
                    &format!("{place}.{key}"),
                    expected.get(key),
                    got.get(key),
                    lines,
                );
            }
        }
        _ if expected == got => {}
        _ => {
            let [expected, got] = [expected, got].map(|value| {
                value.map_or("nothing".to_owned(), |value| clip(&value.to_string(), 200))
            });
            lines.push(format!("{place}: expected {expected}, got {got}"));
        }
    }
}
