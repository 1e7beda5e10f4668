//! Codex.

use serde_json::{Value, json};

use crate::adapters::hook::input::{Input, ToolResult};
use crate::adapters::hook::output::{
    BLOCKING_STATUS, as_reason, block, deny_permission, hook_specific,
};
use crate::adapters::hook::runtime::{
    Enforcement, EventKind, InputFormat, ManualStep, Runtime, SettingsFormat,
};
use crate::adapters::hook::settings::{DID_NOT_RUN, HookCommand, RUNTIME_TIMEOUT};

pub(super) static RUNTIME: Runtime = Runtime {
    name: "codex",
    about: "Answer one event of Codex",
    input: InputFormat {
        events: &[
            ("UserPromptSubmit", EventKind::Prompt),
            ("PreToolUse", EventKind::ToolCall),
            ("PostToolUse", EventKind::ToolResult),
        ],
        project_variable: None,
        tool_result: ToolResult::from_tool_response,
    },
    enforcement: Enforcement {
        deny,
        unknown_event_status: BLOCKING_STATUS,
        user_prompt: None,
        replace_arguments,
        replace_result,
    },
    settings: SettingsFormat {
        folder: ".codex",
        folder_variable: Some("CODEX_HOME"),
        file: "hooks.json",
        entry,
        manual_step: Some(ManualStep {
            warning: "Codex skips a new hook until you trust it.",
            advice: "Do that in its /hooks.",
        }),
    },
};

fn deny(input: &Input, reason: &str) -> Value {
    match input.kind {
        EventKind::ToolCall => deny_permission(input, reason),
        _ => block(reason),
    }
}

/// Codex takes new arguments only together with an explicit `allow`.
fn replace_arguments(input: &Input, arguments: &Value) -> Option<Value> {
    let fields = [
        ("permissionDecision", json!("allow")),
        ("updatedInput", arguments.clone()),
    ];
    Some(hook_specific(input, fields))
}

/// Codex shows the model the reason for a block in the place of the result.
fn replace_result(input: &Input, result: &Value) -> Option<Value> {
    Some(deny(input, &as_reason(result)?))
}

/// Codex has no setting to block when a hook fails, so the shell blocks in the hook's place.
fn entry(command: &HookCommand) -> Value {
    let fallback = format!("{{ echo '{DID_NOT_RUN}' >&2; exit {BLOCKING_STATUS}; }}");
    json!({
        "type": "command",
        "command": format!("{} || {fallback}", command.shell_line()),
        "timeout": RUNTIME_TIMEOUT.as_secs(),
    })
}
