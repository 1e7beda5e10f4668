//! Looks through JSON escapes, as in a result that is JSON inside a string.

use std::cmp::Reverse;

use crate::finding::Finding;
use crate::text::slice;

/// How many times over escapes are removed, for JSON that is nested in strings.
const MAX_LEVELS: usize = 3;

/// Which form of the text a scanner is given.
#[derive(Clone, Copy)]
pub(crate) enum Form {
    Original,
    /// One or more levels of escapes have been removed.
    Unescaped,
}

type Scanner<'a> = &'a dyn Fn(&str, Form) -> Vec<Finding>;

/// Scans the text and its unescaped forms. The findings are in order, as ranges of the original
/// text, and none lies wholly inside another.
pub(crate) fn scan_all_forms(text: &str, scan: Scanner) -> Vec<Finding> {
    let mut found = scan_from_level(text, scan, 0);
    found.sort_by_key(|Finding { range, kind }| (range.start, Reverse(range.end), *kind));
    found.dedup_by(|later, earlier| later.range.end <= earlier.range.end);
    found
}

fn scan_from_level(text: &str, scan: Scanner, level: usize) -> Vec<Finding> {
    let form = match level {
        0 => Form::Original,
        _ => Form::Unescaped,
    };
    let mut found = scan(text, form);
    if level == MAX_LEVELS || !text.contains('\\') {
        return found;
    }
    let unescaped = Unescaped::new(text);
    if unescaped.escape_ends.is_empty() {
        return found;
    }
    for Finding { range, kind } in scan_from_level(&unescaped.text, scan, level + 1) {
        let range = unescaped.original_offset(range.start)..unescaped.original_offset(range.end);
        found.push(Finding { range, kind });
    }
    found
}

/// A text with one level of escapes removed.
struct Unescaped {
    text: String,
    escape_ends: Vec<EscapeEnd>,
}

/// Where one escape ends, in both texts. The offsets are small because a payload may hold millions
/// of escapes, and the policy's memory is limited.
struct EscapeEnd {
    unescaped: u32,
    original: u32,
}

impl Unescaped {
    fn new(original: &str) -> Self {
        let mut text = String::with_capacity(original.len());
        let mut escape_ends = Vec::new();
        let mut done = 0;
        for (backslash, _) in original.match_indices('\\') {
            // The second half of `\\` starts no escape.
            if backslash < done {
                continue;
            }
            let Some(escape) = Escape::at(original, backslash) else {
                continue;
            };
            text.push_str(slice(original, done..backslash));
            text.push(escape.character);
            done = escape.end;
            escape_ends.push(EscapeEnd {
                unescaped: text.len() as u32,
                original: done as u32,
            });
        }
        text.push_str(slice(original, done..original.len()));
        Self { text, escape_ends }
    }

    /// Turns an offset in the unescaped text into one in the original.
    fn original_offset(&self, offset: usize) -> usize {
        let ends = &self.escape_ends;
        let count_before = ends.partition_point(|end| end.unescaped as usize <= offset);
        match ends.get(..count_before) {
            Some([.., last]) => offset - last.unescaped as usize + last.original as usize,
            _ => offset,
        }
    }
}

/// One escape: the character that it stands for, and the offset just past it.
struct Escape {
    character: char,
    end: usize,
}

impl Escape {
    fn at(text: &str, backslash: usize) -> Option<Self> {
        const HEX_DIGITS: usize = 4;
        let mut end = backslash + 2;
        let character = match text.as_bytes().get(backslash + 1)? {
            b'u' => {
                let digits = text.get(end..end + HEX_DIGITS)?;
                end += HEX_DIGITS;
                char::from_u32(u32::from_str_radix(digits, 16).ok()?)?
            }
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            // A backspace or a form feed matters only in that it ends a word.
            b'b' | b'f' => ' ',
            byte @ (b'"' | b'\\' | b'/') => char::from(*byte),
            _ => return None,
        };
        Some(Self { character, end })
    }
}
