//! Reads a data file: JSON, TOML, or text with one entry a line.

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::document::Document;
use super::files::File;
use super::{Problem, text};
use crate::event::json;

const MAX_BYTES: u64 = 16 << 20;

/// The extensions of formats that would be misread as lines. A list of things to deny would then
/// match nothing.
const OTHER_FORMATS: &[&str] = &[
    "cedar", "csv", "htm", "html", "ini", "json5", "jsonc", "jsonl", "ndjson", "rego", "rtf",
    "tsv", "xml", "yaml", "yml",
];

/// Characters that pasting, or joining two files, leaves around an entry unseen.
const INVISIBLE: [char; 6] = [
    '\u{200b}', '\u{200e}', '\u{200f}', '\u{2060}', '\u{feff}', '\u{1a}',
];

pub(super) fn check_size(path: &Path, bytes: u64) -> Result<(), Problem> {
    if bytes > MAX_BYTES {
        return Err(Problem::in_file(
            path,
            "a data file can be 16 MiB, and this is larger",
        ));
    }
    Ok(())
}

/// The value that a file holds. Its extension says in which format.
pub(super) fn read(file: &File) -> Result<Value, Problem> {
    let path = &file.path;
    check_size(path, file.bytes.len() as u64)?;
    let text = text::decode_any_size(file)?;
    let extension = path.extension().unwrap_or("".as_ref());
    match extension.to_string_lossy().to_ascii_lowercase().as_str() {
        "json" => from_json(path, &text),
        "toml" => Document::data(path, &text),
        other if OTHER_FORMATS.contains(&other) => {
            let message = format!("a .{other} file cannot be data");
            let help = "convert it to .json or .toml, or to a .txt file with one entry a line";
            Err(Problem::in_file(path, message).with_help(help))
        }
        _ => Ok(text.lines().filter_map(entry_on).collect()),
    }
}

fn from_json(path: &Path, text: &Arc<str>) -> Result<Value, Problem> {
    json::parse_file(text).map_err(|error| {
        let message = error.to_string();
        let (reason, _position) = message.rsplit_once(" at line ").unwrap_or((&message, ""));
        let problem = Problem::in_file(path, format!("this is not valid JSON: {reason}"));
        problem.at_position(text, error.line(), error.column())
    })
}

/// A comment starts with a `#` that is first on its line or follows a space.
fn entry_on(line: &str) -> Option<&str> {
    let is_blank = |c: char| c.is_whitespace() || INVISIBLE.contains(&c);
    let mut before_marks = line.match_indices('#').filter_map(|(at, _)| line.get(..at));
    let before_comment =
        before_marks.find(|before| before.chars().next_back().is_none_or(is_blank));
    let entry = before_comment.unwrap_or(line).trim_matches(is_blank);
    (!entry.is_empty()).then_some(entry)
}
