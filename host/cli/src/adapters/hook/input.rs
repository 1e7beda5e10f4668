//! Reads a runtime's hook input, and turns it into an event.
//!
//! Each runtime's input is first given the keys of Claude Code's, so those are read here for all of
//! them. Payloads go to the host as they were written, so that its own strict reader sees them.

use std::io::Read;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use callward::Event;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::runtime::{EventKind, Runtime, Workspace};
use super::{Setup, runtimes};
use crate::io::raw_object::RawObject;
use crate::io::stream;
use crate::open;

const MAX_INPUT_BYTES: u64 = 64 << 20;

/// Events that have nothing to judge. The hook is not installed for them, but a user may add it.
const IGNORED_EVENTS: &[&str] = &[
    "AfterAgent",
    "AfterModel",
    "BeforeModel",
    "BeforeToolSelection",
    "Notification",
    "PermissionRequest",
    "PostCompact",
    "PreCompact",
    "PreCompress",
    "SessionEnd",
    "SessionStart",
    "Stop",
    "SubagentStart",
    "SubagentStop",
];

/// One event, as a runtime sent it.
pub(crate) struct Input {
    pub(super) runtime: &'static Runtime,
    /// The runtime's name for the event, such as `PreToolUse`.
    pub(super) event_name: String,
    pub(super) kind: EventKind,
    pub(super) fields: RawObject,
}

/// What a tool returned.
pub(super) struct ToolResult {
    pub(super) content: Option<Box<RawValue>>,
    pub(super) is_error: bool,
}

impl ToolResult {
    /// The whole of `tool_response`, which is an error if it has MCP's `isError`.
    pub(super) fn from_tool_response(input: &Input) -> Self {
        let response = input.fields.get::<RawObject>("tool_response");
        Self {
            content: input.fields.raw("tool_response").map(ToOwned::to_owned),
            is_error: response.is_some_and(|response| response.get("isError") == Some(true)),
        }
    }

    /// The `error` of an [`EventKind::ToolFailure`] event.
    fn from_failure(input: &Input) -> Self {
        Self {
            content: input.fields.raw("error").map(ToOwned::to_owned),
            is_error: true,
        }
    }
}

impl Input {
    /// Fails unless the source holds one JSON object that names an event of this runtime.
    pub(crate) fn read(runtime: &'static Runtime, source: impl Read) -> Result<Self> {
        let mut text = Vec::new();
        stream::decoded(source)?
            .take(MAX_INPUT_BYTES)
            .read_to_end(&mut text)?;
        let fields: RawObject = serde_json::from_slice(&text)
            .context("its input is not a JSON object of at most 64 MiB")?;
        let runtime = runtimes::sender(runtime, &fields);
        let fields = (runtime.input.translate)(fields)?;
        let event_name: String = fields
            .get("hook_event_name")
            .context("its input has no hook_event_name")?;
        Ok(Self {
            runtime,
            kind: event_kind(runtime, &event_name)?,
            event_name,
            fields,
        })
    }

    /// The field with this key, if it is a string that is not empty.
    pub(super) fn text(&self, key: &str) -> Option<String> {
        let text: Option<String> = self.fields.get(key);
        text.filter(|text| !text.is_empty())
    }

    /// The runtime's id for the tool call. The host takes an empty id to mean that there is none.
    pub(super) fn call_id(&self) -> String {
        self.text("tool_use_id").unwrap_or_default()
    }

    /// What every hook of the runtime gets alike for this event, and a retry does not.
    pub(super) fn attempt_id(&self) -> String {
        let keys = ["tool_use_id", "timestamp", "prompt_id", "turn_id"];
        json!(keys.map(|key| self.fields.raw(key))).to_string()
    }

    /// The event that policies judge.
    pub(super) fn event(&self, setup: &Setup) -> Event {
        match self.kind {
            EventKind::Prompt | EventKind::Ignored => self.prompt_event(setup),
            EventKind::ToolCall | EventKind::SkillCommand => self.call_event(setup),
            EventKind::ToolResult => {
                let result = (self.runtime.input.tool_result)(self);
                self.result_event(result, setup)
            }
            EventKind::ToolFailure => self.result_event(ToolResult::from_failure(self), setup),
        }
    }

    fn prompt_event(&self, setup: &Setup) -> Event {
        let event = RawObject::default()
            .with("context", &self.prompt_context(setup))
            .with("type", "request")
            .with("data", &self.fields.raw("prompt"))
            .text();
        Event::from_json(event)
    }

    /// The tool call that this input is, or is the result of.
    pub(super) fn call_event(&self, setup: &Setup) -> Event {
        let event = RawObject::default()
            .with("context", &self.context(setup))
            .with("type", "tool_call")
            .with("data", &self.call())
            .text();
        Event::from_json(event)
    }

    fn result_event(&self, result: ToolResult, setup: &Setup) -> Event {
        let data = RawObject::default()
            .with("result", &result.content)
            .with("is_error", &result.is_error);
        let event = RawObject::default()
            .with("context", &self.context(setup))
            .with("type", "tool_result")
            .with("data", &data)
            .with("request_data", &self.call())
            .text();
        drop((data, result));
        Event::from_json(event)
    }

    fn call(&self) -> RawObject {
        let mut call = RawObject::default()
            .with("name", &self.fields.raw("tool_name"))
            .with("arguments", &self.fields.raw("tool_input"));
        // A name such as `SERVER_TOOL` cannot be split here, since either part may hold an
        // underscore. An input with such a name gives the two parts in `mcp_context`.
        if let Some(mcp) = self.fields.get::<RawObject>("mcp_context")
            && let Some(server) = mcp.get::<String>("server_name")
            && let Some(name) = mcp.get::<String>("tool_name")
        {
            call.set("name", &name);
            call.set("server", &server);
        }
        call
    }

    pub(super) fn context(&self, setup: &Setup) -> Value {
        let home = std::env::home_dir().and_then(|home| home.into_os_string().into_string().ok());
        let workspace = setup.project.clone().or_else(|| self.workspace());
        let mut context = json!({
            "session": self.text("session_id"),
            "turn": self.text("prompt_id").or_else(|| self.text("turn_id")),
            "agents": self.agents(),
            "agent_id": self.text("agent_id").unwrap_or_default(),
            "interactive": !setup.is_unattended,
            "actor": {"run_as": open::user()},
            "workspace": workspace.as_deref().map(|folder| folder.to_string_lossy()),
            "cwd": self.text("cwd"),
            "home": home,
            "model": self.text("model"),
            "harness": self.runtime.name,
            "permission_mode": self.text("permission_mode").unwrap_or_default(),
        });
        // The hook cannot tell which folders the runtime has given an MCP server.
        if self.is_mcp_tool()
            && let Value::Object(context) = &mut context
        {
            context.insert("server_folder_is_unknown".to_owned(), true.into());
        }
        context
    }

    /// The context, with what the prompt holds besides the user's words.
    fn prompt_context(&self, setup: &Setup) -> Value {
        let mut context = self.context(setup);
        let is_from_outside = self.prompt_has_any(self.runtime.input.outside_marks);
        let is_relayed = is_from_outside || (self.runtime.input.has_relayed_text)(self);
        if let Value::Object(context) = &mut context {
            if is_from_outside {
                context.insert("has_outside_content".to_owned(), true.into());
            }
            if is_relayed {
                context.insert("has_relayed_text".to_owned(), true.into());
            }
        }
        context
    }

    pub(super) fn prompt_has_any(&self, marks: &[&str]) -> bool {
        let prompt = self.text("prompt");
        prompt.is_some_and(|prompt| marks.iter().any(|mark| prompt.contains(mark)))
    }

    pub(super) fn is_mcp_tool(&self) -> bool {
        let name = self.text("tool_name");
        self.fields.has("mcp_context") || name.is_some_and(|name| name.starts_with("mcp__"))
    }

    fn agents(&self) -> Vec<String> {
        let mut agents = vec!["main".to_owned()];
        // The main agent may have an `agent_type` too. Only a sub-agent has an `agent_id`.
        if let Some(id) = self.text("agent_id") {
            agents.push(self.text("agent_type").unwrap_or(id));
        }
        agents
    }

    fn workspace(&self) -> Option<PathBuf> {
        match self.runtime.input.workspace {
            // The variable is missing only if a person runs the hook by hand.
            Workspace::Variable(_) => {
                let named = self.runtime.named_project();
                named.or_else(|| self.text("cwd").map(PathBuf::from))
            }
            Workspace::OwnFolder => std::env::current_dir().ok(),
        }
    }
}

/// The `mcp_context` of a tool named `SERVER`, `separator` and `TOOL`, for one of these servers.
///
/// The longest name that fits is taken. In a tool's name, the runtime has put the separator for
/// each character of the server's that a model does not accept.
pub(super) fn mcp_context(tool: &str, separator: &str, servers: &[String]) -> Option<Value> {
    let is_refused = |c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-';
    let splits = servers.iter().filter_map(|server| {
        let prefix = server.replace(is_refused, separator) + separator;
        Some((server, tool.strip_prefix(&prefix)?))
    });
    let (server, name) = splits.max_by_key(|(server, _)| server.len())?;
    Some(json!({"server_name": server, "tool_name": name}))
}

fn event_kind(runtime: &Runtime, name: &str) -> Result<EventKind> {
    let events = runtime.input.events;
    match events.iter().find(|(known, _)| *known == name) {
        Some((_, kind)) => Ok(*kind),
        None if IGNORED_EVENTS.contains(&name) => Ok(EventKind::Ignored),
        None => bail!("`{name}` is not an event of {}", runtime.name),
    }
}
