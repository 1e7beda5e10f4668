//! Whether the text inside a pair of quotes is only data.

use crate::{part, tail, words};

/// Programs and syntax that run quoted text, or that quote in a way of their own.
const RUNS_TEXT: &[&str] = &[
    "alias", "at", "bash", "csh", "dash", "eval", "fish", "ksh", "parallel", "pwsh", "screen",
    "script", "sh", "source", "ssh", "su", "sudo", "tmux", "trap", "watch", "xargs", "zsh",
];

pub(crate) enum Quotes {
    /// The text is JSON, where all quotes hold data.
    Json,
    /// The text may be a shell command. `open` is the quote that is open at byte `at`.
    Shell {
        at: usize,
        open: Option<u8>,
        runs_text: Option<bool>,
    },
    Unknown,
}

impl Quotes {
    pub(crate) fn shell() -> Self {
        Self::Shell {
            at: 0,
            open: None,
            runs_text: None,
        }
    }

    /// Where the quote at `start` closes, if all that it holds is data. Calls must move forwards.
    pub(crate) fn data_end(&mut self, text: &str, start: usize) -> Option<usize> {
        let quote = *tail(text, start).first()?;
        if !self.opens_data(text, start) {
            return None;
        }
        let mut end = start + 1;
        loop {
            match tail(text, end) {
                [byte, ..] if *byte == quote => return Some(end),
                [] | [b'\n' | b'`', ..] | [b'$', b'(' | b'{', ..] => return None,
                [b'\\', _, ..] if quote == b'"' => end += 2,
                _ => end += 1,
            }
        }
    }

    fn opens_data(&mut self, text: &str, start: usize) -> bool {
        let Self::Shell {
            at,
            open,
            runs_text,
        } = self
        else {
            return matches!(self, Self::Json);
        };
        while *at < start {
            match (tail(text, *at).first().copied(), *open) {
                (Some(b'\\'), None | Some(b'"')) => *at += 1,
                (quote @ Some(b'"' | b'\''), None) => *open = quote,
                (byte, _) if byte == *open => *open = None,
                _ => {}
            }
            *at += 1;
        }
        *at == start
            && open.is_none()
            && !*runs_text.get_or_insert_with(|| may_run_quoted_text(text))
    }
}

fn may_run_quoted_text(text: &str) -> bool {
    let comment_with_quote = |line: &str| {
        line.split_once('#').is_some_and(|(before, comment)| {
            !before.ends_with(|c: char| c.is_alphanumeric()) && comment.contains(['"', '\''])
        })
    };
    ["<<", "$'", "$(", "`"]
        .iter()
        .any(|syntax| text.contains(syntax))
        || text.lines().any(comment_with_quote)
        || words(text).any(|word| RUNS_TEXT.contains(&part(text, word)))
}
