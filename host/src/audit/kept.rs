//! Values as records keep them: masked, and cut if they are large.

use std::cell::Cell;

use serde::ser::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::event::json;
use crate::mask::{Masked, Masker};
use crate::store::{Transaction, digest};

/// A larger value is kept as its digest and an excerpt.
const MAX_VALUE_BYTES: usize = 8 << 10;
const EXCERPT_BYTES: usize = 2 << 10;

/// A value as a record would keep it.
pub(crate) fn excerpt(transaction: &Transaction, value: &Value) -> Value {
    json!(Truncator::new(transaction, Masker::plain()).keep(value, false))
}

pub(crate) struct Truncator<'a> {
    transaction: &'a Transaction,
    pub(crate) masker: Masker<'a>,
    /// Whether anything has been cut.
    pub(crate) cut: Cell<bool>,
}

impl<'a> Truncator<'a> {
    pub(crate) fn new(transaction: &'a Transaction, masker: Masker<'a>) -> Self {
        Self {
            transaction,
            masker,
            cut: Cell::new(false),
        }
    }

    /// As the value of this key.
    pub(crate) fn keep_under<'v>(&'v self, key: &str, value: &'v Value) -> Kept<'v, 'a> {
        Kept(self, self.masker.value(value, false).under(key))
    }

    pub(crate) fn keep<'v>(&'v self, value: &'v Value, with_known: bool) -> Kept<'v, 'a> {
        Kept(self, self.masker.value(value, with_known))
    }
}

/// A masked value, or `{"$cut": {digest, bytes, excerpt}}` for a large one.
pub(crate) struct Kept<'v, 'a>(&'v Truncator<'a>, Masked<'v, 'a>);

impl Serialize for Kept<'_, '_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(truncator, mut value) = *self;
        let bytes = json::measure(value.value, 0).unwrap_or(usize::MAX);
        if bytes <= MAX_VALUE_BYTES {
            return value.serialize(serializer);
        }
        truncator.cut.set(true);
        value.limit = EXCERPT_BYTES;
        let mut start = std::io::Cursor::new(vec![0; EXCERPT_BYTES].into_boxed_slice());
        // This fails when the buffer is full, which is the cut.
        drop(serde_json::to_writer(&mut start, &value));
        let excerpt = String::from_utf8_lossy(start.get_ref());
        let digest = digest(truncator.transaction, &[value.value]);
        json!({"$cut": {"digest": digest, "bytes": bytes, "excerpt": excerpt.trim_end_matches(['\0', '\u{fffd}'])}})
            .serialize(serializer)
    }
}
