//! Patterns that select tools by their name and their MCP server.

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

/// A library's matcher for the wildcards in a name.
///
/// The host uses `globset`. A built-in uses the much smaller `glob`, since `globset` would bring a
/// regex engine into its component. Both read `*`, `?`, `[a-z]` and `[!a-z]`.
pub trait Glob: Sized {
    /// Compiles a glob.
    ///
    /// # Errors
    ///
    /// If the text is not a valid glob. The error is a message for the operator.
    fn new(text: &str) -> Result<Self, String>;

    /// Whether the whole of this name matches.
    fn matches(&self, name: &str) -> bool;
}

/// Selects tools: `name` on any server, `server/name`, or `/name` for the runtime's own tool.
///
/// Both parts are globs. `mcp__server__name` means `server/name`, `mcp__server` means `server/*`,
/// and `mcp__*` means every tool of an MCP server.
#[derive(Clone, Debug)]
pub struct ToolPattern<G> {
    /// `None` matches any server, and the runtime's own tools.
    server: Option<Part<G>>,
    name: Part<G>,
}

impl<G: Glob> ToolPattern<G> {
    /// Parses a pattern.
    ///
    /// # Errors
    ///
    /// If it has no name, or a part is not a valid glob. The error is a message for the operator.
    pub fn new(text: &str) -> Result<Self, String> {
        let (server, name) = split(text);
        if name.is_empty() {
            return Err(format!("`{text}` names no tool"));
        }
        Ok(Self {
            server: server.map(Part::new).transpose()?,
            name: Part::new(name)?,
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

/// Splits a pattern into its server, if it has one, and its name.
pub fn split(text: &str) -> (Option<&str>, &str) {
    if let Some((server, name)) = text.split_once('/').or_else(|| split_mcp_name(text)) {
        return (Some(server), name);
    }
    // No tool's own name keeps the prefix, so what follows it must be a server.
    match text.strip_prefix(MCP_PREFIX) {
        None | Some("") => (None, text),
        // `?*` cannot match the empty server of the runtime's own tools.
        Some("*") => (Some("?*"), "*"),
        Some(server) => (Some(server), "*"),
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
enum Part<G> {
    Exact(String),
    Glob(G),
}

impl<G: Glob> Part<G> {
    fn new(text: &str) -> Result<Self, String> {
        if text.contains(['*', '?', '[', '{', '\\']) {
            Ok(Self::Glob(G::new(text)?))
        } else {
            Ok(Self::Exact(text.to_owned()))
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
