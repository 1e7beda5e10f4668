//! Patterns that select tools by their name and their MCP server.

mod bytewise;
mod glob;
mod lexer;
#[cfg(test)]
mod tests;

use std::fmt;

use glob::Glob;

/// Claude Code and others call an MCP tool `mcp__SERVER__NAME`.
const MCP_PREFIX: &str = "mcp__";
const MCP_SEPARATOR: &str = "__";

/// Splits `mcp__SERVER__NAME` into the server and the name, if neither is empty.
pub fn split_mcp_name(name: &str) -> Option<(&str, &str)> {
    let (server, name) = name.strip_prefix(MCP_PREFIX)?.split_once(MCP_SEPARATOR)?;
    if server.is_empty() || name.is_empty() {
        return None;
    }
    Some((server, name))
}

/// Where a pattern is written.
///
/// Both places read `*`, `?`, `[a-z]` and `[!a-z]` alike. They were released with the differences
/// below, and removing one would make some existing folder apply to other tools than it does now.
///
/// | | `Settings` | `Limits` |
/// |---|---|---|
/// | `{a,b}` | Choices, of which an empty one is dropped | Text: expand the braces first |
/// | `\*`, `[^a]`, `[[:digit:]]` | An escape, a negation, a named class | Not special |
/// | `?` or a class matches | One byte | One character |
/// | `mcp__*` | Every MCP tool | Every tool |
/// | `[z-a]`, or spaces around the name | An error | Accepted |
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    /// A policy's `tools`, or a key of `[tools]` in `callward.toml`.
    Settings,
    /// The `tools` of a limit in the `limits` built-in.
    Limits,
}

/// Selects tools: `name` on any server, `server/name`, or `/name` for the runtime's own tool.
///
/// Both parts are globs. `mcp__server__name` means `server/name`, and `mcp__server` means
/// `server/*`.
///
/// ```
/// use callward_patterns::tool::{Dialect, ToolPattern};
///
/// let pattern = ToolPattern::new("github/{create,delete}_*", Dialect::Settings)?;
/// assert!(pattern.matches("github", "create_issue"));
/// assert!(!pattern.matches("gitlab", "create_issue"));
/// # Ok::<(), callward_patterns::tool::PatternError>(())
/// ```
#[derive(Clone, Debug)]
pub struct ToolPattern {
    /// `None` matches any server, and the runtime's own tools.
    server: Option<Part>,
    name: Part,
}

impl ToolPattern {
    /// Parses a pattern.
    ///
    /// # Errors
    ///
    /// If it has no name, or if either part is not a valid glob.
    pub fn new(text: &str, dialect: Dialect) -> Result<Self, PatternError> {
        let (server, name) = split(text, dialect);
        let is_padded = dialect == Dialect::Settings && name.trim() != name;
        if name.is_empty() || is_padded {
            return Err(PatternError(format!("`{text}` names no tool")));
        }
        let server = server.map(|server| Part::new(server, dialect));
        Ok(Self {
            server: server.transpose()?,
            name: Part::new(name, dialect)?,
        })
    }

    /// Whether it selects this tool. `server` is empty for one of the runtime's own.
    pub fn matches(&self, server: &str, name: &str) -> bool {
        self.name.matches(name) && self.server.as_ref().is_none_or(|part| part.matches(server))
    }

    /// The one name that it can match, unless that part is a glob.
    pub fn exact_name(&self) -> Option<&str> {
        match &self.name {
            Part::Exact(name) => Some(name),
            Part::Glob(_) => None,
        }
    }

    /// How closely it identifies a tool.
    pub fn exactness(&self) -> Exactness {
        Exactness {
            name: self.name.precision(),
            server: self.server.as_ref().map_or(Precision::Any, Part::precision),
        }
    }
}

/// The pattern's server, if it has one, and its name.
fn split(text: &str, dialect: Dialect) -> (Option<&str>, &str) {
    if let Some((server, name)) = text.split_once('/').or_else(|| split_mcp_name(text)) {
        return (Some(server), name);
    }
    // No tool's own name keeps the prefix, so what follows it must be a server.
    let Some(server) = text.strip_prefix(MCP_PREFIX) else {
        return (None, text);
    };
    match (dialect, server) {
        // `?*` cannot match the empty server of the runtime's own tools.
        (Dialect::Settings, "*") => (Some("?*"), "*"),
        (Dialect::Settings, "") => (None, text),
        (Dialect::Settings, _) => (Some(server), "*"),
        (Dialect::Limits, _) => match server.split_once(MCP_SEPARATOR) {
            Some((server, name)) => (Some(server), name),
            None => (Some(server), "*"),
        },
    }
}

/// Orders patterns from the loosest to the most exact, by their name and then by their server.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Exactness {
    name: Precision,
    server: Precision,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Precision {
    Any,
    Glob,
    Exact,
}

/// The server's or the name's half of a pattern.
#[derive(Clone, Debug)]
enum Part {
    Exact(String),
    Glob(Glob),
}

impl Part {
    fn new(text: &str, dialect: Dialect) -> Result<Self, PatternError> {
        if !text.contains(['*', '?', '[', '{', '\\']) {
            return Ok(Self::Exact(text.to_owned()));
        }
        match Glob::new(text, dialect) {
            Ok(glob) => Ok(Self::Glob(glob)),
            Err(why) => Err(PatternError(format!("error parsing glob '{text}': {why}"))),
        }
    }

    fn matches(&self, text: &str) -> bool {
        match self {
            Self::Exact(exact) => exact == text,
            Self::Glob(glob) => glob.matches(text),
        }
    }

    fn precision(&self) -> Precision {
        match self {
            Self::Exact(_) => Precision::Exact,
            Self::Glob(_) => Precision::Glob,
        }
    }
}

/// Why a text is not a [`ToolPattern`]. It displays as a message for the operator.
#[derive(Debug)]
pub struct PatternError(String);

impl fmt::Display for PatternError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for PatternError {}
