//! Spend, from `context.usage.total_cost_usd`, which is the session's running total.

mod ledger;

use callward_policy::{ConfigError, Error, Event, Phase, Verdict, json};
use serde::Deserialize;

use crate::limit::{Limit, SESSION_SCOPE, is_confirmed, require_session, time};
use ledger::Ledger;

/// The key of the [`Ledger`] in the policy's state.
pub(crate) const KEY: &str = "spend";

/// The name of the rule for `max`.
const CAP: &str = "spend cap";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Spend {
    /// The thresholds, in dollars, that each need one approval.
    #[serde(default)]
    ask_at: Vec<f64>,
    max: Option<f64>,
    #[serde(default)]
    per: Per,
    /// How much of the policy's state the other limits leave for the ledger.
    #[serde(skip)]
    spare_bytes: usize,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Per {
    #[default]
    Session,
    /// A day in UTC.
    Day,
}

impl Spend {
    /// Whether there is an amount, all are above zero, and every threshold is below the cap.
    fn has_usable_amounts(&self) -> bool {
        let cap = self.max.unwrap_or(f64::INFINITY);
        let is_usable = |&threshold: &f64| 0.0 < threshold && threshold < cap;
        !self.rules().is_empty() && cap > 0.0 && self.ask_at.iter().all(is_usable)
    }

    /// The highest threshold that has been reached and not yet approved.
    fn crossed_threshold(&self, ledger: &Ledger) -> Option<f64> {
        self.ask_at
            .iter()
            .copied()
            .filter(|&threshold| ledger.approved < threshold && threshold <= ledger.spent)
            .reduce(f64::max)
    }

    /// Judges an event whose cost is in the ledger. If it asks, the ledger notes the threshold as
    /// approved, because the updates of an ASK are applied only once it is.
    fn verdict(&self, event: &Event, ledger: &mut Ledger) -> Result<Verdict, Error> {
        // The call has already run, so refusing its result would save nothing.
        if event.phase() == Phase::ToolResult {
            return Ok(Verdict::abstain());
        }
        let period = match self.per {
            Per::Session => "in this session",
            Per::Day => "today",
        };
        let spent = format!("${:.2} has been spent {period}", ledger.spent);

        if let Some(max) = self.max
            && ledger.spent >= max
        {
            return Ok(Verdict::deny(format!("{spent}, and the cap is ${max}.")).rule(CAP));
        }
        let Some(threshold) = self.crossed_threshold(ledger) else {
            return Ok(Verdict::abstain());
        };
        // A confirmed step may have been approved for a lower threshold than is crossed by now.
        if !is_confirmed(event)? {
            ledger.approved = threshold;
        }
        let reason = format!("{spent}. Going past ${threshold} needs approval.");
        Ok(Verdict::ask(reason).rule(threshold_rule(threshold)))
    }
}

impl Limit for Spend {
    fn rules(&self) -> Vec<String> {
        let mut rules: Vec<_> = self.ask_at.iter().copied().map(threshold_rule).collect();
        if self.max.is_some() {
            rules.push(CAP.to_owned());
        }
        rules
    }

    fn phases(&self) -> &'static [Phase] {
        &[]
    }

    fn check(&self, scope: &str) -> Result<(), ConfigError> {
        if !self.has_usable_amounts() {
            return Err(ConfigError::new(
                "`spend` needs `ask_at` or `max`, above zero, with each `ask_at` below `max`",
            ));
        }
        match self.per {
            Per::Session => require_session(scope),
            Per::Day if scope == SESSION_SCOPE => {
                let error = ConfigError::new("a day's spend is counted across sessions");
                Err(error.help("add state = \"actor\", or \"global\", above [config]"))
            }
            Per::Day => Ok(()),
        }
    }

    fn set_spare_bytes(&mut self, bytes: usize) {
        self.spare_bytes = bytes;
    }

    fn judge(&self, event: &Event) -> Result<Vec<Verdict>, Error> {
        let stored: Ledger = event.state(KEY)?.unwrap_or_default();
        let mut ledger = stored.clone();
        if self.per == Per::Day {
            ledger.advance_to(date(event)?);
        }
        // An event that reports no total adds nothing.
        let total = event.get("/context/usage/total_cost_usd")?.unwrap_or(0.0);
        ledger.record(&event.turn().session, total, self.spare_bytes);

        let mut verdict = self.verdict(event, &mut ledger)?;
        if ledger != stored {
            verdict = verdict.set(KEY, json!(ledger));
        }
        Ok(vec![verdict])
    }
}

fn threshold_rule(threshold: f64) -> String {
    format!("spend of ${threshold}")
}

/// The event's date in UTC, such as `2000-01-31`.
fn date(event: &Event) -> Result<String, Error> {
    Ok(time(event)?.chars().take("YYYY-MM-DD".len()).collect())
}
