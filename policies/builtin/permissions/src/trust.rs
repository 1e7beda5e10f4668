//! What the operator takes on trust, though it cannot be checked.

use std::collections::{BTreeMap, BTreeSet};

use callward_policy::{Assumption, ConfigError, Facts};

use crate::config::TrustConfig;
use crate::paths::{Bases, PathPattern, Reached};
use crate::pattern::{self, Pattern};

pub(crate) struct Trust {
    /// Scripts, and folders that programs and modules are looked for in.
    code: Vec<PathPattern>,
    /// Folders that archives are unpacked into.
    archives: Vec<PathPattern>,
    /// That `$TMPDIR` is a scratch folder.
    tmpdir: bool,
    /// That a folder which is too large to look through holds nothing that a rule refuses.
    pub(crate) large_folders: bool,
    /// That reading a file without showing its contents does no harm.
    pub(crate) unshown: bool,
    /// That the repository's other worktrees are workspaces too.
    pub(crate) worktrees: bool,
}

impl Trust {
    /// Parses the table, and adds an error for each pattern that is wrong.
    pub(crate) fn new(config: &TrustConfig, errors: &mut Vec<ConfigError>) -> Self {
        Self {
            code: pattern::parse_list(&config.code, "/trust/code", errors),
            archives: pattern::parse_list(&config.archives, "/trust/archives", errors),
            tmpdir: config.tmpdir,
            large_folders: config.large_folders,
            unshown: config.unshown,
            worktrees: config.worktrees,
        }
    }

    /// Whether an archive that is unpacked here is taken to hold nothing that a rule refuses.
    pub(crate) fn covers_archive(&self, folder: &str, bases: &Bases) -> bool {
        covers(&self.archives, folder, bases)
    }

    /// The entries of the facts' `unknown` whose assumptions are all trusted.
    pub(crate) fn explained<'f>(&self, facts: &'f Facts, bases: &Bases) -> BTreeSet<&'f str> {
        let mut is_explained = BTreeMap::new();
        for assumption in &facts.assumptions {
            let so_far = is_explained
                .entry(assumption.unknown.as_str())
                .or_insert(true);
            *so_far &= self.accepts(assumption, bases);
        }
        is_explained.retain(|_, is_explained| *is_explained);
        is_explained.into_keys().collect()
    }

    fn accepts(&self, assumption: &Assumption, bases: &Bases) -> bool {
        match assumption.kind.as_str() {
            "code" => covers(&self.code, &assumption.path, bases),
            "tmpdir" => self.tmpdir,
            "large_folder" => self.large_folders,
            _ => false,
        }
    }
}

fn covers(patterns: &[PathPattern], path: &str, bases: &Bases) -> bool {
    let path = Reached::alone(path, bases.for_path(path));
    patterns.iter().any(|one| one.matches_narrowly(&path))
}
