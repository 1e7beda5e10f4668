//! The folders that a tool searches, and the globs by which it picks files.

use std::path::Path;

use callward_patterns::braces::{self, Lone};

use super::Call;
use super::files::read_access;
use crate::catalogue::Entry;
use crate::facts::found::{Access, Unknown};
use crate::facts::paths;

/// The characters that end the literal start of a glob.
const GLOB_CHARACTERS: [char; 4] = ['*', '?', '[', '{'];
/// The longest glob, or list of them, that is taken apart.
const MAX_GLOB_BYTES: usize = 4096;

impl Call<'_, '_> {
    pub(super) fn add_searches(&mut self, entry: &Entry) {
        let mut folders = self.all_readings(entry, &entry.searches, Unknown::Read);
        // A search that is given no folder covers the working directory.
        if folders.is_empty() && !entry.searches.is_empty() {
            folders.push(".".to_owned());
        }
        if self.found.searches_beside_files {
            let above = folders.iter().filter_map(|name| self.folder_above(name));
            folders.extend(above.collect::<Vec<_>>());
        }
        let filters = self.all_texts(&entry.quirks.filters, Unknown::Read);
        for folder in &folders {
            self.add_path(folder, Access::READ.recursive());
            for list in &filters {
                self.add_filters(folder, list);
            }
        }
        for pattern in self.all_texts(&entry.globs, Unknown::Read) {
            self.add_glob(entry, pattern);
        }
        for pattern in self.all_texts(&entry.quirks.reads_globs, Unknown::Read) {
            self.add_read_glob(pattern);
        }
    }

    /// The folder that holds `name`, unless that is a folder itself.
    fn folder_above(&self, name: &str) -> Option<String> {
        let path = paths::absolute(self.found.cwd.as_deref(), self.expand_home(name)?)?;
        let path = paths::normalize(&path);
        let above = path.parent().filter(|_| !path.is_dir())?;
        Some(above.to_string_lossy().into_owned())
    }

    /// Adds the names that a search of `folder` is after.
    fn add_filters(&mut self, folder: &str, list: &str) {
        if list.len() > MAX_GLOB_BYTES {
            self.found.cut_short("a pattern for files is too long");
            return;
        }
        // Where the folder is not known, the search itself has said so.
        let folder = self.expand_home(folder);
        let cwd = self.found.cwd.as_deref();
        let Some(folder) = folder.and_then(|folder| paths::absolute(cwd, folder)) else {
            return;
        };
        if folder.is_file() {
            return;
        }
        for glob in split_globs(list) {
            if glob.contains("../") {
                self.add_stray_pattern(glob);
            }
            self.found
                .add_name_filter(None, &folder.to_string_lossy(), glob);
        }
    }

    /// A glob normally stays inside the folder in `reads`, and adds nothing. One such as `../x/*`
    /// or `/etc/*` also reads the folder that it starts with.
    fn add_glob(&mut self, entry: &Entry, pattern: &str) {
        let (literal, rest) = split_at_wildcard(pattern);
        if rest.contains("..") || rest.contains("{/") || rest.contains(",/") {
            self.add_stray_pattern(pattern);
        }
        let leaves_folder =
            literal.starts_with(['/', '~']) || literal.split('/').any(|name| name == "..");
        if !leaves_folder {
            return;
        }

        let folder_length = literal.rfind('/').map_or(literal.len(), |slash| slash + 1);
        let (folder, _) = literal.split_at(folder_length);
        let bases = self.all_readings(entry, &entry.reads, Unknown::Read);
        if bases.is_empty() || folder.starts_with('~') {
            self.add_path(folder, read_access(entry));
            return;
        }
        for base in bases {
            let path = Path::new(&base).join(folder);
            self.add_path(&path.to_string_lossy(), read_access(entry));
        }
    }

    /// Reading all that a glob matches is a search of the folder that the glob starts with.
    fn add_read_glob(&mut self, pattern: &str) {
        if pattern.len() > MAX_GLOB_BYTES {
            self.found.cut_short("a pattern for files is too long");
            return;
        }
        let Ok(globs) = braces::expand(&pattern.replace('\\', "/"), Lone::Choice) else {
            self.add_stray_pattern(pattern);
            return;
        };
        for glob in globs {
            let (literal, _) = split_at_wildcard(&glob);
            // A parenthesis may open a choice, as in `@(a|b)`.
            let literal = literal.split('(').next().unwrap_or(literal);
            if literal == glob {
                self.add_path(literal, Access::READ.recursive());
                continue;
            }
            let folder_length = literal.rfind('/').map_or(0, |slash| slash + 1);
            let (folder, names) = glob.split_at(folder_length);
            let folder = if folder.is_empty() { "." } else { folder };
            self.add_path(folder, Access::READ.recursive());
            self.add_filters(folder, names);
        }
    }

    fn add_stray_pattern(&mut self, pattern: &str) {
        let reason = format!("the pattern `{pattern}` may lead anywhere");
        self.found.add_unknown(Unknown::Read, reason);
    }
}

/// The literal start of a glob, and the rest.
fn split_at_wildcard(glob: &str) -> (&str, &str) {
    glob.split_at(glob.find(GLOB_CHARACTERS).unwrap_or(glob.len()))
}

/// The globs of a list such as `*.{js,ts} .env,*.py`: it is split at the spaces and commas that
/// are outside braces.
fn split_globs(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    let is_separator = move |c: char| {
        match c {
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        // A space ends a glob even after a brace that is never closed.
        if c.is_whitespace() {
            depth = 0;
        }
        c.is_whitespace() || c == ',' && depth == 0
    };
    list.split(is_separator).filter(|glob| !glob.is_empty())
}
