//! Gemini CLI.

use serde_json::{Value, json};

use crate::adapters::hook::input::{Input, ToolResult};
use crate::adapters::hook::output::{as_reason, hook_specific};
use crate::adapters::hook::runtime::{
    Enforcement, EventKind, InputFormat, Runtime, SettingsFormat,
};
use crate::adapters::hook::settings::{DID_NOT_RUN, HookCommand, RUNTIME_TIMEOUT};
use crate::io::raw_object::RawObject;

pub(super) static RUNTIME: Runtime = Runtime {
    name: "gemini",
    about: "Answer one event of Gemini CLI",
    input: InputFormat {
        events: &[
            ("BeforeAgent", EventKind::Prompt),
            ("BeforeTool", EventKind::ToolCall),
            ("AfterTool", EventKind::ToolResult),
        ],
        project_variable: Some("GEMINI_PROJECT_DIR"),
        tool_result,
    },
    enforcement: Enforcement {
        deny: |_, reason| denial(reason),
        // Gemini goes by the JSON, and not by the status.
        unknown_event_status: 0,
        // Gemini can ask, but a yes at its prompt would override a denial by its own policies.
        user_prompt: None,
        replace_arguments,
        replace_result,
    },
    settings: SettingsFormat {
        folder: ".gemini",
        folder_variable: None,
        file: "settings.json",
        entry,
        manual_step: None,
    },
};

/// The model sees only the `llmContent` of a response, and a failure has an `error` beside that.
fn tool_result(input: &Input) -> ToolResult {
    let mut result = ToolResult::from_tool_response(input);
    if let Some(response) = input.fields.get::<RawObject>("tool_response") {
        if let Some(content) = response.raw("llmContent") {
            result.content = Some(content.to_owned());
        }
        result.is_error |= response.get::<RawObject>("error").is_some();
    }
    result
}

/// One form blocks every event.
fn denial(reason: &str) -> Value {
    json!({"decision": "deny", "reason": reason})
}

/// Gemini merges the new arguments into the old ones, so none can be taken away.
fn replace_arguments(input: &Input, arguments: &Value) -> Option<Value> {
    if let Some(Value::Object(original)) = input.fields.get("tool_input") {
        for (name, value) in &original {
            if !value.is_null() && arguments.get(name).is_none() {
                return None;
            }
        }
    }
    Some(hook_specific(input, [("tool_input", arguments.clone())]))
}

/// Gemini shows the model the reason for a denial in the place of the result.
fn replace_result(_: &Input, result: &Value) -> Option<Value> {
    Some(denial(&as_reason(result)?))
}

/// Gemini has no setting to block when a hook fails, so the shell blocks in the hook's place.
fn entry(command: &HookCommand) -> Value {
    json!({
        "type": "command",
        "name": "callward",
        "command": format!("{} || echo '{}'", command.shell_line(), denial(DID_NOT_RUN)),
        "timeout": RUNTIME_TIMEOUT.as_millis(),
    })
}
