//! What is known of common programs: which of their words are paths, URLs and other commands.
//!
//! `known.toml` is the table, and the operator's `[wrappers]` add to it. [`Arguments`] sorts a
//! command's words by its program's entry.

mod arguments;
mod known;
mod wrappers;

use std::collections::BTreeMap;

use serde::Deserialize;

pub(super) use arguments::{Argument, Arguments};
pub(crate) use wrappers::Wrappers;

/// What one program does with its words. The top of `known.toml` says what each field means.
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

impl Program {
    /// Whether it runs another command, which its operands give.
    pub(super) fn is_wrapper(&self) -> bool {
        self.operands
            .iter()
            .any(|role| matches!(role, Role::Command | Role::Script))
    }

    /// Whether one of its modes is chosen by an operand, as in `git push`, and not by an option.
    fn has_subcommands(&self) -> bool {
        self.modes.keys().any(|names| !names.starts_with('-'))
    }

    /// The role of this option's value, or `None` if it is not known to take one.
    fn role_of(&self, option: &str) -> Option<Role> {
        let (role, _) = self.options.iter().find(|(_, names)| names.has(option))?;
        Some(*role)
    }

    /// Whether its entry mentions this option anywhere.
    fn lists(&self, option: &str) -> bool {
        self.listed_names().any(|name| name == option)
    }

    /// The listed option that a long option stands for. Most programs accept `--rec` for
    /// `--recursive`.
    fn unabbreviated<'a>(&'a self, option: &'a str) -> &'a str {
        if option == "--" || self.lists(option) {
            return option;
        }
        self.listed_names()
            .find(|name| name.starts_with(option))
            .unwrap_or(option)
    }

    /// Every option and mode that its entry mentions.
    fn listed_names(&self) -> impl Iterator<Item = &str> {
        let flag_lists = [
            &self.flags,
            &self.recursive,
            &self.in_place,
            &self.saves,
            &self.saves_not,
            &self.links,
            &self.follows,
            &self.unknown,
            &self.inert,
        ];
        let lists = flag_lists.into_iter().chain(self.options.values());
        let modes = self.modes.keys().flat_map(|names| names.split(' '));
        lists.flat_map(Words::iter).chain(modes)
    }
}

/// What an operand, or an option's value, is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Role {
    /// Text that gives no fact.
    Text,
    /// Two words of text, as after `jq --arg`.
    Pair,
    /// A path that is read.
    Read,
    /// A path that is read. With no such operand, `.` is read.
    Search,
    /// A path that counts as read only if it leaves the working directory.
    Outside,
    /// A path that is written or removed.
    Write,
    /// The sources of a copy, and then its destination.
    Copy,
    /// The sources of a move, and then its destination.
    Move,
    /// The folder that is the destination of a copy, a move or an extraction.
    Into,
    /// Text in which `@file` is read.
    Upload,
    /// A URL.
    Url,
    /// A host that is connected to.
    Host,
    /// A URL or `host:path`, or else text.
    Remote,
    /// A whole URL, or else text.
    Address,
    /// A new working directory.
    Cwd,
    /// A variable that is set.
    Variable,
    /// A setting, which may run code unless it is one of the `safe_settings`.
    Setting,
    /// A command: this word and all that follow it.
    Command,
    /// A shell script.
    Script,
    /// A script for `sed`.
    Sed,
    /// The text that `xargs` replaces with its input.
    Placeholder,
}

/// A list of words, written with spaces between them.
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
