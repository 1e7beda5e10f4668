//! The serde visitor behind [`json`](super::json).
//!
//! It builds a [`Value`] as serde_json's own visitor does, but it refuses repeated keys, reserved
//! keys and deep nesting, and it notices when an integer has been rounded.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::map::Entry;
use serde_json::{Map, Value};

use super::json::{Entries, MAX_DEPTH, RESERVED_PREFIX, for_message};

/// If another crate turns on serde_json's `arbitrary_precision` feature, a number arrives as an
/// object with this one key.
const NUMBER_KEY: &str = "$serde_json::private::Number";
/// Room for the fields of a typical event, or of its context.
const TYPICAL_FIELD_COUNT: usize = 6;
/// Up to this many keys are checked for a repeat by comparing every pair. More are sorted first.
const MAX_UNSORTED_KEYS: usize = 16;

/// What the visitor finds out besides the value. serde gives it no other way to return these.
#[derive(Default)]
pub(super) struct Findings<'de> {
    /// Whether it failed because the value is nested too deeply.
    pub(super) is_too_deep: Cell<bool>,
    /// Whether a number is so large that it may be an integer that was rounded.
    pub(super) has_rounded_number: Cell<bool>,
    /// The entries of the object at [`Level::Event`].
    pub(super) fields: Cell<Entries<'de>>,
    /// The entries of the object at [`Level::Context`].
    pub(super) context: Cell<Entries<'de>>,
}

/// Which part of an event a value is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Level {
    /// The event itself.
    Event,
    /// The event's `context`.
    Context,
    /// Anything else.
    Inner,
}

/// Reads one value.
#[derive(Clone, Copy)]
pub(super) struct Strict<'a, 'de> {
    level: Level,
    depth: usize,
    /// Whether callward wrote this JSON itself. It is then read as it is, and never refused.
    is_stored: bool,
    findings: &'a Findings<'de>,
}

/// A key that borrows from the text, unless it has escapes.
#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a, 'de> Strict<'a, 'de> {
    pub(super) fn new(level: Level, findings: &'a Findings<'de>) -> Self {
        Self {
            level,
            depth: 0,
            is_stored: false,
            findings,
        }
    }

    pub(super) fn for_stored(findings: &'a Findings<'de>) -> Self {
        Self {
            is_stored: true,
            ..Self::new(Level::Inner, findings)
        }
    }

    /// The reader for the values inside this array or object.
    fn for_children<E: Error>(self) -> Result<Self, E> {
        if self.depth >= MAX_DEPTH && !self.is_stored {
            self.findings.is_too_deep.set(true);
            return Err(E::custom("too deep"));
        }
        Ok(Self {
            level: Level::Inner,
            depth: self.depth + 1,
            ..self
        })
    }

    /// Reads the event or its context as a list.
    fn read_entries<A: MapAccess<'de>>(self, mut access: A) -> Result<Entries<'de>, A::Error> {
        let children = self.for_children()?;
        let mut entries = Entries::with_capacity(TYPICAL_FIELD_COUNT);
        while let Some(Key(key)) = access.next_key()? {
            if key.starts_with(RESERVED_PREFIX) {
                return Err(reserved(&key));
            }
            let mut reader = children;
            if self.level == Level::Event && key == "context" {
                reader.level = Level::Context;
            }
            entries.push((key, access.next_value_seed(reader)?));
        }
        if let Some(key) = repeated_key(&mut entries) {
            return Err(repeated(key));
        }
        Ok(entries)
    }

    /// Reads any other object.
    fn read_object<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let children = self.for_children()?;
        let mut object = Map::new();
        while let Some(key) = access.next_key::<String>()? {
            if key == NUMBER_KEY && object.is_empty() && has_arbitrary_precision() {
                return access.next_value_seed(Digits);
            }
            if self.is_stored {
                object.insert(key, access.next_value_seed(children)?);
                continue;
            }
            if key.starts_with(RESERVED_PREFIX) {
                return Err(reserved(&key));
            }
            match object.entry(key) {
                Entry::Vacant(entry) => entry.insert(access.next_value_seed(children)?),
                Entry::Occupied(entry) => return Err(repeated(entry.key())),
            };
        }
        Ok(Value::Object(object))
    }
}

impl<'de> DeserializeSeed<'de> for Strict<'_, 'de> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Strict<'_, 'de> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        if number.abs() >= i64::MAX as f64 {
            self.findings.has_rounded_number.set(true);
        }
        Ok(number.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let children = self.for_children()?;
        let mut items = Vec::new();
        while let Some(item) = access.next_element_seed(children)? {
            items.push(item);
        }
        Ok(Value::Array(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, access: A) -> Result<Value, A::Error> {
        let destination = match self.level {
            Level::Event => &self.findings.fields,
            Level::Context => &self.findings.context,
            Level::Inner => return self.read_object(access),
        };
        destination.set(self.read_entries(access)?);
        Ok(Value::Object(Map::new()))
    }
}

/// Finds a key that appears twice. It may reorder the entries.
fn repeated_key<'a>(entries: &'a mut Entries) -> Option<&'a str> {
    // Comparing every pair would take quadratic time. Once sorted, equal keys are neighbours.
    let mut window = entries.len();
    if entries.len() > MAX_UNSORTED_KEYS {
        entries.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        window = 1;
    }
    let mut rest = entries.as_slice();
    while let Some((key, _)) = rest.split_off_first() {
        if rest.iter().take(window).any(|(later, _)| later == key) {
            return Some(key);
        }
    }
    None
}

fn repeated<E: Error>(key: &str) -> E {
    let key = for_message(key);
    E::custom(format!("the key `{key}` is repeated"))
}

fn reserved<E: Error>(key: &str) -> E {
    let key = for_message(key);
    E::custom(format!(
        "the key `{key}` is reserved, since some JSON readers give it a meaning"
    ))
}

/// Whether serde_json was built with `arbitrary_precision`. Only then is this a valid number.
fn has_arbitrary_precision() -> bool {
    "1e400".parse::<serde_json::Number>().is_ok()
}

/// Reads the value of [`NUMBER_KEY`], and tells a real number from an object that imitates one.
///
/// serde_json hands over a real number's digits as an owned `String`. A string that is written in
/// the text always arrives borrowed.
struct Digits;

impl<'de> DeserializeSeed<'de> for Digits {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl Visitor<'_> for Digits {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "no key `{NUMBER_KEY}`, which is reserved")
    }

    fn visit_str<E: Error>(self, _: &str) -> Result<Value, E> {
        Err(reserved(NUMBER_KEY))
    }

    fn visit_string<E: Error>(self, digits: String) -> Result<Value, E> {
        digits.parse().map(Value::Number).map_err(E::custom)
    }
}
