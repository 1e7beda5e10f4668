//! How many sub-agents a turn may start, and how deep they may nest.

use callward_policy::{ConfigError, Error, Event, Phase, Verdict};
use serde::Deserialize;

use crate::limit::{Limit, Past, require_session};
use crate::tools::{Tools, called_tool};
use crate::turns::{TurnCounts, start_turn};

/// The tools that start a sub-agent in well-known runtimes.
const STARTERS: [&str; 6] = [
    "Agent",
    "Task",
    "spawn_agent",
    // Codex, in code mode
    "collaborationspawn_agent",
    "invoke_agent",
    "sys_session_send",
];
/// The one of Copilot CLI and opencode. A server's tool of this name may be anything.
const OWN_STARTER: &str = "task";

/// The name of a rule, and of its key in the policy's state.
const PER_TURN: &str = "sub-agents per turn";

/// The name of a rule.
const DEPTH: &str = "sub-agent depth";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SubAgents {
    /// The tools that start a sub-agent, instead of the [`STARTERS`].
    tools: Option<Tools>,
    per_turn: Option<u64>,
    /// Levels below the root agent.
    depth: Option<usize>,
    result: Option<Past>,
}

impl SubAgents {
    fn refuse(&self, rule: &str, reason: String) -> Verdict {
        self.result.unwrap_or(Past::Deny).verdict(rule, reason)
    }

    /// Counts a call that starts a sub-agent.
    fn judge_start(&self, call: &Event, max: u64) -> Result<Verdict, Error> {
        let mut turns = TurnCounts::load(call, PER_TURN)?;
        let verdict = if turns.count(call) < max {
            Verdict::abstain()
        } else {
            let reason = format!("The limit of {max} {PER_TURN} is reached.");
            self.refuse(PER_TURN, reason)
        };
        Ok(verdict.set(PER_TURN, turns.to_json()))
    }
}

impl Limit for SubAgents {
    fn rules(&self) -> Vec<String> {
        let mut rules = Vec::new();
        if self.per_turn.is_some() {
            rules.push(PER_TURN.to_owned());
        }
        if self.depth.is_some() {
            rules.push(DEPTH.to_owned());
        }
        rules
    }

    fn phases(&self) -> &'static [Phase] {
        &[Phase::ToolCall]
    }

    fn check(&self, scope: &str) -> Result<(), ConfigError> {
        if self.per_turn.is_some() {
            return require_session(scope);
        }
        if self.depth.is_none() {
            let error = ConfigError::new("`sub_agents` limits nothing");
            return Err(error.help("set `per_turn` or `depth`"));
        }
        Ok(())
    }

    fn judge(&self, event: &Event) -> Result<Vec<Verdict>, Error> {
        if event.phase() == Phase::Request && self.per_turn.is_some() {
            return Ok(vec![start_turn(event, PER_TURN)?]);
        }
        let Some(tool) = called_tool(event) else {
            return Ok(Vec::new());
        };
        let starts_one = match &self.tools {
            Some(tools) => tools.include(tool),
            None if tool.name == OWN_STARTER => tool.server.is_empty(),
            None => STARTERS.contains(&tool.name.as_str()),
        };
        // The root agent is at level 0. A call that starts a sub-agent is at that agent's level.
        let level = event.turn().agents.len().saturating_sub(1) + usize::from(starts_one);

        let mut verdicts = Vec::new();
        if let Some(depth) = self.depth
            && level > depth
        {
            let reason = format!("Sub-agents may nest {depth} deep, and this is level {level}.");
            verdicts.push(self.refuse(DEPTH, reason));
        }
        if let Some(max) = self.per_turn
            && starts_one
        {
            verdicts.push(self.judge_start(event, max)?);
        }
        Ok(verdicts)
    }
}
