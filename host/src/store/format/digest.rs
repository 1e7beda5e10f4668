//! Digests of JSON values.
//!
//! They are keyed with the store's secret, so that a digest which is shown or stored cannot be used
//! to guess a secret in its value. Approvals are found by them, so the encoding must never change.
//!
//! Each value is encoded as a [`Tag`] and a 64-bit number, followed by its contents if it has any.

use blake3::Hasher;
use serde_json::{Number, Value};

use crate::event::json::{Items, Node, Object, Shape};
use crate::store::Transaction;

/// The hash is several times faster on long input, so this many bytes are collected for it.
const BUFFER_BYTES: usize = 64 * 1024;

/// Returns the digest of these values, in hexadecimal.
///
/// It is the same for values that differ only in the order of their keys. It is different in each
/// store and in each namespace.
pub(crate) fn digest<'a>(
    transaction: &Transaction,
    parts: impl IntoIterator<Item = impl Into<Node<'a>>>,
) -> String {
    digest_in(&transaction.tenant.namespace, transaction, parts)
}

/// The digest of a state's key. It is the same in all namespaces, so that an operator can look a
/// key up in all of them at once.
pub(crate) fn key_digest(transaction: &Transaction, key: &str) -> String {
    digest_in("", transaction, &["state key", key].map(Value::from))
}

fn digest_in<'a>(
    namespace: &str,
    transaction: &Transaction,
    parts: impl IntoIterator<Item = impl Into<Node<'a>>>,
) -> String {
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
        encoder.value(part.into());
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
    /// Most values have no children, and inlining spares each of those a call.
    #[inline(always)]
    fn value(&mut self, value: Node) {
        match value.shape() {
            Shape::Null => self.header(Tag::Null, 0),
            Shape::Bool(flag) => self.header(Tag::Bool, u64::from(flag)),
            Shape::Number(number) => self.number(&number),
            Shape::Text(text) => self.text(text),
            Shape::List(items) => self.array(items),
            Shape::Object(object) => self.object(object),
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

    #[inline]
    fn text(&mut self, text: &str) {
        self.header(Tag::Text, text.len() as u64);
        if text.len() < BUFFER_BYTES {
            self.buffer.extend_from_slice(text.as_bytes());
        } else {
            self.flush();
            self.hasher.update(text.as_bytes());
        }
    }

    fn array(&mut self, items: Items) {
        self.header(Tag::Array, items.len() as u64);
        for item in items {
            self.value(item);
        }
    }

    fn object(&mut self, object: Object) {
        self.header(Tag::Object, object.len() as u64);
        for (key, item) in object.sorted() {
            self.text(key);
            self.value(item);
        }
    }

    /// Starts a value. `number` is the value itself, or the length of what follows.
    #[inline]
    fn header(&mut self, tag: Tag, number: u64) {
        if self.buffer.len() >= BUFFER_BYTES {
            // The hash is quickest on whole blocks, so what is left over waits.
            self.hasher
                .update(self.buffer.drain(..BUFFER_BYTES).as_slice());
        }
        let [a, b, c, d, e, f, g, h] = number.to_le_bytes();
        self.buffer
            .extend_from_slice(&[tag as u8, a, b, c, d, e, f, g, h]);
    }

    fn flush(&mut self) {
        self.hasher.update(&self.buffer);
        self.buffer.clear();
    }

    fn finish(mut self) -> String {
        self.flush();
        self.hasher.finalize().to_hex().to_string()
    }
}
