//! The built-in policy that finds credentials and personal data, and denies, asks or masks.

use callward_policy::{ConfigError, Error, Event, Phase, Policy, Value, Verdict, json};
use callward_secrets::{
    Finding, Kind, MASK, Personal, credentials, entries_of, items_of, mask, personal_data,
};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Secrets {
    action: Action,
    /// Whether to look for credentials of well-known shapes.
    tokens: bool,
    /// Whether to look for the values of names like `password`.
    named: bool,
    personal: Vec<Personal>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Deny,
    Ask,
    Mask,
}

impl Default for Secrets {
    fn default() -> Self {
        Self {
            action: Action::Deny,
            tokens: true,
            named: true,
            personal: Vec::new(),
        }
    }
}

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
        let kinds = [
            Kind::Token(""),
            Kind::Named,
            Kind::Card,
            Kind::NationalId,
            Kind::Email,
            Kind::Phone,
        ];
        kinds
            .into_iter()
            .filter(|&kind| self.wants(kind))
            .map(|kind| words(kind).0.to_owned())
            .collect()
    }

    fn evaluate(&self, event: &Event) -> Result<Verdict, Error> {
        let mut data = event.data()?;
        if let Some(attachments) = event
            .get::<Vec<Value>>("/attachments")?
            .filter(|list| !list.is_empty())
        {
            data = json!({"user_content": data, "attachments": attachments});
        }
        let mut found = Vec::new();
        let scanned = if event.phase() == Phase::ToolCall {
            data.get_mut("arguments")
        } else {
            Some(&mut data)
        };
        scanned
            .into_iter()
            .for_each(|value| self.mask_value(value, false, &mut found));
        if found.is_empty() {
            return Ok(Verdict::abstain());
        }

        found.sort();
        let found: Vec<_> = found.into_iter().map(words).collect();
        let list = |found: &[(&str, &str)]| {
            found
                .iter()
                .map(|(_, thing)| *thing)
                .collect::<Vec<_>>()
                .join(", ")
        };
        let holds = |found| {
            format!(
                "This {} holds sensitive data: {}.",
                event.phase().as_str(),
                list(found)
            )
        };
        let mut verdict = match self.action {
            Action::Mask => Verdict::abstain()
                .replace(data)
                .reason(format!("Masked: {}.", list(&found))),
            Action::Ask => Verdict::ask(holds(&found)),
            Action::Deny => Verdict::deny(holds(&found)),
        };
        for of_one_rule in found.chunk_by(|(a, _), (b, _)| a == b) {
            verdict.rules.extend(
                of_one_rule
                    .first()
                    .map(|(rule, _)| ((*rule).to_owned(), Some(holds(of_one_rule)))),
            );
        }
        let summary = verdict
            .rules
            .iter()
            .map(|(name, _)| name.as_str())
            .collect::<Vec<_>>()
            .join(" + ");
        Ok(verdict.rule(summary))
    }
}

impl Secrets {
    fn wants(&self, kind: Kind) -> bool {
        match kind {
            Kind::Token(_) => self.tokens,
            Kind::Named => self.named,
            _ => self
                .personal
                .iter()
                .any(|&personal| kind == personal.into()),
        }
    }

    /// `is_secret` says that the value stands under a name like `password`.
    fn mask_value(&self, value: &mut Value, is_secret: bool, found: &mut Vec<Kind>) {
        match value {
            Value::String(_) | Value::Number(_)
                if is_secret && self.named && value != "" && value != MASK =>
            {
                note(Kind::Named, found);
                *value = MASK.into();
            }
            Value::String(text) => self
                .mask_text(text, found)
                .into_iter()
                .for_each(|masked| *text = masked),
            Value::Number(number)
                if self.wants(Kind::Card)
                    && number.as_u64().is_some_and(|whole| whole >> 40 > 0) =>
            {
                self.mask_text(&number.to_string(), found)
                    .into_iter()
                    .for_each(|masked| *value = masked.into());
            }
            Value::Array(items) => {
                let secrets: Vec<_> = items_of(items).map(|(_, secret)| secret).collect();
                items
                    .iter_mut()
                    .zip(secrets)
                    .for_each(|(item, secret)| self.mask_value(item, is_secret || secret, found));
            }
            Value::Object(map) => {
                let secrets: Vec<_> = entries_of(map).map(|(.., secret)| secret).collect();
                map.values_mut()
                    .zip(secrets)
                    .for_each(|(item, secret)| self.mask_value(item, is_secret || secret, found));
                let renamed: Vec<_> = map
                    .keys()
                    .filter_map(|key| Some((key.clone(), self.mask_text(key, found)?)))
                    .collect();
                for (place, (key, masked)) in renamed.into_iter().enumerate() {
                    // Two masked keys must stay two keys.
                    let item = map.remove(&key).unwrap_or_default();
                    map.insert(format!("{masked} {place}"), item);
                }
            }
            _ => {}
        }
    }

    fn mask_text(&self, text: &str, found: &mut Vec<Kind>) -> Option<String> {
        let mut findings = if self.tokens || self.named {
            credentials(text)
        } else {
            Vec::new()
        };
        if !self.personal.is_empty() {
            findings.extend(personal_data(text));
        }
        findings.retain(|Finding { kind, range }| {
            self.wants(*kind) && text.get(range.clone()) != Some(MASK)
        });
        findings
            .iter()
            .for_each(|finding| note(finding.kind, found));
        (!findings.is_empty()).then(|| mask(text, findings).into_owned())
    }
}

fn note(kind: Kind, found: &mut Vec<Kind>) {
    if !found.contains(&kind) {
        found.push(kind);
    }
}

/// A kind's rule, and how a reason names it.
fn words(kind: Kind) -> (&'static str, &'static str) {
    match kind {
        Kind::Token(name) => ("tokens", name),
        Kind::Named => ("named", "a value named like a credential"),
        Kind::Card => ("card", "a card number"),
        Kind::NationalId => ("national_id", "a national id"),
        Kind::Email => ("email", "an e-mail address"),
        Kind::Phone => ("phone", "a phone number"),
    }
}

callward_policy::export_policy!(Secrets);
