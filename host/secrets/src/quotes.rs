//! Whether the text inside a pair of quotes is only data.
//!
//! A quoted value is masked whole only if it is. Otherwise a mask could hide a command, as it would
//! in `eval TOKEN='x rm -rf data'`.

use crate::text::{bytes_from, slice, words};

/// Programs and shell built-ins that run the text that they are given.
const RUNS_TEXT: &[&str] = &[
    "alias", "at", "bash", "csh", "dash", "eval", "fish", "ksh", "parallel", "pwsh", "screen",
    "script", "sh", "source", "ssh", "su", "sudo", "tmux", "trap", "watch", "xargs", "zsh",
];

/// Shell syntax that changes how quotes are read, in ways that [`Shell`] does not follow.
const OTHER_QUOTING: &[&str] = &["<<", "$'", "$(", "`"];

/// What is known about the quotes in a text.
pub(crate) enum Quotes {
    /// The text is JSON, where all quotes hold data.
    Json,
    /// The text may be a shell command.
    Shell(Shell),
    /// Escapes were removed from the text, so nobody can tell which of its quotes a shell sees.
    Unknown,
}

impl Quotes {
    pub(crate) fn shell() -> Self {
        Self::Shell(Shell::default())
    }

    /// The offset of the quote that closes the one at `start`, if all between them is data.
    ///
    /// `start` must not be less than in an earlier call.
    pub(crate) fn end_of_data(&mut self, text: &str, start: usize) -> Option<usize> {
        let quote = *bytes_from(text, start).first()?;
        let opens_data = match self {
            Self::Json => true,
            Self::Shell(shell) => shell.opens_data(text, start),
            Self::Unknown => false,
        };
        if !opens_data {
            return None;
        }
        let mut end = start + 1;
        loop {
            match bytes_from(text, end) {
                [byte, ..] if *byte == quote => return Some(end),
                [] | [b'\n' | b'`', ..] | [b'$', b'(' | b'{', ..] => return None,
                [b'\\', _, ..] if quote == b'"' => end += 2,
                _ => end += 1,
            }
        }
    }
}

/// Follows a shell's quoting through a text, once, from left to right.
#[derive(Default)]
pub(crate) struct Shell {
    /// How much of the text has been read.
    offset: usize,
    /// The quote that is open at that offset.
    open_quote: Option<u8>,
    /// The result of [`may_run_quoted_text`], once it has been needed.
    runs_quoted_text: Option<bool>,
}

impl Shell {
    /// Whether the quote at `start` opens a string that nothing in the text would run.
    fn opens_data(&mut self, text: &str, start: usize) -> bool {
        self.read_up_to(text, start);
        let is_escaped = self.offset != start;
        if is_escaped || self.open_quote.is_some() {
            return false;
        }
        let runs_quoted_text = self
            .runs_quoted_text
            .get_or_insert_with(|| may_run_quoted_text(text));
        !*runs_quoted_text
    }

    /// Reads up to `end`, or one byte further if a backslash escapes the byte at `end`.
    fn read_up_to(&mut self, text: &str, end: usize) {
        while self.offset < end {
            let byte = text.as_bytes().get(self.offset).copied();
            match (byte, self.open_quote) {
                (Some(b'\\'), None | Some(b'"')) => self.offset += 1,
                (Some(b'"' | b'\''), None) => self.open_quote = byte,
                _ if byte == self.open_quote => self.open_quote = None,
                _ => {}
            }
            self.offset += 1;
        }
    }
}

/// Whether anything in the text could make a shell run what seems to be inside quotes.
fn may_run_quoted_text(text: &str) -> bool {
    OTHER_QUOTING.iter().any(|syntax| text.contains(syntax))
        || text.lines().any(has_quote_in_comment)
        || words(text).any(|word| RUNS_TEXT.contains(&slice(text, word)))
}

/// A shell ignores a quote in a comment, and then pairs the later quotes differently.
fn has_quote_in_comment(line: &str) -> bool {
    let Some((before, comment)) = line.split_once('#') else {
        return false;
    };
    !before.ends_with(char::is_alphanumeric) && comment.contains(['"', '\''])
}
