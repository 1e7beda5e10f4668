//! Digests of JSON values.
//!
//! They are keyed with the store's secret, so that a digest which is shown or stored cannot be used
//! to guess a secret in its value. Approvals are found by them, so the encoding must never change.
//!
//! Each value is encoded as a [`Tag`] and a 64-bit number, followed by its contents if it has any.

use blake3::Hasher;
use serde_json::{Map, Number, Value};

use crate::store::Transaction;

/// The hash is several times faster on long input, so this many bytes are collected for it.
const BUFFER_BYTES: usize = 64 * 1024;

/// Returns the digest of these values, in hexadecimal.
///
/// It is the same for values that differ only in the order of their keys. It is different in each
/// store and in each namespace.
pub(crate) fn digest(transaction: &Transaction, parts: &[&Value]) -> String {
    digest_in(&transaction.tenant.namespace, transaction, parts)
}

/// The digest of a state's key. It is the same in all namespaces, so that an operator can look a
/// key up in all of them at once.
pub(crate) fn key_digest(transaction: &Transaction, key: &str) -> String {
    digest_in("", transaction, &[&"state key".into(), &key.into()])
}

fn digest_in(namespace: &str, transaction: &Transaction, parts: &[&Value]) -> String {
    let Some(secret) = transaction.backend.enter().secret().copied() else {
        // A store without a secret fails every read and write, so nothing is found or kept by this
        // result. It must still say nothing about the values, as a hash with a known key would.
        return hex::encode([0; blake3::OUT_LEN]);
    };
    let mut encoder = Encoder {
        hasher: Hasher::new_keyed(&secret),
        buffer: Vec::new(),
    };
    if !namespace.is_empty() {
        encoder.header(Tag::Namespace, 0);
        encoder.text(namespace);
    }
    for part in parts {
        encoder.value(part);
    }
    encoder.finish()
}

/// Says what follows, so that values of different types never have the same encoding.
#[repr(u8)]
enum Tag {
    Namespace = b'n',
    Null = b'z',
    Bool = b'b',
    Unsigned = b'u',
    Negative = b'i',
    Float = b'f',
    /// A number that none of the three types above holds exactly. Its digits follow as text.
    Digits = b'd',
    Text = b's',
    Array = b'a',
    Object = b'o',
}

struct Encoder {
    hasher: Hasher,
    buffer: Vec<u8>,
}

impl Encoder {
    fn value(&mut self, value: &Value) {
        match value {
            Value::Null => self.header(Tag::Null, 0),
            Value::Bool(flag) => self.header(Tag::Bool, u64::from(*flag)),
            Value::Number(number) => self.number(number),
            Value::String(text) => self.text(text),
            Value::Array(items) => self.array(items),
            Value::Object(map) => self.object(map),
        }
    }

    fn number(&mut self, number: &Number) {
        if let Some(unsigned) = number.as_u64() {
            self.header(Tag::Unsigned, unsigned);
        } else if let Some(negative) = number.as_i64() {
            self.header(Tag::Negative, negative.unsigned_abs());
        } else if let Some(float) = number.as_f64()
            && Number::from_f64(float).as_ref() == Some(number)
        {
            self.header(Tag::Float, float.to_bits());
        } else {
            // Another crate can turn on serde_json's `arbitrary_precision`, which keeps all digits.
            self.header(Tag::Digits, 0);
            self.text(&number.to_string());
        }
    }

    fn text(&mut self, text: &str) {
        self.header(Tag::Text, text.len() as u64);
        self.buffer.extend_from_slice(text.as_bytes());
    }

    fn array(&mut self, items: &[Value]) {
        self.header(Tag::Array, items.len() as u64);
        for item in items {
            self.value(item);
        }
    }

    fn object(&mut self, map: &Map<String, Value>) {
        self.header(Tag::Object, map.len() as u64);
        // Another crate can turn on serde_json's `preserve_order`, so the keys may not be sorted.
        let mut entries: Vec<_> = map.iter().collect();
        entries.sort_unstable_by_key(|(key, _)| *key);
        for (key, item) in entries {
            self.text(key);
            self.value(item);
        }
    }

    /// Starts a value. `number` is the value itself, or the length of what follows.
    fn header(&mut self, tag: Tag, number: u64) {
        if self.buffer.len() >= BUFFER_BYTES {
            self.hasher.update(&self.buffer);
            self.buffer.clear();
        }
        self.buffer.push(tag as u8);
        self.buffer.extend_from_slice(&number.to_le_bytes());
    }

    fn finish(mut self) -> String {
        self.hasher.update(&self.buffer);
        self.hasher.finalize().to_hex().to_string()
    }
}
