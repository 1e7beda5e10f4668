//! The built-in policy that limits calls, sub-agents, loops, failures and spend. It never allows.

mod calls;
mod loops;
mod spend;
mod sub_agents;
mod tools;

use callward_policy::{ConfigError, Error, Event, Outcome, Phase, Policy, Verdict, state_scope};
use serde::Deserialize;

use calls::Calls;
use loops::{Failures, Repeats};
use spend::Spend;
use sub_agents::SubAgents;

/// The host's quota for a policy's state, less a little for the keys.
const STATE_QUOTA: usize = 254 << 10;

/// The host takes no longer name.
const MAX_RULE_BYTES: usize = 256;

/// One limit. Each keeps its own keys of the policy's state.
trait Limit {
    /// The names of its rules.
    fn rules(&self) -> Vec<String>;

    /// The phases that it must see.
    fn phases(&self) -> &'static [Phase];

    /// Checks its numbers, and that it can count under the operator's `state` setting.
    fn check(&self, scope: &str) -> Result<(), ConfigError>;

    /// The most state that it cannot do without, in bytes.
    fn state_bytes(&self) -> usize {
        0
    }

    /// Tells it how much of the state's quota the other limits leave.
    fn set_room(&mut self, _bytes: usize) {}

    /// A verdict for each of its rules, with the updates that count this event if it goes ahead.
    fn judge(&self, event: &Event) -> Result<Vec<Verdict>, Error>;
}

/// What becomes of a call that is past a limit.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Past {
    Ask,
    Deny,
}

impl Past {
    fn verdict(self, rule: &str, reason: String) -> Verdict {
        match self {
            Self::Ask => Verdict::ask(reason),
            Self::Deny => Verdict::deny(reason),
        }
        .rule(rule)
    }
}

fn require_session(scope: &str) -> Result<(), ConfigError> {
    let error = || {
        ConfigError::new(format!(
            "this limit counts within a session, and the policy has state = \"{scope}\""
        ))
    };
    if scope == "session" {
        Ok(())
    } else {
        Err(error().help("move it to a policy of its own"))
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Config {
    calls: Vec<Calls>,
    sub_agents: Option<SubAgents>,
    repeats: Option<Repeats>,
    failures: Option<Failures>,
    spend: Option<Spend>,
}

struct Limits(Vec<Box<dyn Limit>>);

impl Policy for Limits {
    type Config = Config;
    const NAME: &str = "limits";
    const VERSION: &str = "1.0.0";
    const PHASES: &[Phase] = &[
        Phase::Request,
        Phase::LlmRequest,
        Phase::ToolCall,
        Phase::ToolResult,
    ];

    fn configure(config: Config, phases: &[Phase]) -> Result<Self, ConfigError> {
        fn at(pointer: &str, limit: impl Limit + 'static) -> (String, Box<dyn Limit>) {
            (pointer.to_owned(), Box::new(limit))
        }
        let mut limits: Vec<_> = config
            .calls
            .into_iter()
            .enumerate()
            .map(|(i, calls)| at(&format!("/calls/{i}"), calls))
            .collect();
        limits.extend(config.sub_agents.map(|limit| at("/sub_agents", limit)));
        limits.extend(config.repeats.map(|limit| at("/repeats", limit)));
        limits.extend(config.failures.map(|limit| at("/failures", limit)));
        limits.extend(config.spend.map(|limit| at("/spend", limit)));
        if limits.is_empty() {
            let help = "set `calls`, `sub_agents`, `repeats`, `failures` or `spend` under [config]";
            return Err(ConfigError::new("no limit is set").help(help));
        }

        let (scope, mut names) = (state_scope(), Vec::new());
        let mut check = |limit: &dyn Limit| {
            if let Some(phase) = limit.phases().iter().find(|phase| !phases.contains(phase)) {
                return Err(ConfigError::new(format!(
                    "this limit needs the phase `{}`",
                    phase.as_str()
                ))
                .help("add it to `on`"));
            }
            if let Some(name) = limit
                .rules()
                .into_iter()
                .find(|name| names.contains(name) || name.len() > 120)
            {
                return Err(
                    ConfigError::new(format!("the name `{name}` is taken, or too long"))
                        .help("set `name`"),
                );
            }
            names.extend(limit.rules());
            limit.check(&scope)
        };
        ConfigError::all(
            limits
                .iter()
                .filter_map(|(pointer, limit)| Some(check(&**limit).err()?.at(pointer))),
        )?;
        let needed: usize = limits.iter().map(|(_, limit)| limit.state_bytes()).sum();
        if needed > STATE_QUOTA {
            let warning = ConfigError::new(
                "these windows may need more than a policy's 256 KiB of state when they fill",
            );
            callward_policy::warn(
                warning
                    .at("/calls")
                    .help("give some of them a policy of their own"),
            );
        }
        for (_, limit) in &mut limits {
            limit.set_room(STATE_QUOTA.saturating_sub(needed));
        }
        Ok(Self(limits.into_iter().map(|(_, limit)| limit).collect()))
    }

    fn rules(&self) -> Vec<String> {
        self.0.iter().flat_map(|limit| limit.rules()).collect()
    }

    fn evaluate(&self, event: &Event) -> Result<Verdict, Error> {
        let mut verdicts = Vec::new();
        for limit in &self.0 {
            verdicts.extend(limit.judge(event)?);
        }
        // A call that is denied did not happen, so no limit counts it. One that a person let through did.
        if let Some(denial) = verdicts
            .iter()
            .find(|verdict| verdict.outcome == Outcome::Deny)
            && event.get("/is_confirmed")? != Some(true)
        {
            let mut denial = denial.clone();
            // What has been spent is spent all the same.
            denial
                .state_updates
                .retain(|update| update.key == spend::KEY);
            return Ok(denial);
        }
        let mut all = Verdict::abstain();
        for verdict in verdicts {
            all.outcome = all.outcome.max(verdict.outcome);
            all.rules
                .extend(verdict.rule.map(|rule| (rule, verdict.reason)));
            all.state_updates.extend(verdict.state_updates);
        }
        if !all.rules.is_empty() {
            all.reason = Some(
                all.rules
                    .iter()
                    .filter_map(|(_, reason)| reason.as_deref())
                    .collect::<Vec<_>>()
                    .join(" "),
            );
            let mut summary = all
                .rules
                .iter()
                .map(|(name, _)| name.as_str())
                .collect::<Vec<_>>()
                .join(" + ");
            summary.truncate(summary.floor_char_boundary(MAX_RULE_BYTES));
            all.rule = Some(summary);
        }
        Ok(all)
    }
}

callward_policy::export_policy!(Limits);
