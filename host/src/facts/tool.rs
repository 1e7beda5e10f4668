//! Reads the arguments of a tool call that the catalogue says hold commands, paths and URLs.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use super::found::{Access, Found, Unknown};
use super::shell::Shell;
use super::{Wrappers, patch, paths, urls};
use crate::catalogue::{Entry, Name, Names, Roles, is_same_name};

/// The most URLs that are taken from one piece of running text.
const MAX_URLS_IN_TEXT: usize = 10_000;
const FILE_SCHEME: &str = "file://";
/// The characters that end the literal start of a glob.
const GLOB_CHARACTERS: [char; 4] = ['*', '?', '[', '{'];

/// Adds all the facts of one call to `found`.
pub(super) fn examine(
    roles: &Roles,
    arguments: Option<&Map<String, Value>>,
    wrappers: &Wrappers,
    found: &mut Found,
) {
    for entry in &roles.entries {
        if let Some(reason) = &entry.unknown {
            found.add_unknown(Unknown::Command, reason);
        }
    }
    let mut call = Call {
        arguments,
        wrappers,
        found,
    };
    for cwd in call.working_directories(&roles.cwds) {
        call.found.cwd = cwd;
        for entry in &roles.entries {
            call.add_commands(entry);
            call.add_paths(entry);
            call.add_urls(entry);
        }
    }
}

/// A tool call that is being examined.
struct Call<'a, 'f> {
    arguments: Option<&'a Map<String, Value>>,
    wrappers: &'a Wrappers,
    found: &'f mut Found,
}

impl<'a> Call<'a, '_> {
    /// Each folder that the call may run in, without repeats. `None` is an unknown folder.
    fn working_directories(&mut self, alternatives: &[Names]) -> Vec<Option<PathBuf>> {
        let mut folders = Vec::new();
        for names in alternatives {
            let folder = self.working_directory(names);
            if !folders.contains(&folder) {
                folders.push(folder);
            }
        }
        folders
    }

    /// Starts in the turn's working directory, and enters each folder that these arguments name.
    fn working_directory(&mut self, names: &Names) -> Option<PathBuf> {
        let mut cwd = self.found.cwd.clone();
        for name in self.all_texts(names, Unknown::Command) {
            let folder = self.expand_home(name);
            cwd = folder.and_then(|folder| paths::absolute(cwd.as_deref(), folder));
        }
        cwd
    }

    /// A string is a script for a shell. A list is a program and its arguments.
    fn add_commands(&mut self, entry: &Entry) {
        for name in entry.command.iter() {
            let words = self.texts(name, Unknown::Command);
            let argument = self.argument(&name.key);
            let mut shell = Shell::new(self.found, self.wrappers);
            match argument {
                Some(Value::String(script)) => shell.script(script),
                _ => shell.run_words(&words),
            }
        }
    }

    fn add_paths(&mut self, entry: &Entry) {
        self.add_paths_in(&entry.reads, Access::READ);
        self.add_paths_in(&entry.writes, Access::WRITE);
        self.add_paths_in(&entry.searches, Access::READ.recursive());
        self.add_paths_in(&entry.moves, Access::READ.recursive());
        self.add_paths_in(&entry.moves, Access::WRITE.recursive());

        // A search that is given no folder covers the working directory.
        let is_search = !entry.searches.is_empty();
        if is_search && self.all_texts(&entry.searches, Unknown::Read).is_empty() {
            self.add_path(".", Access::READ.recursive());
        }
        for pattern in self.all_texts(&entry.globs, Unknown::Read) {
            self.add_glob(entry, pattern);
        }
        for patch in self.all_texts(&entry.patch, Unknown::Write) {
            self.add_patch(patch);
        }
    }

    fn add_paths_in(&mut self, names: &Names, access: Access) {
        for path in self.all_texts(names, access.unknown_kind()) {
            self.add_path(path, access);
        }
    }

    fn add_path(&mut self, name: &str, access: Access) {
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

    /// A glob normally stays inside the folder in `reads`, and adds nothing. One such as `../x/*`
    /// or `/etc/*` also reads the folder that it starts with.
    fn add_glob(&mut self, entry: &Entry, pattern: &str) {
        let literal_length = pattern.find(GLOB_CHARACTERS).unwrap_or(pattern.len());
        let (literal, rest) = pattern.split_at(literal_length);
        if rest.contains("..") || rest.contains("{/") || rest.contains(",/") {
            let reason = format!("the pattern `{pattern}` may lead anywhere");
            self.found.add_unknown(Unknown::Read, reason);
        }
        let leaves_folder =
            literal.starts_with(['/', '~']) || literal.split('/').any(|name| name == "..");
        if !leaves_folder {
            return;
        }

        let folder_length = literal.rfind('/').map_or(literal.len(), |slash| slash + 1);
        let (folder, _) = literal.split_at(folder_length);
        let path = match self.all_texts(&entry.reads, Unknown::Read).pop() {
            Some(base) if !folder.starts_with('~') => Path::new(base).join(folder),
            _ => PathBuf::from(folder),
        };
        self.add_path(&path.to_string_lossy(), Access::READ);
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
    }

    fn add_urls(&mut self, entry: &Entry) {
        for url in self.all_texts(&entry.urls, Unknown::Url) {
            self.found.add_url(url);
        }
        for text in self.all_texts(&entry.urls_in, Unknown::Url) {
            self.add_urls_in_text(text);
        }
    }

    fn add_urls_in_text(&mut self, text: &str) {
        let mut urls = urls::find_all(text).peekable();
        if urls.peek().is_none() {
            let reason = "the text holds no whole URL";
            self.found.add_unknown(Unknown::Url, reason);
        }
        for url in urls.by_ref().take(MAX_URLS_IN_TEXT) {
            self.found.add_url(url);
        }
        if urls.next().is_some() {
            self.found.cut_short("the text holds too many URLs to list");
        }
    }

    /// The [`texts`](Self::texts) of several arguments, one after another.
    fn all_texts(&mut self, names: &Names, kind: Unknown) -> Vec<&'a str> {
        let names = names.iter();
        names.flat_map(|name| self.texts(name, kind)).collect()
    }

    /// The string, or the list of strings, that an argument holds.
    ///
    /// If it holds anything else, or is required and missing, an unknown of `kind` is recorded.
    fn texts(&mut self, name: &Name, kind: Unknown) -> Vec<&'a str> {
        let texts = match self.argument(&name.key) {
            None if name.optional => Some(Vec::new()),
            Some(Value::String(text)) if text.is_empty() && name.optional => Some(Vec::new()),
            Some(Value::String(text)) => Some(vec![text.as_str()]),
            Some(Value::Array(items)) if !items.is_empty() => {
                items.iter().map(Value::as_str).collect()
            }
            _ => None,
        };
        let Some(texts) = texts else {
            let reason = format!("the call has no text in `{}`", name.key);
            self.found.add_unknown(kind, reason);
            return Vec::new();
        };
        texts
    }

    /// Finds an argument under any spelling, since another entry of the catalogue or the tool's
    /// schema may have respelt it.
    fn argument(&self, name: &str) -> Option<&'a Value> {
        let mut arguments = self.arguments?.iter();
        let (_, value) = arguments.find(|(key, _)| is_same_name(key, name))?;
        Some(value)
    }

    /// Replaces a leading `~` or `$HOME`. Returns `None` if that folder is not known, which is
    /// always so for another user's, as in `~name/x`.
    fn expand_home(&self, name: &str) -> Option<PathBuf> {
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

/// The path in a `file://` URL, which some tools accept instead of a path.
fn file_url_path(text: &str) -> Option<String> {
    let scheme = text.get(..FILE_SCHEME.len())?;
    if scheme.eq_ignore_ascii_case(FILE_SCHEME) {
        urls::parse(text).file
    } else {
        None
    }
}
