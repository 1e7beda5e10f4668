//! Turns a runtime's hook input into an event.

use anyhow::{Context, Result, bail};
use callward::Event;
use serde_json::{Value, json};

use super::Runtime;
use crate::io::raw_object::RawObject;

/// Events that a hook may be registered for, in which there is nothing to judge.
const OTHERS: &str = "SessionStart SessionEnd Stop SubagentStart SubagentStop PermissionRequest Notification PreCompact
    PostCompact PreCompress AfterAgent BeforeModel AfterModel BeforeToolSelection";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Moment {
    Prompt,
    Call,
    Result,
    /// Claude Code's own event for a tool that failed.
    Failure,
    Other,
}

impl Runtime {
    pub(super) fn events(self) -> &'static [(&'static str, Moment)] {
        use Moment::{Call, Failure, Prompt, Result};
        match self {
            Self::ClaudeCode => &[
                ("UserPromptSubmit", Prompt),
                ("PreToolUse", Call),
                ("PostToolUse", Result),
                ("PostToolUseFailure", Failure),
            ],
            Self::Codex => &[
                ("UserPromptSubmit", Prompt),
                ("PreToolUse", Call),
                ("PostToolUse", Result),
            ],
            Self::Gemini => &[
                ("BeforeAgent", Prompt),
                ("BeforeTool", Call),
                ("AfterTool", Result),
            ],
        }
    }
}

pub(crate) struct Input {
    pub(super) name: String,
    pub(super) moment: Moment,
    pub(super) fields: RawObject,
}

impl Input {
    pub(super) fn new(runtime: Runtime, fields: RawObject) -> Result<Self> {
        let name: String = fields
            .get("hook_event_name")
            .context("its input has no hook_event_name")?;
        let moment = match runtime.events().iter().find(|(known, _)| *known == name) {
            Some((_, moment)) => *moment,
            None if OTHERS.split_whitespace().any(|other| other == name) => Moment::Other,
            None => bail!("`{name}` is not an event of {}", runtime.name()),
        };
        Ok(Self {
            name,
            moment,
            fields,
        })
    }

    fn text(&self, key: &str) -> Option<String> {
        self.fields
            .get(key)
            .filter(|text: &String| !text.is_empty())
    }

    pub(super) fn call_id(&self) -> String {
        self.text("tool_use_id").unwrap_or_default()
    }

    pub(super) fn is_mcp(&self) -> bool {
        self.text("tool_name")
            .is_some_and(|name| name.starts_with("mcp__"))
    }

    /// Gemini can ask too, but its prompt would override a denial by its own policies.
    pub(super) fn runtime_can_ask(&self, runtime: Runtime) -> bool {
        let is_silent = matches!(
            self.text("permission_mode").as_deref(),
            Some("dontAsk" | "bypassPermissions")
        );
        runtime == Runtime::ClaudeCode && !is_silent
    }

    /// The payload goes to the host as it was written, so that the host's own strict reader sees it.
    pub(super) fn event(&self, runtime: Runtime, is_interactive: bool) -> Event {
        let event = RawObject::default().with("context", &self.context(runtime, is_interactive));
        let of_result = |result: RawObject| {
            event
                .clone()
                .with("type", "tool_result")
                .with("data", &result)
                .with("request_data", &self.call())
        };
        let event = match self.moment {
            Moment::Prompt | Moment::Other => event
                .with("type", "request")
                .with("data", &self.fields.raw("prompt")),
            Moment::Call => return self.call_event(runtime, is_interactive),
            Moment::Result => of_result(self.result(runtime)),
            Moment::Failure => of_result(
                RawObject::default()
                    .with("result", &self.fields.raw("error"))
                    .with("is_error", &true),
            ),
        };
        Event::from_json(event.text())
    }

    /// The tool call that this input is, or is the result of.
    pub(super) fn call_event(&self, runtime: Runtime, is_interactive: bool) -> Event {
        let event = RawObject::default().with("context", &self.context(runtime, is_interactive));
        Event::from_json(
            event
                .with("type", "tool_call")
                .with("data", &self.call())
                .text(),
        )
    }

    fn call(&self) -> RawObject {
        let call = RawObject::default()
            .with("name", &self.fields.raw("tool_name"))
            .with("arguments", &self.fields.raw("tool_input"));
        // Gemini's `mcp_SERVER_TOOL` cannot be split, since either part may hold an underscore.
        let mcp: RawObject = self.fields.get("mcp_context").unwrap_or_default();
        match mcp
            .get::<String>("server_name")
            .zip(mcp.get::<String>("tool_name"))
        {
            Some((server, name)) => call.with("name", &name).with("server", &server),
            None => call,
        }
    }

    fn result(&self, runtime: Runtime) -> RawObject {
        let parts: RawObject = self.fields.get("tool_response").unwrap_or_default();
        let content = parts
            .raw("llmContent")
            .filter(|_| runtime == Runtime::Gemini)
            .or(self.fields.raw("tool_response"));
        let has_failed = parts.get("isError") == Some(true)
            || (runtime == Runtime::Gemini && parts.get::<RawObject>("error").is_some());
        RawObject::default()
            .with("result", &content)
            .with("is_error", &has_failed)
    }

    fn context(&self, runtime: Runtime, is_interactive: bool) -> Value {
        let variable = |names: &[&str]| {
            names
                .iter()
                .find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
        };
        // The agent can change its working directory, and must not thereby move the workspace.
        let project = match runtime {
            Runtime::ClaudeCode => variable(&["CLAUDE_PROJECT_DIR"]),
            Runtime::Gemini => variable(&["GEMINI_PROJECT_DIR"]),
            Runtime::Codex => None,
        };
        // `agent_type` alone does not mean a sub-agent.
        let sub_agent = self
            .text("agent_id")
            .map(|id| self.text("agent_type").unwrap_or(id));
        let agents: Vec<_> = ["main".to_owned()].into_iter().chain(sub_agent).collect();
        json!({
            "session": self.text("session_id"),
            "turn": self.text("prompt_id").or_else(|| self.text("turn_id")),
            "agents": agents,
            "agent_id": self.text("agent_id").unwrap_or_default(),
            "interactive": is_interactive,
            "actor": {"run_as": crate::open::user()},
            "workspace": project.or_else(|| self.text("cwd")),
            "cwd": self.text("cwd"),
            "home": std::env::home_dir().and_then(|home| home.into_os_string().into_string().ok()),
            "model": self.text("model"),
            "harness": runtime.name(),
            "permission_mode": self.text("permission_mode").unwrap_or_default(),
        })
    }
}
