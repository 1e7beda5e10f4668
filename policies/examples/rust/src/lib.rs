//! Keeps an agent's refunds within a budget.
//!
//! Small refunds go through, large ones need approval, and none may take the session past its
//! budget. Card numbers in a refund's note are hidden from the tool.

use callward_policy::{ConfigError, Error, Event, Phase, Policy, Verdict, json};
use serde::Deserialize;

/// A word of this many digits, or more, is taken for a card number.
const MIN_CARD_DIGITS: usize = 13;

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
        let refunded = event.state("refunded")?.unwrap_or(0);
        let left = self.budget.saturating_sub(refunded);
        if cents > left {
            let reason = format!("Only {left} cents are left to refund.");
            return Ok(Verdict::deny(reason).rule("budget"));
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
    let words: Vec<_> = note
        .split(' ')
        .map(|word| if is_card(word) { "[card]" } else { word })
        .collect();
    words.join(" ")
}

fn is_card(word: &str) -> bool {
    word.len() >= MIN_CARD_DIGITS && word.bytes().all(|byte| byte.is_ascii_digit())
}

callward_policy::export_policy!(RefundGuard);

#[cfg(test)]
mod tests {
    use super::*;

    fn judge(event: &Event) -> Verdict {
        let config = json!({"ask_above": 5000, "budget": 20000});
        let policy = RefundGuard::from_config(config).unwrap();
        policy.evaluate(event).unwrap()
    }

    #[test]
    fn a_small_refund_is_allowed_and_counted() {
        let event = Event::tool_call("refund", json!({"cents": 900}));
        let expected = Verdict::allow().rule("small").increment("refunded", 900);
        assert_eq!(judge(&event), expected);
    }

    #[test]
    fn no_refund_may_pass_the_budget() {
        let event = Event::tool_call("refund", json!({"cents": 900}))
            .with("/session_state/refunded", json!(19500));
        let expected = Verdict::deny("Only 500 cents are left to refund.").rule("budget");
        assert_eq!(judge(&event), expected);
    }

    #[test]
    fn a_misspelt_setting_is_refused_with_its_pointer() {
        let config = json!({"ask_above": 1, "budgte": 2});
        let error = RefundGuard::from_config(config).err().unwrap();
        assert_eq!(
            error.to_string(),
            "/budgte: unknown field `budgte`, expected `ask_above` or `budget`"
        );
    }
}
