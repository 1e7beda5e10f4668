//! One word of a command, as its program would get it.

use std::fmt;

/// One word of a command, after expansion.
///
/// A word is *computed* if a part of its value is known only when the script runs. For example,
/// `src/"$NAME".rs` has the text `src/$NAME.rs`, and only its start, `src/`, is known.
#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::facts) struct Word {
    /// The value, without quotes. A computed part appears as its source text.
    pub(in crate::facts) text: String,
    /// The index in `text` at which the first computed part starts.
    pub(super) computed_from: Option<usize>,
    /// Whether it may turn into any number of words, as an unquoted `$NAME` may.
    pub(super) splits: bool,
}

impl Word {
    /// A word whose whole value is known.
    pub(super) fn literal(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            ..Self::default()
        }
    }

    /// Stands for any number of words that the script does not show, such as those that `xargs`
    /// reads.
    pub(super) fn more() -> Self {
        Self {
            text: String::new(),
            computed_from: Some(0),
            splits: true,
        }
    }

    /// The words with spaces between them, as `eval` joins them. If any of them is computed, so is
    /// the whole.
    pub(super) fn joined(words: &[Self]) -> Self {
        let texts: Vec<_> = words.iter().map(|word| word.text.as_str()).collect();
        let is_computed = words.iter().any(Self::is_computed);
        Self {
            text: texts.join(" "),
            computed_from: is_computed.then_some(0),
            splits: false,
        }
    }

    /// The same word, but computed from the first `placeholder` on, as `{}` is for `find -exec`.
    pub(super) fn with_placeholder(&self, placeholder: &str) -> Self {
        let starts = [self.computed_from, self.text.find(placeholder)];
        Self {
            computed_from: starts.into_iter().flatten().min(),
            ..self.clone()
        }
    }

    /// A word for `text`, which was taken from this word. If this word is computed, so is that one.
    pub(super) fn with_text(&self, text: &str) -> Self {
        Self {
            text: text.to_owned(),
            computed_from: self.computed_from,
            splits: self.splits,
        }
    }

    pub(in crate::facts) fn is_computed(&self) -> bool {
        self.computed_from.is_some()
    }

    /// The start of the word, up to its first computed part.
    pub(in crate::facts) fn known(&self) -> &str {
        match self.computed_from {
            // After `with_text` the index may be out of range, and then nothing counts as known.
            Some(end) => self.text.get(..end).unwrap_or(""),
            None => &self.text,
        }
    }

    /// The word without its first `bytes` bytes, or `None` if not all of those are known.
    pub(in crate::facts) fn after(&self, bytes: usize) -> Option<Self> {
        if bytes > self.known().len() {
            return None;
        }
        Some(Self {
            text: self.text.get(bytes..)?.to_owned(),
            computed_from: self.computed_from.map(|start| start - bytes),
            splits: self.splits,
        })
    }
}

/// Shows the word as it appears in an entry of `unknown`.
impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::more() {
            f.write_str("what it is handed")
        } else {
            write!(f, "`{}`", self.text)
        }
    }
}
