//! What is known of common programs: which of their words are paths, URLs and other commands.

mod arguments;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

pub(super) use arguments::{Argument, Arguments};

/// See `known.toml` for what each field means.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Program {
    pub(super) options: BTreeMap<Role, Words>,
    pub(super) flags: Words,
    pub(super) operands: Vec<Role>,
    pub(super) pattern: Option<Words>,
    pub(super) recursive: Words,
    pub(super) in_place: Words,
    pub(super) saves: Words,
    pub(super) saves_not: Words,
    pub(super) links: Words,
    pub(super) follows: Words,
    pub(super) unknown: Words,
    pub(super) inert: Words,
    pub(super) safe_settings: Words,
    pub(super) keep: bool,
    pub(super) assignments: bool,
    pub(super) bundled: bool,
    pub(super) writes_here: bool,
    pub(super) patches: bool,
    pub(super) modes: BTreeMap<String, Program>,
}

/// What an operand, or an option's value, is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Role {
    Text,
    Pair,
    Read,
    Search,
    Outside,
    Write,
    Copy,
    Move,
    Into,
    Upload,
    Url,
    Host,
    Remote,
    Address,
    Cwd,
    Variable,
    Setting,
    Command,
    Script,
    Sed,
    Placeholder,
}

/// Words with spaces between them.
#[derive(Clone, Debug, Default, Deserialize)]
pub(super) struct Words(String);

impl Words {
    pub(super) fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split_whitespace()
    }

    pub(super) fn has(&self, word: &str) -> bool {
        self.iter().any(|known| known == word)
    }
}

/// Each entry is parsed when it is first needed: a hook starts for one call, and most name one or two programs.
type Entry = (
    &'static str,
    LazyLock<Program, Box<dyn Fn() -> Program + Send + Sync>>,
);

static KNOWN: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let entry = |(names, text): (&'static str, &'static str)| -> Entry {
        (names, LazyLock::new(Box::new(move || parse(text))))
    };
    entries().map(entry).collect()
});

#[allow(
    clippy::expect_used,
    reason = "a table with a mistake must not pass for an empty one"
)]
fn parse(text: &str) -> Program {
    toml::from_str(text).expect("a test parses each entry of known.toml")
}

/// Each entry's names and its TOML.
fn entries() -> impl Iterator<Item = (&'static str, &'static str)> {
    include_str!("known.toml")
        .split("\n[\"")
        .skip(1)
        .filter_map(|entry| entry.split_once("\"]"))
}

/// The operator's `[wrappers]`: programs that run another command.
#[derive(Debug, Default, Deserialize)]
#[serde(from = "BTreeMap<String, Wrapper>")]
pub(crate) struct Wrappers(BTreeMap<String, Program>);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Wrapper {
    /// Its options that take a value.
    options: Vec<String>,
    /// Those that take none.
    flags: Vec<String>,
    /// How many operands come before the command.
    operands: u8,
    /// Whether it is listed too, as one that gives the command more power must be.
    keep: bool,
}

impl From<BTreeMap<String, Wrapper>> for Wrappers {
    fn from(wrappers: BTreeMap<String, Wrapper>) -> Self {
        let program = |wrapper: Wrapper| Program {
            options: [(Role::Text, Words(wrapper.options.join(" ")))].into(),
            flags: Words(wrapper.flags.join(" ")),
            operands: std::iter::repeat_n(Role::Text, wrapper.operands.into())
                .chain([Role::Command])
                .collect(),
            keep: wrapper.keep,
            ..Program::default()
        };
        Self(
            wrappers
                .into_iter()
                .map(|(name, wrapper)| (name.to_lowercase(), program(wrapper)))
                .collect(),
        )
    }
}

impl Wrappers {
    /// The operator's wrapper of this name, or else the known program.
    pub(super) fn program(&self, name: &str) -> Option<&Program> {
        let known = || {
            KNOWN
                .iter()
                .find(|(names, _)| names.split(' ').any(|known| known == name))
        };
        self.0.get(name).or_else(|| Some(&*known()?.1))
    }
}

impl Program {
    pub(super) fn is_wrapper(&self) -> bool {
        self.operands
            .iter()
            .any(|role| matches!(role, Role::Command | Role::Script))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_known_program_parses() {
        let whole: BTreeMap<String, Program> = toml::from_str(include_str!("known.toml")).unwrap();
        assert_eq!(entries().count(), whole.len());
        entries().for_each(|(_, text)| drop(toml::from_str::<Program>(text).unwrap()));
    }
}
