//! Personal data: cards, national ids, e-mail addresses and phone numbers.

use std::ops::RangeInclusive;

use crate::finding::{Finding, Kind};
use crate::text::{bytes_from, is_word_byte, skip_while, slice, words};

/// How numbers are written. `9` stands for any digit, and `A` for any capital letter.
const LAYOUTS: &[(&str, Kind)] = &[
    ("9999 9999 9999 9999", Kind::Card),
    ("9999-9999-9999-9999", Kind::Card),
    ("9999 999999 99999", Kind::Card),
    ("9999-999999-99999", Kind::Card),
    ("9999 999999 9999", Kind::Card),
    ("9999999999999999999", Kind::Card),
    ("9999999999999999", Kind::Card),
    ("999999999999999", Kind::Card),
    ("99999999999999", Kind::Card),
    ("999-99-9999", Kind::NationalId),
    ("AA999999A", Kind::NationalId),
    ("AA 99 99 99 A", Kind::NationalId),
    ("(999) 999-9999", Kind::Phone),
    ("(999)999-9999", Kind::Phone),
    ("999-999-9999", Kind::Phone),
    ("1-999-999-9999", Kind::Phone),
    ("999.999.9999", Kind::Phone),
];

/// How many digits an international phone number has, with its country code.
const PHONE_DIGITS: RangeInclusive<usize> = 10..=15;

/// How long such a number may be after its `+`, with its spaces, dashes and brackets.
const MAX_PHONE_BYTES: usize = 24;

/// Endings of file names that look like addresses, such as `logo@2x.png` and `getty@tty1.service`.
const FILE_EXTENSIONS: &[&str] = &["png", "jpg", "svg", "webp", "service"];

/// Finds the personal data in a text. The e-mail addresses come first.
pub(crate) fn find(text: &str) -> Vec<Finding> {
    let mut found = Vec::new();
    for (at_sign, _) in text.match_indices('@') {
        found.extend(email(text, at_sign));
    }
    let mut done = 0;
    for word in words(text) {
        if word.start >= done
            && let Some(finding) = number(text, word.start)
        {
            done = finding.range.end;
            found.push(finding);
        }
    }
    found
}

/// The card number, national id or phone number whose first word starts at this offset.
fn number(text: &str, word_start: usize) -> Option<Finding> {
    match text.as_bytes().split_at_checked(word_start)? {
        // These digits are the fraction of a decimal number.
        ([.., b'0'..=b'9', b'.'], _) => None,
        ([.., b'+'], [b'1'..=b'9', ..]) => international_phone(text, word_start - 1),
        // The bracket may be part of a phone number, or only stand around the number.
        ([.., b'('], [b'0'..=b'9', ..]) => {
            match_layout(text, word_start - 1).or_else(|| match_layout(text, word_start))
        }
        (_, [b'0'..=b'9', ..] | [b'A'..=b'Z', b'A'..=b'Z', b'0'..=b'9' | b' ', ..]) => {
            match_layout(text, word_start)
        }
        _ => None,
    }
}

/// The valid number at `start`, in the first of the layouts that gives one.
fn match_layout(text: &str, start: usize) -> Option<Finding> {
    for &(layout, kind) in LAYOUTS {
        let range = start..start + layout.len();
        if starts_with_layout(bytes_from(text, start), layout)
            && number_ends_at(text, range.end)
            && is_valid(slice(text, range.clone()), kind)
        {
            return Some(Finding { range, kind });
        }
    }
    None
}

fn starts_with_layout(bytes: &[u8], layout: &str) -> bool {
    let fits = |(&byte, wanted): (&u8, u8)| match wanted {
        b'9' => byte.is_ascii_digit(),
        b'A' => byte.is_ascii_uppercase(),
        _ => byte == wanted,
    };
    bytes.len() >= layout.len() && bytes.iter().zip(layout.bytes()).all(fits)
}

/// Whether a number stops here, and is not the start of a UUID, a hash or a decimal number.
fn number_ends_at(text: &str, end: usize) -> bool {
    match bytes_from(text, end) {
        [b'.', digit, ..] => !digit.is_ascii_digit(),
        [next, ..] => !is_word_byte(*next),
        [] => true,
    }
}

/// Whether a number with the right layout could have been issued.
fn is_valid(number: &str, kind: Kind) -> bool {
    match (kind, number.as_bytes()) {
        // The first digit names the industry, and those of payment cards are 2 to 6.
        (Kind::Card, [first, ..]) => (b'2'..=b'6').contains(first) && passes_luhn(number),
        // A UK national insurance number.
        (Kind::NationalId, [b'A'..=b'Z', .., suffix]) => (b'A'..=b'D').contains(suffix),
        (Kind::NationalId, _) => is_social_security_number(number),
        _ => true,
    }
}

/// The US issues no number in area 666 or 900 to 999, and none with a group of only zeros.
fn is_social_security_number(number: &str) -> bool {
    let is_zeros = |group: &str| group.bytes().all(|digit| digit == b'0');
    !number.starts_with("666") && !number.starts_with('9') && !number.split('-').any(is_zeros)
}

/// The checksum of card numbers: every second digit from the right is doubled, and the sum of all
/// the resulting digits is a multiple of ten.
fn passes_luhn(number: &str) -> bool {
    let digits = number.chars().filter_map(|c| c.to_digit(10));
    let mut sum = 0;
    for (index, digit) in digits.rev().enumerate() {
        let value = if index % 2 == 0 { digit } else { digit * 2 };
        sum += value / 10 + value % 10;
    }
    sum % 10 == 0
}

/// The longest phone number that starts with the `+` at this offset.
fn international_phone(text: &str, plus: usize) -> Option<Finding> {
    if slice(text, 0..plus).ends_with(|c: char| c.is_ascii_alphanumeric()) {
        return None;
    }
    let start = plus + 1;
    let mut digits = 0;
    let mut longest_end = None;
    for (index, byte) in bytes_from(text, start)
        .iter()
        .take(MAX_PHONE_BYTES)
        .enumerate()
    {
        match byte {
            b'0'..=b'9' => digits += 1,
            b' ' | b'-' | b'(' | b')' => continue,
            _ => break,
        }
        let end = start + index + 1;
        if PHONE_DIGITS.contains(&digits) && number_ends_at(text, end) {
            longest_end = Some(end);
        }
    }
    Some(Finding {
        range: plus..longest_end?,
        kind: Kind::Phone,
    })
}

/// The e-mail address around the `@` at this offset.
fn email(text: &str, at_sign: usize) -> Option<Finding> {
    let is_user_byte = |byte: u8| is_word_byte(byte) || b".+%".contains(&byte);
    let backwards = slice(text, 0..at_sign).bytes().rev();
    let start = at_sign - backwards.take_while(|&byte| is_user_byte(byte)).count();
    let user = slice(text, start..at_sign);
    // `git@github.com` is a repository's address, not a person's.
    if user.is_empty() || user == "git" {
        return None;
    }

    let domain_start = at_sign + 1;
    let run_end = skip_while(text, domain_start, |byte| {
        is_word_byte(byte) || byte == b'.'
    });
    let domain = slice(text, domain_start..run_end).trim_end_matches('.');
    let (_, last_label) = domain.rsplit_once('.')?;
    if !is_top_level_domain(last_label) {
        return None;
    }
    Some(Finding {
        range: start..domain_start + domain.len(),
        kind: Kind::Email,
    })
}

fn is_top_level_domain(label: &str) -> bool {
    label.len() >= 2
        && label.bytes().all(|byte| byte.is_ascii_alphabetic())
        && !FILE_EXTENSIONS.contains(&label)
}
