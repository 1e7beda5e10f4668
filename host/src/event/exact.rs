//! Tells apart events that differ only in integers that are too long for 64 bits.
//!
//! Such an integer is read as a float, and so rounded, but the tool may be given the original
//! text. An approval for one long id must not cover another that rounds to the same float.

use super::json;
use crate::fault::Fault;

/// Any integer with fewer digits fits in 64 bits.
const MIN_LONG_DIGITS: usize = 19;
/// The characters that a JSON number may have.
const NUMBER_CHARACTERS: &str = "+-.0123456789eE";

/// The identity of an event's long numbers, taken from its text.
#[derive(Clone, Debug)]
pub(crate) struct ExactNumbers {
    /// A digest of the payload in which each long number has all its digits.
    pub(crate) digest: String,
    /// Each long run of digits in the event, without its position. Version 1 of the stored format
    /// bound its answers to these.
    pub(crate) digits: Vec<String>,
}

impl ExactNumbers {
    /// Reads them from the JSON text of an event, which must be valid.
    pub(super) fn of(event: &str) -> Result<Self, Fault> {
        let digits = event
            .split(|c: char| !c.is_ascii_digit())
            .filter(|run| run.len() >= MIN_LONG_DIGITS)
            .map(str::to_owned)
            .collect();
        Ok(Self {
            digest: digest(event)?,
            digits,
        })
    }
}

fn digest(event: &str) -> Result<String, Fault> {
    let event = json::parse_stored(&quote_long_numbers(event)).map_err(json::unreadable)?;
    let payload = ["data", "request_data"].map(|key| event.node().get(key));
    let text = serde_json::to_vec(&payload).map_err(json::unreadable)?;
    Ok(blake3::hash(&text).to_string())
}

/// Turns each long number in valid JSON into a string, which a parser does not round.
fn quote_long_numbers(json: &str) -> String {
    let mut quoted = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(first) = rest.chars().next() {
        let is_number = first == '-' || first.is_ascii_digit();
        let length = if is_number {
            number_length(rest)
        } else if first == '"' {
            string_length(rest)
        } else {
            first.len_utf8()
        };
        let (token, after) = rest.split_at(length);
        if is_number && length >= MIN_LONG_DIGITS {
            quoted.extend(["\"", token, "\""]);
        } else {
            quoted.push_str(token);
        }
        rest = after;
    }
    quoted
}

/// The length of the number that a text starts with.
fn number_length(json: &str) -> usize {
    let end = json.find(|c| !NUMBER_CHARACTERS.contains(c));
    end.unwrap_or(json.len())
}

/// The length of the string that a text starts with, including its quotes.
fn string_length(json: &str) -> usize {
    let mut bytes = json.bytes().enumerate().skip(1);
    while let Some((index, byte)) = bytes.next() {
        match byte {
            b'"' => return index + 1,
            b'\\' => {
                bytes.next();
            }
            _ => {}
        }
    }
    json.len()
}
