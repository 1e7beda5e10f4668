//! Looks programs up in the table: `known.toml` and the files in `known/`.
//!
//! Each entry is parsed when it is first needed. A hook starts a process for one call, and most
//! calls name only one or two programs.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use toml::{Table, Value};

use super::Program;

const FILES: [&str; 9] = [
    include_str!("known.toml"),
    include_str!("known/archives.toml"),
    include_str!("known/containers.toml"),
    include_str!("known/git.toml"),
    include_str!("known/network.toml"),
    include_str!("known/reading.toml"),
    include_str!("known/runners.toml"),
    include_str!("known/services.toml"),
    include_str!("known/writing.toml"),
];

/// An entry's header is a line of the form `["head tail"]`.
const HEADER_START: &str = "\n[\"";
const HEADER_END: &str = "\"]";

static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let sections = FILES
        .iter()
        .flat_map(|file| file.split(HEADER_START).skip(1));
    sections.filter_map(Entry::new).collect()
});

/// What is known of the program with this name.
pub(super) fn program(name: &str) -> Option<&'static Program> {
    entry(name).map(Entry::program)
}

fn entry(name: &str) -> Option<&'static Entry> {
    static BY_NAME: LazyLock<HashMap<&str, &Entry>> = LazyLock::new(|| {
        let names_of = |entry: &'static Entry| entry.names.split(' ').map(move |it| (it, entry));
        Vec::from_iter(ENTRIES.iter().flat_map(names_of))
            .into_iter()
            .collect()
    });
    BY_NAME.get(name).copied()
}

struct Entry {
    /// The programs that it describes, with spaces between them.
    names: &'static str,
    toml: &'static str,
    parsed: OnceLock<Program>,
}

impl Entry {
    /// `section` starts inside the entry's header, and runs up to the next one.
    fn new(section: &'static str) -> Option<Self> {
        let (names, toml) = section.split_once(HEADER_END)?;
        Some(Self {
            names,
            toml,
            parsed: OnceLock::new(),
        })
    }

    #[expect(
        clippy::expect_used,
        reason = "an entry with a mistake must not pass for an empty one"
    )]
    fn program(&self) -> &Program {
        self.parsed.get_or_init(|| {
            let program = self.table().and_then(|table| Ok(table.try_into()?));
            program.expect("a test parses each entry of the table")
        })
    }

    /// Its fields, with those of the entries that it is like.
    fn table(&self) -> Result<Table, Mistake> {
        let mut table = toml::from_str(self.toml)?;
        inherit(&mut table)?;
        Ok(table)
    }
}

#[derive(Debug, thiserror::Error)]
enum Mistake {
    #[error(transparent)]
    Toml(#[from] toml::de::Error),
    #[error("there is no entry `{0}` to be like")]
    NoEntry(String),
}

/// Replaces each `like` in an entry, its modes and its tails with the fields that it stands for.
fn inherit(table: &mut Table) -> Result<(), Mistake> {
    for key in ["modes", "tails"] {
        if let Some(Value::Table(entries)) = table.get_mut(key) {
            for inner in entries
                .iter_mut()
                .filter_map(|(_, inner)| inner.as_table_mut())
            {
                inherit(inner)?;
            }
        }
    }
    if let Some(names) = table.remove("like") {
        for name in names.try_into::<String>()?.split_whitespace() {
            let base = entry(name).ok_or_else(|| Mistake::NoEntry(name.to_owned()))?;
            merge(table, base.table()?);
        }
    }
    Ok(())
}

/// Adds the fields of `base`. Lists of words are joined, and otherwise a table keeps its own value.
fn merge(table: &mut Table, base: Table) {
    for (key, inherited) in base {
        match (table.get_mut(&key), inherited) {
            (Some(Value::Table(own)), Value::Table(inherited)) => merge(own, inherited),
            (Some(Value::String(own)), Value::String(inherited)) => {
                own.push(' ');
                own.push_str(&inherited);
            }
            (Some(_), _) => {}
            (None, inherited) => {
                table.insert(key, inherited);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use callward_patterns::wrappers::{PART_TIME, PLAIN};

    use super::*;

    #[test]
    fn every_entry_is_found_and_no_program_has_two() {
        let whole: Table = toml::from_str(&FILES.concat()).unwrap();
        assert_eq!(ENTRIES.len(), whole.len());
        let mut seen = BTreeSet::new();
        for name in ENTRIES.iter().flat_map(|entry| entry.names.split(' ')) {
            assert!(seen.insert(name), "`{name}` has two entries");
        }
    }

    #[test]
    fn every_entry_parses_and_gives_an_option_one_meaning() {
        let mut clashes = Vec::new();
        for entry in ENTRIES.iter() {
            find_clashes(entry.names, entry.program(), &mut clashes);
        }
        assert!(clashes.is_empty(), "{clashes:#?}");
    }

    #[test]
    fn the_wrappers_that_are_replaced_are_those_that_patterns_know() {
        let entries = ENTRIES.iter().filter(|entry| entry.program().is_replaced());
        let names = entries.flat_map(|entry| entry.names.split(' '));
        let programs: BTreeSet<_> = names.filter(|name| !name.contains('/')).collect();
        assert_eq!(programs, PLAIN.into_iter().chain(PART_TIME).collect());
    }

    fn find_clashes(name: &str, program: &Program, clashes: &mut Vec<String>) {
        let mut seen: BTreeSet<_> = program.flags.iter().collect();
        for option in program.options.values().flat_map(|names| names.iter()) {
            if !seen.insert(option) {
                clashes.push(format!("{name} {option}"));
            }
        }
        for (key, inner) in program.modes.iter().chain(&program.tails) {
            find_clashes(&format!("{name} {key}"), inner, clashes);
        }
    }
}
