//! Personal data: cards, national ids, e-mail addresses and phone numbers.

use std::ops::Range;

use crate::{Finding, Kind, is_word_byte, part, skip, tail, words};

/// Layouts in which `9` is any digit and `A` any capital letter.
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

pub(crate) fn find(text: &str) -> Vec<Finding> {
    let mut found: Vec<_> = text
        .match_indices('@')
        .filter_map(|(at, _)| email(text, at))
        .collect();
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

fn number(text: &str, word: usize) -> Option<Finding> {
    let before = text.as_bytes().get(..word)?;
    let starts = match (before, tail(text, word)) {
        // The fraction of a number.
        ([.., digit, b'.'], _) if digit.is_ascii_digit() => return None,
        ([.., b'+'], [b'1'..=b'9', ..]) => return international_phone(text, word - 1),
        ([.., b'('], [b'0'..=b'9', ..]) => word - 1..=word,
        (_, [b'0'..=b'9', ..] | [b'A'..=b'Z', b'A'..=b'Z', b'0'..=b'9' | b' ', ..]) => word..=word,
        _ => return None,
    };
    starts.into_iter().find_map(|start| {
        LAYOUTS.iter().find_map(|&(layout, kind)| {
            let range = start..start + layout.len();
            (fits(text, range.clone(), layout) && is_valid(part(text, range.clone()), kind))
                .then_some(Finding { range, kind })
        })
    })
}

fn fits(text: &str, range: Range<usize>, layout: &str) -> bool {
    let same = |(byte, wanted): (&u8, u8)| match wanted {
        b'9' => byte.is_ascii_digit(),
        b'A' => byte.is_ascii_uppercase(),
        _ => *byte == wanted,
    };
    range.end <= text.len()
        && tail(text, range.start).iter().zip(layout.bytes()).all(same)
        && ends_at(text, range.end)
}

/// Whether a number stops here, and is not the start of a UUID, a hash or a fraction.
fn ends_at(text: &str, end: usize) -> bool {
    match tail(text, end) {
        [b'.', digit, ..] => !digit.is_ascii_digit(),
        [next, ..] => !is_word_byte(*next),
        [] => true,
    }
}

fn is_valid(number: &str, kind: Kind) -> bool {
    match (kind, number.as_bytes()) {
        (Kind::Card, [first, ..]) => (b'2'..=b'6').contains(first) && passes_luhn(number),
        (Kind::NationalId, [b'A'..=b'Z', .., last]) => (b'A'..=b'D').contains(last),
        (Kind::NationalId, _) => {
            !number.starts_with("666")
                && !number.starts_with('9')
                && number
                    .split('-')
                    .all(|group| group.bytes().any(|digit| digit != b'0'))
        }
        _ => true,
    }
}

fn passes_luhn(number: &str) -> bool {
    let digits = number
        .chars()
        .rev()
        .filter_map(|c| c.to_digit(10))
        .enumerate();
    digits
        .map(|(place, digit)| {
            if place % 2 == 0 {
                digit
            } else {
                digit * 2 / 10 + digit * 2 % 10
            }
        })
        .sum::<u32>()
        % 10
        == 0
}

fn international_phone(text: &str, plus: usize) -> Option<Finding> {
    if part(text, 0..plus).ends_with(|c: char| c.is_ascii_alphanumeric()) {
        return None;
    }
    let run = tail(text, plus + 1)
        .iter()
        .take(24)
        .take_while(|byte| byte.is_ascii_digit() || b" -()".contains(byte));
    let digits = run
        .enumerate()
        .filter(|(_, byte)| byte.is_ascii_digit())
        .map(|(index, _)| plus + 2 + index);
    let end = digits
        .take(15)
        .skip(9)
        .filter(|&end| ends_at(text, end))
        .last()?;
    Some(Finding {
        range: plus..end,
        kind: Kind::Phone,
    })
}

fn email(text: &str, at: usize) -> Option<Finding> {
    let before = text.as_bytes().get(..at)?.iter().rev();
    let start = at
        - before
            .take_while(|&&byte| is_word_byte(byte) || b".+%".contains(&byte))
            .count();
    let domain = part(
        text,
        at + 1..skip(text, at + 1, |byte| is_word_byte(byte) || byte == b'.'),
    )
    .trim_end_matches('.');
    let (_, top) = domain.rsplit_once('.')?;
    let is_address = start < at
        && top.len() >= 2
        && top.bytes().all(|byte| byte.is_ascii_alphabetic())
        && !["png", "jpg", "svg", "webp", "service"].contains(&top)
        && part(text, start..at) != "git";
    is_address.then(|| Finding {
        range: start..at + 1 + domain.len(),
        kind: Kind::Email,
    })
}
