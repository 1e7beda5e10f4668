//! Patterns for tools, as rules use them.

use callward_commands::Match;
use callward_matchers::ToolsPattern;
use callward_policy::Tool;

use crate::pattern::Pattern;

const ARGUMENTS_HELP: &str = "rules about its arguments go in `shell`, `read`, `write` and `fetch`";

impl Pattern for ToolsPattern {
    type Subject<'a> = Tool;

    fn parse(text: &str) -> Result<Self, String> {
        Self::new(text, ARGUMENTS_HELP)
    }

    /// The name of a tool is never in doubt, so both ways of matching are the same.
    fn matches_widely(&self, tool: &Tool) -> Match {
        self.matches_narrowly(tool).into()
    }

    fn matches_narrowly(&self, tool: &Tool) -> bool {
        self.matches(&tool.server, &tool.name)
    }
}
