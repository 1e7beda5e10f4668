//! A tool's identity, and the patterns that select tools.

use std::fmt;

use callward_patterns::tool::{self, Exactness, Glob, split_mcp_name};
use globset::{GlobBuilder, GlobMatcher};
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
    parsed: tool::ToolPattern<Matcher>,
}

impl ToolPattern {
    /// Parses a pattern. The error is a message for the operator.
    pub(crate) fn new(text: &str) -> Result<Self, String> {
        let (_, name) = tool::split(text);
        if name.trim() != name {
            return Err(format!("`{text}` names no tool"));
        }
        Ok(Self {
            text: text.to_owned(),
            parsed: tool::ToolPattern::new(text)?,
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

#[derive(Clone, Debug)]
struct Matcher(GlobMatcher);

impl Glob for Matcher {
    fn new(text: &str) -> Result<Self, String> {
        // Without `empty_alternates`, `run{,_all}` would silently leave out `run`.
        match GlobBuilder::new(text).empty_alternates(true).build() {
            Ok(glob) => Ok(Self(glob.compile_matcher())),
            Err(error) => Err(error.to_string()),
        }
    }

    fn matches(&self, name: &str) -> bool {
        self.0.is_match(name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A tool is written `server/name`, or `name` for the runtime's own.
    #[track_caller]
    fn assert_selects(text: &str, selected: &[&str], others: &[&str]) {
        let pattern = ToolPattern::new(text).unwrap();
        for tool in selected.iter().chain(others) {
            let (server, name) = tool.split_once('/').unwrap_or(("", tool));
            let is_selected = pattern.parsed.matches(server, name);
            assert_eq!(is_selected, selected.contains(tool), "`{text}` on `{tool}`");
        }
    }

    #[test]
    fn a_pattern_names_any_server_one_server_or_none() {
        assert_selects("rm", &["rm", "fs/rm"], &["rmdir", "rm/x"]);
        assert_selects("fs/rm", &["fs/rm"], &["rm", "db/rm"]);
        assert_selects("/rm", &["rm"], &["fs/rm"]);
        assert_selects("*/rm", &["rm", "fs/rm"], &["ls"]);
        assert_selects("mcp__fs__rm__all", &["fs/rm__all"], &["rm__all"]);
        assert_selects("mcp__fs", &["fs/rm"], &["fs", "db/rm"]);
        assert_selects("mcp__*", &["fs/rm"], &["rm"]);
    }

    #[test]
    fn wildcards_match_any_character_even_a_slash_or_a_newline() {
        assert_selects("a*z", &["az", "s/a/z", "a\nz", "aéz"], &["Az", "aza"]);
        assert_selects("a?", &["ab", "s/a/"], &["a", "abc"]);
    }

    #[test]
    fn choices_in_braces_nest_and_may_be_empty() {
        assert_selects("{a,b{c,d*}}", &["a", "bc", "bde"], &["b"]);
        assert_selects("run{,_all}", &["run", "run_all"], &["run_"]);
        assert_selects("{,ci}/run", &["run", "ci/run"], &["cd/run"]);
    }

    #[test]
    fn a_pattern_with_no_name_or_a_bad_glob_is_refused() {
        for text in ["", "fs/", " rm", "fs/ "] {
            let error = ToolPattern::new(text).unwrap_err();
            assert_eq!(error, format!("`{text}` names no tool"));
        }
        assert!(ToolPattern::new("fs/[a").unwrap_err().contains("'[a'"));
    }

    #[test]
    fn an_exact_name_outranks_an_exact_server() {
        let loosest_first = ["r*", "f*/r*", "fs/r*", "rm", "f*/rm", "fs/rm"];
        let ranks = loosest_first.map(|text| ToolPattern::new(text).unwrap().exactness());
        assert!(ranks.is_sorted_by(|looser, next| looser < next));
    }
}
