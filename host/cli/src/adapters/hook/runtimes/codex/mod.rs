//! Codex.

mod settings;

use serde_json::{Value, json};

use crate::adapters::hook::input::{Input, ToolResult};
use crate::adapters::hook::output::{
    BLOCKING_STATUS, as_text, block, denial, deny_permission, hook_specific, shown_to_person,
    told_to_model,
};
use crate::adapters::hook::runtime::{Enforcement, EventKind, InputFormat, Runtime, Workspace};

pub(super) static RUNTIME: Runtime = Runtime {
    name: "codex",
    title: "Codex",
    input: InputFormat {
        translate: Ok,
        events: &[
            ("UserPromptSubmit", EventKind::Prompt),
            ("PreToolUse", EventKind::ToolCall),
            ("PostToolUse", EventKind::ToolResult),
        ],
        // An event's `cwd` is the `workdir` that the model gave.
        workspace: Workspace::OwnFolder,
        tool_result: ToolResult::from_tool_response,
        attaching: None,
        has_relayed_text: |_| false,
        outside_marks: &[],
    },
    enforcement: Enforcement {
        deny,
        deny_unknown: denial,
        unknown_event_status: BLOCKING_STATUS,
        line_for_person: |_| None,
        user_prompt: None,
        caution: Some(
            "Codex does not show callward what is typed into a running program, \
             so a yes to a shell or an interpreter covers that too.",
        ),
        replace_arguments,
        replace_result,
    },
    settings: settings::FORMAT,
};

fn deny(input: &Input, reason: &str) -> Value {
    match input.kind {
        EventKind::ToolCall => deny_permission(input, reason),
        _ => block(reason),
    }
}

/// Codex takes new arguments only together with an explicit `allow`.
fn replace_arguments(input: &Input, arguments: &Value, notice: &str) -> Option<Value> {
    let fields = [
        ("permissionDecision", json!("allow")),
        ("updatedInput", arguments.clone()),
        told_to_model(notice),
    ];
    Some(shown_to_person(hook_specific(input, fields), notice))
}

/// Codex shows the model the reason for a block in the place of the result.
fn replace_result(_: &Input, result: &Value, notice: &str) -> Option<Value> {
    Some(block(&as_text(result, notice)))
}
