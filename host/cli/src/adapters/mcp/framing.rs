//! The stdio transport's framing: one message on each line.

use std::io::{BufRead, BufReader, Read};

use crate::io::raw_object::RawObject;

const MAX_LINE_BYTES: usize = 32 << 20;
const READ_BUFFER_BYTES: usize = 64 << 10;

/// Characters other than CR and LF at which some readers end a line, each with its JSON escape.
const LINE_SEPARATORS: [(char, &str); 3] = [
    ('\u{85}', r"\u0085"),
    ('\u{2028}', r"\u2028"),
    ('\u{2029}', r"\u2029"),
];

/// One line of a stream.
pub(crate) enum Line {
    Whole(Vec<u8>),
    /// It was longer than [`MAX_LINE_BYTES`], and has been skipped.
    TooLong,
}

impl Line {
    fn is_blank(&self) -> bool {
        matches!(self, Self::Whole(bytes) if bytes.trim_ascii().is_empty())
    }
}

/// Each line that is not blank, up to the end of the stream or its first error.
pub(crate) fn lines(stream: impl Read) -> impl Iterator<Item = Line> {
    let mut stream = BufReader::with_capacity(READ_BUFFER_BYTES, stream);
    std::iter::from_fn(move || read_line(&mut stream)).filter(|line| !line.is_blank())
}

fn read_line(stream: &mut impl BufRead) -> Option<Line> {
    let mut bytes = Vec::new();
    let mut limited = stream.by_ref().take(MAX_LINE_BYTES as u64 + 1);
    let length = limited.read_until(b'\n', &mut bytes).ok()?;
    if length == 0 {
        return None;
    }
    if length <= MAX_LINE_BYTES {
        return Some(Line::Whole(bytes));
    }
    if !bytes.ends_with(b"\n") {
        stream.skip_until(b'\n').ok()?;
    }
    Some(Line::TooLong)
}

/// A message as text that every reader takes for exactly one line.
///
/// The meaning does not change. In valid JSON, a raw CR or LF can only be white space, and the
/// other separators can only stand in strings.
pub(crate) fn to_line(message: &RawObject) -> String {
    let mut line = message.text().replace(['\r', '\n'], " ");
    for (separator, escape) in LINE_SEPARATORS {
        if line.contains(separator) {
            line = line.replace(separator, escape);
        }
    }
    line.push('\n');
    line
}
