//! Writing for people and for programs. Text from agents and policies is always escaped.

use std::fmt::{self, Display, Write as _};
use std::io::{self, IsTerminal, Write};
use std::time::SystemTime;

use anstyle::{AnsiColor, Style};
use callward::Verdict;
use clap::Args;
use serde::Serialize;

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const GREEN: Style = AnsiColor::Green.on_default().bold();
pub(crate) const YELLOW: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const RED: Style = AnsiColor::Red.on_default().bold();

#[derive(Args)]
pub(crate) struct Format {
    /// Write JSON lines, as is done when the output is not a terminal
    #[arg(long, global = true)]
    json: bool,
    /// Write for people, as is done on a terminal
    #[arg(long, global = true, conflicts_with = "json")]
    text: bool,
}

impl Format {
    pub(crate) fn is_json(&self) -> bool {
        self.json || !(self.text || io::stdout().is_terminal())
    }
}

/// Standard output, with colour only where that is wanted.
pub(crate) fn out() -> impl Write {
    anstream::stdout()
}

/// A line on standard error. There is nowhere to report that it could not be written.
pub(crate) fn note(message: fmt::Arguments) {
    drop(writeln!(anstream::stderr(), "{message}"));
}

/// Whether a character could move the cursor, or hide or reorder text.
pub(crate) fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

/// Shows text on one line, with its unsafe characters escaped.
pub(crate) struct Safe<T>(pub(crate) T);

impl<T: Display> Display for Safe<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut safe = String::new();
        for c in self.0.to_string().chars() {
            if is_unsafe(c) {
                safe.extend(c.escape_default())
            } else {
                safe.push(c)
            }
        }
        f.pad(&safe)
    }
}

/// JSON on one line. Unsafe characters can stand only in strings, where an escape means the same.
pub(crate) fn json(value: &impl Serialize) -> io::Result<String> {
    let text = serde_json::to_string(value)?;
    if !text.contains(is_unsafe) {
        return Ok(text);
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) {
            c.encode_utf16(&mut [0; 2])
                .iter()
                .try_for_each(|unit| write!(safe, "\\u{unit:04x}"))
                .map_err(io::Error::other)?;
        } else {
            safe.push(c);
        }
    }
    Ok(safe)
}

pub(crate) fn write_json(value: &impl Serialize) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all((json(value)? + "\n").as_bytes())?;
    stdout.flush()
}

pub(crate) fn colour(result: Option<Verdict>) -> Style {
    match result {
        Some(Verdict::Allow) => GREEN,
        Some(Verdict::Ask) => YELLOW,
        Some(Verdict::Deny) => RED,
        None => DIM,
    }
}

/// The first `limit` characters, with an ellipsis if there were more.
pub(crate) fn clip(text: &str, limit: usize) -> String {
    text.chars()
        .take(limit)
        .chain(text.chars().nth(limit).map(|_| '…'))
        .collect()
}

pub(crate) fn time(time: SystemTime) -> impl Display {
    humantime::format_rfc3339_seconds(time)
}

/// `1 policy`, `2 policies`.
pub(crate) fn count(number: usize, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

/// A payload in a few words: a text, or a call's arguments, or a result.
pub(crate) fn gist(data: &serde_json::Value) -> String {
    let part = ["arguments", "result", "user_content"]
        .iter()
        .find_map(|key| data.get(key))
        .unwrap_or(data);
    let only = part
        .as_object()
        .filter(|map| map.len() == 1)
        .and_then(|map| map.values().next());
    clip(
        &only
            .unwrap_or(part)
            .as_str()
            .map_or_else(|| part.to_string(), str::to_owned),
        80,
    )
}
