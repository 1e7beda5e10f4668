//! Says what was decided in a runtime's own terms, and holds the forms that runtimes share.

use serde_json::{Map, Value, json};

use super::input::Input;
use super::messages::CANNOT_REPLACE;
use super::runtime::EventKind;
use crate::io::terminal::{self, Safe};

/// The exit status that most runtimes take for a block, with standard error as its reason.
pub(super) const BLOCKING_STATUS: u8 = 2;

/// What the hook wants the runtime to do.
pub(crate) enum Reply {
    /// Go on. The hook gives no decision, which leaves the runtime's own permissions in charge.
    Pass,
    /// Go on, with this as the event's `data`.
    Replace {
        data: Value,
        /// What to tell the model and the person. It may be empty.
        notice: String,
    },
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
            Self::Pass | Self::Replace { .. } => "callward could not give its answer.",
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
        Reply::Replace { data, notice } => {
            replace(input, data, notice).unwrap_or_else(|| deny(CANNOT_REPLACE))
        }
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
    match replace(input, data, "") {
        Some(_) => Ok(()),
        None => Err(CANNOT_REPLACE.to_owned()),
    }
}

fn replace(input: &Input, data: &Value, notice: &str) -> Option<Value> {
    let enforcement = &input.runtime.enforcement;
    match input.kind {
        EventKind::ToolCall => {
            (enforcement.replace_arguments)(input, data.get("arguments")?, notice)
        }
        EventKind::ToolResult => (enforcement.replace_result)(input, data.get("result")?, notice),
        EventKind::Prompt
        | EventKind::SkillCommand
        | EventKind::ToolFailure
        | EventKind::Ignored => None,
    }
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

/// The form that blocks for a runtime that reads only the top of the output.
pub(super) fn denial(reason: &str) -> Value {
    json!({"decision": "deny", "reason": reason})
}

/// Adds a message for the person's screen to an output, unless the message is empty.
pub(super) fn shown_to_person(mut output: Value, message: &str) -> Value {
    if let Value::Object(fields) = &mut output
        && !message.is_empty()
    {
        let lines: Vec<_> = message.lines().map(|line| Safe(line).to_string()).collect();
        fields.insert("systemMessage".to_owned(), json!(lines.join(" ")));
    }
    output
}

/// The field that tells the model of a notice. [`hook_specific`] leaves it out if that is empty.
pub(super) fn told_to_model(notice: &str) -> (&'static str, Value) {
    let text = Some(notice).filter(|notice| !notice.is_empty());
    ("additionalContext", json!(text))
}

/// A result as text, under a line with the notice if there is one.
pub(super) fn as_text(result: &Value, notice: &str) -> String {
    let text = match result {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    terminal::join_present(&[notice, &text], "\n")
}
