//! The reader behind `json`: it refuses a repeated key, and stops at the greatest depth.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;

use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::map::Entry;
use serde_json::{Map, Value};

use super::json::{Entries, MAX_DEPTH, RESERVED_KEYS};
use crate::fault::shorten;

#[derive(Default)]
pub(super) struct Notes<'de> {
    /// Whether this is what the store holds, which is read as it is and never refused.
    pub(super) is_stored: bool,
    pub(super) too_deep: Cell<bool>,
    pub(super) rounded: Cell<bool>,
    pub(super) fields: Cell<Entries<'de>>,
    pub(super) context: Cell<Entries<'de>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Event,
    Context,
    Inner,
}

#[derive(Clone, Copy)]
pub(super) struct Strict<'a, 'de> {
    pub(super) depth: usize,
    pub(super) place: Place,
    pub(super) notes: &'a Notes<'de>,
}

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Strict<'_, 'de> {
    fn deeper<E: Error>(self) -> Result<Self, E> {
        if self.depth >= MAX_DEPTH && !self.notes.is_stored {
            self.notes.too_deep.set(true);
            return Err(E::custom("too deep"));
        }
        Ok(Self {
            depth: self.depth + 1,
            place: Place::Inner,
            ..self
        })
    }

    /// Puts an object's entries in the notes.
    fn set_apart<A: MapAccess<'de>>(self, inner: Self, mut entries: A) -> Result<(), A::Error> {
        let (is_event, mut list) = (self.place == Place::Event, Entries::with_capacity(6));
        while let Some(Key(key)) = entries.next_key()? {
            if key.starts_with(RESERVED_KEYS) {
                return Err(reserved(&key));
            }
            let place = if is_event && key == "context" {
                Place::Context
            } else {
                Place::Inner
            };
            list.push((key, entries.next_value_seed(Self { place, ..inner })?));
        }
        // Sorting brings a repeated key together. A short list is quicker to search as it is.
        let reach = if list.len() > 16 { 1 } else { 16 };
        if reach == 1 {
            list.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        }
        for (place, (key, _)) in list.iter().enumerate() {
            if list
                .iter()
                .skip(place + 1)
                .take(reach)
                .any(|(later, _)| later == key)
            {
                return Err(repeated(key));
            }
        }
        if is_event {
            &self.notes.fields
        } else {
            &self.notes.context
        }
        .set(list);
        Ok(())
    }
}

fn repeated<E: Error>(key: &str) -> E {
    E::custom(format!(
        "the key `{}` is repeated",
        shorten(key.to_owned(), 64)
    ))
}

fn reserved<E: Error>(key: &str) -> E {
    E::custom(format!(
        "the key `{}` is reserved, since some JSON readers give it a meaning",
        shorten(key.to_owned(), 64)
    ))
}

/// Reads the value of [`NUMBER_KEY`].
struct Digits;

/// When another crate turns on serde_json's `arbitrary_precision`, a number arrives as an object with this key.
const NUMBER_KEY: &str = "$serde_json::private::Number";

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

    /// A string that stands in the text is always lent.
    fn visit_str<E: Error>(self, _: &str) -> Result<Value, E> {
        Err(reserved(NUMBER_KEY))
    }

    /// Only a number's digits are handed over.
    fn visit_string<E: Error>(self, digits: String) -> Result<Value, E> {
        digits.parse().map(Value::Number).map_err(E::custom)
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
            self.notes.rounded.set(true);
        }
        Ok(number.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let (inner, mut list) = (self.deeper()?, Vec::new());
        while let Some(item) = items.next_element_seed(inner)? {
            list.push(item);
        }
        Ok(Value::Array(list))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let (inner, mut map) = (self.deeper()?, Map::new());
        if self.place != Place::Inner {
            return self.set_apart(inner, entries).map(|()| Value::Object(map));
        }
        while let Some(key) = entries.next_key::<String>()? {
            if key == NUMBER_KEY && map.is_empty() && has_arbitrary_precision() {
                return entries.next_value_seed(Digits);
            }
            if self.notes.is_stored {
                map.insert(key, entries.next_value_seed(inner)?);
                continue;
            }
            match map.entry(key) {
                Entry::Vacant(slot) if slot.key().starts_with(RESERVED_KEYS) => {
                    return Err(reserved(slot.key()));
                }
                Entry::Vacant(slot) => slot.insert(entries.next_value_seed(inner)?),
                Entry::Occupied(slot) => return Err(repeated(slot.key())),
            };
        }
        Ok(Value::Object(map))
    }
}

fn has_arbitrary_precision() -> bool {
    "1e400".parse::<serde_json::Number>().is_ok()
}
