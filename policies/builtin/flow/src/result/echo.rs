//! Tells what a result may only repeat from its own call. The agent chose that, so it is no evidence.

use std::collections::BTreeSet;

use callward_policy::{Error, Event};

use crate::json::{Leaf, each_leaf};
use crate::link::Link;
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
    /// The first leaf that is a URL, as links are compared.
    page: Option<String>,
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
        let searched_bytes = self.searched_bytes;
        let arguments = self.arguments()?;
        let value = text::normal(value);
        if text::is_short_number(&value) {
            return Ok(arguments.numbers.contains(&value));
        }
        let searched_bytes = searched_bytes.saturating_add(arguments.text.len());
        let has_it = searched_bytes > MAX_SEARCHED_BYTES || arguments.text.contains(&value);
        self.searched_bytes = searched_bytes;
        Ok(has_it)
    }

    /// The same for a link. A page may well lead to its site's home page, or to those above it.
    pub(super) fn has_link(&mut self, link: &Link) -> Result<bool, Error> {
        let is_below = |page: &String| {
            page.strip_prefix(&link.key)
                .is_some_and(|rest| rest.starts_with('/'))
        };
        if link.is_home_page() || self.arguments()?.page.as_ref().is_some_and(is_below) {
            return Ok(false);
        }
        self.has(&link.key)
    }

    fn arguments(&mut self) -> Result<&Arguments, Error> {
        Ok(match &mut self.arguments {
            Some(arguments) => arguments,
            unread => unread.insert(Arguments::read(self.event)?),
        })
    }
}

impl Arguments {
    fn read(event: &Event) -> Result<Self, Error> {
        let json = event.json("/request_data/arguments");
        let json = json.ok_or("the result's call is not known")?;
        let mut arguments = Self::default();
        each_leaf(&json, &mut |(Leaf::Scalar(leaf) | Leaf::Key(leaf))| {
            arguments.add(&text::normal(leaf));
            if arguments.page.is_none() && leaf.contains('/') {
                let link = Link::new(leaf);
                arguments.page = link.host.is_some().then_some(link.key);
            }
        })?;
        Ok(arguments)
    }

    fn add(&mut self, leaf: &str) {
        self.text.push_str(leaf);
        self.text.push('\n');
        for piece in leaf.split(|c: char| c.is_whitespace() || ",;#[]".contains(c)) {
            // A tool may give `7` back for `007` or `7.0`.
            if let Ok(number) = piece.parse::<f64>()
                && number.fract() == 0.0
                && number.abs() < 1e6
            {
                self.numbers.insert(number.to_string());
            }
            if text::is_short_number(piece) {
                self.numbers.insert(piece.to_owned());
            }
        }
    }
}
