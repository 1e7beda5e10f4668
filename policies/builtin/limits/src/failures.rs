//! An agent whose calls fail one after another.
//!
//! A success, a new request from a person, or an approval starts the count afresh.

use callward_policy::{ConfigError, Error, Event, Phase, Verdict};
use serde::Deserialize;

use crate::limit::{Limit, Past, require_session, reset_on_request};

/// The name of the rule, and of its key in the policy's state.
const FAILURES: &str = "failures";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Failures {
    max: u64,
    result: Option<Past>,
}

impl Failures {
    fn judge_call(&self, call: &Event) -> Result<Verdict, Error> {
        let count = failures_so_far(call)?;
        if count < self.max {
            return Ok(Verdict::abstain());
        }
        let reason = format!("The last {count} calls all failed.");
        let refusal = self.result.unwrap_or(Past::Ask).verdict(FAILURES, reason);
        // The update is applied only if the call is approved.
        Ok(refusal.delete(FAILURES))
    }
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
            return Err(ConfigError::new("`max` must be at least 1"));
        }
        require_session(scope)
    }

    fn judge(&self, event: &Event) -> Result<Vec<Verdict>, Error> {
        let verdict = match event.phase() {
            Phase::ToolCall => self.judge_call(event)?,
            Phase::ToolResult => count_result(event)?,
            _ => reset_on_request(event, FAILURES),
        };
        Ok(vec![verdict])
    }
}

/// Abstains, with the update that lengthens or ends the run of failures.
fn count_result(result: &Event) -> Result<Verdict, Error> {
    if result.get("/data/is_error")? == Some(true) {
        Ok(Verdict::abstain().increment(FAILURES, 1))
    } else if failures_so_far(result)? > 0 {
        Ok(Verdict::abstain().delete(FAILURES))
    } else {
        Ok(Verdict::abstain())
    }
}

fn failures_so_far(event: &Event) -> Result<u64, Error> {
    Ok(event.state(FAILURES)?.unwrap_or(0))
}
