//! Spend, from `context.usage.total_cost_usd`, which is the session's running total.

use callward_policy::{ConfigError, Error, Event, Phase, Verdict, json};
use serde::{Deserialize, Serialize};

use crate::{Limit, require_session};

pub(crate) const KEY: &str = "spend";
const CAP: &str = "spend cap";
/// A session that has dropped out and comes back is counted from zero again, which errs towards refusing.
const MAX_SESSIONS: usize = 8000;
/// How many of those are carried into a new day.
const SESSIONS_CARRIED: usize = 1000;
/// A short name, a total of up to 13 characters, and their punctuation.
const BYTES_PER_SESSION: usize = 32;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Spend {
    #[serde(default)]
    ask_at: Vec<f64>,
    max: Option<f64>,
    #[serde(default)]
    per: Per,
    /// How many sessions the state has room for.
    #[serde(skip)]
    room: usize,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Per {
    #[default]
    Session,
    /// In UTC.
    Day,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Ledger {
    day: String,
    spent: f64,
    /// The highest threshold that a person has approved.
    approved: f64,
    /// Each session's [short name](short_name), and its total when it was last seen, the latest first.
    sessions: Vec<(String, f64)>,
}

impl Ledger {
    fn add(&mut self, session: &str, total: f64, room: usize) {
        let total = rounded(total);
        let short = short_name(session);
        // Version 1 of this policy kept whole names.
        let index = self
            .sessions
            .iter()
            .position(|(name, _)| *name == short || name == session);
        let before = index
            .and_then(|index| self.sessions.get(index))
            .map_or(0.0, |(_, seen)| *seen);
        if total > rounded(before) {
            self.spent = rounded(self.spent + total - before);
            if let Some(index) = index {
                self.sessions.remove(index);
            }
            self.sessions.insert(0, (short, total));
            let mut bytes = 0;
            self.sessions.retain(|(name, _)| {
                bytes += BYTES_PER_SESSION + name.len().saturating_sub(SHORT_NAME_BYTES);
                bytes <= room * BYTES_PER_SESSION
            });
        }
    }
}

/// To a billionth, so that sums of cents meet their thresholds.
fn rounded(dollars: f64) -> f64 {
    (dollars * 1e9).round() / 1e9
}

const SHORT_NAME_BYTES: usize = 13;

/// 52 bits of the name's FNV-1a hash, which unlike the standard library's is the same in every build.
fn short_name(session: &str) -> String {
    const OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
    const PRIME: u64 = 0x0100_0000_01b3;
    let hash = session.bytes().fold(OFFSET_BASIS, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(PRIME)
    });
    format!("{:013x}", (hash ^ (hash >> 52)) & ((1 << 52) - 1))
}

fn threshold_rule(threshold: f64) -> String {
    format!("spend of ${threshold}")
}

impl Limit for Spend {
    fn rules(&self) -> Vec<String> {
        self.ask_at
            .iter()
            .copied()
            .map(threshold_rule)
            .chain(self.max.map(|_| CAP.to_owned()))
            .collect()
    }

    fn phases(&self) -> &'static [Phase] {
        &[]
    }

    fn check(&self, scope: &str) -> Result<(), ConfigError> {
        let is_usable =
            |&threshold: &f64| threshold > 0.0 && self.max.is_none_or(|max| threshold < max);
        if self.rules().is_empty()
            || !self.ask_at.iter().all(is_usable)
            || self.max.is_some_and(|max| max <= 0.0)
        {
            return Err(ConfigError::new(
                "`spend` needs `ask_at` or `max`, above zero, with each `ask_at` below `max`",
            ));
        }
        match self.per {
            Per::Session => require_session(scope),
            Per::Day if scope == "session" => {
                Err(ConfigError::new("a day's spend is counted across sessions")
                    .help("add state = \"actor\", or \"global\", above [config]"))
            }
            Per::Day => Ok(()),
        }
    }

    fn set_room(&mut self, bytes: usize) {
        self.room = (bytes / BYTES_PER_SESSION).clamp(SESSIONS_CARRIED, MAX_SESSIONS);
    }

    fn judge(&self, event: &Event) -> Result<Vec<Verdict>, Error> {
        let before: Ledger = event.state(KEY)?.unwrap_or_default();
        let mut ledger = before.clone();
        let today: String = event
            .get::<String>("/time")?
            .unwrap_or_default()
            .chars()
            .take("2000-01-01".len())
            .collect();
        if self.per == Per::Day && today > ledger.day {
            ledger.sessions.truncate(SESSIONS_CARRIED);
            ledger = Ledger {
                day: today,
                sessions: ledger.sessions,
                ..Ledger::default()
            };
        }
        ledger.add(
            &event.turn().session,
            event.get("/context/usage/total_cost_usd")?.unwrap_or(0.0),
            self.room,
        );

        let spent = format!(
            "${:.2} has been spent {}",
            ledger.spent,
            if self.per == Per::Day {
                "today"
            } else {
                "in this session"
            }
        );
        let crossed = self
            .ask_at
            .iter()
            .copied()
            .filter(|&threshold| ledger.approved < threshold && threshold <= ledger.spent);
        let verdict = match (
            self.max.filter(|&max| ledger.spent >= max),
            crossed.reduce(f64::max),
        ) {
            _ if event.phase() == Phase::ToolResult => Verdict::abstain(),
            (Some(max), _) => Verdict::deny(format!("{spent}, and the cap is ${max}.")).rule(CAP),
            (None, Some(threshold)) => {
                // The yes to a confirmed step may have been about a lower threshold than the one that is crossed by now.
                if event.get("/is_confirmed")? != Some(true) {
                    ledger.approved = threshold;
                }
                Verdict::ask(format!("{spent}. Going past ${threshold} needs approval."))
                    .rule(threshold_rule(threshold))
            }
            (None, None) => Verdict::abstain(),
        };
        Ok(vec![if ledger == before {
            verdict
        } else {
            verdict.set(KEY, json!(ledger))
        }])
    }
}
