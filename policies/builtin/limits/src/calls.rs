//! Calls for each session, turn or window of time.

use std::time::{Duration, UNIX_EPOCH};

use callward_policy::{ConfigError, Error, Event, Phase, Verdict, json};
use serde::Deserialize;

use crate::tools::{Tools, is_call};
use crate::{Limit, Past, require_session};

/// A window keeps the time of each call, and must fit the quota of state.
const MAX_IN_WINDOW: u64 = 5000;
/// Thirteen digits and a comma.
const BYTES_PER_TIME: usize = 14;
/// Background work can outlive its turn, so this many are counted at once.
const TURNS_KEPT: usize = 64;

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

#[derive(Default, Deserialize)]
#[serde(try_from = "String")]
enum Per {
    #[default]
    Session,
    Turn,
    Window(Duration, String),
}

impl TryFrom<String> for Per {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match (text.as_str(), humantime::parse_duration(&text)) {
            ("session", _) => Ok(Self::Session),
            ("turn", _) => Ok(Self::Turn),
            (_, Ok(length)) if !length.is_zero() => Ok(Self::Window(length, text)),
            _ => Err(format!(
                "`per` must be \"session\", \"turn\" or a time such as \"10m\", not `{text}`"
            )),
        }
    }
}

impl Calls {
    fn what(&self) -> String {
        let per = match &self.per {
            Per::Session => "session",
            Per::Turn => "turn",
            Per::Window(_, text) => text,
        };
        format!(
            "calls{} per {per}",
            self.tools
                .as_ref()
                .map(|tools| format!(" of {}", tools.text))
                .unwrap_or_default()
        )
    }

    fn name(&self) -> String {
        self.name.clone().unwrap_or_else(|| self.what())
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
            Per::Window(..) if self.max > MAX_IN_WINDOW => {
                Err(ConfigError::new("a window can count at most 5,000 calls")
                    .help("use a shorter one"))
            }
            Per::Window(..) => Ok(()),
            Per::Session | Per::Turn => require_session(scope),
        }
    }

    fn state_bytes(&self) -> usize {
        if matches!(self.per, Per::Window(..)) {
            self.max as usize * BYTES_PER_TIME
        } else {
            0
        }
    }

    fn judge(&self, event: &Event) -> Result<Vec<Verdict>, Error> {
        // With its kind in the key, a limit whose `per` is edited starts afresh.
        let key = |kind| format!("{kind} {}", self.name());
        let (count, counted) = match self.per {
            Per::Turn if event.phase() == Phase::Request => {
                return Ok(vec![new_turn(event, &key("turn"))?]);
            }
            _ if !is_call(event, self.tools.as_ref()) => return Ok(Vec::new()),
            Per::Session => (
                event.state(&key("session"))?.unwrap_or(0),
                Verdict::abstain().increment(key("session"), 1),
            ),
            Per::Turn => count_in_turn(event, &key("turn"))?,
            Per::Window(length, _) => count_in_window(event, &key("window"), length, self.max)?,
        };
        let reason = || format!("The limit of {} {} is reached.", self.max, self.what());
        Ok(vec![within(count < self.max, counted, || {
            self.result
                .unwrap_or(Past::Deny)
                .verdict(&self.name(), reason())
        })])
    }
}

/// The verdict on a call, with the updates that count it if it goes ahead.
pub(crate) fn within(
    is_within: bool,
    counted: Verdict,
    refusal: impl FnOnce() -> Verdict,
) -> Verdict {
    if is_within {
        return counted;
    }
    let mut verdict = refusal();
    verdict.state_updates = counted.state_updates;
    verdict
}

/// The count so far in the event's turn, and the update that adds one.
pub(crate) fn count_in_turn(event: &Event, key: &str) -> Result<(u64, Verdict), Error> {
    let mut turns: Vec<(String, u64)> = event.state(key)?.unwrap_or_default();
    let count = turns
        .extract_if(.., |(id, _)| *id == event.turn().id)
        .last()
        .map_or(0, |(_, count)| count);
    turns.insert(0, (event.turn().id.clone(), count + 1));
    turns.truncate(TURNS_KEPT);
    Ok((count, Verdict::abstain().set(key, json!(turns))))
}

/// Where a runtime does not name its turns, each request to the root agent starts one.
pub(crate) fn new_turn(event: &Event, key: &str) -> Result<Verdict, Error> {
    let mut turns: Vec<(String, u64)> = event.state(key)?.unwrap_or_default();
    let had_unnamed = turns.extract_if(.., |(id, _)| id.is_empty()).count() > 0;
    Ok(if had_unnamed && event.turn().agents.len() < 2 {
        Verdict::abstain().set(key, json!(turns))
    } else {
        Verdict::abstain()
    })
}

fn count_in_window(
    event: &Event,
    key: &str,
    length: Duration,
    max: u64,
) -> Result<(u64, Verdict), Error> {
    let time: String = event.get("/time")?.unwrap_or_default();
    let now = humantime::parse_rfc3339(&time)?
        .duration_since(UNIX_EPOCH)?
        .as_millis() as u64;
    let mut times: Vec<u64> = event.state(key)?.unwrap_or_default();
    times.retain(|&then| u128::from(now.saturating_sub(then)) < length.as_millis());
    let count = times.len() as u64;
    times.insert(0, now);
    times.truncate(max as usize);
    Ok((count, Verdict::abstain().set(key, times)))
}
