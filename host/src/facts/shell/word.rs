//! One word of a command, as its program would get it.

#[derive(Clone, Debug, Default, PartialEq)]
pub(in crate::facts) struct Word {
    /// Without quotes. A part that is computed stands as its source.
    pub(in crate::facts) text: String,
    /// Where the first computed part starts.
    pub(super) computed_from: Option<usize>,
    /// Whether it may turn into several words.
    pub(super) splits: bool,
}

impl Word {
    pub(super) fn literal(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            ..Self::default()
        }
    }

    /// Stands for any number of words that come from elsewhere.
    pub(super) fn more() -> Self {
        Self {
            text: String::new(),
            computed_from: Some(0),
            splits: true,
        }
    }

    /// The same word, computed from where a placeholder first stands in it.
    pub(super) fn filled_in_at(mut self, placeholder: &str) -> Self {
        self.computed_from = self
            .computed_from
            .into_iter()
            .chain(self.text.find(placeholder))
            .min();
        self
    }

    pub(in crate::facts) fn is_computed(&self) -> bool {
        self.computed_from.is_some()
    }

    /// The start of it that is not computed.
    pub(in crate::facts) fn known(&self) -> &str {
        self.text
            .get(..self.computed_from.unwrap_or(self.text.len()))
            .unwrap_or_default()
    }

    /// What follows this many of its known bytes.
    pub(in crate::facts) fn after(&self, bytes: usize) -> Option<Self> {
        self.known().get(..bytes)?;
        let computed_from = self.computed_from.map(|start| start - bytes);
        Some(Self {
            text: self.text.get(bytes..)?.to_owned(),
            computed_from,
            splits: self.splits,
        })
    }

    /// The words with spaces between, as `eval` joins them.
    pub(super) fn joined(words: &[Self]) -> Self {
        let text = words
            .iter()
            .map(|word| word.text.as_str())
            .collect::<Vec<_>>()
            .join(" ");
        Self {
            text,
            computed_from: words.iter().any(Self::is_computed).then_some(0),
            splits: false,
        }
    }
}

impl std::fmt::Display for Word {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if *self == Self::more() {
            f.write_str("what it is handed")
        } else {
            write!(f, "`{}`", self.text)
        }
    }
}
