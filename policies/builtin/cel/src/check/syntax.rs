//! Turns the parser's errors into one short message.

use callward_policy::ConfigError;
use cel::{ParseError, ParseErrors};

/// How much of the parser's own message is shown.
const MAX_MESSAGE_CHARS: usize = 200;

/// Explains the first error only, since the rest mostly follow from it.
pub(crate) fn explain(text: &str, errors: &ParseErrors) -> ConfigError {
    if text.lines().all(is_blank_or_comment) {
        return ConfigError::new("there is no expression").help("write one, or remove this");
    }
    if errors.errors.iter().any(is_too_deep) {
        return ConfigError::new("the expression is nested too deeply")
            .help("split it into [[rules]]");
    }
    let Some(first) = errors.errors.first() else {
        return ConfigError::new("syntax error");
    };
    let start = offset_of(first, text).min(text.trim_end().len());
    let Some(token) = token_at(text, start) else {
        let last_character = text.floor_char_boundary(start.saturating_sub(1))..start;
        return ConfigError::new("syntax error: the expression ends too soon")
            .span(last_character)
            .help("look for a missing operand or closing bracket; a `?` needs its `:`");
    };
    let detail = if first.msg.starts_with("Syntax error") {
        format!("unexpected `{token}`")
    } else {
        first.msg.chars().take(MAX_MESSAGE_CHARS).collect()
    };
    ConfigError::new(format!("syntax error: {detail}"))
        .span(start..start + token.len())
        .help(help_for(token))
}

fn is_blank_or_comment(line: &str) -> bool {
    let line = line.trim();
    line.is_empty() || line.starts_with("//")
}

/// The parser's errors have no kinds, so only the message tells.
fn is_too_deep(error: &ParseError) -> bool {
    error.msg.to_lowercase().contains("recursion")
}

/// The word at this offset, or else the one character there. `None` if only white space is left.
fn token_at(text: &str, start: usize) -> Option<&str> {
    let rest = text.get(start..)?.trim_end();
    let first = rest.chars().next()?;
    let word_length = rest
        .find(|c: char| !c.is_alphanumeric() && c != '_')
        .unwrap_or(rest.len());
    rest.get(..word_length.max(first.len_utf8()))
}

fn help_for(unexpected_token: &str) -> &'static str {
    match unexpected_token {
        "=" => "compare with `==`",
        "&" | "and" | "AND" => "CEL's \"and\" is `&&`",
        "|" | "or" | "OR" => "CEL's \"or\" is `||`",
        "#" => "a comment starts with `//`",
        "\"" | "'" => r"close the string, and write a regex raw, as in r'\d+'",
        "“" | "”" | "‘" | "’" => "use straight quotes",
        _ => "look for a missing operator, comma or bracket before this",
    }
}

/// The byte offset of an error. The parser gives a line and a column, both counted from 1.
fn offset_of(error: &ParseError, text: &str) -> usize {
    let (line, column) = error.pos;
    let lines_before = usize::try_from(line - 1).unwrap_or(0);
    let chars_before = usize::try_from(column - 1).unwrap_or(0);
    let line_start: usize = text
        .split_inclusive('\n')
        .take(lines_before)
        .map(str::len)
        .sum();
    let (_, rest) = text.split_at(line_start);
    let within_line: usize = rest.chars().take(chars_before).map(char::len_utf8).sum();
    line_start + within_line
}
