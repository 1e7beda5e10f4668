//! An agent that is going round in circles: the same call again and again, or one failure after another.
//!
//! A new request from a person, or an approval, starts the count afresh.

use std::hash::{DefaultHasher, Hash, Hasher};

use callward_policy::{ConfigError, Error, Event, Phase, Verdict};
use serde::Deserialize;

use crate::calls::within;
use crate::tools::{Tools, is_call};
use crate::{Limit, Past, require_session};

const REPEATS: &str = "repeats";
const FAILURES: &str = "failures";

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
        self.window.unwrap_or(self.max.max(10))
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
        if self.max == 0 || self.max > self.window() || self.window() > 1000 {
            return Err(ConfigError::new(
                "`max` must be from 1 to `window`, which is at most 1,000",
            ));
        }
        require_session(scope)
    }

    fn judge(&self, event: &Event) -> Result<Vec<Verdict>, Error> {
        if !is_call(event, self.tools.as_ref()) {
            return Ok(vec![reset_on_request(event, REPEATS)]);
        }
        let mut arguments = event
            .get::<callward_policy::Value>("/data/arguments")?
            .unwrap_or_default();
        arguments.sort_all_objects();
        let mut hasher = DefaultHasher::new();
        (
            event.tool().map(|tool| (&tool.server, &tool.name)),
            arguments.to_string(),
        )
            .hash(&mut hasher);
        let call = format!("{:016x}", hasher.finish());

        let mut latest: Vec<String> = event.state(REPEATS)?.unwrap_or_default();
        let count = latest.iter().filter(|earlier| **earlier == call).count();
        latest.retain(|earlier| count < self.max || *earlier != call);
        latest.insert(0, call);
        latest.truncate(self.window());
        let reason = format!("This same call has just been made {count} times. Try another way.");
        let refusal = || self.result.unwrap_or(Past::Ask).verdict(REPEATS, reason);
        Ok(vec![within(
            count < self.max,
            Verdict::abstain().set(REPEATS, latest),
            refusal,
        )])
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Failures {
    max: u64,
    result: Option<Past>,
}

impl Limit for Failures {
    fn rules(&self) -> Vec<String> {
        vec![FAILURES.to_owned()]
    }

    fn phases(&self) -> &'static [Phase] {
        &[Phase::ToolCall, Phase::ToolResult]
    }

    fn check(&self, scope: &str) -> Result<(), ConfigError> {
        if self.max == 0 {
            Err(ConfigError::new("`max` must be at least 1"))
        } else {
            require_session(scope)
        }
    }

    fn judge(&self, event: &Event) -> Result<Vec<Verdict>, Error> {
        let count = || event.state::<u64>(FAILURES).map(Option::unwrap_or_default);
        let reset = Verdict::abstain().delete(FAILURES);
        Ok(vec![match event.phase() {
            Phase::ToolResult if event.get("/data/is_error")? == Some(true) => {
                Verdict::abstain().increment(FAILURES, 1)
            }
            Phase::ToolResult if count()? > 0 => reset,
            Phase::ToolCall if count()? >= self.max => {
                let reason = format!("The last {} calls all failed.", count()?);
                within(false, reset, || {
                    self.result.unwrap_or(Past::Ask).verdict(FAILURES, reason)
                })
            }
            _ => reset_on_request(event, FAILURES),
        }])
    }
}

fn reset_on_request(event: &Event, key: &str) -> Verdict {
    let is_from_a_person = event.phase() == Phase::Request && event.turn().agents.len() < 2;
    if is_from_a_person {
        Verdict::abstain().delete(key)
    } else {
        Verdict::abstain()
    }
}
