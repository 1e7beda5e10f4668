//! Values as records keep them: masked, and cut to an excerpt if they are large.

use std::cell::Cell;
use std::io::Cursor;

use serde::ser::{Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use crate::event::Payload;
use crate::event::json::{self, Data, Node};
use crate::mask::{EventSecrets, MaskedValue, Masker};
use crate::store::{Transaction, digest};

/// A larger value is kept as its digest and an excerpt.
const MAX_VALUE_BYTES: usize = 8 << 10;
const EXCERPT_BYTES: usize = 2 << 10;

/// A value as a record would keep it.
pub(crate) fn excerpt(transaction: &Transaction, value: Node) -> Value {
    let masker = Masker::without_event();
    let truncator = Truncator::new(transaction, &masker);
    json!(truncator.value(value, EventSecrets::Ignore))
}

/// Prepares the values of one record, and notes whether any of them was cut.
pub(crate) struct Truncator<'a> {
    /// Has the key of the digests.
    transaction: &'a Transaction,
    masker: &'a Masker<'a>,
    has_cut: Cell<bool>,
}

impl<'a> Truncator<'a> {
    pub(crate) fn new(transaction: &'a Transaction, masker: &'a Masker<'a>) -> Self {
        Self {
            transaction,
            masker,
            has_cut: Cell::new(false),
        }
    }

    pub(crate) fn value(&'a self, value: Node<'a>, secrets: EventSecrets) -> Truncated<'a> {
        Truncated {
            truncator: self,
            masked: self.masker.lazily(value, secrets),
        }
    }

    /// A payload's `data`.
    pub(crate) fn payload(&'a self, payload: &'a Payload) -> Truncated<'a> {
        self.value(payload.data.node(), EventSecrets::in_data_of(payload))
    }

    /// A call's facts. Their digest, if they are cut, is of their masked form.
    pub(crate) fn facts(&self, facts: &Data) -> serde_json::Result<Box<RawValue>> {
        let masked = to_raw_value(&self.masker.facts(facts))?;
        if masked.get().len() <= MAX_VALUE_BYTES {
            return Ok(masked);
        }
        let masked = json::parse_stored(masked.get())?;
        to_raw_value(&self.value(masked.node(), EventSecrets::Ignore))
    }

    /// The value of a key. It is masked whole if the key is the name of a credential.
    pub(super) fn value_of_key(&'a self, key: &str, value: &'a Value) -> Truncated<'a> {
        Truncated {
            truncator: self,
            masked: self
                .masker
                .lazily(value.into(), EventSecrets::Ignore)
                .of_key(key),
        }
    }

    pub(super) fn note_cut(&self) {
        self.has_cut.set(true);
    }

    /// Whether anything that has been serialised so far was cut.
    pub(crate) fn has_cut(&self) -> &Cell<bool> {
        &self.has_cut
    }
}

/// Serialises as the masked value or, if that is large, as `{"$cut": {digest, bytes, excerpt}}`.
pub(crate) struct Truncated<'a> {
    truncator: &'a Truncator<'a>,
    masked: MaskedValue<'a>,
}

impl Truncated<'_> {
    /// The start of the masked value's JSON.
    fn excerpt(&self) -> String {
        let masked = self.masked.with_string_limit(EXCERPT_BYTES);
        let mut buffer = Cursor::new([0; EXCERPT_BYTES]);
        // Writing fails when the buffer is full, and that is where the excerpt ends.
        let _ = serde_json::to_writer(&mut buffer, &masked);
        // The buffer may end in unused bytes, or in a part of a character.
        String::from_utf8_lossy(buffer.get_ref())
            .trim_end_matches(['\0', char::REPLACEMENT_CHARACTER])
            .to_owned()
    }
}

impl Serialize for Truncated<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let value = self.masked.unmasked();
        // Measuring fails only for a value that is past an event's limits.
        let bytes = json::measure(value, 0).unwrap_or(usize::MAX);
        if bytes <= MAX_VALUE_BYTES {
            return self.masked.serialize(serializer);
        }
        self.truncator.note_cut();
        let cut = json!({
            "digest": digest(self.truncator.transaction, [value]),
            "bytes": bytes,
            "excerpt": self.excerpt(),
        });
        json!({"$cut": cut}).serialize(serializer)
    }
}
