use callward_policy::{ConfigError, Error, Event, Phase, Policy, Verdict};

/// The `[config]` table of policies/@NAME@.toml.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Payments {
    ask_above: f64,
}

impl Policy for Payments {
    type Config = Self;
    const NAME: &str = "@NAME@";
    const VERSION: &str = env!("CARGO_PKG_VERSION");
    const PHASES: &[Phase] = &[Phase::ToolCall];

    fn configure(config: Self, _: &[Phase]) -> Result<Self, ConfigError> {
        Ok(config)
    }

    fn rules(&self) -> Vec<String> {
        ["no-amount", "large", "small"].map(String::from).into()
    }

    fn evaluate(&self, event: &Event) -> Result<Verdict, Error> {
        let Some(amount) = event.argument::<f64>("amount")? else {
            return Ok(Verdict::deny("A payment needs an amount.").rule("no-amount"));
        };
        if amount > self.ask_above {
            let reason = format!("A payment of {amount} needs approval.");
            return Ok(Verdict::ask(reason).rule("large"));
        }
        Ok(Verdict::allow().rule("small"))
    }
}

callward_policy::export_policy!(Payments);

#[cfg(test)]
mod tests {
    use super::*;
    use callward_policy::{Outcome, json};

    #[test]
    fn a_large_payment_asks() -> Result<(), Error> {
        let policy = Payments::from_config(json!({"ask_above": 100}))?;
        let verdict = policy.evaluate(&Event::tool_call("pay", json!({"amount": 250})))?;
        assert_eq!(verdict.outcome, Outcome::Ask);
        Ok(())
    }
}
