//! Fills callward's own paths into the rules of `permissions`, so that a folder need name no path
//! of one machine.

use std::path::{Component, Path, PathBuf};

use callward_plumbing::folders::{self, literal_pattern};
use serde_json::Value;

/// The pattern that stands for all of callward's own files.
const FILES: &str = "<callward files>";
/// The pattern that stands for those of its store.
const STORE: &str = "<callward store>";
/// Where the command keeps the user's store. It makes sure that neither pattern stands for nothing.
const USUAL_STORE: &str = "~/.local/state/callward";

/// The patterns that match callward's own files on this machine.
#[derive(Debug, Hash)]
pub(crate) struct OwnFiles {
    store: Vec<String>,
    /// Those of the store come first.
    all: Vec<String>,
}

impl OwnFiles {
    /// `store` is the file of an SQLite store.
    pub(crate) fn new<'a>(store: Option<&Path>, others: impl Iterator<Item = &'a PathBuf>) -> Self {
        let mut all = vec![USUAL_STORE.to_owned()];
        if let Some(state) = folders::state_home() {
            add_patterns(&mut all, &state.join("callward"), "");
        }
        if let Some(file) = store {
            // The star also covers SQLite's side files.
            add_patterns(&mut all, file, "*");
        }
        let store = all.clone();
        for path in others {
            add_patterns(&mut all, path, "");
        }
        Self { store, all }
    }

    /// Replaces the two patterns wherever they are entries of a list of rules for paths.
    ///
    /// No other entry moves, so that a problem is still reported at its own line. Returns the names
    /// of the rules that it has added for this machine.
    pub(super) fn fill_in(&self, config: &mut Value) -> Vec<String> {
        let mut rules = Vec::new();
        for kind in ["read", "write"] {
            for outcome in ["allow", "ask", "deny"] {
                if let Some(Value::Array(list)) = config.pointer_mut(&format!("/{kind}/{outcome}"))
                {
                    let written = list.len();
                    replace(list, STORE, &self.store);
                    replace(list, FILES, &self.all);
                    let added = list.iter().skip(written).filter_map(Value::as_str);
                    rules.extend(added.map(|pattern| format!("{kind}: {pattern}")));
                }
            }
        }
        rules
    }
}

fn replace(list: &mut Vec<Value>, placeholder: &str, patterns: &[String]) {
    let mut rest = Vec::new();
    for entry in list.iter_mut().filter(|entry| **entry == placeholder) {
        let mut values = patterns.iter().map(|pattern| Value::from(pattern.as_str()));
        *entry = values.next().unwrap_or_default();
        rest.extend(values);
    }
    list.append(&mut rest);
}

/// Adds a pattern for each spelling of a path. Each ends in `suffix`.
fn add_patterns(patterns: &mut Vec<String>, path: &Path, suffix: &str) {
    for spelling in spellings(path) {
        let pattern = literal_pattern(&spelling) + suffix;
        if !patterns.contains(&pattern) {
            patterns.push(pattern);
        }
    }
}

/// A path in full, as it is named and as it is once links are followed.
fn spellings(path: &Path) -> Vec<PathBuf> {
    let Ok(named) = std::path::absolute(path) else {
        return Vec::new();
    };
    let mut spellings = vec![named.components().collect::<PathBuf>()];
    spellings.extend(follow_links(&named));
    // Policies see paths with `..` worked out, so a pattern that holds one would never match.
    spellings.retain(|path| !path.components().any(|part| part == Component::ParentDir));
    spellings.dedup();
    spellings
}

/// Follows the links in as much of a path as exists already.
fn follow_links(path: &Path) -> Option<PathBuf> {
    for ancestor in path.ancestors() {
        if let Ok(mut real) = ancestor.canonicalize() {
            real.extend(path.strip_prefix(ancestor).ok()?);
            return Some(real);
        }
    }
    None
}
