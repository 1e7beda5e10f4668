//! One tool's entry: its arguments' types, and which hold commands, paths and URLs.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::canonical::is_same_name;

/// One `[tools.NAME]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Entry {
    pub(crate) arguments: BTreeMap<String, Kind>,
    pub(crate) command: Names,
    /// The folder that the command runs in.
    pub(crate) cwd: Names,
    pub(crate) reads: Names,
    pub(crate) writes: Names,
    /// Folders that are read with all that is below them. The working directory, if the call may give none and does.
    pub(crate) searches: Names,
    /// Paths that are read and written with all that is below them.
    pub(crate) moves: Names,
    /// Patterns for paths, from the folder in `reads`.
    pub(crate) globs: Names,
    pub(crate) urls: Names,
    /// Text in which any URL may be fetched.
    pub(crate) urls_in: Names,
    /// A patch, which writes the files that it names.
    pub(crate) patch: Names,
    /// Says why this tool's effects cannot be worked out.
    pub(crate) unknown: Option<String>,
    /// Whether it takes the place of the known entry and of looser ones, and does not add to them.
    pub(crate) replace: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    String,
    Bool,
    Int,
    Number,
    List,
    Object,
}

/// The names of arguments, written as one string or as a list. A final `?` marks one that a call may lack.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "OneOrMany")]
pub(crate) struct Names(pub(crate) Vec<Name>);

#[derive(Clone, Debug)]
pub(crate) struct Name {
    pub(crate) key: String,
    pub(crate) optional: bool,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected an argument's name, or a list of names"
)]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

impl Names {
    pub(super) fn make_optional(&mut self) {
        for name in &mut self.0 {
            name.optional = true;
        }
    }
}

impl From<OneOrMany> for Names {
    fn from(names: OneOrMany) -> Self {
        let names = match names {
            OneOrMany::One(name) => vec![name],
            OneOrMany::Many(names) => names,
        };
        let name = |name: String| Name {
            optional: name.ends_with('?'),
            key: name.trim_end_matches('?').to_owned(),
        };
        Self(names.into_iter().map(name).collect())
    }
}

impl Entry {
    /// The arguments that facts come from.
    pub(crate) fn roles(&self) -> impl Iterator<Item = &Name> {
        [
            &self.command,
            &self.cwd,
            &self.reads,
            &self.writes,
            &self.searches,
            &self.moves,
        ]
        .into_iter()
        .chain([&self.globs, &self.urls, &self.urls_in, &self.patch])
        .flat_map(|names| &names.0)
    }

    pub(super) fn has_facts(&self) -> bool {
        self.roles().next().is_some() || self.unknown.is_some()
    }

    pub(super) fn lists_mut(&mut self) -> [&mut Names; 10] {
        let Self {
            command,
            cwd,
            reads,
            writes,
            searches,
            moves,
            globs,
            urls,
            urls_in,
            patch,
            ..
        } = self;
        [
            command, cwd, reads, writes, searches, moves, globs, urls, urls_in, patch,
        ]
    }

    /// Every argument that it names, some of them twice.
    fn names(&self) -> impl Iterator<Item = &str> {
        self.arguments
            .keys()
            .map(String::as_str)
            .chain(self.roles().map(|name| name.key.as_str()))
    }

    /// Refuses an entry that names one argument in two ways.
    pub(crate) fn check(&self) -> Result<(), String> {
        for name in self.names() {
            if let Some(other) = self
                .names()
                .find(|other| *other != name && is_same_name(name, other))
            {
                return Err(format!(
                    "`{name}` and `{other}` are two spellings of one argument"
                ));
            }
        }
        Ok(())
    }
}
