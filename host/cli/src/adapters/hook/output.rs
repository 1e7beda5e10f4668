//! Says what was decided in a runtime's own terms, and holds the forms that runtimes share.

use serde_json::{Map, Value, json};

use super::input::Input;
use super::runtime::EventKind;
use crate::io::terminal;

/// The exit status that most runtimes take for a block, with standard error as its reason.
pub(super) const BLOCKING_STATUS: u8 = 2;

const CANNOT_REPLACE: &str = "A policy changed this, and the change cannot be passed on here.";
/// The most of an error's text that goes into the reason for a block.
const MAX_FAILURE_CHARS: usize = 2000;

/// What the hook wants the runtime to do.
pub(crate) enum Reply {
    /// Go on. The hook gives no decision, which leaves the runtime's own permissions in charge.
    Pass,
    /// Go on, with this as the event's `data`.
    Replace(Value),
    /// Ask the user about a tool call.
    Ask {
        reason: String,
        /// The arguments to run it with, if a policy replaced them.
        arguments: Option<Value>,
    },
    /// Block, for this reason.
    Deny(String),
}

impl Reply {
    /// The reason to block with if this reply cannot be written.
    pub(super) fn fallback_reason(&self) -> &str {
        match self {
            Self::Ask { reason, .. } | Self::Deny(reason) => reason,
            Self::Pass | Self::Replace(_) => "callward could not give its answer.",
        }
    }
}

/// The JSON that the hook writes, if it writes any. What the runtime cannot do becomes a denial.
pub(crate) fn render(input: &Input, reply: &Reply) -> Option<Value> {
    if input.kind == EventKind::Ignored {
        return None;
    }
    let enforcement = &input.runtime.enforcement;
    let deny = |reason| (enforcement.deny)(input, reason);
    let output = match reply {
        Reply::Pass => return None,
        Reply::Replace(data) => replace(input, data).unwrap_or_else(|| deny(CANNOT_REPLACE)),
        Reply::Ask { reason, arguments } => match &enforcement.user_prompt {
            Some(prompt) => (prompt.ask)(input, reason, arguments.as_ref()),
            None => deny(reason),
        },
        Reply::Deny(reason) => deny(reason),
    };
    Some(output)
}

/// Fails, with the reason for the block, if the runtime cannot take this as the event's `data`.
pub(super) fn check_replacement(input: &Input, data: &Value) -> Result<(), String> {
    match replace(input, data) {
        Some(_) => Ok(()),
        None => Err(CANNOT_REPLACE.to_owned()),
    }
}

fn replace(input: &Input, data: &Value) -> Option<Value> {
    let enforcement = &input.runtime.enforcement;
    match input.kind {
        EventKind::ToolCall => (enforcement.replace_arguments)(input, data.get("arguments")?),
        EventKind::ToolResult => (enforcement.replace_result)(input, data.get("result")?),
        EventKind::Prompt | EventKind::ToolFailure | EventKind::Ignored => None,
    }
}

/// The reason for a block that comes from a failure of the hook, and not from a decision.
pub(super) fn failure_reason(error: &str) -> String {
    let error = terminal::clip(error.trim(), MAX_FAILURE_CHARS);
    format!("callward could not judge this, so it is blocked: {error}")
}

/// Puts these fields under `hookSpecificOutput`, with the event's name. Nulls are left out.
pub(super) fn hook_specific(
    input: &Input,
    fields: impl IntoIterator<Item = (&'static str, Value)>,
) -> Value {
    let mut output = Map::new();
    for (key, value) in fields {
        if !value.is_null() {
            output.insert(key.to_owned(), value);
        }
    }
    output.insert("hookEventName".to_owned(), json!(input.event_name));
    json!({"hookSpecificOutput": output})
}

/// The usual form for denying a tool call.
pub(super) fn deny_permission(input: &Input, reason: &str) -> Value {
    let fields = [
        ("permissionDecision", json!("deny")),
        ("permissionDecisionReason", json!(reason)),
    ];
    hook_specific(input, fields)
}

/// The usual form for blocking any other event.
pub(super) fn block(reason: &str) -> Value {
    json!({"decision": "block", "reason": reason})
}

/// A result as text that can be given as a reason. `None` if that would be blank.
pub(super) fn as_reason(result: &Value) -> Option<String> {
    let text = match result {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    if text.trim().is_empty() {
        return None;
    }
    Some(text)
}
