//! Finds the place in regorus's errors, which have it only in their text.

use std::ops::Range;

use callward_policy::ConfigError;

/// The name under which regorus knows the module.
pub(crate) const FILE_NAME: &str = "policy.rego";
/// How many columns regorus counts for a tab.
const TAB_COLUMNS: usize = 4;
const MAX_QUOTED_CHARS: usize = 160;

const VERSION_HELP: &str =
    "this is Rego v1; `opa fmt --write --v0-v1 FILE` converts a module from v0";

pub(crate) fn at_load(error: &anyhow::Error, text: &str) -> ConfigError {
    let Located { message, position } = Located::of(error);
    let is_of_v0 = message.contains("keyword is required");
    let mut error = ConfigError::new(message);
    if let Some(span) = position.and_then(|(line, column)| word_at(text, line, column)) {
        error = error.span(span);
    }
    if is_of_v0 {
        error.help(VERSION_HELP)
    } else {
        error
    }
}

pub(crate) fn at_run_time(error: &anyhow::Error, text: &str) -> String {
    let Located { message, position } = Located::of(error);
    if let Some((line, _)) = position
        && let Some(written) = text.lines().nth(line.saturating_sub(1))
    {
        let quote: String = written.trim().chars().take(MAX_QUOTED_CHARS).collect();
        return format!("line {line}, at `{quote}`: {message}");
    }
    message
}

struct Located {
    message: String,
    /// The line and the column, both counted from 1.
    position: Option<(usize, usize)>,
}

impl Located {
    /// An error draws each of its places as `--> FILE:LINE:COLUMN`, the line, and `error: MESSAGE`.
    fn of(error: &anyhow::Error) -> Self {
        let drawn = error.to_string();
        let messages = drawn
            .lines()
            .filter_map(|line| line.strip_prefix("error: "));
        let messages = messages
            .map(str::trim)
            .filter(|message| !message.is_empty());
        let message = messages.collect::<Vec<_>>().join(" ");
        Self {
            position: first_position(&drawn),
            message: if message.is_empty() {
                drawn.trim().to_owned()
            } else {
                message
            },
        }
    }
}

fn first_position(drawn: &str) -> Option<(usize, usize)> {
    let (_, rest) = drawn.split_once(&format!("{FILE_NAME}:"))?;
    let mut numbers = rest.split(|c: char| !c.is_ascii_digit());
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

/// The span of the word at a position, or else of the one character there.
fn word_at(text: &str, line: usize, column: usize) -> Option<Range<usize>> {
    let earlier_lines = text.split_inclusive('\n').take(line.checked_sub(1)?);
    let mut start: usize = earlier_lines.map(str::len).sum();
    let mut reached = 1;
    for c in text.get(start..)?.chars() {
        if reached >= column || c == '\n' {
            break;
        }
        reached += if c == '\t' { TAB_COLUMNS } else { 1 };
        start += c.len_utf8();
    }
    let start = text.floor_char_boundary(start.min(text.trim_end().len().saturating_sub(1)));
    let rest = text.get(start..)?;
    let is_of_word = |c: char| c.is_alphanumeric() || c == '_';
    let length = rest.len() - rest.trim_start_matches(is_of_word).len();
    Some(start..start + length.max(1))
}
