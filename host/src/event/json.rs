//! Reads JSON strictly, and keeps it within the limits on size and depth.
//!
//! Text from a runtime or a policy goes through [`parse_event`] or [`parse`]. A [`Value`] that
//! someone else built goes through [`bounded`]. What callward itself wrote goes through [`stored`].

use std::borrow::Cow;
use std::mem;
use std::sync::Arc;

use serde::de::{DeserializeSeed, Deserializer};
use serde_json::{Map, Number, Value};

use super::exact::ExactNumbers;
use super::strict::{Findings, Level, Strict};
use crate::fault::{Fault, shorten};
use crate::verdict::Cause;

/// The size of the largest event that is judged: 16 MiB.
///
/// A larger event is denied with the cause [`Cause::TooLarge`]. It is never truncated, so a policy
/// always sees the whole of what it judges. For [`Event::from_json`](crate::Event::from_json) the
/// limit is on the text. For the other constructors it is on an estimate of the size that their
/// data would have as JSON.
///
/// A program that reads events from a stream can use this to bound its buffer.
pub const MAX_EVENT_BYTES: usize = 16 * 1024 * 1024;

/// How deeply arrays and objects may nest, counting the event itself.
pub(super) const MAX_DEPTH: usize = 64;
/// The depth of `data` within an event.
pub(super) const DATA_DEPTH: usize = 1;
/// The depth of the value of one key of `context` within an event.
pub(super) const CONTEXT_VALUE_DEPTH: usize = 2;

/// serde_json takes an object whose key starts with this for another kind of value. Other readers
/// do not, so such keys are refused.
pub(super) const RESERVED_PREFIX: &str = "$serde_json::private::";
const BYTE_ORDER_MARK: char = '\u{feff}';
/// The length to which a caller's key or name is shortened in a message.
const MAX_SHOWN_BYTES: usize = 64;
/// The size that is assumed for a number that is not a 64-bit signed integer.
const ESTIMATED_FLOAT_BYTES: usize = 8;

/// The entries of an object. For a few keys that are each taken once, a list is much cheaper to
/// build than a map.
pub(crate) type Entries<'a> = Vec<(Cow<'a, str>, Value)>;

/// A parsed event, with the entries of its two outer objects moved into lists.
pub(super) struct Parsed<'a> {
    /// The whole value. If it is an event, only an empty object is left of it.
    pub(super) value: Value,
    /// The entries of the event. If `context` is an object, it is left empty here.
    pub(super) fields: Entries<'a>,
    /// The entries of its `context`.
    pub(super) context: Entries<'a>,
    /// Set if the values hold an integer that had to be rounded.
    pub(super) exact_numbers: Option<Arc<ExactNumbers>>,
}

impl From<Value> for Parsed<'_> {
    fn from(mut value: Value) -> Self {
        let context = match value.get_mut("context") {
            Some(context) => take_entries(context),
            None => Entries::new(),
        };
        let fields = take_entries(&mut value);
        Self {
            value,
            fields,
            context,
            exact_numbers: None,
        }
    }
}

/// Empties an object, and returns its entries. Any other value has none.
fn take_entries(value: &mut Value) -> Entries<'static> {
    match value {
        Value::Object(object) => into_entries(mem::take(object)),
        _ => Entries::new(),
    }
}

pub(super) fn into_entries(object: Map<String, Value>) -> Entries<'static> {
    let entries = object.into_iter();
    entries.map(|(key, value)| (key.into(), value)).collect()
}

/// Parses any JSON value, within the limits on an event.
///
/// A repeated key is refused, because a policy and a tool might each read a different one.
pub(crate) fn parse(bytes: &[u8]) -> Result<Value, Fault> {
    parse_text(decode(bytes)?, Level::Inner, &Findings::default())
}

/// Parses an operator's file by the same rules as [`parse`]. An error has its line and column.
pub(crate) fn parse_file(text: &str) -> serde_json::Result<Value> {
    parse_strictly(text, Level::Inner, &Findings::default())
}

/// Parses an event, by the same rules as [`parse`].
pub(super) fn parse_event(bytes: &[u8]) -> Result<Parsed<'_>, Fault> {
    let text = decode(bytes)?;
    let findings = Findings::default();
    let value = parse_text(text, Level::Event, &findings)?;
    let exact_numbers = if findings.has_rounded_number.get() {
        Some(Arc::new(ExactNumbers::of(text)?))
    } else {
        None
    };
    Ok(Parsed {
        value,
        fields: findings.fields.take(),
        context: findings.context.take(),
        exact_numbers,
    })
}

fn decode(bytes: &[u8]) -> Result<&str, Fault> {
    if bytes.len() > MAX_EVENT_BYTES {
        return Err(too_many_bytes());
    }
    match str::from_utf8(bytes) {
        Ok(text) => Ok(text.trim_start_matches(BYTE_ORDER_MARK)),
        Err(error) => {
            let message = format!("The text is not UTF-8, from byte {}.", error.valid_up_to());
            Err(Fault::invalid_event(message))
        }
    }
}

fn parse_text<'a>(text: &'a str, level: Level, findings: &Findings<'a>) -> Result<Value, Fault> {
    match parse_strictly(text, level, findings) {
        Ok(value) => Ok(value),
        Err(_) if findings.is_too_deep.get() => Err(too_deep()),
        Err(error) => Err(unreadable(error)),
    }
}

fn parse_strictly<'a>(
    text: &'a str,
    level: Level,
    findings: &Findings<'a>,
) -> serde_json::Result<Value> {
    let mut parser = serde_json::Deserializer::from_str(text);
    let value = Strict::new(level, findings).deserialize(&mut parser)?;
    parser.end()?;
    Ok(value)
}

/// Reads a value that callward stored, for use with `#[serde(deserialize_with)]`.
///
/// Every key is plain data here. [`Value`]'s own reader would give the reserved ones a meaning.
pub(crate) fn stored<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
    Strict::for_stored(&Findings::default()).deserialize(deserializer)
}

/// Like [`stored`], for a field in which null means `None`.
pub(crate) fn stored_if_any<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Value>, D::Error> {
    match stored(deserializer)? {
        Value::Null => Ok(None),
        value => Ok(Some(value)),
    }
}

/// A value that is read by [`stored`].
#[derive(serde::Deserialize)]
pub(crate) struct Stored(#[serde(deserialize_with = "stored")] pub(crate) Value);

/// Like [`measure`], but takes the value and returns it with its size.
///
/// A value that is refused may be too deep to drop in the usual way, so this disposes of it.
pub(crate) fn bounded(value: Value, depth: usize) -> Result<(Value, usize), Fault> {
    match measure(&value, depth) {
        Ok(size) => Ok((value, size)),
        Err(fault) => {
            drop_without_recursion(value);
            Err(fault)
        }
    }
}

/// Estimates the size as JSON of a value that is `depth` levels down in an event.
///
/// Fails if it is too large or too deep, or if it has a reserved key.
pub(crate) fn measure(value: &Value, depth: usize) -> Result<usize, Fault> {
    let size = match value {
        Value::Array(_) | Value::Object(_) if depth >= MAX_DEPTH => return Err(too_deep()),
        Value::Array(items) => measure_array(items, depth)?,
        Value::Object(object) => measure_object(object, depth)?,
        Value::String(text) => quoted_length(text),
        Value::Number(number) => measure_number(number),
        Value::Bool(_) | Value::Null => "null".len(),
    };
    if size > MAX_EVENT_BYTES {
        return Err(too_many_bytes());
    }
    Ok(size)
}

fn measure_array(items: &[Value], depth: usize) -> Result<usize, Fault> {
    let mut size = "[]".len();
    for item in items {
        size += measure(item, depth + 1)? + ",".len();
    }
    Ok(size)
}

fn measure_object(object: &Map<String, Value>, depth: usize) -> Result<usize, Fault> {
    if object.keys().any(|key| key.starts_with(RESERVED_PREFIX)) {
        let message = format!("A key that starts with `{RESERVED_PREFIX}` is reserved.");
        return Err(Fault::invalid_event(message));
    }
    let mut size = "{}".len();
    for (key, value) in object {
        size += quoted_length(key) + ":".len() + measure(value, depth + 1)? + ",".len();
    }
    Ok(size)
}

fn measure_number(number: &Number) -> usize {
    match number.as_i64() {
        Some(integer) => integer.unsigned_abs().max(1).ilog10() as usize + 1,
        None => ESTIMATED_FLOAT_BYTES,
    }
}

/// The length of a text with its two quotes. Escapes are not counted.
fn quoted_length(text: &str) -> usize {
    text.len() + 2
}

fn drop_without_recursion(value: Value) {
    let mut pending = vec![value];
    while let Some(value) = pending.pop() {
        match value {
            Value::Array(items) => pending.extend(items),
            Value::Object(object) => pending.extend(object.into_values()),
            _ => {}
        }
    }
}

/// Builds an object by moving its values. `json!` would copy them, and recursively.
pub(crate) fn object<const N: usize>(entries: [(&str, Value); N]) -> Value {
    entries.into_iter().collect()
}

/// Shortens a key or a name that a caller gave, so that it can be quoted in a message.
pub(super) fn for_message(text: &str) -> String {
    shorten(text.to_owned(), MAX_SHOWN_BYTES)
}

/// The fault for a field of an event that has the wrong type.
pub(crate) fn must_be(field: &str, expected: &str) -> Fault {
    Fault::invalid_event(format!("`{field}` must be {expected}."))
}

pub(super) fn unreadable(error: serde_json::Error) -> Fault {
    Fault::invalid_event(format!("The JSON cannot be read: {error}."))
}

fn too_many_bytes() -> Fault {
    Fault::new(Cause::TooLarge, "The event is larger than 16 MiB.")
}

fn too_deep() -> Fault {
    let message = format!("The event is nested more than {MAX_DEPTH} levels deep.");
    Fault::new(Cause::TooLarge, message)
}
