//! How text gets into a page. Text from agents, tools and policies stays text.

use std::fmt;
use std::time::SystemTime;

use askama::filters::{Escaper, Html};
use url::form_urlencoded;

use crate::io::terminal;

/// The Braille pattern with no dots, which looks like a space and is not one.
const BRAILLE_BLANK: char = '\u{2800}';

/// Escapes markup, and shows the number of each character that would not be seen for what it is.
/// A tab is underlined.
///
/// `askama.toml` makes it the escaper of every template. What it adds has no quote in it, so it is
/// harmless within an attribute too.
#[derive(Clone, Copy)]
pub(crate) struct Visible;

impl Escaper for Visible {
    fn write_escaped_str<W: fmt::Write>(&self, mut page: W, text: &str) -> fmt::Result {
        for c in text.chars() {
            if is_hidden(c) {
                write!(page, "<mark>U+{:04X}</mark>", u32::from(c))?;
            } else if c == '\t' {
                page.write_str("<u>\t</u>")?;
            } else {
                Html.write_escaped_char(&mut page, c)?;
            }
        }
        Ok(())
    }
}

fn is_hidden(c: char) -> bool {
    match c {
        ' ' | '\n' | '\t' => false,
        _ => terminal::is_unsafe(c) || c.is_whitespace() || c == BRAILLE_BLANK,
    }
}

/// Splits a sentence at its backquotes. Each piece comes with whether it stands between two.
pub(super) fn pieces(sentence: &str) -> Vec<(&str, bool)> {
    if !sentence.matches('`').count().is_multiple_of(2) {
        return vec![(sentence, false)];
    }
    sentence
        .split('`')
        .zip([false, true].into_iter().cycle())
        .collect()
}

/// The address of one of the console's pages. A parameter that is empty is left out.
pub(super) fn link(path: &str, parameters: &[(&str, &str)]) -> String {
    let given = parameters.iter().filter(|(_, value)| !value.is_empty());
    let query = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(given)
        .finish();
    terminal::join_present(&[path, &query], "?")
}

pub(super) fn session_link(session: &str) -> String {
    link("/session", &[("name", session)])
}

/// Such as `2026-01-31 09:00:00`, in UTC.
pub(super) fn date_and_time(time: SystemTime) -> String {
    terminal::time(time)
        .to_string()
        .replace('T', " ")
        .replace('Z', "")
}

/// Such as `1,234,567`.
pub(super) fn number(number: usize) -> String {
    match (number / 1000, number % 1000) {
        (0, rest) => rest.to_string(),
        (thousands, rest) => format!("{},{rest:03}", self::number(thousands)),
    }
}

/// The class that colours a result, an answer or the outcome of a call.
pub(super) fn tone(word: &str) -> &'static str {
    match word {
        "ALLOW" | "approve" | "confirm" | "success" => "allow",
        "ASK" | "paused" => "ask",
        "DENY" | "reject" | "blocked" | "error" => "deny",
        _ => "plain",
    }
}
