//! Splits a stream into the texts of its events.
//!
//! Events may be JSON lines, may span lines, and may be the items of an array. Text that is not an
//! event is handed on all the same, to be denied. Reading then resumes at the next line that starts
//! an event.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::mem;

use callward::MAX_EVENT_BYTES;
pub(crate) use callward_plumbing::text::decoded;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::skipped::Skipped;

const BOM: &[u8] = "\u{feff}".as_bytes();
const BUFFER_BYTES: usize = 64 << 10;
/// The most that is read of a line at once: the largest event and a CRLF.
const MAX_LINE_BYTES: usize = MAX_EVENT_BYTES + 2;

/// An iterator over the text of each event in a stream.
pub(crate) struct Events<R> {
    input: R,
    /// Text that has been read from `input`, and not yet used.
    ahead: VecDeque<u8>,
    /// How many blanks this line starts with, or `None` once anything else has been read on it.
    indent: Option<usize>,
    in_array: bool,
    /// Set after bad text, to the greatest indent at which a `{` starts the next event. One that is
    /// further in is taken for a part of the bad text.
    resume_at: Option<usize>,
}

/// What stood where an event was expected.
enum Item {
    /// A whole JSON object.
    Object(Vec<u8>),
    /// Anything else, as far as it was read.
    Malformed(Vec<u8>),
}

/// Reads events from a stream of UTF-8 or UTF-16.
pub(crate) fn events(input: impl Read) -> io::Result<Events<impl BufRead>> {
    Ok(Events {
        input: BufReader::with_capacity(BUFFER_BYTES, decoded(input)?),
        ahead: VecDeque::new(),
        indent: Some(0),
        in_array: false,
        resume_at: None,
    })
}

impl<R: BufRead> Iterator for Events<R> {
    type Item = io::Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_text().transpose()
    }
}

impl<R: BufRead> Events<R> {
    fn next_text(&mut self) -> io::Result<Option<Vec<u8>>> {
        let resume_at = self.resume_at.take();
        if let Some(max_indent) = resume_at {
            self.skip_to_event(max_indent)?;
        }
        let Some(first_byte) = self.skip_separators()? else {
            // An array that never closes was cut short. That is reported as one more bad event,
            // unless the text before it has just been reported.
            let is_unclosed = mem::take(&mut self.in_array);
            if is_unclosed && resume_at.is_none() {
                return Ok(Some(b"[".to_vec()));
            }
            return Ok(None);
        };
        // Only the items of an array are expected to be indented.
        let indent = match self.indent.take() {
            Some(indent) if self.in_array => indent,
            _ => 0,
        };
        let item = match first_byte {
            b'{' => self.object()?,
            _ => Item::Malformed(self.rest_of_line()),
        };
        match item {
            Item::Object(text) => Ok(Some(text)),
            Item::Malformed(text) => {
                self.put_back_later_lines(&text);
                self.resume_at = Some(indent);
                Ok(Some(text))
            }
        }
    }

    /// Reads up to the end of an object, or to where it goes wrong.
    fn object(&mut self) -> io::Result<Item> {
        // Most events are one line, which can be checked at once.
        let line = self.ahead.make_contiguous();
        let mut values = serde_json::Deserializer::from_slice(line).into_iter::<IgnoredAny>();
        if let Some(Ok(_)) = values.next() {
            let end = values.byte_offset();
            let text = self.ahead.drain(..end).collect();
            // A large line is not kept while its event is decided.
            if self.ahead.len() < end {
                self.ahead.shrink_to_fit();
            }
            return Ok(Item::Object(text));
        }

        let mut reader = RecordingReader {
            events: self,
            text: Vec::new(),
        };
        // The limit on depth bounds how often the same lines can be put back and read again.
        let mut parser = serde_json::Deserializer::from_reader(&mut reader);
        match Skipped::deserialize(&mut parser) {
            Ok(_) => Ok(Item::Object(reader.text)),
            Err(error) if error.is_io() => Err(error.into()),
            Err(_) => Ok(Item::Malformed(reader.text)),
        }
    }

    /// Returns all but the first line of malformed text to the stream.
    ///
    /// An event that was cut short swallows the lines after it, and those may be good events.
    fn put_back_later_lines(&mut self, text: &[u8]) {
        let first_line_end = memchr::memchr(b'\n', text).unwrap_or(text.len());
        for &byte in text.iter().skip(first_line_end).rev() {
            self.ahead.push_front(byte);
        }
    }

    fn rest_of_line(&mut self) -> Vec<u8> {
        let line_break = self.ahead.iter().position(|&byte| byte == b'\n');
        let end = line_break.unwrap_or(self.ahead.len());
        self.ahead.drain(..end).collect()
    }

    /// Stops at the first byte of an event, or of what should have been one.
    fn skip_separators(&mut self) -> io::Result<Option<u8>> {
        while let Some(byte) = self.peek()? {
            match byte {
                b' ' | b'\t' | b'\r' | b'\n' => {}
                b'[' if !self.in_array => self.in_array = true,
                b']' if self.in_array => self.in_array = false,
                b',' => {}
                _ if self.skip_bom() => continue,
                _ => return Ok(Some(byte)),
            }
            self.advance();
        }
        Ok(None)
    }

    /// Stops at the next `{` that starts a line, after at most `max_indent` blanks.
    fn skip_to_event(&mut self, max_indent: usize) -> io::Result<()> {
        while let Some(byte) = self.peek()? {
            match (byte, self.indent) {
                (b'{', Some(indent)) if indent <= max_indent => {
                    // This is a JSON line, so what came before, such as `[INFO] …`, was no array.
                    if indent == 0 && self.line_ends_with_brace() {
                        self.in_array = false;
                    }
                    break;
                }
                (_, Some(0)) if self.skip_bom() => continue,
                (_, None) => self.skip_line(),
                _ => self.advance(),
            }
        }
        Ok(())
    }

    fn line_ends_with_brace(&self) -> bool {
        self.ahead.iter().rfind(|byte| !byte.is_ascii_whitespace()) == Some(&b'}')
    }

    /// Drops what has been read of this line in one step, since a line may be gigabytes long.
    fn skip_line(&mut self) {
        let text = self.ahead.make_contiguous();
        let end = memchr::memchr2(b'\n', b'\r', text).unwrap_or(text.len());
        self.ahead.drain(..end);
        self.advance();
    }

    /// Skips a byte order mark, if one is next. Files that were joined each bring their own.
    fn skip_bom(&mut self) -> bool {
        let found = self.ahead.iter().take(BOM.len()).eq(BOM);
        if found {
            self.ahead.drain(..BOM.len());
        }
        found
    }

    /// Drops one byte, and keeps track of the indent.
    fn advance(&mut self) {
        self.indent = match self.ahead.pop_front() {
            Some(b'\n' | b'\r') => Some(0),
            Some(b' ' | b'\t') => self.indent.map(|indent| indent + 1),
            _ => None,
        };
    }

    /// The next byte, or `None` at the end of the stream.
    ///
    /// It reads at most one line ahead, so that a caller who waits for each decision gets it.
    fn peek(&mut self) -> io::Result<Option<u8>> {
        if self.ahead.is_empty() {
            let mut line = Vec::new();
            self.input
                .by_ref()
                .take(MAX_LINE_BYTES as u64)
                .read_until(b'\n', &mut line)?;
            self.ahead = line.into();
        }
        Ok(self.ahead.front().copied())
    }
}

/// Hands the stream to a parser, and keeps a copy of what the parser took.
///
/// It gives one byte at a time, so that nothing past the end of the object is taken. It ends one
/// byte past the largest event, which is enough for the host to deny the event as too large.
struct RecordingReader<'a, R> {
    events: &'a mut Events<R>,
    text: Vec<u8>,
}

impl<R: BufRead> Read for RecordingReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.text.len() > MAX_EVENT_BYTES {
            return Ok(0);
        }
        let Some(slot) = buffer.first_mut() else {
            return Ok(0);
        };
        let Some(byte) = self.events.peek()? else {
            return Ok(0);
        };
        self.events.ahead.pop_front();
        self.text.push(byte);
        *slot = byte;
        Ok(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The `n` of each event, or `bad` for text that is not a JSON object.
    fn split(input: impl AsRef<[u8]>) -> Vec<String> {
        let mut found = Vec::new();
        for text in events(input.as_ref()).unwrap() {
            match serde_json::from_slice::<serde_json::Map<_, _>>(&text.unwrap()) {
                Ok(object) => found.push(object["n"].to_string()),
                Err(_) => found.push("bad".to_owned()),
            }
        }
        found
    }

    #[test]
    fn events_may_be_lines_or_span_lines_or_fill_an_array() {
        for input in [
            "{\"n\":1}\n{\"n\":2}",
            "\u{feff}{\"n\":1}\r\n\r\n\u{feff}{\"n\":2}\r\n",
            "{\"n\":1} {\"n\":2}",
            "{\n  \"n\": 1,\n\"m\":\n{}\n}\n{\n  \"n\": 2\n}\n",
            "[{\"n\":1},{\"n\":2}]",
            "[\n  {\n    \"n\": 1\n  },\n  {\"n\": 2}\n]\n",
        ] {
            assert_eq!(split(input), ["1", "2"], "{input}");
        }
    }

    #[test]
    fn utf16_is_read_with_or_without_its_mark() {
        for text in ["\u{feff}{\"n\":\"é\"}\r\n", "{\"n\":\"é\"}\r\n"] {
            for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
                assert_eq!(
                    split(text.encode_utf16().flat_map(bytes).collect::<Vec<_>>()),
                    ["\"é\""]
                );
            }
        }
    }

    #[test]
    fn one_bad_line_costs_only_that_line() {
        for bad in [
            "{\"n\":\"cut",
            "{\"n\":",
            "{\"n\":[",
            "{\"n\":1,",
            "{",
            "nonsense",
            "[INFO] up",
            "42",
            "}",
            "{\n  \"n\": oops\n}",
        ] {
            assert_eq!(
                split(format!("{{\"n\":1}}\n{bad}\n{{\"n\":2}}\n{{\"n\":3}}\n")),
                ["1", "bad", "2", "3"],
                "{bad}"
            );
            assert_eq!(split(format!("{bad}\n{{\"n\":2}}")), ["bad", "2"], "{bad}");
            assert_eq!(split(bad), ["bad"], "{bad}");
        }
    }

    #[test]
    fn a_bad_item_or_a_missing_end_in_an_array_is_reported() {
        assert_eq!(split("[\n  {\"n\": oops},\n  {\"n\": 2}\n]"), ["bad", "2"]);
        assert_eq!(split("[{\"n\":1},"), ["1", "bad"]);
    }

    #[test]
    fn an_endless_line_is_never_held_whole() {
        let input = format!(
            "{{\"n\":\"{}\"}}\n{{\"n\":2}}",
            "x".repeat(MAX_EVENT_BYTES + 1000)
        );
        let lengths: Vec<_> = events(input.as_bytes())
            .unwrap()
            .map(|text| text.unwrap().len())
            .collect();
        assert_eq!(lengths, [MAX_EVENT_BYTES + 1, 7]);
    }
}
