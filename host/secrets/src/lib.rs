//! Finds credentials and personal data in text.
//!
//! callward's audit log and its `secrets` policy share this crate, so they agree on what a secret
//! is. It is an internal part of callward, and its interface may change with any release.
//!
//! Masked text is shown to people who approve commands. So a finding covers white space or a shell
//! operator only where a shell would not act on it, and never covers a path or a substitution.
//!
//! The scanners are written by hand: they run in linear time and compile nothing at start-up.

mod escapes;
mod named;
mod names;
mod personal;
mod quotes;
mod shapes;
mod structure;

use std::borrow::Cow;
use std::ops::Range;

pub use names::is_credential_name;
use quotes::Quotes;
pub use structure::{entries_of, items_of};

/// What stands in the place of a secret.
pub const MASK: &str = "[masked]";

/// What was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// A credential with a well-known shape, named here.
    Token(&'static str),
    /// The value of a key, header, variable or flag that is named like a credential.
    Named,
    /// A payment card's number, with a valid checksum.
    Card,
    /// A US social security number or a UK national insurance number.
    NationalId,
    /// An e-mail address.
    Email,
    /// A phone number.
    Phone,
}

/// A kind of personal data, as settings name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "each is the `Kind` of that name")]
pub enum Personal {
    Card,
    NationalId,
    Email,
    Phone,
}

impl From<Personal> for Kind {
    fn from(personal: Personal) -> Self {
        match personal {
            Personal::Card => Self::Card,
            Personal::NationalId => Self::NationalId,
            Personal::Email => Self::Email,
            Personal::Phone => Self::Phone,
        }
    }
}

/// One secret in a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// Its bytes.
    pub range: Range<usize>,
    /// What it is.
    pub kind: Kind,
}

/// The credentials in a text, JSON-escaped ones too.
pub fn credentials(text: &str) -> Vec<Finding> {
    if is_plain(text) {
        return Vec::new();
    }
    let start = text.trim_start().bytes().next();
    let is_json = matches!(start, Some(b'{' | b'[' | b'"'))
        && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
    escapes::through(text, &|text, unescaped| {
        let mut quotes = match (is_json, unescaped) {
            (true, _) => Quotes::Json,
            (false, false) => Quotes::shell(),
            (false, true) => Quotes::Unknown,
        };
        let mut found = Vec::new();
        for word in words(text) {
            if found
                .last()
                .is_none_or(|last: &Finding| last.range.end <= word.start)
            {
                shapes::at(text, word.clone(), &mut found);
                named::after(text, word, &mut quotes, &mut found);
            }
        }
        found
    })
}

/// Whether it is short words and nothing else, as most keys and names are. No scanner finds anything in those.
fn is_plain(text: &str) -> bool {
    let bytes = text.as_bytes();
    // With no early exit, which makes a short text quicker.
    let is_words = || {
        bytes.iter().fold(true, |all, &byte| {
            all & (is_word_byte(byte) | (byte == b' '))
        })
    };
    let is_short = |word: &[u8]| word.len() < shapes::MIN_TOKEN_BYTES && !word.starts_with(b"-");
    match bytes.len() {
        ..shapes::MIN_TOKEN_BYTES
            if !bytes.iter().fold(false, |any, &byte| any | (byte == b'-')) =>
        {
            is_words()
        }
        ..256 => is_words() && bytes.split(|&byte| byte == b' ').all(is_short),
        _ => false,
    }
}

/// The personal data in a text, JSON-escaped data too.
pub fn personal_data(text: &str) -> Vec<Finding> {
    escapes::through(text, &|text, _| personal::find(text))
}

/// The text with [`MASK`] in the place of each finding. Findings may overlap, and be in any order.
pub fn mask(text: &str, mut findings: Vec<Finding>) -> Cow<'_, str> {
    if findings.is_empty() {
        return Cow::Borrowed(text);
    }
    findings.sort_by_key(|finding| finding.range.start);
    let (mut masked, mut done) = (String::with_capacity(text.len()), 0);
    for Finding { range, .. } in findings {
        if let Some(between) = text.get(done..range.start) {
            masked.push_str(between);
            masked.push_str(MASK);
        }
        done = done.max(range.end);
    }
    masked.push_str(text.get(done..).unwrap_or_default());
    Cow::Owned(masked)
}

fn is_word_byte(byte: u8) -> bool {
    const TABLE: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0_u8);
        while byte < 128 {
            #[allow(clippy::indexing_slicing, reason = "it runs at compile time")]
            let slot = &mut table[byte as usize];
            *slot = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
            byte += 1;
        }
        table
    };
    TABLE.get(usize::from(byte)) == Some(&true)
}

/// Each run of letters, digits, `_` and `-`.
fn words(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = skip(text, end, |byte| !is_word_byte(byte));
        end = skip(text, start, is_word_byte);
        (start < end).then_some(start..end)
    })
}

/// Where the run of such bytes that starts at `from` ends.
fn skip(text: &str, from: usize, belongs: impl Fn(u8) -> bool) -> usize {
    from + tail(text, from)
        .iter()
        .take_while(|&&byte| belongs(byte))
        .count()
}

fn tail(text: &str, from: usize) -> &[u8] {
    text.as_bytes().get(from..).unwrap_or_default()
}

fn part(text: &str, range: Range<usize>) -> &str {
    text.get(range).unwrap_or_default()
}
