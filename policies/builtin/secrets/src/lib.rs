//! The built-in policy that finds credentials and personal data, and denies, asks or masks.

mod config;
mod scan;

use callward_policy::{ConfigError, Error, Event, Phase, Policy, Value, Verdict, json};
use callward_secrets::Kind;

use config::{Action, Secrets};
use scan::Scan;

/// One kind for each rule, in the order that the rules are listed. All tokens share a rule.
const RULE_KINDS: [Kind; 6] = [
    Kind::Token(""),
    Kind::Named,
    Kind::Card,
    Kind::NationalId,
    Kind::Email,
    Kind::Phone,
];

impl Policy for Secrets {
    type Config = Self;
    const NAME: &str = "secrets";
    const VERSION: &str = "1.0.0";
    const PHASES: &[Phase] = Phase::ALL;

    fn configure(config: Self, _: &[Phase]) -> Result<Self, ConfigError> {
        if config.rules().is_empty() {
            return Err(ConfigError::new("this policy looks for nothing")
                .help("set `tokens`, `named` or `personal`"));
        }
        Ok(config)
    }

    fn rules(&self) -> Vec<String> {
        RULE_KINDS
            .into_iter()
            .filter(|&kind| self.looks_for(kind))
            .map(|kind| rule_name(kind).to_owned())
            .collect()
    }

    fn evaluate(&self, event: &Event) -> Result<Verdict, Error> {
        let mut payload = payload(event)?;
        let mut scan = Scan::new(self);
        if event.phase() != Phase::ToolCall {
            scan.mask(&mut payload);
        } else if let Some(arguments) = payload.get_mut("arguments") {
            scan.mask(arguments);
        }
        let found = scan.into_kinds();
        if found.is_empty() {
            return Ok(Verdict::abstain());
        }

        let verdict = match self.action {
            Action::Mask => Verdict::abstain()
                .replace(payload)
                .reason(format!("Masked: {}.", list(&found))),
            Action::Ask => Verdict::ask(reason(event.phase(), &found)),
            Action::Deny => Verdict::deny(reason(event.phase(), &found)),
        };
        Ok(name_rules(verdict, event.phase(), &found))
    }
}

/// The event's `data`, together with a request's attachments if it has any.
fn payload(event: &Event) -> Result<Value, Error> {
    let data = event.data()?;
    match event.get::<Vec<Value>>("/attachments")? {
        Some(attachments) if !attachments.is_empty() => {
            Ok(json!({"user_content": data, "attachments": attachments}))
        }
        _ => Ok(data),
    }
}

/// Names each rule that found something, so that a yes to one of them is not a yes to the others.
///
/// `found` is sorted, which puts the kinds of one rule next to each other.
fn name_rules(mut verdict: Verdict, phase: Phase, found: &[Kind]) -> Verdict {
    let mut names = Vec::new();
    for kinds in found.chunk_by(|&a, &b| rule_name(a) == rule_name(b)) {
        if let Some(&kind) = kinds.first() {
            names.push(rule_name(kind));
            verdict = verdict.name_rule(rule_name(kind), Some(reason(phase, kinds)));
        }
    }
    verdict.rule(names.join(" + "))
}

/// A reason names the kinds that were found, and never the values.
fn reason(phase: Phase, kinds: &[Kind]) -> String {
    format!(
        "This {} holds sensitive data: {}.",
        phase.as_str(),
        list(kinds)
    )
}

fn list(kinds: &[Kind]) -> String {
    let descriptions: Vec<_> = kinds.iter().copied().map(description).collect();
    descriptions.join(", ")
}

fn rule_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Token(_) => "tokens",
        Kind::Named => "named",
        Kind::Card => "card",
        Kind::NationalId => "national_id",
        Kind::Email => "email",
        Kind::Phone => "phone",
    }
}

fn description(kind: Kind) -> &'static str {
    match kind {
        Kind::Token(name) => name,
        Kind::Named => "a value named like a credential",
        Kind::Card => "a card number",
        Kind::NationalId => "a national id",
        Kind::Email => "an e-mail address",
        Kind::Phone => "a phone number",
    }
}

callward_policy::export_policy!(Secrets);
