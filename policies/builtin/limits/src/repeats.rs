//! An agent that makes the same call again and again.
//!
//! A new request from a person, or an approval, starts the count afresh.

use std::hash::{DefaultHasher, Hash, Hasher};

use callward_policy::{ConfigError, Error, Event, Phase, Verdict};
use serde::Deserialize;

use crate::limit::{Limit, Past, require_session, reset_on_request};
use crate::tools::{Tools, is_call};

/// The name of the rule, and of its key in the policy's state.
const REPEATS: &str = "repeats";

const DEFAULT_WINDOW: usize = 10;
const MAX_WINDOW: usize = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Repeats {
    tools: Option<Tools>,
    max: usize,
    /// How many of the latest calls are looked at.
    window: Option<usize>,
    result: Option<Past>,
}

impl Repeats {
    fn window(&self) -> usize {
        self.window.unwrap_or(self.max.max(DEFAULT_WINDOW))
    }
}

impl Limit for Repeats {
    fn rules(&self) -> Vec<String> {
        vec![REPEATS.to_owned()]
    }

    fn phases(&self) -> &'static [Phase] {
        &[Phase::ToolCall]
    }

    fn check(&self, scope: &str) -> Result<(), ConfigError> {
        if self.max == 0 || self.max > self.window() || self.window() > MAX_WINDOW {
            let message = "`max` must be from 1 to `window`, which is at most 1,000";
            return Err(ConfigError::new(message));
        }
        require_session(scope)
    }

    fn judge(&self, event: &Event) -> Result<Vec<Verdict>, Error> {
        if !is_call(event, self.tools.as_ref()) {
            return Ok(vec![reset_on_request(event, REPEATS)]);
        }
        let call = fingerprint(event);
        let mut latest: Vec<String> = event.state(REPEATS)?.unwrap_or_default();
        let count = latest.iter().filter(|earlier| **earlier == call).count();

        let mut verdict = Verdict::abstain();
        if count >= self.max {
            let reason =
                format!("This same call has just been made {count} times. Try another way.");
            verdict = self.result.unwrap_or(Past::Ask).verdict(REPEATS, reason);
            // The update is applied only if the call is approved, which starts its count afresh.
            latest.retain(|earlier| *earlier != call);
        }
        latest.insert(0, call);
        latest.truncate(self.window());
        Ok(vec![verdict.set(REPEATS, latest)])
    }
}

/// A hash of the call's tool and arguments, whatever the order of their keys.
fn fingerprint(call: &Event) -> String {
    let tool = call.tool().map(|tool| (&tool.server, &tool.name));
    // The host writes each object with its keys sorted.
    let arguments = call.json("/data/arguments");

    let mut hasher = DefaultHasher::new();
    tool.hash(&mut hasher);
    arguments.as_deref().unwrap_or("null").hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
