//! Looks programs up in `known.toml`.
//!
//! Each entry is parsed when it is first needed. A hook starts a process for one call, and most
//! calls name only one or two programs.

use std::sync::{LazyLock, OnceLock};

use super::Program;

const TABLE: &str = include_str!("known.toml");

/// An entry's header is a line of the form `["head tail"]`.
const HEADER_START: &str = "\n[\"";
const HEADER_END: &str = "\"]";

static ENTRIES: LazyLock<Vec<Entry>> = LazyLock::new(|| {
    let sections = TABLE.split(HEADER_START).skip(1);
    sections.filter_map(Entry::new).collect()
});

/// What is known of the program with this name.
pub(super) fn program(name: &str) -> Option<&'static Program> {
    let entry = ENTRIES.iter().find(|entry| entry.describes(name))?;
    Some(entry.program())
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

    fn describes(&self, program: &str) -> bool {
        self.names.split(' ').any(|name| name == program)
    }

    #[expect(
        clippy::expect_used,
        reason = "an entry with a mistake must not pass for an empty one"
    )]
    fn program(&self) -> &Program {
        self.parsed.get_or_init(|| {
            toml::from_str(self.toml).expect("a test parses each entry of known.toml")
        })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn every_known_program_parses() {
        let whole: BTreeMap<String, Program> = toml::from_str(TABLE).unwrap();
        assert_eq!(ENTRIES.len(), whole.len());
        for entry in ENTRIES.iter() {
            toml::from_str::<Program>(entry.toml).unwrap();
        }
    }
}
