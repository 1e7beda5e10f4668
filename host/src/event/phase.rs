//! The six steps that can be judged.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::fault::shorten;

/// The step that an agent is about to take, or has just taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Phase {
    /// A person's message, before the agent sees it.
    Request,
    /// A request to a model, before it is sent.
    LlmRequest,
    /// A tool call, before it runs.
    ToolCall,
    /// What a tool returned.
    ToolResult,
    /// What a model returned.
    LlmResponse,
    /// The agent's answer, before a person sees it.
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

    /// Its name in an event's `type`.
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

    pub(crate) fn named(name: &str) -> Result<Self, String> {
        Self::ALL
            .into_iter()
            .find(|phase| phase.as_str() == name)
            .ok_or_else(|| {
                format!(
                    "unknown phase `{}`, not one of {}",
                    shorten(name.to_owned(), 64),
                    Self::list(&Self::ALL)
                )
            })
    }

    pub(crate) fn list(phases: &[Self]) -> String {
        phases
            .iter()
            .map(|phase| phase.as_str())
            .collect::<Vec<_>>()
            .join(", ")
    }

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
