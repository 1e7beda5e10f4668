//! The lines of an edit. No line is left out, since all of it is what a person approves.

use std::time::Duration;

use similar::{ChangeTag, TextDiff};

/// After this long, the rest of a diff is still right, but is not the shortest.
const DIFF_TIMEOUT: Duration = Duration::from_millis(200);

pub(crate) struct Line {
    /// `added`, `removed`, `kept` or `heading`.
    pub(crate) kind: &'static str,
    pub(crate) text: String,
    /// The spaces at its end, which are underlined.
    pub(crate) trailing: String,
}

impl Line {
    fn new(kind: &'static str, sign: &str, text: &str) -> Self {
        let line = text.strip_suffix('\n').unwrap_or(text);
        let (text, trailing) = line.split_at(line.trim_end_matches(' ').len());
        Self {
            kind,
            text: [sign, text].concat(),
            trailing: trailing.to_owned(),
        }
    }
}

pub(super) fn between(old: &str, new: &str) -> Vec<Line> {
    // Only a line feed ends a line here. A carriage return is shown within its line.
    let old_lines: Vec<_> = old.split_inclusive('\n').collect();
    let new_lines: Vec<_> = new.split_inclusive('\n').collect();
    let diff = TextDiff::configure()
        .timeout(DIFF_TIMEOUT)
        .diff_slices(&old_lines, &new_lines);
    let mut lines = Vec::new();
    for change in diff.iter_all_changes() {
        lines.push(match change.tag() {
            ChangeTag::Insert => Line::new("added", "+ ", change.value()),
            ChangeTag::Delete => Line::new("removed", "- ", change.value()),
            ChangeTag::Equal => Line::new("kept", "  ", change.value()),
        });
    }
    // Without its line feed, the last line runs into whatever follows it in the file.
    if !old.is_empty() && !new.is_empty() && old.ends_with('\n') != new.ends_with('\n') {
        let side = if old.ends_with('\n') { "new" } else { "old" };
        let note = format!("The {side} text has no line break at its end.");
        lines.push(Line::new("heading", "\\ ", &note));
    }
    lines
}

/// The lines of a patch, as they stand.
pub(super) fn of_patch(patch: &str) -> Vec<Line> {
    let kind_of = |line: &str| match line.chars().next() {
        Some('+') => "added",
        Some('-') => "removed",
        Some('*') if line.starts_with("*** Delete File") => "removed",
        Some('*' | '@') => "heading",
        _ => "kept",
    };
    let lines = patch.split_inclusive('\n');
    lines
        .map(|line| Line::new(kind_of(line), "", line))
        .collect()
}
