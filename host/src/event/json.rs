//! Reads JSON strictly, and within bounds.

use std::cell::Cell;
use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::map::Entry;
use serde_json::{Map, Value};

use crate::Cause;
use crate::fault::{Fault, shorten};

/// The size of the largest event that is judged. A larger one is denied, with the cause `too_large`.
pub const MAX_EVENT_BYTES: usize = 16 << 20;
const MAX_DEPTH: usize = 64;

pub(crate) struct Parsed {
    pub(crate) value: Value,
    /// The spelling of each integer too long for 64 bits, which `value` holds rounded.
    pub(crate) long_numbers: Vec<String>,
}

/// Parses JSON. A repeated key is refused, because a policy and a tool might each read a different one.
pub(crate) fn parse(bytes: &[u8]) -> Result<Parsed, Fault> {
    if bytes.len() > MAX_EVENT_BYTES {
        return Err(too_many_bytes());
    }
    let text = str::from_utf8(bytes)
        .map_err(|error| Fault::invalid_event(format!("The text is not UTF-8, from byte {}.", error.valid_up_to())))?;
    let text = text.trim_start_matches('\u{feff}');
    let notes = Notes::default();
    let mut parser = serde_json::Deserializer::from_str(text);
    match (Strict { depth: 0, notes: &notes }).deserialize(&mut parser).and_then(|value| parser.end().map(|()| value)) {
        Ok(value) => {
            Ok(Parsed { value, long_numbers: if notes.rounded.get() { long_numbers(text) } else { Vec::new() } })
        }
        Err(_) if notes.too_deep.get() => Err(too_deep()),
        Err(error) => Err(Fault::invalid_event(format!("The JSON cannot be read: {error}."))),
    }
}

/// Checks the limits on a value that stands `depth` levels down, and gives about the size of its text.
pub(crate) fn bounded(value: Value, depth: usize) -> Result<(Value, usize), Fault> {
    match measure(&value, depth) {
        Ok(size) => Ok((value, size)),
        Err(fault) => {
            discard(value);
            Err(fault)
        }
    }
}

pub(crate) fn measure(value: &Value, depth: usize) -> Result<usize, Fault> {
    let size = match value {
        Value::Array(_) | Value::Object(_) if depth >= MAX_DEPTH => return Err(too_deep()),
        Value::Array(items) => {
            items.iter().try_fold(2, |sum, item| Ok::<_, Fault>(sum + measure(item, depth + 1)? + 1))?
        }
        Value::Object(map) => map
            .iter()
            .try_fold(2, |sum, (key, item)| Ok::<_, Fault>(sum + key.len() + measure(item, depth + 1)? + 4))?,
        Value::String(text) => text.len() + 2,
        Value::Number(number) => number.as_i64().map_or(8, |n| n.unsigned_abs().max(1).ilog10() as usize + 1),
        Value::Bool(_) | Value::Null => 4,
    };
    if size > MAX_EVENT_BYTES { Err(too_many_bytes()) } else { Ok(size) }
}

/// Drops a value of any depth without recursion.
fn discard(value: Value) {
    let mut pending = vec![value];
    while let Some(value) = pending.pop() {
        match value {
            Value::Array(items) => pending.extend(items),
            Value::Object(map) => pending.extend(map.into_values()),
            _ => {}
        }
    }
}

fn too_many_bytes() -> Fault {
    Fault::new(Cause::TooLarge, "The event is larger than 16 MiB.")
}

fn too_deep() -> Fault {
    Fault::new(Cause::TooLarge, "The event is nested more than 64 levels deep.")
}

/// An object that takes over its values. `json!` would copy them, recursively.
pub(crate) fn object<const N: usize>(entries: [(&str, Value); N]) -> Value {
    entries.into_iter().collect()
}

/// Removes a key. Null is absent.
pub(crate) fn take(map: &mut Map<String, Value>, key: &str) -> Option<Value> {
    map.remove(key).filter(|value| !value.is_null())
}

pub(crate) fn take_text(map: &mut Map<String, Value>, key: &str, name: &str) -> Result<Option<String>, Fault> {
    match take(map, key) {
        None => Ok(None),
        Some(Value::String(text)) => Ok(Some(text)),
        Some(_) => Err(must_be(name, "a string")),
    }
}

pub(crate) fn must_be(name: &str, kind: &str) -> Fault {
    Fault::invalid_event(format!("`{name}` must be {kind}."))
}

fn long_numbers(text: &str) -> Vec<String> {
    text.split(|c: char| !c.is_ascii_digit()).filter(|digits| digits.len() > 18).map(str::to_owned).collect()
}

#[derive(Default)]
struct Notes {
    too_deep: Cell<bool>,
    rounded: Cell<bool>,
}

#[derive(Clone, Copy)]
struct Strict<'a> {
    depth: usize,
    notes: &'a Notes,
}

impl Strict<'_> {
    fn deeper<E: Error>(self) -> Result<Self, E> {
        if self.depth >= MAX_DEPTH {
            self.notes.too_deep.set(true);
            return Err(E::custom("too deep"));
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }
}

impl<'de> DeserializeSeed<'de> for Strict<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Strict<'_> {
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
        while let Some(key) = entries.next_key::<String>()? {
            match map.entry(key) {
                Entry::Vacant(slot) => slot.insert(entries.next_value_seed(inner)?),
                Entry::Occupied(slot) => {
                    return Err(A::Error::custom(format!("the key `{}` is repeated", shorten(slot.key().clone(), 64))));
                }
            };
        }
        // How a number arrives when another crate turns on serde_json's `arbitrary_precision`.
        if let (1, Some(Value::String(digits))) = (map.len(), map.get("$serde_json::private::Number"))
            && "1e400".parse::<serde_json::Number>().is_ok()
        {
            return digits.parse().map(Value::Number).map_err(A::Error::custom);
        }
        Ok(Value::Object(map))
    }
}
