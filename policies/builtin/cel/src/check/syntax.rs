//! Turns the parser's errors into one short message.

use callward_policy::ConfigError;
use cel::ParseErrors;

/// Reports the first error only: the rest mostly follow from it.
pub(crate) fn explain(text: &str, errors: &ParseErrors) -> ConfigError {
    if text
        .lines()
        .all(|line| line.trim().is_empty() || line.trim_start().starts_with("//"))
    {
        return ConfigError::new("there is no expression").help("write one, or remove this");
    }
    if errors
        .errors
        .iter()
        .any(|error| error.msg.to_lowercase().contains("recursion"))
    {
        return ConfigError::new("the expression is nested too deeply")
            .help("split it into [[rules]]");
    }
    let Some(first) = errors.errors.first() else {
        return ConfigError::new("syntax error");
    };
    let start = offset(text, first.pos).min(text.trim_end().len());
    let rest = text.get(start..).unwrap_or_default();
    let word = rest
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .next()
        .unwrap_or_default();
    let token = if word.is_empty() {
        rest.trim_end().chars().take(1).collect()
    } else {
        word.to_owned()
    };

    let message = if token.is_empty() {
        "syntax error: the expression ends too soon".to_owned()
    } else if first.msg.starts_with("Syntax error") {
        format!("syntax error: unexpected `{token}`")
    } else {
        format!(
            "syntax error: {}",
            first.msg.chars().take(200).collect::<String>()
        )
    };
    let help = match token.as_str() {
        "" => "look for a missing operand or closing bracket; a `?` needs its `:`",
        "=" => "compare with `==`",
        "&" | "and" | "AND" => "CEL's \"and\" is `&&`",
        "|" | "or" | "OR" => "CEL's \"or\" is `||`",
        "#" => "a comment starts with `//`",
        "\"" | "'" => r"close the string, and write a regex raw, as in r'\d+'",
        "“" | "”" | "‘" | "’" => "use straight quotes",
        _ => "look for a missing operator, comma or bracket before this",
    };
    let span = if token.is_empty() {
        text.floor_char_boundary(start.saturating_sub(1))..start
    } else {
        start..start + token.len()
    };
    ConfigError::new(message).span(span).help(help)
}

/// The byte at a line and column, both counted from 1.
fn offset(text: &str, (line, column): (isize, isize)) -> usize {
    let from_zero = |number: isize| usize::try_from(number - 1).unwrap_or(0);
    let start: usize = text
        .split_inclusive('\n')
        .take(from_zero(line))
        .map(str::len)
        .sum();
    let rest = text.get(start..).unwrap_or_default();
    start
        + rest
            .chars()
            .take(from_zero(column))
            .map(char::len_utf8)
            .sum::<usize>()
}
