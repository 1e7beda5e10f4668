//! The built-in policy that finds credentials and personal data, and denies, asks or masks.

mod config;
mod glance;
mod scan;
mod write_back;

use callward_policy::{ConfigError, Error, Event, Outcome, Phase, Policy, Value, Verdict, json};
use callward_secrets::Kind;

use config::{Action, Secrets, WriteBack};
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

const WRITE_BACK_RULE: &str = "write_back";

impl Policy for Secrets {
    type Config = Self;
    const NAME: &str = "secrets";
    const VERSION: &str = "1.0.0";
    const PHASES: &[Phase] = Phase::ALL;

    fn configure(config: Self, phases: &[Phase]) -> Result<Self, ConfigError> {
        if config.rules().is_empty() {
            return Err(ConfigError::new("this policy looks for nothing")
                .help("set `tokens`, `named` or `personal`"));
        }
        if config.write_back != WriteBack::Ignore && !phases.contains(&Phase::ToolCall) {
            return Err(
                ConfigError::new("`write_back` is about calls, and this policy sees none")
                    .at("/write_back")
                    .help("add \"tool_call\" to `on`"),
            );
        }
        Ok(config)
    }

    fn rules(&self) -> Vec<String> {
        let mut rules: Vec<_> = RULE_KINDS
            .into_iter()
            .filter(|&kind| self.looks_for(kind))
            .map(|kind| rule_name(kind).to_owned())
            .collect();
        if self.write_back != WriteBack::Ignore {
            rules.push(WRITE_BACK_RULE.to_owned());
        }
        rules
    }

    fn evaluate(&self, event: &Event) -> Result<Verdict, Error> {
        let parts = ["/data", "/attachments"].map(|pointer| event.json(pointer));
        let is_plain = |json: &String| glance::is_plain(json, self);
        if parts.iter().flatten().all(is_plain) {
            return Ok(Verdict::abstain());
        }
        let mut payload = payload(parts)?;
        // This comes first, since the scan puts masks of its own into the payload.
        let writes_mask =
            self.write_back != WriteBack::Ignore && write_back::is_in(event, &payload)?;
        let mut scan = Scan::new(self);
        if event.phase() != Phase::ToolCall {
            scan.mask(&mut payload);
        } else if let Some(arguments) = payload.get_mut("arguments") {
            scan.mask(arguments);
        }
        let found = scan.into_kinds();

        let mut verdict = match self.action {
            _ if found.is_empty() => Verdict::abstain(),
            Action::Mask => Verdict::abstain()
                .replace(payload)
                .reason(format!("Masked: {}.", list(&found))),
            Action::Ask => Verdict::ask(reason(event.phase(), &found)),
            Action::Deny => Verdict::deny(reason(event.phase(), &found)),
        };
        let mut rules = rules_behind(event.phase(), &found);
        if writes_mask {
            verdict = self.stop_write_back(verdict);
            rules.push((WRITE_BACK_RULE, write_back::reason()));
        }
        Ok(name_rules(verdict, rules))
    }
}

impl Secrets {
    /// Makes the verdict on a call that writes a mask at least as strict as `write_back` says.
    fn stop_write_back(&self, mut verdict: Verdict) -> Verdict {
        if self.write_back == WriteBack::Deny {
            verdict.outcome = Outcome::Deny;
        } else if verdict.outcome != Outcome::Deny {
            verdict.outcome = Outcome::Ask;
        }
        let reason = match &verdict.reason {
            Some(other) => format!("{other} {}", write_back::reason()),
            None => write_back::reason(),
        };
        verdict.reason(reason)
    }
}

/// The event's `data`, together with a request's attachments if it has any.
fn payload([data, attachments]: [Option<String>; 2]) -> Result<Value, Error> {
    let parse = |json: Option<String>| serde_json::from_str(json.as_deref().unwrap_or("null"));
    let data = parse(data)?;
    match parse(attachments)? {
        Value::Array(attachments) if !attachments.is_empty() => {
            Ok(json!({"user_content": data, "attachments": attachments}))
        }
        _ => Ok(data),
    }
}

/// The name and the reason of each rule that found something.
///
/// `found` is sorted, which puts the kinds of one rule next to each other.
fn rules_behind(phase: Phase, found: &[Kind]) -> Vec<(&'static str, String)> {
    found
        .chunk_by(|&a, &b| rule_name(a) == rule_name(b))
        .filter_map(|kinds| Some((rule_name(*kinds.first()?), reason(phase, kinds))))
        .collect()
}

/// Names each rule, so that a yes to one of them is not a yes to the others.
fn name_rules(mut verdict: Verdict, rules: Vec<(&str, String)>) -> Verdict {
    if rules.is_empty() {
        return verdict;
    }
    let mut names = Vec::new();
    for (name, reason) in rules {
        names.push(name);
        verdict = verdict.name_rule(name, Some(reason));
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
    let mut descriptions = Vec::new();
    for description in kinds.iter().copied().map(description) {
        // A sample is described as the real thing is.
        if !descriptions.contains(&description) {
            descriptions.push(description);
        }
    }
    descriptions.join(", ")
}

fn rule_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Token(_) | Kind::Sample(_) => "tokens",
        Kind::Named => "named",
        Kind::Card => "card",
        Kind::NationalId => "national_id",
        Kind::Email => "email",
        Kind::Phone => "phone",
    }
}

fn description(kind: Kind) -> &'static str {
    match kind {
        Kind::Token(name) | Kind::Sample(name) => name,
        Kind::Named => "a value named like a credential",
        Kind::Card => "a card number",
        Kind::NationalId => "a national id",
        Kind::Email => "an e-mail address",
        Kind::Phone => "a phone number",
    }
}

callward_policy::export_policy!(Secrets);
