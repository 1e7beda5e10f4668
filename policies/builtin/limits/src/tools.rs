//! Chooses tools as the setting `tools` does: `name`, `server/name` or `/name`, with wildcards and braces.

use callward_braces::{Lone, expand};
use callward_policy::{ConfigError, Event, Phase, warn};
use glob::Pattern;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(try_from = "Vec<String>")]
pub(crate) struct Tools {
    pub(crate) text: String,
    patterns: Vec<(Pattern, Pattern)>,
}

impl TryFrom<Vec<String>> for Tools {
    type Error = String;

    fn try_from(texts: Vec<String>) -> Result<Self, String> {
        let mut alternatives = Vec::new();
        for text in &texts {
            match expand(text, Lone::Choice) {
                Ok(all) if all.len() > 1 => alternatives.extend(
                    all.into_iter()
                        .filter(|one| !one.is_empty() && !one.ends_with('/')),
                ),
                Ok(one) => alternatives.extend(one),
                Err(help) => {
                    warn(
                        ConfigError::new(format!("the braces in `{text}` match only themselves"))
                            .help(help),
                    );
                    alternatives.push(text.clone());
                }
            }
        }
        let pattern = |text: &String| {
            let mcp = text
                .strip_prefix("mcp__")
                .map(|rest| rest.split_once("__").unwrap_or((rest, "*")));
            let (server, name) = text.split_once('/').or(mcp).unwrap_or(("*", text));
            Pattern::new(server)
                .ok()
                .zip(Pattern::new(name).ok())
                .filter(|_| !name.is_empty())
                .ok_or(format!("`{text}` names no tool"))
        };
        if texts.is_empty() {
            return Err("`tools` is empty, so nothing would be counted".to_owned());
        }
        Ok(Self {
            text: texts.join(", "),
            patterns: alternatives.iter().map(pattern).collect::<Result<_, _>>()?,
        })
    }
}

/// Whether the event is a call of one of these tools, or of any if none are given.
pub(crate) fn is_call(event: &Event, tools: Option<&Tools>) -> bool {
    let Some(tool) = event.tool().filter(|_| event.phase() == Phase::ToolCall) else {
        return false;
    };
    tools.is_none_or(|tools| {
        tools
            .patterns
            .iter()
            .any(|(server, name)| server.matches(&tool.server) && name.matches(&tool.name))
    })
}
