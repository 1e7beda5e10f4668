//! Makes a glob match bytes, as it does in [`Dialect::Settings`](super::Dialect::Settings).
//!
//! Both the glob and the name are rewritten with one `char` for each byte of UTF-8. This changes
//! nothing in ASCII.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use super::lexer::Token;

pub(super) fn text(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        Cow::Borrowed(text)
    } else {
        text.bytes().map(char::from).collect()
    }
}

pub(super) fn tokens(tokens: Vec<Token>) -> Vec<Token> {
    let mut rewritten = Vec::new();
    for token in tokens {
        match token {
            Token::Char(letter) => rewritten.extend(bytes(letter).into_iter().map(Token::Char)),
            Token::Class(mut class) => {
                class.ranges = class.ranges.into_iter().flat_map(byte_ranges).collect();
                rewritten.push(Token::Class(class));
            }
            other => rewritten.push(other),
        }
    }
    rewritten
}

/// Each byte of the range's two ends, and the range from the last of one to the first of the other.
fn byte_ranges(range: RangeInclusive<char>) -> Vec<RangeInclusive<char>> {
    let start = bytes(*range.start());
    let end = bytes(*range.end());
    let mut ranges: Vec<_> = start.iter().chain(&end).map(|&byte| byte..=byte).collect();
    if start != end
        && let (Some(&low), Some(&high)) = (start.last(), end.first())
    {
        ranges.push(low..=high);
    }
    ranges
}

fn bytes(letter: char) -> Vec<char> {
    letter
        .encode_utf8(&mut [0; 4])
        .bytes()
        .map(char::from)
        .collect()
}
