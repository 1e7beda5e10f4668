//! Writing for people and for programs. Text from agents and policies is always escaped.

use std::fmt::{self, Display};
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use anstyle::{AnsiColor, Style};
use callward::Verdict;
use clap::Args;
use serde::Serialize;
use serde_json::Value;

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

    /// This format if one was chosen, and otherwise the other.
    pub(crate) fn or(self, other: Self) -> Self {
        if self.json || self.text { self } else { other }
    }
}

/// Standard output, with colour only where that is wanted.
pub(crate) fn out() -> impl Write {
    anstream::stdout()
}

/// Writes a line on standard error. A failure is ignored, since there is nowhere to report it.
pub(crate) fn note(message: fmt::Arguments) {
    drop(writeln!(anstream::stderr(), "{message}"));
}

/// Whether a character could move the cursor, or hide or reorder text.
pub(crate) fn is_unsafe(c: char) -> bool {
    match c {
        // The soft hyphen, the grapheme joiner, and the Arabic letter mark.
        '\u{ad}' | '\u{34f}' | '\u{61c}' => true,
        // Characters of no width, and the marks of direction.
        '\u{200b}'..='\u{200f}' | '\u{feff}' => true,
        // The separators of lines and paragraphs, and the overrides of direction.
        '\u{2028}'..='\u{202e}' => true,
        // The word joiner, the invisible operators, and the isolates of direction.
        '\u{2060}'..='\u{206f}' => true,
        // Hangul's fillers and Khmer's inherent vowels, which are letters that show nothing.
        '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{ffa0}' | '\u{17b4}' | '\u{17b5}' => true,
        // The controls of annotations, shorthand and music.
        '\u{fff0}'..='\u{fffb}' | '\u{1bca0}'..='\u{1bca3}' | '\u{1d173}'..='\u{1d17a}' => true,
        // Variation selectors and tags, which can spell out any text invisibly.
        '\u{180b}'..='\u{180f}' | '\u{fe00}'..='\u{fe0f}' | '\u{e0000}'..='\u{e0fff}' => true,
        _ => c.is_control(),
    }
}

/// Shows text on one line, with its unsafe characters escaped.
pub(crate) struct Safe<T>(pub(crate) T);

impl<T: Display> Display for Safe<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut safe = String::new();
        for c in self.0.to_string().chars() {
            if is_unsafe(c) {
                safe.extend(c.escape_default());
            } else {
                safe.push(c);
            }
        }
        f.pad(&safe)
    }
}

/// JSON on one line, with its unsafe characters escaped.
///
/// They can stand only inside strings, where the escape has the same meaning.
pub(crate) fn json(value: &impl Serialize) -> io::Result<String> {
    let text = serde_json::to_string(value)?;
    if !text.contains(is_unsafe) {
        return Ok(text);
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) {
            for unit in c.encode_utf16(&mut [0; 2]) {
                safe.push_str(&format!("\\u{unit:04x}"));
            }
        } else {
            safe.push(c);
        }
    }
    Ok(safe)
}

/// Writes a JSON line on standard output, and flushes it for a reader who is waiting.
pub(crate) fn write_json(value: &impl Serialize) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all((json(value)? + "\n").as_bytes())?;
    stdout.flush()
}

/// Writes an empty line and a heading.
pub(crate) fn write_heading(out: &mut impl Write, title: &str) -> io::Result<()> {
    writeln!(out, "\n{BOLD}{}{BOLD:#}", Safe(title))
}

/// Writes a heading, and a value as indented JSON beneath it.
pub(crate) fn write_section(out: &mut impl Write, title: &str, value: &Value) -> io::Result<()> {
    write_heading(out, title)?;
    for line in format!("{value:#}").lines() {
        writeln!(out, "  {}", Safe(line))?;
    }
    Ok(())
}

/// Writes a table of labels and values, without the rows whose value is empty.
pub(crate) fn write_fields(
    out: &mut impl Write,
    label_width: usize,
    fields: &[(&str, &str)],
) -> io::Result<()> {
    for (label, value) in fields {
        if !value.is_empty() {
            writeln!(out, "  {DIM}{label:<label_width$}{DIM:#}{}", Safe(value))?;
        }
    }
    Ok(())
}

/// A policy's verdict in a word. `None` is an abstention.
pub(crate) fn verdict_word(verdict: Option<Verdict>) -> &'static str {
    verdict.map_or("ABSTAIN", Verdict::as_str)
}

/// The style that a verdict is shown in.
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
    let mut chars = text.chars();
    let mut clipped: String = chars.by_ref().take(limit).collect();
    if chars.next().is_some() {
        clipped.push('…');
    }
    clipped
}

/// A time in UTC, to the second.
pub(crate) fn time(time: SystemTime) -> impl Display {
    humantime::format_rfc3339_seconds(time)
}

/// A number with its noun: `1 policy`, `2 policies`.
pub(crate) fn count(number: usize, one: &str, many: &str) -> String {
    let noun = if number == 1 { one } else { many };
    format!("{number} {noun}")
}

/// Joins the parts that are not empty.
pub(crate) fn join_present(parts: &[&str], separator: &str) -> String {
    let mut parts = parts.to_vec();
    parts.retain(|part| !part.is_empty());
    parts.join(separator)
}

/// Some paths, for a message.
pub(crate) fn paths(paths: &[PathBuf]) -> String {
    let shown: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
    shown.join(", ")
}
