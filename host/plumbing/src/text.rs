//! Decodes text as editors and PowerShell save it: UTF-8 or UTF-16, with or without a byte order
//! mark.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

const BYTE_ORDER_MARK: char = '\u{feff}';

/// Why some bytes are not text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Malformed {
    /// They start as UTF-8 does, and are not.
    Utf8 {
        /// The offset of the first byte that is wrong.
        offset: usize,
    },
    /// They start as UTF-16 does, but hold an unpaired surrogate or end in half a code unit.
    Utf16,
}

/// Decodes a whole file, and drops its byte order mark.
///
/// # Errors
///
/// Fails if any of the bytes is malformed. Nothing is ever replaced.
pub fn decode(bytes: &[u8]) -> Result<String, Malformed> {
    let encoding = match Encoding::for_bom(bytes) {
        Some((encoding, _)) => encoding,
        None => unmarked_utf16(bytes).unwrap_or(UTF_8),
    };
    match encoding.decode_without_bom_handling_and_without_replacement(bytes) {
        Some(text) => Ok(text.trim_start_matches(BYTE_ORDER_MARK).to_owned()),
        None if encoding == UTF_8 => Err(Malformed::Utf8 {
            offset: Encoding::utf8_valid_up_to(bytes),
        }),
        None => Err(Malformed::Utf16),
    }
}

/// Wraps a stream so that it reads as UTF-8, without its byte order mark.
///
/// UTF-8 passes through unchecked, so that the caller can refuse one bad line and go on to the
/// next. Malformed UTF-16 becomes U+FFFD.
///
/// # Errors
///
/// Fails if the first bytes of the stream, which tell its encoding, cannot be read.
pub fn decoded(input: impl Read) -> io::Result<impl Read> {
    let mut input = BufReader::new(input);
    // Given no encoding, the reader looks for a byte order mark by itself.
    let encoding = unmarked_utf16(input.fill_buf()?);
    Ok(DecodeReaderBytesBuilder::new()
        .encoding(encoding)
        .utf8_passthru(true)
        .strip_bom(true)
        .build(input))
}

/// Recognises UTF-16 that has no byte order mark.
///
/// JSON, TOML, YAML and CEL all start with an ASCII character, which UTF-16 pairs with a zero byte.
fn unmarked_utf16(start: &[u8]) -> Option<&'static Encoding> {
    match start {
        [1..=0x7f, 0, ..] => Some(UTF_16LE),
        [0, 1..=0x7f, ..] => Some(UTF_16BE),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "a = 'é🦀'\r\n";

    fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(to_bytes).collect()
    }

    #[test]
    fn files_and_streams_are_read_in_every_encoding_with_or_without_a_mark() {
        for text in [TEXT, &format!("{BYTE_ORDER_MARK}{TEXT}")] {
            let encodings = [
                text.as_bytes().to_vec(),
                utf16(text, u16::to_le_bytes),
                utf16(text, u16::to_be_bytes),
            ];
            for bytes in encodings {
                assert_eq!(decode(&bytes).unwrap(), TEXT);
                let stream = decoded(bytes.as_slice()).unwrap();
                assert_eq!(io::read_to_string(stream).unwrap(), TEXT);
            }
        }
    }

    #[test]
    fn bad_utf8_is_refused_with_its_offset_in_the_file() {
        assert_eq!(decode(b"ab\xffc"), Err(Malformed::Utf8 { offset: 2 }));
        assert_eq!(
            decode(b"\xef\xbb\xbfab\xffc"),
            Err(Malformed::Utf8 { offset: 5 })
        );
    }

    #[test]
    fn bad_utf16_is_refused_and_not_replaced() {
        let half_a_unit = b"a\0b";
        let unpaired_surrogate = b"a\0\0\xd8b\0";
        assert_eq!(decode(half_a_unit), Err(Malformed::Utf16));
        assert_eq!(decode(unpaired_surrogate), Err(Malformed::Utf16));
    }
}
