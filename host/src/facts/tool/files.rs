//! The files that a tool reads, writes and removes.

use std::path::PathBuf;

use super::Call;
use crate::catalogue::{Entry, Names};
use crate::facts::found::{Access, Unknown};
use crate::facts::{patch, paths, urls};

const FILE_SCHEME: &str = "file://";

impl Call<'_, '_> {
    pub(super) fn add_paths(&mut self, entry: &Entry) {
        self.add_paths_in(entry, &entry.reads, read_access(entry));
        self.add_paths_in(entry, &entry.writes, Access::WRITE);
        self.add_paths_in(entry, &entry.moves, Access::READ.recursive());
        self.add_paths_in(entry, &entry.moves, Access::REMOVE.recursive());
        self.add_paths_in(entry, &entry.removes, Access::REMOVE.recursive());

        let is_viewing =
            matches!(self.values("command").as_slice(), [only] if only.as_str() == Some("view"));
        let editing = if is_viewing {
            Access::READ
        } else {
            Access::WRITE
        };
        self.add_paths_in(entry, &entry.quirks.edits, editing);

        for uri in self.all_texts(&entry.quirks.resources, Unknown::Read) {
            if let Some(file) = urls::parse(uri).file {
                self.found.add_path(None, &file, Access::READ);
            }
        }
        for patch in self.all_texts(&entry.patch, Unknown::Write) {
            self.add_patch(patch);
        }
    }

    fn add_paths_in(&mut self, entry: &Entry, names: &Names, access: Access) {
        for path in self.all_readings(entry, names, access.unknown_kind()) {
            self.add_path(&path, access);
        }
    }

    pub(super) fn add_path(&mut self, name: &str, access: Access) {
        if let Some(file) = file_url_path(name) {
            self.found.add_path(None, &file, access);
            return;
        }
        let Some(path) = self.expand_home(name) else {
            let reason = format!("the folder in `{name}` is not known");
            self.found.add_unknown(access.unknown_kind(), reason);
            return;
        };
        let cwd = self.found.cwd.clone();
        let cwd = cwd.as_deref();
        self.found.add_path(cwd, &path.to_string_lossy(), access);

        // Many tools remove `..` from the text before the operating system sees it. After a link
        // that leads to a different file, so both readings count.
        if name.contains("..")
            && let Some(absolute) = paths::absolute(cwd, path)
        {
            let normal = paths::normalize(&absolute);
            self.found.add_path(None, &normal.to_string_lossy(), access);
        }
    }

    fn add_patch(&mut self, patch: &str) {
        let files = patch::files(patch);
        if files.is_empty() {
            let reason = "the patch names no file";
            self.found.add_unknown(Unknown::Write, reason);
        }
        for file in files {
            self.add_path(file, Access::WRITE);
        }
        for file in patch::moved_files(patch) {
            // What it holds can then be read under the new name.
            self.add_path(file, Access::READ);
            self.add_path(file, Access::REMOVE);
        }
        for file in patch::deleted_files(patch) {
            self.add_path(file, Access::REMOVE);
        }
    }

    /// Replaces a leading `~` or `$HOME`. Returns `None` if that folder is not known, which is
    /// always so for another user's, as in `~name/x`.
    pub(super) fn expand_home(&self, name: &str) -> Option<PathBuf> {
        let (first, rest) = name.split_once('/').unwrap_or((name, ""));
        if matches!(first, "~" | "$HOME" | "${HOME}") {
            let home = self.found.home.as_ref()?;
            Some(home.join(rest.trim_start_matches('/')))
        } else if first.starts_with('~') && !rest.is_empty() {
            None
        } else {
            Some(PathBuf::from(name))
        }
    }
}

/// How a tool uses the paths in its `reads` and `globs`.
pub(super) fn read_access(entry: &Entry) -> Access {
    if entry.quirks.only_lists {
        Access::UNSHOWN
    } else {
        Access::READ
    }
}

/// The path in a `file://` URL, which some tools accept instead of a path.
fn file_url_path(text: &str) -> Option<String> {
    let scheme = text.get(..FILE_SCHEME.len())?;
    if scheme.eq_ignore_ascii_case(FILE_SCHEME) {
        urls::parse(text).file
    } else {
        None
    }
}
