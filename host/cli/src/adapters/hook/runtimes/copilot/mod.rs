//! GitHub Copilot CLI.

mod input;
mod settings;

use serde_json::{Value, json};

use crate::adapters::hook::input::{Input, ToolResult};
use crate::adapters::hook::output::as_text;
use crate::adapters::hook::runtime::{Enforcement, EventKind, InputFormat, Runtime, Workspace};
use crate::io::terminal::Safe;
pub(super) use input::is_sender_of;

/// It cuts a hook's output at 10 MiB, and then goes on as if there had been none.
const MAX_OUTPUT_BYTES: usize = 8 << 20;

pub(super) static RUNTIME: Runtime = Runtime {
    name: "copilot",
    title: "Copilot CLI",
    input: InputFormat {
        translate: input::translate,
        events: &[
            (input::PROMPT, EventKind::Prompt),
            (input::CALL, EventKind::ToolCall),
            (input::RESULT, EventKind::ToolResult),
            (input::FAILURE, EventKind::ToolFailure),
        ],
        workspace: Workspace::Variable("COPILOT_PROJECT_DIR"),
        tool_result,
        attaching: None,
        has_relayed_text: |_| false,
        outside_marks: &[],
    },
    enforcement: Enforcement {
        deny,
        deny_unknown,
        // Any other status would drop the output of an event that is not a call.
        unknown_event_status: 0,
        line_for_person,
        // It can ask, but a hook cannot tell whether anyone is there, and if not it refuses.
        user_prompt: None,
        caution: None,
        replace_arguments,
        replace_result,
    },
    settings: settings::FORMAT,
};

fn tool_result(input: &Input) -> ToolResult {
    let mut result = ToolResult::from_tool_response(input);
    let text: Option<String> = input.fields.get("tool_response");
    // A command's output ends with a line such as `<shellId: 0 completed with exit code 1>`.
    let ending = text
        .as_deref()
        .and_then(|text| text.lines().next_back()?.strip_prefix("<shellId: "));
    result.is_error = ending.is_some_and(|ending| {
        ending.contains(" with exit code ") && !ending.ends_with(" with exit code 0>")
    });
    result
}

fn deny(input: &Input, reason: &str) -> Value {
    match input.kind {
        EventKind::ToolCall | EventKind::SkillCommand => {
            json!({"permissionDecision": "deny", "permissionDecisionReason": reason})
        }
        EventKind::ToolResult => json!({"modifiedResult": result_of(reason)}),
        EventKind::ToolFailure => json!({"additionalContext": reason}),
        EventKind::Prompt | EventKind::Ignored => {
            json!({"modifiedTransformedPrompt": in_place_of_prompt(reason)})
        }
    }
}

/// A version that does not know such lines would drop the whole output, and so allow the step.
fn line_for_person(message: &str) -> Option<Value> {
    const FIRST_VERSION_TESTED: [u32; 3] = [1, 0, 102];
    let version = std::env::var("COPILOT_CLI_BINARY_VERSION").ok()?;
    let numbers: Vec<u32> = version
        .split(['.', '-'])
        .map_while(|part| part.parse().ok())
        .collect();
    let line = json!({"type": "progress", "message": Safe(message).to_string()});
    (numbers.as_slice() >= FIRST_VERSION_TESTED.as_slice()).then_some(line)
}

/// Each event reads only its own keys.
fn deny_unknown(reason: &str) -> Value {
    json!({
        "permissionDecision": "deny",
        "permissionDecisionReason": reason,
        "modifiedResult": result_of(reason),
        "modifiedTransformedPrompt": in_place_of_prompt(reason),
    })
}

/// A prompt cannot be stopped, so the model gets this text instead.
fn in_place_of_prompt(reason: &str) -> String {
    format!("Do nothing but tell the user this: {reason}")
}

fn result_of(text: &str) -> Value {
    json!({"resultType": "success", "textResultForLlm": text})
}

fn replace_arguments(input: &Input, arguments: &Value, notice: &str) -> Option<Value> {
    // It takes only an object, and the tool would not get one in the place of its bare text.
    if input.fields.has(input::HAS_BARE_TEXT) {
        return None;
    }
    let output = match notice {
        "" => json!({"modifiedArgs": arguments}),
        _ => json!({"modifiedArgs": arguments, "additionalContext": notice}),
    };
    if_it_fits(output)
}

fn replace_result(_: &Input, result: &Value, notice: &str) -> Option<Value> {
    if_it_fits(json!({"modifiedResult": result_of(&as_text(result, notice))}))
}

fn if_it_fits(output: Value) -> Option<Value> {
    let written = crate::io::terminal::json(&output).ok()?;
    (written.len() <= MAX_OUTPUT_BYTES).then_some(output)
}
