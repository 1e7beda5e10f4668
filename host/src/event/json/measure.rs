//! Keeps JSON that was not read from text within the limits on size and depth.

use serde_json::{Number, Value};

use super::node::{Items, Node, Object, Shape};
use super::{MAX_DEPTH, MAX_EVENT_BYTES, RESERVED_PREFIX, too_deep, too_many_bytes};
use crate::fault::Fault;

/// The size that is assumed for a number that is not a 64-bit signed integer.
const ESTIMATED_FLOAT_BYTES: usize = 8;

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
pub(crate) fn measure<'a>(value: impl Into<Node<'a>>, depth: usize) -> Result<usize, Fault> {
    size_of(value.into(), depth).map_err(|excess| match excess {
        Excess::Bytes => too_many_bytes(),
        Excess::Depth => too_deep(),
        Excess::ReservedKey => Fault::invalid_event(format!(
            "A key that starts with `{RESERVED_PREFIX}` is reserved."
        )),
    })
}

/// Why a value is refused. It is smaller than a [`Fault`], and is returned once for each value.
enum Excess {
    Bytes,
    Depth,
    ReservedKey,
}

/// Most values have no children, and inlining spares each of those a call.
#[inline(always)]
fn size_of(value: Node, depth: usize) -> Result<usize, Excess> {
    let size = match value.shape() {
        Shape::List(_) | Shape::Object(_) if depth >= MAX_DEPTH => return Err(Excess::Depth),
        Shape::List(items) => size_of_list(items, depth)?,
        Shape::Object(object) => size_of_object(object, depth)?,
        Shape::Text(text) => quoted_length(text),
        Shape::Number(number) => size_of_number(&number),
        Shape::Bool(_) | Shape::Null => "null".len(),
    };
    if size > MAX_EVENT_BYTES {
        return Err(Excess::Bytes);
    }
    Ok(size)
}

fn size_of_list(items: Items, depth: usize) -> Result<usize, Excess> {
    let mut size = "[]".len();
    for item in items {
        size += size_of(item, depth + 1)? + ",".len();
    }
    Ok(size)
}

fn size_of_object(object: Object, depth: usize) -> Result<usize, Excess> {
    let mut size = "{}".len();
    for (key, value) in object.iter() {
        if key.starts_with(RESERVED_PREFIX) {
            return Err(Excess::ReservedKey);
        }
        size += quoted_length(key) + ":".len() + size_of(value, depth + 1)? + ",".len();
    }
    Ok(size)
}

fn size_of_number(number: &Number) -> usize {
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
