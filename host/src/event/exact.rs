//! Tells apart events that differ only in integers too long for 64 bits, which a `Value` holds rounded.

use serde_json::Value;

use super::json::Stored;
use crate::fault::Fault;

/// A shorter number fits in 64 bits.
const MIN_LONG_BYTES: usize = 19;

#[derive(Clone, Debug)]
pub(crate) struct ExactNumbers {
    /// Of the payload, with each long number in its place and to its last digit.
    pub(crate) digest: String,
    /// The long runs of digits, without their places. Version 1 bound its answers to these.
    pub(crate) digits: Vec<String>,
}

impl ExactNumbers {
    /// Of an event's JSON text.
    pub(super) fn of(event: &str) -> Result<Self, Fault> {
        let long = event
            .split(|c: char| !c.is_ascii_digit())
            .filter(|digits| digits.len() >= MIN_LONG_BYTES);
        Ok(Self {
            digest: digest(event)?,
            digits: long.map(str::to_owned).collect(),
        })
    }
}

fn digest(event: &str) -> Result<String, Fault> {
    let Stored(mut event) = serde_json::from_str(&quote_long_numbers(event))
        .map_err(|error| Fault::invalid_event(format!("The JSON cannot be read: {error}.")))?;
    let mut payload: Value = ["data", "request_data"]
        .iter()
        .map(|key| event.get_mut(key).map(Value::take))
        .collect();
    payload.sort_all_objects();
    Ok(blake3::hash(payload.to_string().as_bytes()).to_string())
}

/// Makes a string of each long number in valid JSON.
fn quote_long_numbers(json: &str) -> String {
    let mut quoted = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(first) = rest.chars().next() {
        let is_number = first == '-' || first.is_ascii_digit();
        let length = match first {
            '"' => string_length(rest),
            _ if is_number => rest
                .bytes()
                .take_while(|byte| b"+-.0123456789eE".contains(byte))
                .count(),
            _ => first.len_utf8(),
        };
        let (token, after) = rest.split_at(length);
        if is_number && length >= MIN_LONG_BYTES {
            quoted.extend(["\"", token, "\""]);
        } else {
            quoted.push_str(token);
        }
        rest = after;
    }
    quoted
}

/// The length of the string that a text starts with, with its quotes.
fn string_length(json: &str) -> usize {
    let mut bytes = json.bytes().enumerate().skip(1);
    while let Some((index, byte)) = bytes.next() {
        match byte {
            b'"' => return index + 1,
            b'\\' => _ = bytes.next(),
            _ => {}
        }
    }
    json.len()
}
