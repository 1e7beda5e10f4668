//! Calls for each session, turn or window of time.

use std::time::{Duration, UNIX_EPOCH};

use callward_policy::{ConfigError, Error, Event, Phase, Verdict};
use serde::Deserialize;

use crate::limit::{Limit, Past, require_session, time};
use crate::tools::{Tools, is_call};
use crate::turns::{TurnCounts, start_turn};

/// A window keeps the time of each call, and must fit the quota of state.
const MAX_IN_WINDOW: u64 = 5000;

/// A time in milliseconds has thirteen digits, and a comma follows it.
const BYTES_PER_TIME: usize = 14;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Calls {
    name: Option<String>,
    tools: Option<Tools>,
    max: u64,
    #[serde(default)]
    per: Per,
    result: Option<Past>,
}

/// What the calls are counted in.
#[derive(Default, Deserialize)]
#[serde(try_from = "String")]
enum Per {
    #[default]
    Session,
    Turn,
    Window {
        length: Duration,
        /// The length as the operator wrote it.
        text: String,
    },
}

impl TryFrom<String> for Per {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match (text.as_str(), humantime::parse_duration(&text)) {
            ("session", _) => Ok(Self::Session),
            ("turn", _) => Ok(Self::Turn),
            (_, Ok(length)) if !length.is_zero() => Ok(Self::Window { length, text }),
            _ => Err(format!(
                "`per` must be \"session\", \"turn\" or a time such as \"10m\", not `{text}`"
            )),
        }
    }
}

impl Calls {
    /// What it counts, such as `calls of deploy per session`.
    fn description(&self) -> String {
        let per = match &self.per {
            Per::Session => "session",
            Per::Turn => "turn",
            Per::Window { text, .. } => text,
        };
        match &self.tools {
            Some(tools) => format!("calls of {} per {per}", tools.text),
            None => format!("calls per {per}"),
        }
    }

    fn name(&self) -> String {
        self.name.clone().unwrap_or_else(|| self.description())
    }

    /// Its key in the policy's state. Each kind of `per` has its own, so that a limit whose kind
    /// is edited starts afresh.
    fn key(&self) -> String {
        let kind = match self.per {
            Per::Session => "session",
            Per::Turn => "turn",
            Per::Window { .. } => "window",
        };
        format!("{kind} {}", self.name())
    }

    /// The verdict on a call that comes after `count` others.
    fn verdict(&self, count: u64) -> Verdict {
        if count < self.max {
            return Verdict::abstain();
        }
        let reason = format!(
            "The limit of {} {} is reached.",
            self.max,
            self.description()
        );
        let past = self.result.unwrap_or(Past::Deny);
        past.verdict(&self.name(), reason)
    }

    fn judge_in_session(&self, call: &Event) -> Result<Verdict, Error> {
        let key = self.key();
        let count = call.state(&key)?.unwrap_or(0);
        Ok(self.verdict(count).increment(key, 1))
    }

    fn judge_in_turn(&self, call: &Event) -> Result<Verdict, Error> {
        let key = self.key();
        let mut turns = TurnCounts::load(call, &key)?;
        let count = turns.count(call);
        Ok(self.verdict(count).set(key, turns.to_json()))
    }

    fn judge_in_window(&self, call: &Event, length: Duration) -> Result<Verdict, Error> {
        let since_epoch = humantime::parse_rfc3339(&time(call)?)?.duration_since(UNIX_EPOCH)?;
        let now = since_epoch.as_millis() as u64;

        // The times of the calls so far, in milliseconds and the latest first.
        let key = self.key();
        let mut times: Vec<u64> = call.state(&key)?.unwrap_or_default();
        times.retain(|&then| u128::from(now.saturating_sub(then)) < length.as_millis());
        let count = times.len() as u64;

        times.insert(0, now);
        times.truncate(self.max as usize);
        Ok(self.verdict(count).set(key, times))
    }
}

impl Limit for Calls {
    fn rules(&self) -> Vec<String> {
        vec![self.name()]
    }

    fn phases(&self) -> &'static [Phase] {
        &[Phase::ToolCall]
    }

    fn check(&self, scope: &str) -> Result<(), ConfigError> {
        match self.per {
            Per::Window { .. } if self.max > MAX_IN_WINDOW => {
                let error = ConfigError::new("a window can count at most 5,000 calls");
                Err(error.help("use a shorter one"))
            }
            Per::Window { .. } => Ok(()),
            Per::Session | Per::Turn => require_session(scope),
        }
    }

    fn state_bytes(&self) -> usize {
        match self.per {
            Per::Window { .. } => self.max as usize * BYTES_PER_TIME,
            Per::Session | Per::Turn => 0,
        }
    }

    fn judge(&self, event: &Event) -> Result<Vec<Verdict>, Error> {
        if matches!(self.per, Per::Turn) && event.phase() == Phase::Request {
            return Ok(vec![start_turn(event, &self.key())?]);
        }
        if !is_call(event, self.tools.as_ref()) {
            return Ok(Vec::new());
        }
        let verdict = match self.per {
            Per::Session => self.judge_in_session(event)?,
            Per::Turn => self.judge_in_turn(event)?,
            Per::Window { length, .. } => self.judge_in_window(event, length)?,
        };
        Ok(vec![verdict])
    }
}
