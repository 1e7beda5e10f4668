//! A limit's `tools`: `name`, `server/name` or `/name`, with wildcards and braces.

use callward_matchers::Matcher;
use callward_patterns::braces::{self, Lone};
use callward_patterns::tool::{self, ToolPattern};
use callward_policy::{ConfigError, Event, Phase, Tool, warn};
use serde::Deserialize;

/// The tools that a limit counts.
#[derive(Deserialize)]
#[serde(try_from = "Vec<String>")]
pub(crate) struct Tools {
    /// The patterns as the operator wrote them, with commas between.
    pub(crate) text: String,
    patterns: Vec<ToolPattern<Matcher>>,
}

impl Tools {
    pub(crate) fn include(&self, tool: &Tool) -> bool {
        self.patterns
            .iter()
            .any(|pattern| pattern.matches(&tool.server, &tool.name))
    }
}

impl TryFrom<Vec<String>> for Tools {
    type Error = String;

    fn try_from(texts: Vec<String>) -> Result<Self, String> {
        if texts.is_empty() {
            return Err("`tools` is empty, so nothing would be counted".to_owned());
        }
        let mut patterns = Vec::new();
        for text in texts.iter().flat_map(|text| alternatives(text)) {
            let pattern = parse(&text).ok_or_else(|| format!("`{text}` names no tool"))?;
            patterns.push(pattern);
        }
        Ok(Self {
            text: texts.join(", "),
            patterns,
        })
    }
}

fn parse(text: &str) -> Option<ToolPattern<Matcher>> {
    // `mcp__server__` lacks its name. It would be taken for all the tools of `server__`.
    let (server, _) = tool::split(text);
    if server.is_some_and(|server| server.ends_with("__")) && !text.contains('/') {
        return None;
    }
    ToolPattern::new(text).ok()
}

/// Expands a pattern's braces. If they cannot be expanded, it warns and keeps them as text.
fn alternatives(text: &str) -> Vec<String> {
    match braces::expand(text, Lone::Choice) {
        Ok(mut alternatives) => {
            // An empty choice, as in `ci/{deploy,}`, is no mistake as an empty pattern would be.
            if alternatives.len() > 1 {
                alternatives.retain(|one| !one.is_empty() && !one.ends_with('/'));
            }
            alternatives
        }
        Err(help) => {
            let message = format!("the braces in `{text}` match only themselves");
            warn(ConfigError::new(message).help(help));
            vec![text.to_owned()]
        }
    }
}

/// The event's tool, if the event is a call. A result has a tool too.
pub(crate) fn called_tool(event: &Event) -> Option<&Tool> {
    match event.phase() {
        Phase::ToolCall => event.tool(),
        _ => None,
    }
}

/// Whether the event is a call of one of these tools, or of any tool if none are given.
pub(crate) fn is_call(event: &Event, tools: Option<&Tools>) -> bool {
    let Some(tool) = called_tool(event) else {
        return false;
    };
    tools.is_none_or(|tools| tools.include(tool))
}
