//! The stdio transport's framing: one message on each line.

use std::io::{BufRead, BufReader, ErrorKind, Read};

use super::outline::Outline;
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
    TooLong(Outline),
}

impl Default for Line {
    fn default() -> Self {
        Self::Whole(Vec::new())
    }
}

impl Line {
    /// Adds a piece to its end.
    pub(super) fn push(&mut self, piece: &[u8]) {
        if let Self::Whole(bytes) = self
            && bytes.len() + piece.len() > MAX_LINE_BYTES
        {
            *self = Self::TooLong(Outline::of(bytes));
        }
        match self {
            Self::Whole(bytes) => bytes.extend_from_slice(piece),
            Self::TooLong(outline) => outline.read(piece),
        }
    }

    pub(super) fn outline(&self) -> Outline {
        match self {
            Self::Whole(bytes) => Outline::of(bytes),
            Self::TooLong(outline) => outline.clone(),
        }
    }

    pub(super) fn is_blank(&self) -> bool {
        matches!(self, Self::Whole(bytes) if bytes.trim_ascii().is_empty())
    }
}

/// Each line that is not blank, up to the end of the stream or its first error.
pub(crate) fn lines(stream: impl Read) -> impl Iterator<Item = Line> {
    let mut stream = BufReader::with_capacity(READ_BUFFER_BYTES, stream);
    std::iter::from_fn(move || read_line(&mut stream)).filter(|line| !line.is_blank())
}

fn read_line(stream: &mut impl BufRead) -> Option<Line> {
    let mut line = Line::default();
    loop {
        let buffered = match stream.fill_buf() {
            Ok([]) => return Some(line).filter(|line| !line.is_blank()),
            Ok(buffered) => buffered,
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            Err(_) => return None,
        };
        let end = memchr::memchr(b'\n', buffered);
        let (piece, _) = buffered.split_at(end.map_or(buffered.len(), |end| end + 1));
        line.push(piece);
        let length = piece.len();
        stream.consume(length);
        if end.is_some() {
            return Some(line);
        }
    }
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
