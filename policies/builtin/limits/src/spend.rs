//! Spend, from `context.usage.total_cost_usd`, which is the session's running total.

use callward_policy::{ConfigError, Error, Event, Phase, Verdict, json};
use serde::{Deserialize, Serialize};

use crate::{Limit, require_session};

const KEY: &str = "spend";
const CAP: &str = "spend cap";
/// A session that has dropped out and comes back is counted from zero again, which errs towards refusing.
const SESSIONS_KEPT: usize = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Spend {
    #[serde(default)]
    ask_at: Vec<f64>,
    max: Option<f64>,
    #[serde(default)]
    per: Per,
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
    /// Each session's total when it was last seen, the latest first.
    sessions: Vec<(String, f64)>,
}

impl Ledger {
    fn add(&mut self, session: &str, total: f64) {
        let before = self.sessions.iter().find(|(name, _)| name == session).map_or(0.0, |(_, seen)| *seen);
        if total > before {
            // To a billionth, so that sums of cents meet their thresholds.
            self.spent = ((self.spent + total - before) * 1e9).round() / 1e9;
            self.sessions.retain(|(name, _)| name != session);
            self.sessions.insert(0, (session.to_owned(), total));
            self.sessions.truncate(SESSIONS_KEPT);
        }
    }
}

fn threshold_rule(threshold: f64) -> String {
    format!("spend of ${threshold}")
}

impl Limit for Spend {
    fn rules(&self) -> Vec<String> {
        self.ask_at.iter().copied().map(threshold_rule).chain(self.max.map(|_| CAP.to_owned())).collect()
    }

    fn phases(&self) -> &'static [Phase] {
        &[]
    }

    fn check(&self, scope: &str) -> Result<(), ConfigError> {
        let is_usable = |&threshold: &f64| threshold > 0.0 && self.max.is_none_or(|max| threshold < max);
        if self.rules().is_empty() || !self.ask_at.iter().all(is_usable) || self.max.is_some_and(|max| max <= 0.0) {
            return Err(ConfigError::new(
                "`spend` needs `ask_at` or `max`, above zero, with each `ask_at` below `max`",
            ));
        }
        match self.per {
            Per::Session => require_session(scope),
            Per::Day if scope == "session" => Err(ConfigError::new("a day's spend is counted across sessions")
                .help("add state = \"actor\", or \"global\", above [config]")),
            Per::Day => Ok(()),
        }
    }

    fn judge(&self, event: &Event) -> Result<Verdict, Error> {
        let before: Ledger = event.state(KEY)?.unwrap_or_default();
        let mut ledger = before.clone();
        let today: String =
            event.get::<String>("/time")?.unwrap_or_default().chars().take("2000-01-01".len()).collect();
        if self.per == Per::Day && today > ledger.day {
            ledger = Ledger { day: today, sessions: ledger.sessions, ..Ledger::default() };
        }
        ledger.add(&event.turn().session, event.get("/context/usage/total_cost_usd")?.unwrap_or(0.0));

        let spent = format!(
            "${:.2} has been spent {}",
            ledger.spent,
            if self.per == Per::Day { "today" } else { "in this session" }
        );
        let crossed =
            self.ask_at.iter().copied().filter(|&threshold| ledger.approved < threshold && threshold <= ledger.spent);
        let verdict = match (self.max.filter(|&max| ledger.spent >= max), crossed.reduce(f64::max)) {
            _ if event.phase() == Phase::ToolResult => Verdict::abstain(),
            (Some(max), _) => Verdict::deny(format!("{spent}, and the cap is ${max}.")).rule(CAP),
            (None, Some(threshold)) => {
                ledger.approved = threshold;
                Verdict::ask(format!("{spent}. Going past ${threshold} needs approval."))
                    .rule(threshold_rule(threshold))
            }
            (None, None) => Verdict::abstain(),
        };
        Ok(if ledger == before { verdict } else { verdict.set(KEY, json!(ledger)) })
    }
}
