//! Gives Copilot CLI's input the keys of Claude Code's.
//!
//! It has two forms. Its own has no name for the event. The other, for a hook that is listed under
//! Claude Code's names of events, has most of Claude Code's keys already.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::RUNTIME;
use crate::adapters::hook::input::mcp_context;
use crate::adapters::hook::settings::{self, json_settings};
use crate::io::raw_object::RawObject;

pub(super) const PROMPT: &str = "userPromptTransformed";
pub(super) const CALL: &str = "preToolUse";
pub(super) const RESULT: &str = "postToolUse";
pub(super) const FAILURE: &str = "postToolUseFailure";

/// The key that marks a call whose argument was bare text, as a patch is.
pub(super) const HAS_BARE_TEXT: &str = "has_bare_text";

/// Its own keys, each with Claude Code's. Of two that have one meaning, the later counts.
const KEYS: [(&str, &str); 8] = [
    ("sessionId", "session_id"),
    // A sub-agent has a session of its own, and must share the state of the one that started it.
    ("parentAgentId", "session_id"),
    ("parent_agent_id", "session_id"),
    ("agentId", "agent_id"),
    ("agentType", "agent_type"),
    ("toolName", "tool_name"),
    ("toolArgs", "tool_input"),
    ("toolResult", "tool_result"),
];

/// The server that comes with it.
const BUILT_IN_SERVER: &str = "github-mcp-server";

/// Whether an input in Claude Code's form is from Copilot CLI. The variable alone does not tell,
/// since Claude Code may have been started from one of its commands.
pub(crate) fn is_sender_of(input: &RawObject) -> bool {
    std::env::var_os("COPILOT_CLI").is_some()
        && input.has("timestamp")
        && !input.has("permission_mode")
}

pub(super) fn translate(mut input: RawObject) -> Result<RawObject> {
    for (own, usual) in KEYS {
        if let Some(value) = input.raw(own).filter(|value| value.get() != "null") {
            input.set_raw(usual, value.to_owned());
        }
    }
    input.set("hook_event_name", event_name(&input)?.as_str());
    if input.has("tool_result") {
        input.set("tool_response", &result_text(&input)?);
    }
    if let Some(text) = input.get::<String>("tool_input") {
        set_arguments_from_text(&mut input, text);
    }
    if let Some(context) = input
        .get::<String>("tool_name")
        .and_then(|name| server_of(&name))
    {
        input.set("mcp_context", &context);
    }
    Ok(input)
}

fn event_name(input: &RawObject) -> Result<String> {
    let name = match input.get::<String>("hook_event_name").as_deref() {
        Some("UserPromptSubmit") => PROMPT,
        Some("PreToolUse") => CALL,
        Some("PostToolUse") => RESULT,
        Some("PostToolUseFailure") => FAILURE,
        Some(other) => return Ok(other.to_owned()),
        None if input.has("tool_result") => RESULT,
        None if input.has("tool_name") && input.has("error") => FAILURE,
        None if input.has("tool_name") => CALL,
        None if input.has("prompt") => PROMPT,
        None => bail!("its input is about no prompt, call or result"),
    };
    Ok(name.to_owned())
}

fn result_text(input: &RawObject) -> Result<Box<RawValue>> {
    let result: RawObject = input.get("tool_result").unwrap_or_default();
    match result
        .raw("textResultForLlm")
        .or(result.raw("text_result_for_llm"))
    {
        Some(text) => Ok(text.to_owned()),
        None => bail!("the result in its input has no text"),
    }
}

/// Arguments may come as JSON in a string. Any other text is a patch.
fn set_arguments_from_text(input: &mut RawObject, text: String) {
    if text.trim_start().starts_with('{') {
        // What is not JSON stays a string, which the host refuses.
        if let Ok(arguments) = RawValue::from_string(text) {
            input.set_raw("tool_input", arguments);
        }
    } else if matches!(
        input.get::<String>("tool_name").as_deref(),
        Some("apply_patch" | "Edit")
    ) {
        input.set("tool_name", "apply_patch");
        input.set("tool_input", &json!({"input": text}));
        input.set(HAS_BARE_TEXT, &true);
    }
}

/// Splits a name of the form `SERVER-TOOL`. No tool of its own has a hyphen.
fn server_of(name: &str) -> Option<Value> {
    let (server, tool) = name.rsplit_once('-')?;
    let known = mcp_context(name, "-", &servers());
    Some(known.unwrap_or_else(|| json!({"server_name": server, "tool_name": tool})))
}

/// The names of the servers in the user's and the project's settings.
fn servers() -> Vec<String> {
    let mut files: Vec<PathBuf> = Vec::new();
    files.extend(settings::user_folder(&RUNTIME).map(|folder| folder.join("mcp-config.json")));
    if let Some(project) = RUNTIME.named_project() {
        files.extend([".mcp.json", ".github/mcp.json"].map(|name| project.join(name)));
    }
    let mut names = vec![BUILT_IN_SERVER.to_owned()];
    for file in files.iter().filter(|file| file.is_file()) {
        if let Some(Value::Object(servers)) = json_settings(file).get("mcpServers") {
            names.extend(servers.keys().cloned());
        }
    }
    names
}
