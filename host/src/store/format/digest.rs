//! Digests of JSON values. They are keyed, so that what is stored cannot be used to guess a secret in a value.

use blake3::Hasher;
use serde_json::{Number, Value};

use crate::store::Transaction;

/// The same for values that differ only in the order of their keys, and different in each namespace.
pub(crate) fn digest(transaction: &Transaction, parts: &[&Value]) -> String {
    let mut feed = Feed {
        hasher: transaction.hasher(),
        waiting: Vec::new(),
    };
    if !transaction.tenant.namespace.is_empty() {
        feed.tagged(b'n', 0);
        feed.text(&transaction.tenant.namespace);
    }
    parts.iter().for_each(|part| feed.value(part));
    feed.hasher
        .update(&feed.waiting)
        .finalize()
        .to_hex()
        .to_string()
}

struct Feed {
    hasher: Hasher,
    /// The hash is several times faster on long input.
    waiting: Vec<u8>,
}

impl Feed {
    fn value(&mut self, value: &Value) {
        match value {
            Value::Null => self.tagged(b'z', 0),
            Value::Bool(flag) => self.tagged(b'b', u64::from(*flag)),
            Value::Number(number) => match (number.as_u64(), number.as_i64()) {
                (Some(whole), _) => self.tagged(b'u', whole),
                (_, Some(negative)) => self.tagged(b'i', negative.unsigned_abs()),
                _ => match number
                    .as_f64()
                    .filter(|&float| Number::from_f64(float).as_ref() == Some(number))
                {
                    Some(float) => self.tagged(b'f', float.to_bits()),
                    // Another crate can turn on serde_json's `arbitrary_precision`, which keeps all digits.
                    None => {
                        self.tagged(b'd', 0);
                        self.text(&number.to_string());
                    }
                },
            },
            Value::String(text) => self.text(text),
            Value::Array(items) => {
                self.tagged(b'a', items.len() as u64);
                items.iter().for_each(|item| self.value(item));
            }
            Value::Object(map) => {
                self.tagged(b'o', map.len() as u64);
                // Another crate can turn on serde_json's `preserve_order`.
                let mut entries: Vec<_> = map.iter().collect();
                entries.sort_unstable_by_key(|(key, _)| *key);
                for (key, item) in entries {
                    self.text(key);
                    self.value(item);
                }
            }
        }
    }

    fn text(&mut self, text: &str) {
        self.tagged(b's', text.len() as u64);
        self.waiting.extend_from_slice(text.as_bytes());
    }

    fn tagged(&mut self, tag: u8, number: u64) {
        if self.waiting.len() >= 1 << 16 {
            self.hasher.update(&self.waiting);
            self.waiting.clear();
        }
        self.waiting.push(tag);
        self.waiting.extend_from_slice(&number.to_le_bytes());
    }
}
