//! A tool's identity, and the patterns that select tools.

use std::fmt;

use callward_patterns::tool::{self, Dialect, Exactness, split_mcp_name};
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

/// Identifies a tool: its own name, and its MCP server if it has one.
///
/// A name of the form `mcp__SERVER__NAME` is split in two, unless the event names a server itself.
/// So a tool is the same whichever way its runtime reports it.
///
/// ```
/// use callward::{Event, Turn};
/// use serde_json::json;
///
/// let turn = Turn::interactive("session-1");
/// let event = Event::tool_call(&turn, "mcp__github__create_issue", json!({}));
/// let tool = event.tool().unwrap();
/// assert_eq!(tool.server(), "github");
/// assert_eq!(tool.name(), "create_issue");
/// assert_eq!(tool.to_string(), "github/create_issue");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tool {
    name: SmolStr,
    server: SmolStr,
}

impl Tool {
    /// The tool that an event means by this name and server. The server may be empty.
    pub(crate) fn identify(name: &str, server: &str) -> Self {
        let (server, name) = match split_mcp_name(name) {
            Some(split) if server.is_empty() => split,
            _ => (server, name),
        };
        Self {
            name: name.into(),
            server: server.into(),
        }
    }

    /// A copy with `change` applied to both the name and the server.
    pub(crate) fn map_names(&self, change: impl Fn(&str) -> String) -> Self {
        Self {
            name: change(&self.name).into(),
            server: change(&self.server).into(),
        }
    }

    /// The tool's own name. It is empty for a result whose call is not known.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The tool's MCP server. It is empty for one of the runtime's own tools.
    pub fn server(&self) -> &str {
        &self.server
    }
}

/// Shows `server/name`, or the name alone.
impl fmt::Display for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.server.as_str() {
            "" => f.write_str(&self.name),
            server => write!(f, "{server}/{}", self.name),
        }
    }
}

/// A [pattern](tool::ToolPattern) from the operator's settings, with the text that they wrote.
#[derive(Clone, Debug)]
pub(crate) struct ToolPattern {
    pub(crate) text: String,
    parsed: tool::ToolPattern,
}

impl ToolPattern {
    /// Parses a pattern. The error is a message for the operator.
    pub(crate) fn new(text: &str) -> Result<Self, String> {
        let parsed =
            tool::ToolPattern::new(text, Dialect::Settings).map_err(|error| error.to_string())?;
        Ok(Self {
            text: text.to_owned(),
            parsed,
        })
    }

    pub(crate) fn matches(&self, tool: &Tool) -> bool {
        self.parsed.matches(&tool.server, &tool.name)
    }

    /// The one name that it can match, unless that part is a glob.
    pub(crate) fn exact_name(&self) -> Option<&str> {
        self.parsed.exact_name()
    }

    /// Orders patterns from the loosest to the most exact.
    pub(crate) fn exactness(&self) -> Exactness {
        self.parsed.exactness()
    }
}
