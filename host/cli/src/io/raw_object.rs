//! A JSON object whose values stay as they were written, so that editing one key changes no other.

use std::collections::HashSet;
use std::fmt;

use callward_plumbing::json::without_lone_surrogates;
use serde::de::{DeserializeOwned, Deserializer, Error, MapAccess, Visitor};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;

/// The keys of an object in the order that they were written, each with its value's JSON text.
#[derive(Clone, Debug, Default)]
pub(crate) struct RawObject(Vec<(String, Box<RawValue>)>);

impl RawObject {
    /// A key's value, as it was written.
    pub(crate) fn raw(&self, key: &str) -> Option<&RawValue> {
        let (_, value) = self.0.iter().find(|(name, _)| name == key)?;
        Some(value)
    }

    /// A key's value, or `None` if it is absent or of another type.
    ///
    /// A lone surrogate in a string is read as U+FFFD, as the host reads it.
    pub(crate) fn get<T: DeserializeOwned>(&self, key: &str) -> Option<T> {
        let json = self.raw(key)?.get();
        if let Ok(value) = serde_json::from_str(json) {
            return Some(value);
        }
        serde_json::from_slice(&without_lone_surrogates(json.as_bytes())?).ok()
    }

    pub(crate) fn has(&self, key: &str) -> bool {
        self.raw(key).is_some()
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    /// Sets a key to a value that JSON can hold: not a path, nor a map with keys of another type.
    #[expect(
        clippy::expect_used,
        reason = "callers pass only text, numbers, JSON and structs of those, which all serialise"
    )]
    pub(crate) fn set(&mut self, key: &str, value: &(impl Serialize + ?Sized)) {
        let raw = serde_json::value::to_raw_value(value).expect("the value can be written as JSON");
        self.set_raw(key, raw);
    }

    /// Sets a key to JSON text. A key that is already there keeps its position.
    pub(crate) fn set_raw(&mut self, key: &str, value: Box<RawValue>) {
        match self.0.iter_mut().find(|(name, _)| name == key) {
            Some((_, old)) => *old = value,
            None => self.0.push((key.to_owned(), value)),
        }
    }

    #[must_use]
    pub(crate) fn with(mut self, key: &str, value: &(impl Serialize + ?Sized)) -> Self {
        self.set(key, value);
        self
    }

    pub(crate) fn remove(&mut self, key: &str) {
        self.0.retain(|(name, _)| name != key);
    }

    /// The object as JSON text.
    #[expect(
        clippy::expect_used,
        reason = "the keys are strings, and the values are JSON text already"
    )]
    pub(crate) fn text(&self) -> String {
        serde_json::to_string(self).expect("an object of JSON texts can be written as JSON")
    }
}

impl Serialize for RawObject {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

/// A repeated key is refused, since two readers might each take a different one.
impl<'de> Deserialize<'de> for RawObject {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(ObjectVisitor)
    }
}

struct ObjectVisitor;

impl<'de> Visitor<'de> for ObjectVisitor {
    type Value = RawObject;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<RawObject, A::Error> {
        let mut object = RawObject::default();
        while let Some(entry) = map.next_entry()? {
            object.0.push(entry);
        }
        let distinct_keys: HashSet<_> = object.keys().collect();
        if distinct_keys.len() < object.0.len() {
            return Err(A::Error::custom("a key is repeated"));
        }
        Ok(object)
    }
}
