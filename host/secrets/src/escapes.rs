//! Looks through JSON escapes, as in a result that is JSON inside a string.

use crate::{Finding, part};

const MAX_LEVELS: usize = 3;

/// A scanner. Its second argument says whether escapes were removed from the text.
type Scan<'a> = &'a dyn Fn(&str, bool) -> Vec<Finding>;

/// What `scan` finds in the text and in its unescaped forms, in order, as ranges of the text.
pub(crate) fn through(text: &str, scan: Scan) -> Vec<Finding> {
    let mut found = at_level(text, scan, 0);
    found.sort_by_key(|finding| {
        (
            finding.range.start,
            std::cmp::Reverse(finding.range.end),
            finding.kind,
        )
    });
    found.dedup_by(|later, earlier| later.range.end <= earlier.range.end);
    found
}

fn at_level(text: &str, scan: Scan, level: usize) -> Vec<Finding> {
    let mut found = scan(text, level > 0);
    if level == MAX_LEVELS || !text.contains('\\') {
        return found;
    }
    let (plain, marks) = unescape(text);
    let original = |at: usize| {
        let before = marks
            .partition_point(|&(in_plain, _)| in_plain as usize <= at)
            .checked_sub(1);
        before
            .and_then(|index| marks.get(index))
            .map_or(at, |&(in_plain, in_text)| {
                at - in_plain as usize + in_text as usize
            })
    };
    if !marks.is_empty() {
        let inner = at_level(&plain, scan, level + 1).into_iter();
        found.extend(inner.map(|Finding { range, kind }| Finding {
            range: original(range.start)..original(range.end),
            kind,
        }));
    }
    found
}

/// The text without one level of escapes, and where each escape ends in both.
fn unescape(text: &str) -> (String, Vec<(u32, u32)>) {
    let (mut plain, mut marks, mut done) = (String::with_capacity(text.len()), Vec::new(), 0);
    for (at, _) in text.match_indices('\\') {
        let Some((character, length)) = escape(text, at).filter(|_| at >= done) else {
            continue;
        };
        plain.push_str(part(text, done..at));
        plain.push(character);
        done = at + length;
        marks.push((plain.len() as u32, done as u32));
    }
    plain.push_str(part(text, done..text.len()));
    (plain, marks)
}

fn escape(text: &str, at: usize) -> Option<(char, usize)> {
    let character = match text.as_bytes().get(at + 1)? {
        b'u' => {
            return Some((
                char::from_u32(u32::from_str_radix(text.get(at + 2..at + 6)?, 16).ok()?)?,
                6,
            ));
        }
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'b' | b'f' => ' ',
        byte @ (b'"' | b'\\' | b'/') => char::from(*byte),
        _ => return None,
    };
    Some((character, 2))
}
