//! The built-in policy that limits calls, sub-agents, loops, failures and spend. It never allows.
//!
//! Each kind of limit implements `Limit`. The policy asks every limit about an event, and
//! combines their verdicts.

mod calls;
mod failures;
mod limit;
mod repeats;
mod spend;
mod sub_agents;
mod tools;
mod turns;

use callward_policy::{
    ConfigError, Error, Event, Outcome, Phase, Policy, Verdict, state_scope, warn,
};
use serde::Deserialize;

use calls::Calls;
use failures::Failures;
use limit::{Limit, is_confirmed};
use repeats::Repeats;
use spend::Spend;
use sub_agents::SubAgents;

/// The host's quota of 256 KiB for a policy's state, less a little for the keys.
const STATE_QUOTA_BYTES: usize = 254 * 1024;

/// The longest name of a rule that the host accepts.
const MAX_RULE_BYTES: usize = 256;

/// The longest name of a limit. It is also part of a key in the policy's state.
const MAX_NAME_BYTES: usize = 120;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Config {
    calls: Vec<Calls>,
    sub_agents: Option<SubAgents>,
    repeats: Option<Repeats>,
    failures: Option<Failures>,
    spend: Option<Spend>,
}

impl Config {
    fn into_limits(self) -> Vec<Configured> {
        let mut limits = Vec::new();
        for (index, calls) in self.calls.into_iter().enumerate() {
            limits.push(Configured::new(&format!("/calls/{index}"), calls));
        }
        if let Some(sub_agents) = self.sub_agents {
            limits.push(Configured::new("/sub_agents", sub_agents));
        }
        if let Some(repeats) = self.repeats {
            limits.push(Configured::new("/repeats", repeats));
        }
        if let Some(failures) = self.failures {
            limits.push(Configured::new("/failures", failures));
        }
        if let Some(spend) = self.spend {
            limits.push(Configured::new("/spend", spend));
        }
        limits
    }
}

/// A limit, and where the operator wrote it.
struct Configured {
    /// A JSON pointer into the configuration.
    pointer: String,
    limit: Box<dyn Limit>,
}

impl Configured {
    fn new(pointer: &str, limit: impl Limit + 'static) -> Self {
        Self {
            pointer: pointer.to_owned(),
            limit: Box::new(limit),
        }
    }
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
        let configured = config.into_limits();
        if configured.is_empty() {
            let help = "set `calls`, `sub_agents`, `repeats`, `failures` or `spend` under [config]";
            return Err(ConfigError::new("no limit is set").help(help));
        }

        let scope = state_scope();
        let mut names = Vec::new();
        let mut errors = Vec::new();
        let mut limits = Vec::new();
        for Configured { pointer, limit } in configured {
            if let Err(error) = check(&*limit, phases, &scope, &mut names) {
                errors.push(error.at(&pointer));
            }
            limits.push(limit);
        }
        ConfigError::all(errors)?;

        share_state(&mut limits);
        Ok(Self(limits))
    }

    fn rules(&self) -> Vec<String> {
        self.0.iter().flat_map(|limit| limit.rules()).collect()
    }

    fn evaluate(&self, event: &Event) -> Result<Verdict, Error> {
        let mut verdicts = Vec::new();
        for limit in &self.0 {
            verdicts.extend(limit.judge(event)?);
        }
        // A denied call does not happen, so no limit counts it. A confirmed call has happened.
        if let Some(denial) = verdicts.iter().find(|one| one.outcome == Outcome::Deny)
            && !is_confirmed(event)?
        {
            let mut denial = denial.clone();
            // The money that the event reports has been spent even so.
            denial.state_updates.retain(|one| one.key == spend::KEY);
            return Ok(denial);
        }
        Ok(combine(verdicts))
    }
}

/// Checks one limit, and adds the names of its rules to those that are `taken`.
fn check(
    limit: &dyn Limit,
    phases: &[Phase],
    scope: &str,
    taken: &mut Vec<String>,
) -> Result<(), ConfigError> {
    if let Some(phase) = limit.phases().iter().find(|phase| !phases.contains(phase)) {
        let message = format!("this limit needs the phase `{}`", phase.as_str());
        return Err(ConfigError::new(message).help("add it to `on`"));
    }
    let names = limit.rules();
    for name in &names {
        if taken.contains(name) || name.len() > MAX_NAME_BYTES {
            let message = format!("the name `{name}` is taken, or too long");
            return Err(ConfigError::new(message).help("set `name`"));
        }
    }
    taken.extend(names);
    limit.check(scope)
}

/// Tells each limit how much state is spare, and warns if the limits may need more than there is.
fn share_state(limits: &mut [Box<dyn Limit>]) {
    let needed: usize = limits.iter().map(|limit| limit.state_bytes()).sum();
    if needed > STATE_QUOTA_BYTES {
        let message = "these windows may need more than a policy's 256 KiB of state when they fill";
        let help = "give some of them a policy of their own";
        warn(ConfigError::new(message).at("/calls").help(help));
    }
    for limit in limits {
        limit.set_spare_bytes(STATE_QUOTA_BYTES.saturating_sub(needed));
    }
}

/// The strictest outcome, with the rules, reasons and state updates of all the verdicts.
fn combine(verdicts: Vec<Verdict>) -> Verdict {
    let mut combined = Verdict::abstain();
    for verdict in verdicts {
        combined.outcome = combined.outcome.max(verdict.outcome);
        combined.state_updates.extend(verdict.state_updates);
        if let Some(rule) = verdict.rule {
            combined.rules.push((rule, verdict.reason));
        }
    }
    if combined.rules.is_empty() {
        return combined;
    }

    let mut names = Vec::new();
    let mut reasons = Vec::new();
    for (name, reason) in &combined.rules {
        names.push(name.as_str());
        reasons.extend(reason.as_deref());
    }
    let mut summary = names.join(" + ");
    summary.truncate(summary.floor_char_boundary(MAX_RULE_BYTES));
    combined.rule = Some(summary);
    combined.reason = Some(reasons.join(" "));
    combined
}

callward_policy::export_policy!(Limits);
