//! opencode. Its hooks are not commands, so `plugin.js` runs the hook and acts on its answer.

mod settings;

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use crate::adapters::hook::input::{Input, ToolResult, mcp_context};
use crate::adapters::hook::output::{BLOCKING_STATUS, as_text, denial};
use crate::adapters::hook::runtime::{
    Attaching, Enforcement, EventKind, InputFormat, Runtime, Workspace,
};
use crate::io::raw_object::RawObject;

pub(super) static RUNTIME: Runtime = Runtime {
    name: "opencode",
    title: "opencode",
    input: InputFormat {
        translate,
        events: &[
            ("chat.message", EventKind::Prompt),
            ("tool.execute.before", EventKind::ToolCall),
            ("tool.execute.after", EventKind::ToolResult),
        ],
        workspace: Workspace::OwnFolder,
        tool_result,
        attaching: Some(Attaching {
            file: ("read", "filePath"),
            folder: ("ls", "path"),
        }),
        has_relayed_text,
        outside_marks: &[],
    },
    enforcement: Enforcement {
        deny: |_, reason| denial(reason),
        deny_unknown: denial,
        unknown_event_status: BLOCKING_STATUS,
        line_for_person: |_| None,
        user_prompt: None,
        caution: None,
        replace_arguments: |_, arguments, notice| {
            Some(json!({"arguments": arguments, "notice": notice}))
        },
        replace_result,
    },
    settings: settings::FORMAT,
};

/// A plugin that an earlier callward wrote lists only the files.
fn has_relayed_text(input: &Input) -> bool {
    let files: Option<Vec<String>> = input.fields.get("attached_files");
    input.fields.get("has_synthetic_text") == Some(true)
        || files.is_some_and(|files| !files.is_empty())
}

/// Splits a name of the form `SERVER_TOOL`, by the names of the servers that the plugin gives.
fn translate(mut input: RawObject) -> Result<RawObject> {
    let servers: Vec<String> = input.get("mcp_servers").unwrap_or_default();
    // A server that is named `apply` must not hide what the patch tool writes.
    if let Some(name) = input
        .get::<String>("tool_name")
        .filter(|name| name != "apply_patch")
        && let Some(context) = mcp_context(&name, "_", &servers)
    {
        input.set("mcp_context", &context);
    }
    // Other runtimes' `bash` ignores `workdir`, so the catalogue would count both folders.
    let arguments: RawObject = input.get("tool_input").unwrap_or_default();
    if input.get::<String>("tool_name").as_deref() == Some("bash")
        && let Some(folder) = arguments.get::<String>("workdir")
        && Path::new(&folder).is_absolute()
    {
        input.set("cwd", &folder);
    }
    Ok(input)
}

fn tool_result(input: &Input) -> ToolResult {
    let mut result = ToolResult::from_tool_response(input);
    result.is_error |= input.fields.get("is_error") == Some(true);
    result
}

/// An MCP tool's result keeps its parts, if the replacement has any. All else becomes text.
fn replace_result(_: &Input, result: &Value, notice: &str) -> Option<Value> {
    let output = match result.get("content") {
        Some(Value::Array(parts)) => {
            let mut content = vec![json!({"type": "text", "text": notice})];
            content.extend(parts.iter().cloned());
            json!({"content": content, "text": as_text(result, notice), "notice": notice})
        }
        _ => json!({"text": as_text(result, notice), "notice": notice}),
    };
    Some(output)
}
