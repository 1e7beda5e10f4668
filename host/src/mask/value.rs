//! A JSON value that is masked as it is serialised.

use std::borrow::Cow;

use callward_secrets::{MASK, is_credential_name, is_secret_entry, secret_items};
use serde::ser::{Serialize, SerializeMap, SerializeSeq, Serializer};

use super::{EventSecrets, Masker};
use crate::event::json::{Items, Node, Object, Shape};

/// See [`Masker::lazily`].
#[derive(Clone, Copy)]
pub(crate) struct MaskedValue<'a> {
    masker: &'a Masker<'a>,
    value: Node<'a>,
    event_secrets: EventSecrets,
    /// Whether a key above the value names a credential, so that all its text is masked.
    is_secret: bool,
    /// Of a longer string, only a little more than this many bytes is written.
    string_limit: usize,
}

impl<'a> MaskedValue<'a> {
    pub(super) fn new(masker: &'a Masker<'a>, value: Node<'a>, secrets: EventSecrets) -> Self {
        Self {
            masker,
            value,
            event_secrets: secrets,
            is_secret: false,
            string_limit: usize::MAX,
        }
    }

    /// Treats it as the value of this key, which may be the name of a credential.
    pub(crate) fn of_key(mut self, key: &str) -> Self {
        self.is_secret = is_credential_name(key);
        self
    }

    /// Spares the work of masking long strings whole, where only an excerpt is wanted.
    pub(crate) fn with_string_limit(mut self, bytes: usize) -> Self {
        self.string_limit = bytes;
        self
    }

    pub(crate) fn unmasked(&self) -> Node<'a> {
        self.value
    }

    fn child(self, value: Node<'a>, is_marked_secret: bool) -> Self {
        Self {
            value,
            is_secret: self.is_secret || is_marked_secret,
            ..self
        }
    }
}

impl Serialize for MaskedValue<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let masker = self.masker;
        match self.value.shape() {
            Shape::Text(_) | Shape::Number(_)
                if self.is_secret && self.value.as_str() != Some("") =>
            {
                masker.has_masked.set(true);
                serializer.serialize_str(MASK)
            }
            Shape::Text(text) => {
                let secrets = masker.secrets(self.event_secrets);
                serializer.serialize_str(&masker.text(text, secrets, self.string_limit))
            }
            Shape::List(items) => {
                let mut list = serializer.serialize_seq(Some(items.len()))?;
                for (item, is_marked) in items_of(items) {
                    list.serialize_element(&self.child(item, is_marked))?;
                }
                list.end()
            }
            Shape::Object(entries) => {
                let mut map = serializer.serialize_map(Some(entries.len()))?;
                for (index, (key, value, is_marked)) in entries_of(entries).enumerate() {
                    let key = distinct_key(masker.text(key, [], self.string_limit), index);
                    map.serialize_entry(&key, &self.child(value, is_marked))?;
                }
                map.end()
            }
            Shape::Null | Shape::Bool(_) | Shape::Number(_) => self.value.serialize(serializer),
        }
    }
}

/// Each item of a list, and whether what is beside it marks it as a secret.
pub(super) fn items_of(items: Items<'_>) -> impl Iterator<Item = (Node<'_>, bool)> {
    items.clone().zip(secret_items(items.map(Node::as_str)))
}

/// Each key and value of an object, and whether a key marks the value as a secret.
pub(super) fn entries_of(object: Object<'_>) -> impl Iterator<Item = (&str, Node<'_>, bool)> {
    let sibling = move |key: &str| object.get(key)?.as_str();
    let entries = object.iter();
    entries.map(move |(key, value)| (key, value, is_secret_entry(key, value.as_str(), sibling)))
}

/// Adds its index to a key that masking has changed, or that looks like one, so that two keys stay
/// two keys.
///
/// Masking gives an owned text only if it has changed something.
pub(crate) fn distinct_key(key: Cow<'_, str>, index: usize) -> Cow<'_, str> {
    let looks_changed =
        |key: &str| key.ends_with(|c: char| c.is_ascii_digit()) && key.contains(MASK);
    match key {
        Cow::Borrowed(kept) if !looks_changed(kept) => key,
        _ => Cow::Owned(format!("{key} {index}")),
    }
}
