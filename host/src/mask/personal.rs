//! Takes personal data, such as e-mail addresses, out of a record.
//!
//! An approval keeps it, since it may be the very thing that the person is asked to judge.

use std::borrow::Cow;

use callward_secrets::{Kind, Personal, mask, personal_data};
use serde_json::{Map, Value};

use super::distinct_key;
use crate::event::json::Stored;

/// The fields that say who acted and which record this is. A log is of no use without them.
const IDENTIFYING_FIELDS: [&str; 12] = [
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

/// Returns a record's JSON with these kinds of personal data masked.
pub(crate) fn mask_record(json: String, kinds: &[Personal]) -> String {
    if kinds.is_empty() {
        return json;
    }
    // What cannot be read cannot be masked either, and so must not be kept.
    let Ok(Stored(Value::Object(mut record))) = serde_json::from_str(&json) else {
        return r#"{"kind":"unreadable"}"#.to_owned();
    };
    let mut masker = PersonalMasker {
        kinds,
        has_masked: false,
    };
    masker.record(&mut record);
    if !masker.has_masked {
        return json;
    }
    record.insert("masked".to_owned(), true.into());
    Value::Object(record).to_string()
}

struct PersonalMasker<'a> {
    kinds: &'a [Personal],
    has_masked: bool,
}

impl PersonalMasker<'_> {
    fn record(&mut self, record: &mut Map<String, Value>) {
        for (key, value) in record {
            match value {
                Value::Object(context) if key == "context" => {
                    for (key, value) in context {
                        self.field(key, value);
                    }
                }
                _ => self.field(key, value),
            }
        }
    }

    fn field(&mut self, key: &str, value: &mut Value) {
        if !IDENTIFYING_FIELDS.contains(&key) {
            self.value(value);
        }
    }

    fn value(&mut self, value: &mut Value) {
        match value {
            Value::String(text) => {
                if let Some(masked) = self.text(text) {
                    *text = masked;
                }
            }
            Value::Number(number) => {
                if let Some(masked) = self.text(&number.to_string()) {
                    *value = Value::String(masked);
                }
            }
            Value::Array(items) => {
                for item in items {
                    self.value(item);
                }
            }
            Value::Object(entries) => self.object(entries),
            Value::Bool(_) | Value::Null => {}
        }
    }

    fn object(&mut self, entries: &mut Map<String, Value>) {
        for (index, (mut key, mut value)) in std::mem::take(entries).into_iter().enumerate() {
            self.value(&mut value);
            if let Some(masked) = self.text(&key) {
                key = distinct_key(Cow::Owned(masked), index).into_owned();
            }
            entries.insert(key, value);
        }
    }

    /// The masked text, or `None` if there is nothing to mask.
    fn text(&mut self, text: &str) -> Option<String> {
        let mut findings = personal_data(text);
        findings.retain(|finding| self.is_wanted(finding.kind));
        if findings.is_empty() {
            return None;
        }
        self.has_masked = true;
        Some(mask(text, findings).into_owned())
    }

    fn is_wanted(&self, found: Kind) -> bool {
        self.kinds.iter().any(|&kind| found == Kind::from(kind))
    }
}
