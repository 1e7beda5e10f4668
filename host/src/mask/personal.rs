//! Takes personal data out of a record. People who answer a question still see it, since it may be what they judge.

use std::borrow::Cow;

use callward_secrets::{Kind, Personal, mask, personal_data};
use serde_json::{Map, Value};

use super::distinct;
use crate::event::json::Stored;

/// The fields that say who acted and which record this is. A log without them would be no log.
const KEPT: [&str; 12] = [
    "id",
    "time",
    "session",
    "actor",
    "by",
    "tool",
    "call_id",
    "approval",
    "decisions",
    "revision",
    "namespace",
    "policy",
];

pub(crate) fn mask_record(json: String, kinds: &[Personal]) -> String {
    if kinds.is_empty() {
        return json;
    }
    let Ok(Stored(Value::Object(mut record))) = serde_json::from_str(&json) else {
        return r#"{"kind":"unreadable"}"#.to_owned();
    };
    let mut masker = Masker {
        kinds,
        has_masked: false,
    };
    for (key, value) in &mut record {
        match value {
            Value::Object(context) if key == "context" => {
                let others = context
                    .iter_mut()
                    .filter(|(key, _)| !KEPT.contains(&key.as_str()));
                others.for_each(|(_, value)| masker.value(value));
            }
            _ if KEPT.contains(&key.as_str()) => {}
            _ => masker.value(value),
        }
    }
    if !masker.has_masked {
        return json;
    }
    record.insert("masked".to_owned(), true.into());
    Value::Object(record).to_string()
}

struct Masker<'a> {
    kinds: &'a [Personal],
    has_masked: bool,
}

impl Masker<'_> {
    fn value(&mut self, value: &mut Value) {
        let masked = match value {
            Value::String(text) => self.text(text),
            Value::Number(number) => self.text(&number.to_string()),
            Value::Array(items) => return items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(entries) => return self.object(entries),
            Value::Bool(_) | Value::Null => None,
        };
        if let Some(masked) = masked {
            *value = masked.into();
        }
    }

    fn object(&mut self, entries: &mut Map<String, Value>) {
        for (index, (key, mut value)) in std::mem::take(entries).into_iter().enumerate() {
            self.value(&mut value);
            let key = self.text(&key).map_or(key, |masked| {
                distinct(Cow::Owned(masked), index).into_owned()
            });
            entries.insert(key, value);
        }
    }

    /// `None` if there is nothing to mask.
    fn text(&mut self, text: &str) -> Option<String> {
        let mut findings = personal_data(text);
        findings.retain(|finding| {
            self.kinds
                .iter()
                .any(|&kind| finding.kind == Kind::from(kind))
        });
        self.has_masked |= !findings.is_empty();
        (!findings.is_empty()).then(|| mask(text, findings).into_owned())
    }
}
