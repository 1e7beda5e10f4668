//! Reads JSON strictly, and keeps it within the limits on size and depth.
//!
//! Text from a runtime or a policy goes through [`parse`]. A [`Value`] that someone else built goes
//! through [`bounded`]. What callward itself wrote goes through [`stored`] or [`stored_data`].
//!
//! An event's bulk is never a tree of values. It is held as [`Data`], and looked at as a [`Node`].

mod data;
mod measure;
mod node;
mod packed;
mod strict;

use serde::Deserializer;
use serde_json::Value;

use crate::fault::{Fault, shorten};
use crate::verdict::Cause;
pub(crate) use data::{Builder, Data, Held};
pub(crate) use measure::{bounded, measure};
pub(crate) use node::{Items, Node, Object, Shape, first_key};
use strict::Reader;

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
const MAX_DEPTH: usize = 64;
/// The depth of `data` within an event.
pub(super) const DATA_DEPTH: usize = 1;
/// The depth of the value of one key of `context` within an event.
pub(super) const CONTEXT_VALUE_DEPTH: usize = 2;

/// serde_json takes an object whose key starts with this for another kind of value. Other readers
/// do not, so such keys are refused.
const RESERVED_PREFIX: &str = "$serde_json::private::";
const BYTE_ORDER_MARK: char = '\u{feff}';
/// The length to which a caller's key or name is shortened in a message.
const MAX_SHOWN_BYTES: usize = 64;

/// JSON that has been read from a text.
pub(crate) struct Parsed<'a> {
    pub(crate) data: Data,
    /// The text, if `data` holds an integer that had to be rounded.
    pub(super) text_if_rounded: Option<&'a str>,
}

/// Parses any JSON value, within the limits on an event.
///
/// A repeated key is refused, because a policy and a tool might each read a different one.
pub(crate) fn parse(bytes: &[u8]) -> Result<Parsed<'_>, Fault> {
    let text = decode(bytes)?;
    let mut reader = Reader::default();
    match reader.read_text(text) {
        Ok(data) => Ok(Parsed {
            data,
            text_if_rounded: reader.has_rounded_number.then_some(text),
        }),
        Err(_) if reader.is_too_deep => Err(too_deep()),
        Err(error) => Err(unreadable(error)),
    }
}

/// Parses an operator's file by the same rules as [`parse`]. An error has its line and column.
pub(crate) fn parse_file(text: &str) -> serde_json::Result<Value> {
    Ok(Reader::default().read_text(text)?.node().to_value())
}

/// Parses a text that callward wrote.
///
/// Every key is plain data here. [`Value`]'s own reader would give the reserved ones a meaning.
pub(crate) fn parse_stored(text: &str) -> serde_json::Result<Data> {
    Reader::for_stored().read_text(text)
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

/// Like [`parse_stored`], for use with `#[serde(deserialize_with)]`.
pub(crate) fn stored_data<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Data, D::Error> {
    Reader::for_stored().read(deserializer)
}

/// Like [`stored_data`], for a field in which null means `None`.
pub(crate) fn stored_data_if_any<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<Data>, D::Error> {
    let data = stored_data(deserializer)?;
    Ok((!data.node().is_null()).then_some(data))
}

/// Like [`stored_data`], for a value that is known to be small.
pub(crate) fn stored<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
    Ok(stored_data(deserializer)?.node().to_value())
}

/// A value that is read by [`stored`].
#[derive(serde::Deserialize)]
pub(crate) struct Stored(#[serde(deserialize_with = "stored")] pub(crate) Value);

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
