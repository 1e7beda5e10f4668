//! What every kind of limit has in common.

use callward_policy::{ConfigError, Error, Event, Phase, Verdict};
use serde::Deserialize;

/// The value of a policy's `state` setting that gives each session its own state.
pub(crate) const SESSION_SCOPE: &str = "session";

/// One limit. Each keeps its own keys of the policy's state.
pub(crate) trait Limit {
    /// The names of its rules.
    fn rules(&self) -> Vec<String>;

    /// The phases that it must see.
    fn phases(&self) -> &'static [Phase];

    /// Checks its numbers, and that it can count under `scope`, the operator's `state` setting.
    fn check(&self, scope: &str) -> Result<(), ConfigError>;

    /// The most state that it can need, in bytes, if that is enough to matter.
    fn state_bytes(&self) -> usize {
        0
    }

    /// Tells it how much of the state's quota no limit needs.
    fn set_spare_bytes(&mut self, _bytes: usize) {}

    /// A verdict for each of its rules, with the updates that count this event if it goes ahead.
    fn judge(&self, event: &Event) -> Result<Vec<Verdict>, Error>;
}

/// A limit's `result`: what becomes of a call that is past the limit.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Past {
    Ask,
    Deny,
}

impl Past {
    pub(crate) fn verdict(self, rule: &str, reason: String) -> Verdict {
        match self {
            Self::Ask => Verdict::ask(reason).rule(rule),
            Self::Deny => Verdict::deny(reason).rule(rule),
        }
    }
}

/// Fails unless the policy has a state for each session.
pub(crate) fn require_session(scope: &str) -> Result<(), ConfigError> {
    if scope == SESSION_SCOPE {
        return Ok(());
    }
    let message =
        format!("this limit counts within a session, and the policy has state = \"{scope}\"");
    Err(ConfigError::new(message).help("move it to a policy of its own"))
}

/// Whether the event is a step that a person approved in the runtime, and that has happened.
pub(crate) fn is_confirmed(event: &Event) -> Result<bool, Error> {
    Ok(event.get("/is_confirmed")? == Some(true))
}

/// Whether the event is a request to the root agent. A request to a sub-agent is from its parent.
pub(crate) fn is_request_from_person(event: &Event) -> bool {
    event.phase() == Phase::Request && event.turn().agents.len() <= 1
}

/// Abstains. If the event is a request from a person, it also clears the count under this key.
pub(crate) fn reset_on_request(event: &Event, key: &str) -> Verdict {
    if is_request_from_person(event) {
        Verdict::abstain().delete(key)
    } else {
        Verdict::abstain()
    }
}

/// The event's time, in the form of RFC 3339 and in UTC.
pub(crate) fn time(event: &Event) -> Result<String, Error> {
    Ok(event.get("/time")?.ok_or("the event has no time")?)
}
