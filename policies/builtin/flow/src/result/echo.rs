//! Tells what a result may only repeat from its own call. The agent chose that, so it is no evidence.

use std::collections::BTreeSet;

use callward_policy::{Error, Event};

use crate::json::{Leaf, each_leaf};
use crate::text;

/// How many bytes of arguments are searched, for all of a result's values together. Any value after
/// that is taken to be repeated.
const MAX_SEARCHED_BYTES: usize = 64 << 20;

pub(super) struct Echo<'e> {
    event: &'e Event,
    /// They are read when they are first needed.
    arguments: Option<Arguments>,
    searched_bytes: usize,
}

#[derive(Default)]
struct Arguments {
    /// The normal form of each leaf, one a line.
    text: String,
    /// The short numbers that stand by themselves. A date has many others.
    numbers: BTreeSet<String>,
}

impl<'e> Echo<'e> {
    pub(super) fn of(event: &'e Event) -> Self {
        Self {
            event,
            arguments: None,
            searched_bytes: 0,
        }
    }

    /// Whether the arguments have this value anywhere, in any letter case.
    pub(super) fn has(&mut self, value: &str) -> Result<bool, Error> {
        let arguments = match &mut self.arguments {
            Some(arguments) => arguments,
            unread => unread.insert(Arguments::read(self.event)?),
        };
        let value = text::normal(value);
        if text::is_short_number(&value) {
            return Ok(arguments.numbers.contains(&value));
        }
        self.searched_bytes = self.searched_bytes.saturating_add(arguments.text.len());
        Ok(self.searched_bytes > MAX_SEARCHED_BYTES || arguments.text.contains(&value))
    }
}

impl Arguments {
    fn read(event: &Event) -> Result<Self, Error> {
        let json = event.json("/request_data/arguments");
        let json = json.ok_or("the result's call is not known")?;
        let mut arguments = Self::default();
        each_leaf(&json, &mut |(Leaf::Scalar(leaf) | Leaf::Key(leaf))| {
            arguments.add(&text::normal(leaf));
        })?;
        Ok(arguments)
    }

    fn add(&mut self, leaf: &str) {
        self.text.push_str(leaf);
        self.text.push('\n');
        for piece in leaf.split(|c: char| c.is_whitespace() || ",;#[]".contains(c)) {
            // A tool may give `7` back for `007` or `7.0`.
            if let Ok(number) = piece.parse::<f64>()
                && text::is_short_number(&number.to_string())
            {
                self.numbers.insert(number.to_string());
            }
            if text::is_short_number(piece) {
                self.numbers.insert(piece.to_owned());
            }
        }
    }
}
