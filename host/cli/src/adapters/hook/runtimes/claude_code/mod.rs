//! Claude Code.

mod settings;

use std::mem::discriminant;

use serde_json::{Map, Value, json};

use crate::adapters::hook::input::{Input, ToolResult};
use crate::adapters::hook::output::{
    BLOCKING_STATUS, block, denial, deny_permission, hook_specific, shown_to_person, told_to_model,
};
use crate::adapters::hook::runtime::{
    Attaching, Enforcement, EventKind, InputFormat, Runtime, UserPrompt, Workspace,
};

pub(super) static RUNTIME: Runtime = Runtime {
    name: "claude-code",
    title: "Claude Code",
    input: InputFormat {
        translate: Ok,
        events: &[
            ("UserPromptSubmit", EventKind::Prompt),
            ("PreToolUse", EventKind::ToolCall),
            ("PreSkillShellCommand", EventKind::SkillCommand),
            ("PostToolUse", EventKind::ToolResult),
            ("PostToolUseFailure", EventKind::ToolFailure),
        ],
        workspace: Workspace::Variable("CLAUDE_PROJECT_DIR"),
        tool_result: ToolResult::from_tool_response,
        attaching: Some(Attaching {
            file: ("Read", "file_path"),
            folder: ("LS", "path"),
        }),
        has_relayed_text: |input| input.prompt_has_any(&RELAYED_TAGS),
        outside_marks: &OUTSIDE_TAGS,
    },
    enforcement: Enforcement {
        deny,
        deny_unknown: denial,
        unknown_event_status: BLOCKING_STATUS,
        line_for_person: |_| None,
        user_prompt: Some(UserPrompt {
            is_available: shows_prompts,
            ask,
        }),
        caution: None,
        replace_arguments,
        replace_result,
    },
    settings: settings::FORMAT,
};

/// What a background task or a sub-agent reports comes as a prompt, within one of these.
const RELAYED_TAGS: [&str; 2] = ["<task-notification", "<agent-message"];
/// So does what another session, or a service that sends events, says.
const OUTSIDE_TAGS: [&str; 4] = [
    "<teammate-message",
    "<cross-session-message",
    "<non-user-message",
    "<channel ",
];
/// Stands in for each text in an output that is denied.
const WITHHELD: &str = "[withheld by callward]";
/// The keys that say which of a tool's shapes an output has.
const TAG_KEYS: [&str; 4] = ["type", "status", "mode", "mimeType"];
/// A longer text under one of [`TAG_KEYS`] is taken for content.
const MAX_TAG_BYTES: usize = 32;

fn deny(input: &Input, reason: &str) -> Value {
    match input.kind {
        EventKind::ToolCall => deny_permission(input, reason),
        EventKind::ToolResult => withhold_result(input, reason),
        _ => block(reason),
    }
}

/// A block alone would leave the output in the model's sight, so this also replaces the output.
fn withhold_result(input: &Input, reason: &str) -> Value {
    let output = if input.is_mcp_tool() {
        json!([{"type": "text", "text": reason}])
    } else if let Some(original) = input.fields.get("tool_response") {
        blanked(&original)
    } else {
        json!(WITHHELD)
    };
    let replacement = updated_output(input, &output, "");
    json!({
        "decision": "block",
        "reason": reason,
        "hookSpecificOutput": replacement.get("hookSpecificOutput"),
    })
}

/// Under `claude -p` nobody is there, and it takes a question for a refusal.
fn shows_prompts(input: &Input) -> bool {
    let is_set = |name, value| std::env::var_os(name).is_some_and(|found| found == value);
    let is_headless =
        is_set("CLAUDE_CODE_SESSION_ATTENDED", "0") || is_set("CLAUDE_CODE_ENTRYPOINT", "sdk-cli");
    let mode = input.text("permission_mode");
    !is_headless && !matches!(mode.as_deref(), Some("dontAsk" | "bypassPermissions"))
}

fn ask(input: &Input, reason: &str, arguments: Option<&Value>) -> Value {
    let fields = [
        ("permissionDecision", json!("ask")),
        ("permissionDecisionReason", json!(reason)),
        ("updatedInput", json!(arguments)),
    ];
    hook_specific(input, fields)
}

fn replace_arguments(input: &Input, arguments: &Value, notice: &str) -> Option<Value> {
    let fields = [("updatedInput", arguments.clone()), told_to_model(notice)];
    Some(shown_to_person(hook_specific(input, fields), notice))
}

/// Claude Code keeps the original output of a built-in tool unless the new one has the same shape.
fn replace_result(input: &Input, result: &Value, notice: &str) -> Option<Value> {
    if result.is_null() {
        return None;
    }
    if !input.is_mcp_tool() {
        let original = input.fields.get("tool_response")?;
        if !is_same_shape(&original, result) {
            return None;
        }
    }
    Some(shown_to_person(
        updated_output(input, result, notice),
        notice,
    ))
}

fn updated_output(input: &Input, output: &Value, notice: &str) -> Value {
    let mut fields = vec![("updatedToolOutput", output.clone()), told_to_model(notice)];
    if input.is_mcp_tool() {
        fields.push(("updatedMCPToolOutput", output.clone()));
    }
    hook_specific(input, fields)
}

/// Whether this field is part of an output's shape, and not of its content.
fn is_tag(key: &str, value: &Value) -> bool {
    TAG_KEYS.contains(&key) && value.as_str().is_some_and(|tag| tag.len() <= MAX_TAG_BYTES)
}

/// An output of the same shape, with its texts withheld and its lists emptied.
fn blanked(output: &Value) -> Value {
    match output {
        Value::String(text) if !text.is_empty() => json!(WITHHELD),
        Value::Array(_) => json!([]),
        Value::Object(fields) => {
            let mut blank = Map::new();
            for (key, value) in fields {
                if is_tag(key, value) {
                    blank.insert(key.clone(), value.clone());
                } else {
                    blank.insert(key.clone(), blanked(value));
                }
            }
            Value::Object(blank)
        }
        other => other.clone(),
    }
}

/// Whether `new` has the keys, tags and types of `old`. A list may be shorter.
fn is_same_shape(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            old.len() == new.len() && old.iter().all(|(key, value)| has_field(new, key, value))
        }
        (Value::Array(old), Value::Array(new)) => {
            let mut pairs = old.iter().zip(new);
            new.len() <= old.len() && pairs.all(|(old, new)| is_same_shape(old, new))
        }
        _ => discriminant(old) == discriminant(new),
    }
}

/// Whether `object` has this key, with a value that can stand in for `old`.
fn has_field(object: &Map<String, Value>, key: &str, old: &Value) -> bool {
    match object.get(key) {
        None => false,
        Some(new) if is_tag(key, old) => new == old,
        Some(new) => is_same_shape(old, new),
    }
}
