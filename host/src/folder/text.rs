//! Decodes a policy file as editors and PowerShell save it.

use std::sync::Arc;

use super::Problem;
use super::files::File;

const MAX_TEXT_BYTES: usize = 1 << 20;

/// The text, without a byte order mark and with LF line ends.
pub(super) fn decode(file: &File) -> Result<Arc<str>, Problem> {
    if file.bytes.len() > MAX_TEXT_BYTES {
        return Err(Problem::in_file(&file.path, "it is larger than 1 MiB")
            .with_help("split it into several policies"));
    }
    let text = match file.bytes.as_slice() {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => utf16(&file.bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => utf16(&file.bytes, u16::from_be_bytes),
        bytes => String::from_utf8(bytes.to_vec())
            .map_err(|error| Some(error.utf8_error().valid_up_to())),
    };
    match text {
        Ok(text) => Ok(text
            .trim_start_matches('\u{feff}')
            .replace("\r\n", "\n")
            .replace('\r', "\n")
            .into()),
        Err(at) => {
            let problem = Problem::in_file(&file.path, "it is not UTF-8 or UTF-16 text")
                .with_help("save it as UTF-8");
            Err(match at {
                Some(at) => problem.at(&String::from_utf8_lossy(&file.bytes).into(), at..at + 1),
                None => problem,
            })
        }
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, Option<usize>> {
    let (pairs, []) = bytes.as_chunks() else {
        return Err(None);
    };
    char::decode_utf16(pairs.iter().copied().map(unit))
        .collect::<Result<_, _>>()
        .map_err(|_| None)
}
