//! Keeps an agent's refunds within a budget.
//!
//! Small refunds go through, large ones need approval, and none may take the session past its
//! budget. Card numbers in a refund's note are hidden from the tool.

use callward_policy::{ConfigError, Error, Event, Phase, Policy, Verdict, json};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RefundGuard {
    /// A refund of more than this many cents needs approval.
    ask_above: u64,
    /// The most cents that one session may refund.
    budget: u64,
}

impl Policy for RefundGuard {
    type Config = Self;
    const NAME: &str = "refund-guard";
    const VERSION: &str = "1.0.0";
    const PHASES: &[Phase] = &[Phase::ToolCall];

    fn configure(config: Self, _: &[Phase]) -> Result<Self, ConfigError> {
        if config.ask_above > config.budget {
            return Err(ConfigError::new("`ask_above` is more than `budget`").at("/ask_above"));
        }
        Ok(config)
    }

    fn rules(&self) -> Vec<String> {
        ["budget", "large", "small"].map(String::from).into()
    }

    fn evaluate(&self, event: &Event) -> Result<Verdict, Error> {
        if event.tool().is_none_or(|tool| tool.name != "refund") {
            return Ok(Verdict::abstain());
        }
        let Ok(Some(cents)) = event.argument::<u64>("cents") else {
            return Err("`cents` must be a whole number, 0 or more".into());
        };
        let left = self
            .budget
            .saturating_sub(event.state("refunded")?.unwrap_or(0));
        if cents > left {
            return Ok(
                Verdict::deny(format!("Only {left} cents are left to refund.")).rule("budget"),
            );
        }
        let mut verdict = if cents > self.ask_above {
            Verdict::ask(format!("A refund of {cents} cents needs approval.")).rule("large")
        } else {
            Verdict::allow().rule("small")
        };
        let mut call = event.data()?;
        if let Some(note) = call.pointer_mut("/arguments/note")
            && let Some(text) = note.as_str()
        {
            *note = json!(hide_cards(text));
            verdict = verdict.replace(call);
        }
        Ok(verdict.increment("refunded", cents))
    }
}

fn hide_cards(note: &str) -> String {
    let is_card = |word: &str| word.len() >= 13 && word.bytes().all(|byte| byte.is_ascii_digit());
    note.split(' ')
        .map(|word| if is_card(word) { "[card]" } else { word })
        .collect::<Vec<_>>()
        .join(" ")
}

callward_policy::export_policy!(RefundGuard);

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(event: &Event) -> Verdict {
        RefundGuard::from_config(json!({"ask_above": 5000, "budget": 20000}))
            .unwrap()
            .evaluate(event)
            .unwrap()
    }

    #[test]
    fn a_small_refund_is_allowed_and_counted() {
        let verdict = judge(&Event::tool_call("refund", json!({"cents": 900})));
        assert_eq!(
            verdict,
            Verdict::allow().rule("small").increment("refunded", 900)
        );
    }

    #[test]
    fn no_refund_may_pass_the_budget() {
        let event = Event::tool_call("refund", json!({"cents": 900}))
            .with("/session_state/refunded", json!(19500));
        assert_eq!(
            judge(&event),
            Verdict::deny("Only 500 cents are left to refund.").rule("budget")
        );
    }

    #[test]
    fn a_misspelt_setting_is_refused_at_its_place() {
        let error = RefundGuard::from_config(json!({"ask_above": 1, "budgte": 2}))
            .err()
            .unwrap();
        assert_eq!(
            error.to_string(),
            "/budgte: unknown field `budgte`, expected `ask_above` or `budget`"
        );
    }
}
