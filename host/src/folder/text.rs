//! Decodes a policy file as editors and PowerShell save it.

use std::sync::Arc;

use callward_plumbing::text::{self, Malformed};

use super::Problem;
use super::files::File;

const MAX_TEXT_BYTES: usize = 1 << 20;

/// The text, without a byte order mark and with LF line ends.
pub(super) fn decode(file: &File) -> Result<Arc<str>, Problem> {
    if file.bytes.len() > MAX_TEXT_BYTES {
        return Err(Problem::in_file(&file.path, "it is larger than 1 MiB")
            .with_help("move its long lists into files, and name those under [data]"));
    }
    decode_any_size(file)
}

/// The same for a file that has a limit of its own.
pub(super) fn decode_any_size(file: &File) -> Result<Arc<str>, Problem> {
    match text::decode(&file.bytes) {
        Ok(text) => Ok(text.replace("\r\n", "\n").replace('\r', "\n").into()),
        Err(malformed) => Err(not_text(file, malformed)),
    }
}

fn not_text(file: &File, malformed: Malformed) -> Problem {
    let problem = Problem::in_file(&file.path, "it is not UTF-8 or UTF-16 text")
        .with_help("save it as UTF-8");
    match malformed {
        Malformed::Utf8 { offset } => {
            // The text before the first bad byte is unchanged, so the offset holds in it too.
            let text = String::from_utf8_lossy(&file.bytes).into();
            problem.at(&text, offset..offset + 1)
        }
        Malformed::Utf16 => problem,
    }
}
