//! The one form in which values are compared, and the words of a request.

use unicode_normalization::UnicodeNormalization;

use crate::config::URL;
use crate::link::Link;

/// What a sentence puts around a word. A slash, a leading dot or a wildcard changes its meaning.
const BEFORE_A_WORD: &str = "([{<\"'`“‘„«¿¡（「";
const AFTER_A_WORD: &str = ")]}>\"'`”’».,;:!?…。，！？）」";

/// A number with fewer digits is likely to be in a request by chance, as a date or an amount.
const MIN_DIGITS: usize = 6;

/// In Unicode's composed form, without outer spaces.
pub(crate) fn composed(text: &str) -> String {
    let text = text.trim_ascii();
    if text.is_ascii() {
        return text.to_owned();
    }
    text.nfc().collect()
}

/// The [`composed`] text, with its ASCII letters in lower case. What only looks alike stays apart.
pub(crate) fn normal(text: &str) -> String {
    let mut text = composed(text);
    text.make_ascii_lowercase();
    text
}

/// The normal form of a value of this kind.
pub(crate) fn normal_as(kind: &str, text: &str) -> String {
    match kind {
        URL => Link::new(text).key,
        _ => normal(text),
    }
}

/// The normal form of a word in a sentence.
pub(crate) fn word(written: &str) -> String {
    let trimmed = trim_punctuation(written);
    let in_bold = trimmed
        .strip_prefix("**")
        .and_then(|rest| rest.strip_suffix("**"));
    match in_bold.map_or(trimmed, trim_punctuation) {
        "" => normal(written),
        word => normal(word),
    }
}

fn trim_punctuation(word: &str) -> &str {
    word.trim_start_matches(|c| BEFORE_A_WORD.contains(c))
        .trim_end_matches(|c| AFTER_A_WORD.contains(c))
}

/// Whether a person who wrote this word can be taken to have meant it as a value.
pub(crate) fn can_name(word: &str) -> bool {
    word.contains(char::is_alphanumeric) && !is_short_number(word)
}

pub(crate) fn is_short_number(word: &str) -> bool {
    let is_of_number = |byte: u8| byte.is_ascii_digit() || b".,+-".contains(&byte);
    word.bytes().all(is_of_number) && word.bytes().filter(u8::is_ascii_digit).count() < MIN_DIGITS
}
