//! Walks a JSON value, masks the secrets in it, and notes their kinds.

use callward_secrets::{
    Kind, MASK, credentials_of, is_secret_entry, kind_by_name, mask, personal_data,
    private_key_in_lines, secret_items,
};
use serde_json::{Map, Number, Value};

use crate::config::Secrets;

/// A smaller number has too few digits to be a card's, so it is not turned into text and scanned.
const MIN_CARD_NUMBER: u64 = 1_000_000_000_000;

/// What a value stands under.
#[derive(Clone, Copy, PartialEq)]
enum Under {
    OrdinaryName,
    /// A name such as `password`, which makes a secret of everything below it.
    CredentialName,
}

/// One pass over one payload.
pub(crate) struct Scan<'a> {
    config: &'a Secrets,
    found: Vec<Kind>,
}

impl<'a> Scan<'a> {
    pub(crate) fn new(config: &'a Secrets) -> Self {
        Self {
            config,
            found: Vec::new(),
        }
    }

    /// Masks, in place, each secret that the configuration looks for.
    pub(crate) fn mask(&mut self, value: &mut Value) {
        self.mask_value(value, Under::OrdinaryName);
    }

    /// The kinds that were found, sorted, and each once.
    pub(crate) fn into_kinds(mut self) -> Vec<Kind> {
        self.found.sort();
        self.found
    }

    fn mask_value(&mut self, value: &mut Value, under: Under) {
        if under == Under::CredentialName && self.config.named && can_be_a_credential(value) {
            self.note(Kind::Named);
            *value = MASK.into();
            return;
        }
        match value {
            Value::String(text) => {
                if let Some(masked) = self.masked_text(text) {
                    *text = masked;
                }
            }
            Value::Number(number) => {
                if let Some(masked) = self.masked_number(number) {
                    *value = masked.into();
                }
            }
            Value::Array(items) => {
                self.mask_private_key(items);
                let are_secret = secret_items(items.iter().map(Value::as_str)).collect();
                self.mask_children(items.iter_mut(), are_secret, under);
            }
            Value::Object(map) => {
                let sibling = |key: &str| map.get(key)?.as_str();
                let entries = map.iter();
                let are_secret = entries
                    .map(|(key, value)| is_secret_entry(key, value.as_str(), sibling))
                    .collect();
                self.mask_children(map.values_mut(), are_secret, under);
                self.mask_known_names(map);
                self.mask_keys(map);
            }
            Value::Null | Value::Bool(_) => {}
        }
    }

    /// `are_secret` says, for each child in turn, whether its own key or neighbour marks it.
    fn mask_children<'v>(
        &mut self,
        children: impl Iterator<Item = &'v mut Value>,
        are_secret: Vec<bool>,
        under: Under,
    ) {
        for (child, is_secret) in children.zip(are_secret) {
            let under = if is_secret {
                Under::CredentialName
            } else {
                under
            };
            self.mask_value(child, under);
        }
    }

    /// Masks a private key whose lines are the items of a list.
    fn mask_private_key(&mut self, lines: &mut [Value]) {
        if !self.config.tokens {
            return;
        }
        let found = private_key_in_lines(lines.iter().map(Value::as_str));
        for in_line in found.chunk_by(|(a, _), (b, _)| a == b) {
            if let Some((index, first)) = in_line.first()
                && let Some(Value::String(line)) = lines.get_mut(*index)
            {
                self.note(first.kind);
                let findings = in_line.iter().map(|(_, finding)| finding.clone());
                *line = mask(line, findings.collect()).into_owned();
            }
        }
    }

    /// Masks the values of keys such as `SecretAccessKey`, which count even without `named`.
    fn mask_known_names(&mut self, map: &mut Map<String, Value>) {
        for (key, value) in map {
            if let Some(kind) = value.as_str().and_then(|text| kind_by_name(key, text))
                && self.config.looks_for(kind)
            {
                self.note(kind);
                *value = MASK.into();
            }
        }
    }

    fn mask_keys(&mut self, map: &mut Map<String, Value>) {
        let mut renames = Vec::new();
        for key in map.keys() {
            if let Some(masked) = self.masked_text(key) {
                // The number keeps apart two keys that are the same once they are masked.
                let new_key = format!("{masked} {}", renames.len());
                renames.push((key.clone(), new_key));
            }
        }
        for (key, new_key) in renames {
            if let Some(value) = map.remove(&key) {
                map.insert(new_key, value);
            }
        }
    }

    /// The mask, if the number is a card's.
    pub(crate) fn masked_number(&mut self, number: &Number) -> Option<String> {
        if !self.config.looks_for(Kind::Card) || number.as_u64()? < MIN_CARD_NUMBER {
            return None;
        }
        self.masked_text(&number.to_string())
    }

    /// The text with its secrets masked, or `None` if it has none.
    pub(crate) fn masked_text(&mut self, text: &str) -> Option<String> {
        let mut findings = Vec::new();
        if self.config.tokens || self.config.named {
            findings = credentials_of(text, &|kind| self.config.looks_for(kind));
        }
        if !self.config.personal.is_empty() {
            findings.extend(personal_data(text));
        }
        findings.retain(|finding| {
            let is_masked_already = text.get(finding.range.clone()) == Some(MASK);
            self.config.looks_for(finding.kind) && !is_masked_already
        });
        if findings.is_empty() {
            return None;
        }
        for finding in &findings {
            self.note(finding.kind);
        }
        Some(mask(text, findings).into_owned())
    }

    fn note(&mut self, kind: Kind) {
        if !self.found.contains(&kind) {
            self.found.push(kind);
        }
    }
}

/// Whether it is a number, or text that is neither empty nor masked already.
fn can_be_a_credential(value: &Value) -> bool {
    match value {
        Value::String(text) => !text.is_empty() && text != MASK,
        Value::Number(_) => true,
        _ => false,
    }
}
