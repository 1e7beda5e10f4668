//! The kinds of step that can be judged.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::json;

/// The kind of step that an agent is about to take, or has just taken.
///
/// The phase decides the shape of an [`Event`](crate::Event)'s `data`, and which policies judge it.
/// In JSON it is the event's `type`, written in snake case.
///
/// The first three phases come before their effect, so a DENY prevents it. The last three come
/// after it, so a DENY can only withhold what came back.
///
/// # Examples
///
/// ```
/// use callward::Phase;
///
/// assert_eq!(Phase::ToolCall.as_str(), "tool_call");
/// assert_eq!(serde_json::from_str::<Phase>(r#""llm_request""#)?, Phase::LlmRequest);
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Phase {
    /// A person's message, before the agent sees it.
    ///
    /// `data` is a string, or an object with the string in `user_content` and optionally a list in
    /// `attachments`.
    Request,
    /// A request to a model, before it is sent. `data` is any object.
    LlmRequest,
    /// A tool call, before it runs.
    ///
    /// `data` is an object with the tool's `name`, its `arguments`, and its `server` if it is an
    /// MCP tool.
    ToolCall,
    /// What a tool returned, before the agent sees it.
    ///
    /// `data` is an object with the `result`, and optionally the boolean `is_error`.
    ToolResult,
    /// What a model returned, before the agent acts on it. `data` is any object.
    LlmResponse,
    /// The agent's answer, before a person sees it. `data` is a string.
    Response,
}

impl Phase {
    pub(crate) const ALL: [Self; 6] = [
        Self::Request,
        Self::LlmRequest,
        Self::ToolCall,
        Self::ToolResult,
        Self::LlmResponse,
        Self::Response,
    ];

    /// Returns the phase's name, as in an event's `type`. [`Display`](fmt::Display) shows the same.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Request => "request",
            Self::LlmRequest => "llm_request",
            Self::ToolCall => "tool_call",
            Self::ToolResult => "tool_result",
            Self::LlmResponse => "llm_response",
            Self::Response => "response",
        }
    }

    /// The phase with this name, or a message that lists the valid names.
    pub(crate) fn named(name: &str) -> Result<Self, String> {
        if let Some(phase) = Self::ALL.into_iter().find(|phase| phase.as_str() == name) {
            return Ok(phase);
        }
        let name = json::for_message(name);
        let valid = Self::list(&Self::ALL);
        Err(format!("unknown phase `{name}`, not one of {valid}"))
    }

    /// The names of these phases, with commas between them.
    pub(crate) fn list(phases: &[Self]) -> String {
        let names: Vec<_> = phases.iter().map(|phase| phase.as_str()).collect();
        names.join(", ")
    }

    /// Whether the step has not happened yet, so that a DENY prevents it.
    pub(crate) fn is_before_the_effect(self) -> bool {
        matches!(self, Self::Request | Self::LlmRequest | Self::ToolCall)
    }

    pub(crate) fn has_tool(self) -> bool {
        matches!(self, Self::ToolCall | Self::ToolResult)
    }
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}
