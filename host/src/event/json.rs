//! Reads JSON strictly, and within bounds.

use std::borrow::Cow;
use std::sync::Arc;

use serde::de::{DeserializeSeed, Deserializer};
use serde_json::Value;

use super::exact::ExactNumbers;
use super::strict::{Notes, Place, Strict};
use crate::fault::Fault;
use crate::verdict::Cause;

/// The size of the largest event that is judged. A larger one is denied, with the cause `too_large`.
pub const MAX_EVENT_BYTES: usize = 16 << 20;
pub(super) const MAX_DEPTH: usize = 64;
/// serde_json takes an object with a key that starts so for another value, so two readers would differ on it.
pub(super) const RESERVED_KEYS: &str = "$serde_json::private::";

/// An object's entries. For a few keys that are each taken once, a list is much cheaper than a map.
pub(crate) type Entries<'a> = Vec<(Cow<'a, str>, Value)>;

/// An event, with the entries of its two outer objects set apart. Those objects are left empty.
#[derive(Default)]
pub(crate) struct Parsed<'a> {
    pub(crate) value: Value,
    pub(crate) fields: Entries<'a>,
    pub(crate) context: Entries<'a>,
    /// Set if an integer is too long for 64 bits, so that the values hold it rounded: see [`super::exact`].
    pub(crate) exact_numbers: Option<Arc<ExactNumbers>>,
}

impl From<Value> for Parsed<'_> {
    fn from(mut value: Value) -> Self {
        let entries = |value: Option<&mut Value>| -> Entries {
            let map = value
                .and_then(Value::as_object_mut)
                .map(std::mem::take)
                .unwrap_or_default();
            map.into_iter()
                .map(|(key, value)| (key.into(), value))
                .collect()
        };
        let context = entries(value.get_mut("context"));
        Self {
            fields: entries(Some(&mut value)),
            context,
            value,
            exact_numbers: None,
        }
    }
}

/// Parses JSON. A repeated key is refused, because a policy and a tool might each read a different one.
pub(crate) fn parse(bytes: &[u8]) -> Result<Value, Fault> {
    Ok(parse_as(Place::Inner, bytes)?.value)
}

/// Reads a value that callward stored, with every key as plain data. `Value`'s own reader would not.
pub(crate) fn stored<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
    let notes = Notes {
        is_stored: true,
        ..Notes::default()
    };
    Strict {
        depth: 0,
        place: Place::Inner,
        notes: &notes,
    }
    .deserialize(deserializer)
}

/// [`stored`], for a field that may be null.
pub(crate) fn stored_if_any<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Value>, D::Error> {
    Ok(Some(stored(deserializer)?).filter(|value| !value.is_null()))
}

/// A value that is read by [`stored`].
#[derive(serde::Deserialize)]
pub(crate) struct Stored(#[serde(deserialize_with = "stored")] pub(crate) Value);

pub(crate) fn parse_event(bytes: &[u8]) -> Result<Parsed<'_>, Fault> {
    parse_as(Place::Event, bytes)
}

fn parse_as(place: Place, bytes: &[u8]) -> Result<Parsed<'_>, Fault> {
    if bytes.len() > MAX_EVENT_BYTES {
        return Err(too_many_bytes());
    }
    let text = str::from_utf8(bytes).map_err(|error| {
        Fault::invalid_event(format!(
            "The text is not UTF-8, from byte {}.",
            error.valid_up_to()
        ))
    })?;
    let text = text.trim_start_matches('\u{feff}');
    let (notes, mut parser) = (Notes::default(), serde_json::Deserializer::from_str(text));
    let value = Strict {
        depth: 0,
        place,
        notes: &notes,
    }
    .deserialize(&mut parser);
    match value.and_then(|value| parser.end().map(|()| value)) {
        Ok(value) => {
            let is_rounded = notes.rounded.get() && place == Place::Event;
            let exact_numbers = is_rounded
                .then(|| ExactNumbers::of(text).map(Arc::new))
                .transpose()?;
            Ok(Parsed {
                value,
                fields: notes.fields.take(),
                context: notes.context.take(),
                exact_numbers,
            })
        }
        Err(_) if notes.too_deep.get() => Err(too_deep()),
        Err(error) => Err(Fault::invalid_event(format!(
            "The JSON cannot be read: {error}."
        ))),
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
        Value::Array(items) => items.iter().try_fold(2, |sum, item| {
            Ok::<_, Fault>(sum + measure(item, depth + 1)? + 1)
        })?,
        Value::Object(map) if map.keys().any(|key| key.starts_with(RESERVED_KEYS)) => {
            return Err(Fault::invalid_event(format!(
                "A key that starts with `{RESERVED_KEYS}` is reserved."
            )));
        }
        Value::Object(map) => map.iter().try_fold(2, |sum, (key, item)| {
            Ok::<_, Fault>(sum + key.len() + measure(item, depth + 1)? + 4)
        })?,
        Value::String(text) => text.len() + 2,
        Value::Number(number) => number
            .as_i64()
            .map_or(8, |n| n.unsigned_abs().max(1).ilog10() as usize + 1),
        Value::Bool(_) | Value::Null => 4,
    };
    if size > MAX_EVENT_BYTES {
        Err(too_many_bytes())
    } else {
        Ok(size)
    }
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
    Fault::new(
        Cause::TooLarge,
        "The event is nested more than 64 levels deep.",
    )
}

/// An object that takes over its values. `json!` would copy them, recursively.
pub(crate) fn object<const N: usize>(entries: [(&str, Value); N]) -> Value {
    entries.into_iter().collect()
}

/// Takes a key's value. Null is absent.
pub(crate) fn take(entries: &mut Entries, key: &str) -> Option<Value> {
    Some(entries.iter_mut().find(|(name, _)| name == key)?.1.take())
        .filter(|value| !value.is_null())
}

pub(crate) fn take_text(entries: &mut Entries, key: &str) -> Result<Option<String>, Fault> {
    match take(entries, key) {
        None => Ok(None),
        Some(Value::String(text)) => Ok(Some(text)),
        Some(_) => Err(must_be(key, "a string")),
    }
}

pub(crate) fn must_be(name: &str, kind: &str) -> Fault {
    Fault::invalid_event(format!("`{name}` must be {kind}."))
}
