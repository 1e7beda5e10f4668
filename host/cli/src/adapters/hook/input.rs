//! Reads a runtime's hook input, and turns it into an event.
//!
//! The runtimes agree on most keys, so those are read here for all of them. Payloads go to the host
//! as they were written, so that the host's own strict reader sees them.

use std::io::Read;

use anyhow::{Context, Result, bail};
use callward::Event;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Options;
use super::runtime::{EventKind, Runtime};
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

    /// The event that policies judge.
    pub(super) fn event(&self, options: &Options) -> Event {
        match self.kind {
            EventKind::Prompt | EventKind::Ignored => self.prompt_event(options),
            EventKind::ToolCall => self.call_event(options),
            EventKind::ToolResult => {
                let result = (self.runtime.input.tool_result)(self);
                self.result_event(&result, options)
            }
            EventKind::ToolFailure => self.result_event(&ToolResult::from_failure(self), options),
        }
    }

    fn prompt_event(&self, options: &Options) -> Event {
        let event = RawObject::default()
            .with("context", &self.context(options))
            .with("type", "request")
            .with("data", &self.fields.raw("prompt"));
        Event::from_json(event.text())
    }

    /// The tool call that this input is, or is the result of.
    pub(super) fn call_event(&self, options: &Options) -> Event {
        let event = RawObject::default()
            .with("context", &self.context(options))
            .with("type", "tool_call")
            .with("data", &self.call());
        Event::from_json(event.text())
    }

    fn result_event(&self, result: &ToolResult, options: &Options) -> Event {
        let data = RawObject::default()
            .with("result", &result.content)
            .with("is_error", &result.is_error);
        let event = RawObject::default()
            .with("context", &self.context(options))
            .with("type", "tool_result")
            .with("data", &data)
            .with("request_data", &self.call());
        Event::from_json(event.text())
    }

    fn call(&self) -> RawObject {
        let mut call = RawObject::default()
            .with("name", &self.fields.raw("tool_name"))
            .with("arguments", &self.fields.raw("tool_input"));
        // A name of the form `mcp_SERVER_TOOL` cannot be split, since either part may hold an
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

    fn context(&self, options: &Options) -> Value {
        let home = std::env::home_dir().and_then(|home| home.into_os_string().into_string().ok());
        json!({
            "session": self.text("session_id"),
            "turn": self.text("prompt_id").or_else(|| self.text("turn_id")),
            "agents": self.agents(),
            "agent_id": self.text("agent_id").unwrap_or_default(),
            "interactive": !options.unattended,
            "actor": {"run_as": open::user()},
            "workspace": self.workspace(),
            "cwd": self.text("cwd"),
            "home": home,
            "model": self.text("model"),
            "harness": self.runtime.name,
            "permission_mode": self.text("permission_mode").unwrap_or_default(),
        })
    }

    fn agents(&self) -> Vec<String> {
        let mut agents = vec!["main".to_owned()];
        // The main agent may have an `agent_type` too. Only a sub-agent has an `agent_id`.
        if let Some(id) = self.text("agent_id") {
            agents.push(self.text("agent_type").unwrap_or(id));
        }
        agents
    }

    /// Prefers the project's folder, so that an agent cannot move the workspace with `cd`.
    fn workspace(&self) -> Option<String> {
        if let Some(variable) = self.runtime.input.project_variable
            && let Ok(project) = std::env::var(variable)
            && !project.is_empty()
        {
            return Some(project);
        }
        self.text("cwd")
    }
}

fn event_kind(runtime: &Runtime, name: &str) -> Result<EventKind> {
    let events = runtime.input.events;
    match events.iter().find(|(known, _)| *known == name) {
        Some((_, kind)) => Ok(*kind),
        None if IGNORED_EVENTS.contains(&name) => Ok(EventKind::Ignored),
        None => bail!("`{name}` is not an event of {}", runtime.name),
    }
}
