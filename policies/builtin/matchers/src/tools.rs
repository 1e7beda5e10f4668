//! Patterns for tools: `name`, `server/name` or `/name`, with wildcards and braces.

use callward_patterns::braces::{self, Lone};
use callward_patterns::tool::{self, Exactness, Glob, ToolPattern};

const FORM_HELP: &str = "write a tool's name alone, or `server/name`";

/// A pattern, with its braces expanded.
pub struct ToolsPattern(Vec<ToolPattern<Matcher>>);

impl ToolsPattern {
    /// Parses a pattern.
    ///
    /// # Errors
    ///
    /// Gives help on how to write one, if the text is not a pattern. If it seems to be about a
    /// tool's arguments, the help ends with `about_arguments`.
    pub fn new(text: &str, about_arguments: &str) -> Result<Self, String> {
        let mut alternatives = Vec::new();
        for text in braces::expand(text, Lone::Choice)? {
            // `mcp__server__` lacks its name. It would be taken for all the tools of `server__`.
            let (server, _) = tool::split(&text);
            let lacks_name = !text.contains('/') && server.is_some_and(|one| one.ends_with("__"));
            if lacks_name || text.contains(['(', ')']) {
                return Err(format!("{FORM_HELP}: {about_arguments}"));
            }
            alternatives.push(ToolPattern::new(&text)?);
        }
        Ok(Self(alternatives))
    }

    /// Whether it selects this tool. `server` is empty for one of the runtime's own.
    pub fn matches(&self, server: &str, name: &str) -> bool {
        self.0.iter().any(|one| one.matches(server, name))
    }

    /// Whether it selects some of what another pattern does, with that one's wildcards as text.
    pub fn covers(&self, other: &str) -> bool {
        let alternatives = braces::expand(other, Lone::Choice);
        alternatives.iter().flatten().any(|text| {
            let (server, name) = tool::split(text);
            self.matches(server.unwrap_or(""), name)
        })
    }

    /// How closely it identifies this tool, or `None` if it does not select it.
    pub fn exactness(&self, server: &str, name: &str) -> Option<Exactness> {
        let selecting = self.0.iter().filter(|one| one.matches(server, name));
        selecting.map(ToolPattern::exactness).max()
    }

    /// Whether it selects this tool by its name, and not by a wildcard.
    pub fn names(&self, server: &str, name: &str) -> bool {
        let mut exact = self.0.iter().filter(|one| one.exact_name().is_some());
        exact.any(|one| one.matches(server, name))
    }
}

/// The wildcards in the name of a tool or a server.
pub struct Matcher(glob::Pattern);

impl Glob for Matcher {
    fn new(text: &str) -> Result<Self, String> {
        let pattern = glob::Pattern::new(text).map_err(|error| error.msg)?;
        Ok(Self(pattern))
    }

    fn matches(&self, name: &str) -> bool {
        self.0.matches(name)
    }
}
