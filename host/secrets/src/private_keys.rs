//! The lines of private keys, whatever stands before and after each of them.
//!
//! A key is often seen through something: line numbers, a file's name, the signs of a diff or a
//! comment, or the quotes of a program. So the text after a key's first line is read as runs of
//! base64 with gaps between them. Only the runs are masked, so a command in a gap stays in sight.

use std::ops::Range;

use crate::finding::{Finding, Kind};
use crate::random::looks_like_base64;
use crate::text::{after_escape, byte_before, bytes_from, skip_while, slice};

pub(crate) const KIND: Kind = Kind::Token("private key");

/// What the first and last lines of a PEM, OpenSSH or PGP key have in their label.
const LABEL: &str = "PRIVATE KEY";
/// How far before that the line's `BEGIN` or `END` may be.
const MAX_LABEL_BYTES: usize = 40;
/// What stands before the private part of a PuTTY key.
const PUTTY_LABEL: &str = "Private-Lines: ";
/// How that line starts, and the one after the private part.
const PUTTY_FIELD: &[u8] = b"Private-";

/// A key ends where no data follows within this many bytes, or this many lines. Both leave room
/// for the headers of an encrypted key.
const MAX_GAP_BYTES: usize = 1024;
const MAX_GAP_LINES: usize = 8;

/// A run of this length is a whole line of a key, unless it is a path or a name.
const MIN_LINE_BYTES: usize = 40;
/// A shorter run is taken only for a key's last line.
const MIN_NARROW_LINE_BYTES: usize = 20;
/// Nobody can tell whether a shorter run is random.
const MIN_RANDOM_BYTES: usize = 8;
/// Base64 comes in fours, and OpenSSH's lines of 70 may leave two of them.
const MIN_LAST_LINE_BYTES: usize = 2;
/// The short lines at the end of a key: its last data, and PGP's checksum.
const MAX_SHORT_LINES: usize = 2;

/// What may stand between a line's data and its end: quotes, and what joins string literals.
const CLOSERS: &[u8] = b" \t\r\"'`,;+.&)]$|";

/// Whether the text has the first or the last line of a key, or seems to.
pub fn has_label(text: &str) -> bool {
    text.contains(LABEL) || text.contains(PUTTY_LABEL)
}

/// Adds each line of data of each private key, even of one whose start or end is cut off.
pub(crate) fn find(text: &str, found: &mut Vec<Finding>) {
    if !has_label(text) {
        return;
    }
    // No part of the text is read for two keys.
    let mut done = 0;
    for (label, _) in text.match_indices(LABEL) {
        let label_end = label + LABEL.len();
        match boundary_before(text, label) {
            Some((Boundary::Begin, _)) if label >= done => {
                let end = skip_while(text, label_end, |byte| {
                    byte.is_ascii_uppercase() || byte == b' '
                });
                let start = skip_while(text, end, |byte| byte == b'-');
                done = find_lines(text, start, found);
            }
            Some((Boundary::End, offset)) if offset >= done => {
                if let Some(start) = start_of_last_lines(text, done..offset) {
                    find_lines(text, start, found);
                }
                done = label_end;
            }
            _ => {}
        }
    }
    let mut done = 0;
    for (label, _) in text.match_indices(PUTTY_LABEL) {
        if label >= done {
            done = find_lines(text, label + PUTTY_LABEL.len(), found);
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Boundary {
    Begin,
    End,
}

/// Which line of a key has its [`LABEL`] at this offset, and where its `BEGIN` or `END` is.
fn boundary_before(text: &str, label: usize) -> Option<(Boundary, usize)> {
    let is_label_byte =
        |byte: u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b' ';
    let offsets = (label.saturating_sub(MAX_LABEL_BYTES)..label).rev();
    offsets
        .take_while(|&offset| {
            bytes_from(text, offset)
                .first()
                .is_some_and(|&byte| is_label_byte(byte))
        })
        .find_map(|offset| Some((boundary_at(text, offset)?, offset)))
}

/// The `BEGIN` or `END` at this offset, if it follows dashes.
fn boundary_at(text: &str, offset: usize) -> Option<Boundary> {
    let (before, rest) = text.as_bytes().split_at_checked(offset)?;
    if !before.ends_with(b"----") && !before.ends_with(b"---- ") {
        None
    } else if rest.starts_with(b"BEGIN") {
        Some(Boundary::Begin)
    } else if rest.starts_with(b"END") {
        Some(Boundary::End)
    } else {
        None
    }
}

/// Adds the lines of data that follow this offset, and returns the end of the last.
fn find_lines(text: &str, start: usize, found: &mut Vec<Finding>) -> usize {
    let mut data_end = start;
    let mut width = None;
    for run in runs(text, start) {
        let gap = slice(text, data_end..run.start);
        let is_far = gap.len() > MAX_GAP_BYTES;
        let is_putty_field = bytes_from(text, run.start).starts_with(PUTTY_FIELD);
        if is_far || is_putty_field || boundary_at(text, run.start).is_some() {
            break;
        }
        let candidate = Candidate {
            text,
            run: run.clone(),
            gap,
            previous_width: width,
        };
        if candidate.is_data() {
            data_end = run.end;
            width = Some(run.len());
            found.push(Finding {
                range: run,
                kind: KIND,
            });
        }
    }
    data_end
}

/// Where the lines of data start that lead up to the end of this span.
fn start_of_last_lines(text: &str, span: Range<usize>) -> Option<usize> {
    let mut start = None;
    let mut line_end = span.end;
    for (index, line) in slice(text, span).rsplit('\n').enumerate() {
        let line_start = line_end - line.len();
        let is_whole_line = |run: Range<usize>| {
            let data = slice(line, run);
            data.len() >= MIN_LINE_BYTES && (looks_like_base64(data) || is_unlike_a_path(data))
        };
        let ends_another = index > 0 && line.contains("-----END");
        if ends_another {
            break;
        }
        if runs(line, 0).any(is_whole_line) {
            start = Some(line_start);
        } else if start.is_some() || index > MAX_SHORT_LINES {
            break;
        }
        line_end = line_start.saturating_sub(1);
    }
    start
}

/// The span of each run of base64, with its padding, from this offset on.
fn runs(text: &str, mut end: usize) -> impl Iterator<Item = Range<usize>> {
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/';
    std::iter::from_fn(move || {
        let first = skip_while(text, end, |byte| !is_base64(byte));
        if first >= text.len() {
            return None;
        }
        let mut start = after_escape(text, first);
        end = skip_while(text, skip_while(text, start, is_base64), |byte| {
            byte == b'='
        });
        // Keys have lines of an even length, so this `+` is the sign of a diff.
        let starts_line = matches!(byte_before(text, start), None | Some(b'\n'));
        if starts_line && bytes_from(text, start).starts_with(b"+") && (end - start) % 2 == 1 {
            start += 1;
        }
        Some(start..end)
    })
}

fn is_unlike_a_path(run: &str) -> bool {
    let capitals = run.bytes().filter(u8::is_ascii_uppercase).count();
    let slashes = run.matches('/').count();
    capitals * 2 >= run.len() || (capitals > 0 && slashes < 2)
}

/// A run of base64 that may be a line of a key.
struct Candidate<'a> {
    text: &'a str,
    run: Range<usize>,
    /// What stands between it and the key's last data, or its first line.
    gap: &'a str,
    /// The length of the key's last data, if it has any yet.
    previous_width: Option<usize>,
}

impl Candidate<'_> {
    fn is_data(&self) -> bool {
        let data = slice(self.text, self.run.clone());
        let fits = match data.len() {
            MIN_LINE_BYTES.. => self.is_whole_line(data),
            ..MIN_LAST_LINE_BYTES => false,
            // Plus signs alone join string literals.
            _ if data.bytes().all(|byte| byte == b'+') || !self.ends_line() => false,
            MIN_NARROW_LINE_BYTES.. if looks_like_base64(data) && !self.is_cut_off() => true,
            _ => self.is_last_line(data),
        };
        fits && self.gap_lines() <= MAX_GAP_LINES
    }

    fn is_whole_line(&self, data: &str) -> bool {
        let is_as_wide = self.previous_width == Some(data.len());
        let is_word = bytes_from(self.text, self.run.end).starts_with(b" ") || self.ends_line();
        (self.is_bare() && is_word)
            || looks_like_base64(data)
            || (self.ends_line() && (is_as_wide || is_unlike_a_path(data)))
    }

    /// A short run could be a command or its operand, so more is asked of it.
    fn is_last_line(&self, data: &str) -> bool {
        let may_be_encoded = data.contains(|c: char| c.is_ascii_uppercase() || c == '=');
        if self.previous_width.is_none() {
            let rest = slice(self.text, self.run.end..self.text.len());
            return may_be_encoded && self.is_bare() && rest.trim_start().starts_with("-----END");
        }
        let is_padded = data.ends_with('=') && data.len().is_multiple_of(2);
        let is_random = data.len() >= MIN_RANDOM_BYTES && looks_like_base64(data);
        let fits = is_padded
            || is_random
            || (may_be_encoded && self.is_no_operand(data) && self.is_before_end());
        fits && (self.gap_lines() <= 1 || self.is_bare())
    }

    fn gap_lines(&self) -> usize {
        self.gap.bytes().filter(|&byte| byte == b'\n').count()
    }

    fn is_bare(&self) -> bool {
        self.gap.trim_start().is_empty()
    }

    /// Whether a shell could not take it for a file: no program or redirection stands before it,
    /// or it is joined to a prefix such as grep's `key.pem:27:`.
    fn is_no_operand(&self, data: &str) -> bool {
        let prefix = self.gap.rsplit('\n').next().unwrap_or(self.gap);
        let is_joined = prefix.ends_with([':', '-']) && !prefix.contains([' ', '\t', '<', '>']);
        let has_command = prefix.contains(|c: char| c.is_ascii_alphabetic() || "<>$".contains(c));
        is_joined || !has_command || (data.len() >= MIN_NARROW_LINE_BYTES && is_unlike_a_path(data))
    }

    /// Whether an ellipsis follows, as in a manual that shows only how a key starts.
    fn is_cut_off(&self) -> bool {
        let rest = bytes_from(self.text, self.run.end);
        rest.starts_with(b"...") || rest.starts_with("…".as_bytes())
    }

    /// Whether nothing follows on its line but [`CLOSERS`], an escape, a colour code, a tag, a
    /// redirection or the `END`.
    fn ends_line(&self) -> bool {
        let end = skip_while(self.text, self.run.end, |byte| CLOSERS.contains(&byte));
        let is_end = matches!(
            bytes_from(self.text, end),
            [] | [b'\n' | b'\\' | b'\x1b' | b'<' | b'>', ..]
                | [b'-', b'-', b'-', ..]
                | [b'^', b'M', ..]
        );
        is_end || self.is_cut_off()
    }

    /// Whether the key's `END` is on this line or the next.
    fn is_before_end(&self) -> bool {
        let limit = self.text.floor_char_boundary(self.run.end + MAX_GAP_BYTES);
        let mut lines = slice(self.text, self.run.end..limit).lines().take(2);
        lines.any(|line| line.contains("----END") || line.contains("---- END"))
    }
}
