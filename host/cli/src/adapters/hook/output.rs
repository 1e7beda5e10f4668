//! Says what was decided in a runtime's own terms.

use serde_json::{Value, json};

use super::Runtime::{self, ClaudeCode, Codex, Gemini};
use super::input::{Input, Moment};

const WITHHELD: &str = "[withheld by callward]";
const CANNOT_CHANGE: &str = "A policy changed this, and the change cannot be passed on here.";

pub(crate) enum Reply {
    /// No decision, which leaves the runtime's own permissions in charge.
    Pass,
    /// The same, with this as the event's `data`.
    Replace(Value),
    /// The runtime asks, perhaps about other arguments.
    Ask(String, Option<Value>),
    Deny(String),
}

impl Reply {
    pub(super) fn reason(&self) -> &str {
        match self {
            Self::Ask(reason, _) | Self::Deny(reason) => reason,
            Self::Pass | Self::Replace(_) => "callward could not give its answer.",
        }
    }
}

pub(crate) fn render(runtime: Runtime, input: &Input, reply: &Reply) -> Option<Value> {
    let cannot = || deny(runtime, input, CANNOT_CHANGE);
    Some(match reply {
        _ if input.moment == Moment::Other => return None,
        Reply::Pass => return None,
        Reply::Deny(reason) => deny(runtime, input, reason),
        Reply::Replace(data) => replace(runtime, input, data).unwrap_or_else(cannot),
        Reply::Ask(reason, arguments) => specific(
            input,
            json!({"permissionDecision": "ask", "permissionDecisionReason": reason, "updatedInput": arguments}),
        ),
    })
}

/// Fails, with the reason for the block, if the runtime cannot take this in the place of the event's `data`.
pub(super) fn check_replacement(
    runtime: Runtime,
    input: &Input,
    data: &Value,
) -> Result<(), String> {
    replace(runtime, input, data)
        .map(drop)
        .ok_or_else(|| CANNOT_CHANGE.to_owned())
}

fn specific(input: &Input, fields: Value) -> Value {
    let given = fields
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(_, value)| !value.is_null());
    let name = ("hookEventName", json!(input.name));
    json!({"hookSpecificOutput": given.map(|(key, value)| (key.as_str(), value.clone())).chain([name]).collect::<Value>()})
}

fn deny(runtime: Runtime, input: &Input, reason: &str) -> Value {
    match (runtime, input.moment) {
        (Gemini, _) => json!({"decision": "deny", "reason": reason}),
        (_, Moment::Call) => specific(
            input,
            json!({"permissionDecision": "deny", "permissionDecisionReason": reason}),
        ),
        // Its block alone would leave the output in sight.
        (ClaudeCode, Moment::Result) => {
            let blank = if input.is_mcp() {
                json!([{"type": "text", "text": reason}])
            } else {
                blanked(&input.fields.get("tool_response").unwrap_or(json!(WITHHELD)))
            };
            let output = new_output(input, &blank).get("hookSpecificOutput").cloned();
            json!({"decision": "block", "reason": reason, "hookSpecificOutput": output})
        }
        _ => json!({"decision": "block", "reason": reason}),
    }
}

/// `None` where the runtime would ignore the change, or a part of it.
fn replace(runtime: Runtime, input: &Input, data: &Value) -> Option<Value> {
    let (arguments, result) = (data.get("arguments"), data.get("result"));
    let text = || {
        result
            .map(|result| {
                result
                    .as_str()
                    .map_or_else(|| result.to_string(), str::to_owned)
            })
            .filter(|text| !text.trim().is_empty())
    };
    match (runtime, input.moment) {
        (ClaudeCode, Moment::Call) => Some(specific(input, json!({"updatedInput": arguments?}))),
        // This is the only form in which Codex takes new arguments.
        (Codex, Moment::Call) => Some(specific(
            input,
            json!({"permissionDecision": "allow", "updatedInput": arguments?}),
        )),
        // Gemini lays the new arguments over the old, so none can be taken away.
        (Gemini, Moment::Call) => {
            let (old, new) = (
                input.fields.get::<Value>("tool_input").unwrap_or_default(),
                arguments?,
            );
            let keeps_all = old
                .as_object()
                .into_iter()
                .flatten()
                .all(|(key, value)| value.is_null() || new.get(key).is_some());
            keeps_all.then(|| specific(input, json!({"tool_input": new})))
        }
        (ClaudeCode, Moment::Result) => {
            let fits =
                input.is_mcp() || is_same_shape(&input.fields.get("tool_response")?, result?);
            result
                .filter(|result| fits && !result.is_null())
                .map(|result| new_output(input, result))
        }
        // In these two, the reason for a block takes the result's place.
        (Codex | Gemini, Moment::Result) => Some(deny(runtime, input, &text()?)),
        _ => None,
    }
}

fn new_output(input: &Input, output: &Value) -> Value {
    specific(
        input,
        json!({"updatedToolOutput": output, "updatedMCPToolOutput": input.is_mcp().then_some(output)}),
    )
}

/// Claude Code keeps the original of an output that is not in the tool's own shape. These keys tell shapes apart.
fn is_tag(key: &str, value: &Value) -> bool {
    matches!(key, "type" | "status" | "mode" | "mimeType")
        && value.as_str().is_some_and(|tag| tag.len() <= 32)
}

fn blanked(value: &Value) -> Value {
    match value {
        Value::String(text) if !text.is_empty() => json!(WITHHELD),
        Value::Array(_) => json!([]),
        Value::Object(map) => map
            .iter()
            .map(|(key, part)| {
                (
                    key,
                    if is_tag(key, part) {
                        part.clone()
                    } else {
                        blanked(part)
                    },
                )
            })
            .collect(),
        other => other.clone(),
    }
}

fn is_same_shape(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            let fits = |(key, part): (&String, &Value)| {
                new.get(key).is_some_and(|new| {
                    if is_tag(key, part) {
                        new == part
                    } else {
                        is_same_shape(part, new)
                    }
                })
            };
            old.len() == new.len() && old.iter().all(fits)
        }
        (Value::Array(old), Value::Array(new)) => {
            new.len() <= old.len()
                && old
                    .iter()
                    .zip(new)
                    .all(|(old, new)| is_same_shape(old, new))
        }
        _ => std::mem::discriminant(old) == std::mem::discriminant(new),
    }
}
