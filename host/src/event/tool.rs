//! A tool's identity, and the patterns that select tools.

use std::fmt;

use globset::{Glob, GlobMatcher};
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

/// Which tool: its own name, and its MCP server if it has one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tool {
    name: SmolStr,
    server: SmolStr,
}

impl Tool {
    pub(crate) fn identify(name: &str, server: &str) -> Self {
        let (server, name) = split_mcp(name)
            .filter(|_| server.is_empty())
            .unwrap_or((server, name));
        Self {
            name: name.into(),
            server: server.into(),
        }
    }

    pub(crate) fn map_names(&self, change: impl Fn(&str) -> String) -> Self {
        Self {
            name: change(&self.name).into(),
            server: change(&self.server).into(),
        }
    }

    /// The tool's own name. Empty for a result whose call is not known.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The MCP server, or empty for one of the runtime's own tools.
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

fn split_mcp(name: &str) -> Option<(&str, &str)> {
    name.strip_prefix("mcp__")?
        .split_once("__")
        .filter(|(server, tool)| !server.is_empty() && !tool.is_empty())
}

/// `name` on any server, `server/name`, or `/name` for the runtime's own tool. Both parts are globs.
#[derive(Clone, Debug)]
pub(crate) struct ToolPattern {
    pub(crate) text: String,
    server: Option<Part>,
    name: Part,
}

#[derive(Clone, Debug)]
enum Part {
    Exact(String),
    Glob(GlobMatcher),
}

impl ToolPattern {
    pub(crate) fn new(pattern: &str) -> Result<Self, String> {
        // No tool's own name keeps the `mcp__` prefix, so such a pattern would match nothing as it stands.
        let (server, name) = match (
            pattern.split_once('/').or_else(|| split_mcp(pattern)),
            pattern.strip_prefix("mcp__"),
        ) {
            (Some((server, name)), _) => (Some(server), name),
            (None, Some("*")) => (Some("?*"), "*"),
            (None, Some(server)) if !server.is_empty() => (Some(server), "*"),
            (None, _) => (None, pattern),
        };
        if name.trim().is_empty() || name.trim() != name {
            return Err(format!("`{pattern}` names no tool"));
        }
        Ok(Self {
            text: pattern.to_owned(),
            server: server.map(Part::new).transpose()?,
            name: Part::new(name)?,
        })
    }

    pub(crate) fn matches(&self, tool: &Tool) -> bool {
        self.name.matches(&tool.name)
            && self
                .server
                .as_ref()
                .is_none_or(|server| server.matches(&tool.server))
    }

    /// The one name that it can match, unless that part is a glob.
    pub(crate) fn exact_name(&self) -> Option<&str> {
        match &self.name {
            Part::Exact(name) => Some(name),
            Part::Glob(_) => None,
        }
    }

    /// Orders patterns from the loosest to the most exact.
    pub(crate) fn exactness(&self) -> (bool, u8) {
        let server = self.server.as_ref().map_or(0, |server| {
            if matches!(server, Part::Exact(_)) {
                2
            } else {
                1
            }
        });
        (self.exact_name().is_some(), server)
    }
}

impl Part {
    fn new(text: &str) -> Result<Self, String> {
        if !text.contains(['*', '?', '[', '{', '\\']) {
            return Ok(Self::Exact(text.to_owned()));
        }
        Glob::new(text)
            .map(|glob| Self::Glob(glob.compile_matcher()))
            .map_err(|error| error.to_string())
    }

    fn matches(&self, text: &str) -> bool {
        match self {
            Self::Exact(exact) => exact == text,
            Self::Glob(glob) => glob.is_match(text),
        }
    }
}
