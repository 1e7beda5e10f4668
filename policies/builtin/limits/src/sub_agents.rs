//! How many sub-agents a turn may start, and how deep they may nest.

use callward_policy::{ConfigError, Error, Event, Phase, Verdict};
use serde::Deserialize;

use crate::calls::{count_in_turn, new_turn, within};
use crate::tools::{Tools, is_call};
use crate::{Limit, Past, require_session};

/// The tools that start a sub-agent in well-known runtimes.
const STARTERS: [&str; 4] = ["Agent", "Task", "spawn_agent", "sys_session_send"];
const PER_TURN: &str = "sub-agents per turn";
const DEPTH: &str = "sub-agent depth";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SubAgents {
    tools: Option<Tools>,
    per_turn: Option<u64>,
    /// Levels below the root agent.
    depth: Option<usize>,
    result: Option<Past>,
}

impl Limit for SubAgents {
    fn rules(&self) -> Vec<String> {
        [self.per_turn.map(|_| PER_TURN), self.depth.map(|_| DEPTH)]
            .into_iter()
            .flatten()
            .map(str::to_owned)
            .collect()
    }

    fn phases(&self) -> &'static [Phase] {
        &[Phase::ToolCall]
    }

    fn check(&self, scope: &str) -> Result<(), ConfigError> {
        match (self.per_turn, self.depth) {
            (None, None) => {
                Err(ConfigError::new("`sub_agents` limits nothing")
                    .help("set `per_turn` or `depth`"))
            }
            (None, _) => Ok(()),
            _ => require_session(scope),
        }
    }

    fn judge(&self, event: &Event) -> Result<Vec<Verdict>, Error> {
        if event.phase() == Phase::Request && self.per_turn.is_some() {
            return Ok(vec![new_turn(event, PER_TURN)?]);
        }
        let is_known_starter = || {
            event
                .tool()
                .is_some_and(|tool| STARTERS.contains(&tool.name.as_str()))
        };
        let starts_one =
            is_call(event, self.tools.as_ref()) && (self.tools.is_some() || is_known_starter());
        let past = self.result.unwrap_or(Past::Deny);
        let level = event.turn().agents.len().saturating_sub(1) + usize::from(starts_one);
        let mut verdicts = Vec::new();
        if let Some(depth) = self
            .depth
            .filter(|&depth| level > depth && is_call(event, None))
        {
            verdicts.push(past.verdict(
                DEPTH,
                format!("Sub-agents may nest {depth} deep, and this is level {level}."),
            ));
        }
        if let Some(max) = self.per_turn.filter(|_| starts_one) {
            let (count, counted) = count_in_turn(event, PER_TURN)?;
            let refusal = || {
                past.verdict(
                    PER_TURN,
                    format!("The limit of {max} {PER_TURN} is reached."),
                )
            };
            verdicts.push(within(count < max, counted, refusal));
        }
        Ok(verdicts)
    }
}
