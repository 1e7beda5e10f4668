//! Splits a stream into the texts of its events.
//!
//! Events may be JSON lines, may span lines, and may be the items of an array. Text that is not an
//! event is handed on all the same, to be denied, and reading resumes at the next line that starts one.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};

use callward::MAX_EVENT_BYTES;
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Deserialize;
use serde::de::IgnoredAny;

const BOM: &[u8] = "\u{feff}".as_bytes();

pub(crate) struct Events<R> {
    input: R,
    /// Text that has been read from `input`, and not yet used.
    ahead: VecDeque<u8>,
    /// The blanks at the start of this line, while nothing else has stood on it.
    indent: Option<usize>,
    in_array: bool,
    /// Set after bad text: how far in the next event's `{` may stand.
    resume_at: Option<usize>,
}

/// Reads UTF-8, or UTF-16 as PowerShell writes it.
pub(crate) fn decoded(input: impl Read) -> io::Result<impl Read> {
    let mut input = BufReader::new(input);
    let unmarked = match input.fill_buf()? {
        [1..=0x7f, 0, ..] => Some(encoding_rs::UTF_16LE),
        [0, 1..=0x7f, ..] => Some(encoding_rs::UTF_16BE),
        _ => None,
    };
    Ok(DecodeReaderBytesBuilder::new()
        .encoding(unmarked)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(input))
}

pub(crate) fn events(input: impl Read) -> io::Result<Events<impl BufRead>> {
    let input = BufReader::with_capacity(1 << 16, decoded(input)?);
    Ok(Events {
        input,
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
        let recovering = self
            .resume_at
            .take()
            .map(|indent| self.skip_to_event(indent))
            .transpose()?
            .is_some();
        let Some(first) = self.skip_separators()? else {
            // An array that never closes was cut short.
            return Ok((std::mem::take(&mut self.in_array) && !recovering).then(|| b"[".to_vec()));
        };
        let indent = self.indent.take().filter(|_| self.in_array).unwrap_or(0);
        let (text, is_whole) = if first == b'{' {
            self.object()?
        } else {
            (self.rest_of_line(), false)
        };
        if !is_whole {
            // A line that was cut short can swallow the next one, so go back to the end of its own.
            let own_line = text
                .iter()
                .position(|&byte| byte == b'\n')
                .unwrap_or(text.len());
            text.iter()
                .skip(own_line)
                .rev()
                .for_each(|&byte| self.ahead.push_front(byte));
            self.resume_at = Some(indent);
        }
        Ok(Some(text))
    }

    /// Reads up to the end of an object, or to where it goes wrong.
    fn object(&mut self) -> io::Result<(Vec<u8>, bool)> {
        // Most events are one line, which can be checked at once.
        let mut values = serde_json::Deserializer::from_slice(self.ahead.make_contiguous())
            .into_iter::<IgnoredAny>();
        if let Some(Ok(_)) = values.next() {
            let end = values.byte_offset();
            return Ok((self.ahead.drain(..end).collect(), true));
        }
        let mut taken = Taken {
            events: self,
            text: Vec::new(),
        };
        // A `Value` and not `IgnoredAny`: its limit on depth bounds how often any text is read again.
        match serde_json::Value::deserialize(&mut serde_json::Deserializer::from_reader(&mut taken))
        {
            Err(error) if error.is_io() => Err(error.into()),
            parsed => Ok((taken.text, parsed.is_ok())),
        }
    }

    fn rest_of_line(&mut self) -> Vec<u8> {
        let end = self
            .ahead
            .iter()
            .position(|&byte| byte == b'\n')
            .unwrap_or(self.ahead.len());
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

    fn skip_to_event(&mut self, max_indent: usize) -> io::Result<()> {
        while let Some(byte) = self.peek()? {
            match (byte, self.indent) {
                (b'{', Some(indent)) if indent <= max_indent => {
                    // Text such as `[INFO] …` only looked like an array.
                    self.in_array &= indent > 0
                        || self
                            .ahead
                            .iter()
                            .rev()
                            .find(|byte| !byte.is_ascii_whitespace())
                            != Some(&b'}');
                    break;
                }
                (_, Some(0)) if self.skip_bom() => continue,
                (_, None) => self.skip_line(),
                _ => self.advance(),
            }
        }
        Ok(())
    }

    /// Drops what has been read of this line in one step, since a line may be gigabytes long.
    fn skip_line(&mut self) {
        let text = self.ahead.make_contiguous();
        let end = memchr::memchr2(b'\n', b'\r', text).unwrap_or(text.len());
        self.ahead.drain(..end);
        self.advance();
    }

    /// Files that were joined together each bring their own.
    fn skip_bom(&mut self) -> bool {
        let found = self.ahead.iter().take(BOM.len()).eq(BOM);
        self.ahead.drain(..if found { BOM.len() } else { 0 });
        found
    }

    fn advance(&mut self) {
        self.indent = match self.ahead.pop_front() {
            Some(b'\n' | b'\r') => Some(0),
            Some(b' ' | b'\t') => self.indent.map(|indent| indent + 1),
            _ => None,
        };
    }

    /// Reads at most one line, so that a caller who waits for each decision gets it.
    fn peek(&mut self) -> io::Result<Option<u8>> {
        if self.ahead.is_empty() {
            let mut line = Vec::new();
            self.input
                .by_ref()
                .take(MAX_EVENT_BYTES as u64 + 2)
                .read_until(b'\n', &mut line)?;
            self.ahead = line.into();
        }
        Ok(self.ahead.front().copied())
    }
}

/// Hands the stream to a parser and keeps what that took. It ends one byte past the largest event.
struct Taken<'a, R> {
    events: &'a mut Events<R>,
    text: Vec<u8>,
}

impl<R: BufRead> Read for Taken<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Some(slot) = buffer
            .first_mut()
            .filter(|_| self.text.len() <= MAX_EVENT_BYTES)
        else {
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

    /// Each text, or `bad` for one that is not a JSON object.
    fn split(input: impl AsRef<[u8]>) -> Vec<String> {
        let texts = events(input.as_ref()).unwrap().map(Result::unwrap);
        let parsed = texts.map(|text| serde_json::from_slice::<serde_json::Map<_, _>>(&text));
        parsed
            .map(|object| object.map_or("bad".to_owned(), |object| object["n"].to_string()))
            .collect()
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
