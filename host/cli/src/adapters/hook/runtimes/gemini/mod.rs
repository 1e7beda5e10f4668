//! Gemini CLI.

mod settings;

use serde_json::Value;

use crate::adapters::hook::input::{Input, ToolResult};
use crate::adapters::hook::output::{as_text, denial, hook_specific, shown_to_person};
use crate::adapters::hook::runtime::{
    Attaching, Enforcement, EventKind, InputFormat, Runtime, Workspace,
};
use crate::io::raw_object::RawObject;

/// Gemini cuts a longer output short, but not the text that replaces one.
const MAX_OUTPUT_CHARS: usize = 40_000;

pub(super) static RUNTIME: Runtime = Runtime {
    name: "gemini",
    title: "Gemini CLI",
    input: InputFormat {
        translate: Ok,
        events: &[
            ("BeforeAgent", EventKind::Prompt),
            ("BeforeTool", EventKind::ToolCall),
            ("AfterTool", EventKind::ToolResult),
        ],
        workspace: Workspace::Variable("GEMINI_PROJECT_DIR"),
        tool_result,
        attaching: Some(Attaching {
            file: ("read_file", "file_path"),
            folder: ("grep_search", "dir_path"),
        }),
        has_relayed_text: |input| input.prompt_has_any(&["--- Content from referenced "]),
        outside_marks: &[],
    },
    enforcement: Enforcement {
        deny: |_, reason| deny(reason),
        deny_unknown: deny,
        // Gemini goes by the JSON, and not by the status.
        unknown_event_status: 0,
        line_for_person: |_| None,
        // Gemini can ask, but a yes at its prompt would override a denial by its own policies.
        user_prompt: None,
        caution: None,
        replace_arguments,
        replace_result,
    },
    settings: settings::FORMAT,
};

/// The model sees only the `llmContent` of a response, and a failure has an `error` beside that.
fn tool_result(input: &Input) -> ToolResult {
    let mut result = ToolResult::from_tool_response(input);
    if let Some(response) = input.fields.get::<RawObject>("tool_response") {
        if let Some(content) = response.raw("llmContent") {
            result.content = Some(content.to_owned());
        }
        let is_command = input.text("tool_name").as_deref() == Some("run_shell_command");
        let text: Option<String> = response.get("llmContent");
        result.is_error |= response.get::<RawObject>("error").is_some()
            || (is_command && text.is_some_and(|text| has_failed(&text)));
    }
    result
}

/// Whether the lines that Gemini adds after a command's output say that it failed.
fn has_failed(text: &str) -> bool {
    const ADDED_LINES: usize = 5;
    let mut last_lines = text.lines().rev().take(ADDED_LINES);
    last_lines.any(|line| {
        line.strip_prefix("Exit Code: ")
            .is_some_and(|code| code != "0")
    })
}

/// One form blocks every event. Its screen shows only the message that is for the person.
fn deny(reason: &str) -> Value {
    shown_to_person(denial(reason), reason)
}

/// Gemini merges the new arguments into the old ones, so none can be taken away.
fn replace_arguments(input: &Input, arguments: &Value, notice: &str) -> Option<Value> {
    if let Some(Value::Object(original)) = input.fields.get("tool_input") {
        for (name, value) in &original {
            if !value.is_null() && arguments.get(name).is_none() {
                return None;
            }
        }
    }
    let output = hook_specific(input, [("tool_input", arguments.clone())]);
    Some(shown_to_person(output, notice))
}

/// Gemini shows the model the reason for a denial in the place of the result.
fn replace_result(_: &Input, result: &Value, notice: &str) -> Option<Value> {
    let text = without_middle(as_text(result, notice));
    Some(shown_to_person(denial(&text), notice))
}

/// Keeps the two ends of a text that is too long.
fn without_middle(text: String) -> String {
    let length = text.chars().count();
    if length <= MAX_OUTPUT_CHARS {
        return text;
    }
    let kept = MAX_OUTPUT_CHARS / 2;
    let start: String = text.chars().take(kept).collect();
    let end: String = text.chars().skip(length - kept).collect();
    let left_out = length - MAX_OUTPUT_CHARS;
    format!(
        "{start}\n[callward left out {left_out} characters here. Ask for less at a time.]\n{end}"
    )
}
