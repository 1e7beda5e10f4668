//! Finds credentials and personal data in text.
//!
//! callward's audit log and its `secrets` policy share this crate, so they agree on what a secret
//! is. It is an internal part of callward, and its interface may change with any release.
//!
//! ```
//! use callward_secrets::{credentials, mask};
//!
//! let command = "API_KEY=abc123 npm start";
//! assert_eq!(mask(command, credentials(command)), "API_KEY=[masked] npm start");
//! ```
//!
//! Masked text is shown to people who approve commands, so masking must not hide what a command
//! does. A finding covers white space or a shell operator only where a shell would not act on it,
//! and never covers a substitution, or a path unless that looks like random text.
//!
//! The scanners are written by hand: they run in linear time and compile nothing at start-up.

mod escapes;
mod finding;
mod known_names;
mod named;
mod names;
mod pattern;
mod personal;
mod placeholders;
mod private_keys;
mod quotes;
mod random;
mod services;
mod shapes;
mod structure;
mod text;
mod urls;

use std::borrow::Cow;

use escapes::Form;
pub use finding::{Finding, Kind, MASK, Personal};
pub use known_names::kind_by_name;
pub use names::{is_credential_name, words_of};
pub use private_keys::has_label as has_private_key_label;
use quotes::Quotes;
pub use structure::{is_secret_entry, private_key_in_lines, secret_items};
use text::{is_word_byte, slice, words};

/// A longer text is scanned without first asking whether it is only short words.
const MAX_PLAIN_BYTES: usize = 255;

/// Says which kinds of credential to look for.
type Filter<'a> = &'a dyn Fn(Kind) -> bool;

/// Finds the credentials in a text, in order: tokens of well-known shapes, and the values of names
/// such as `password`. JSON escapes do not hide them.
pub fn credentials(text: &str) -> Vec<Finding> {
    credentials_of(text, &|_| true)
}

/// Finds the credentials of the wanted kinds, even those inside a credential of another kind.
pub fn credentials_of(text: &str, is_wanted: Filter) -> Vec<Finding> {
    if is_only_short_words(text) {
        return Vec::new();
    }
    let is_json = is_json(text);
    escapes::scan_all_forms(text, &|text, form| {
        let quotes = match form {
            _ if is_json => Quotes::Json,
            Form::Original => Quotes::shell(),
            Form::Unescaped => Quotes::Unknown,
        };
        scan_for_credentials(text, quotes, is_wanted)
    })
}

/// Finds the personal data in a text, in order. JSON escapes do not hide it.
pub fn personal_data(text: &str) -> Vec<Finding> {
    escapes::scan_all_forms(text, &|text, _| personal::find(text))
}

/// Replaces each finding in the text with [`MASK`].
///
/// The findings may be in any order. Those that overlap share one mask.
pub fn mask(text: &str, mut findings: Vec<Finding>) -> Cow<'_, str> {
    if findings.is_empty() {
        return Cow::Borrowed(text);
    }
    findings.sort_by_key(|finding| finding.range.start);
    let mut masked = String::with_capacity(text.len());
    let mut done = 0;
    for Finding { range, .. } in findings {
        // There is no text between two findings that overlap.
        if let Some(between) = text.get(done..range.start) {
            masked.push_str(between);
            masked.push_str(MASK);
        }
        done = done.max(range.end);
    }
    masked.push_str(slice(text, done..text.len()));
    Cow::Owned(masked)
}

fn scan_for_credentials(text: &str, quotes: Quotes, is_wanted: Filter) -> Vec<Finding> {
    let wants_names = is_wanted(Kind::Named);
    let mut names = named::Scanner::new(quotes);
    let mut found = Vec::new();
    let mut at_word = Vec::new();
    let mut done = 0;
    for word in words(text) {
        if word.start < done {
            continue;
        }
        urls::find_after(text, word.end, &mut at_word);
        at_word.extend(shapes::find_in(text, word.clone()));
        if wants_names {
            names.find_after(text, word.clone(), &mut at_word);
        }
        if at_word.is_empty() {
            at_word.extend(known_names::find_after(text, word));
        }
        if at_word.is_empty() {
            continue;
        }
        // What is not wanted must not hide what is, as `TOKEN=…` would hide the token in it.
        for finding in at_word.drain(..).filter(|finding| is_wanted(finding.kind)) {
            done = done.max(finding.range.end);
            found.push(finding);
        }
    }
    if is_wanted(private_keys::KIND) {
        private_keys::find(text, &mut found);
    }
    found
}

/// Whether the text is a JSON object, list or string.
fn is_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '[', '"'])
        && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

/// Whether the text is only words that are too short to be tokens, and none of them is a flag.
///
/// No scanner finds anything in such a text. Most keys and values of a large payload are like this,
/// so skipping them saves much of the time and fuel.
fn is_only_short_words(text: &str) -> bool {
    if text.len() > MAX_PLAIN_BYTES {
        return false;
    }
    let mut word_length = 0;
    for byte in text.bytes() {
        if byte == b' ' {
            word_length = 0;
            continue;
        }
        let starts_flag = byte == b'-' && word_length == 0;
        word_length += 1;
        if starts_flag || !is_word_byte(byte) || word_length >= shapes::MIN_TOKEN_BYTES {
            return false;
        }
    }
    true
}
