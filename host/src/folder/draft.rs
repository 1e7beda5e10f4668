//! Gives each policy the files that its `[data]` names, and reports the files that nothing uses.
//!
//! A `.toml` file may be settings or data. It is data if a policy names it and it is no policy
//! itself, so naming a file can never turn a policy off.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path};
use std::sync::Arc;

use super::document::{Document, child_pointer};
use super::files::{self, File, FolderFiles, PolicyFiles};
use super::problem::nearest;
use super::walk::{self, Entry};
use super::{Problem, data, text};

/// A policy's files, and its settings as far as they have been read.
pub(super) struct Draft {
    pub(super) files: PolicyFiles,
    pub(super) document: Result<Document, Problem>,
}

impl Draft {
    fn new(files: PolicyFiles) -> Self {
        let document = Document::parse(files.settings().map(Arc::as_ref));
        Self { files, document }
    }

    /// Whether it has logic. If not, it is a data file or a mistake.
    fn has_logic(&self) -> bool {
        let has = |pointer| self.document.as_ref().is_ok_and(|toml| toml.has(pointer));
        self.files.sources().next().is_some() || has("/builtin") || (has("/rules") && has("/on"))
    }

    /// Whether its settings cannot be parsed, and have this text in them.
    fn is_broken_and_mentions(&self, name: &str) -> bool {
        let (Err(_), Some(file)) = (&self.document, self.files.settings()) else {
            return false;
        };
        text::decode(file).is_ok_and(|text| text.contains(name))
    }
}

/// Takes the policies out of a folder's files, by name.
pub(super) fn gather(
    folder: &mut FolderFiles,
    problems: &mut Vec<Problem>,
) -> BTreeMap<String, Draft> {
    let policies = std::mem::take(&mut folder.policies).into_iter();
    let (mut drafts, without_logic): (BTreeMap<_, _>, BTreeMap<_, _>) = policies
        .map(|(name, files)| (name, Draft::new(files)))
        .partition(|(_, draft)| draft.has_logic());

    let mut candidates = Candidates {
        unread: &folder.others,
        folder_bytes: &mut folder.bytes,
        read: BTreeMap::new(),
        used: BTreeSet::new(),
    };
    for (name, draft) in &without_logic {
        if let Some(file) = draft.files.settings() {
            candidates
                .read
                .insert(path_in_folder(name, file), Arc::clone(file));
        }
    }
    for (name, draft) in &mut drafts {
        candidates.attach(name, draft);
    }
    // What is left of them is loaded as a policy, which says what it lacks.
    for (name, mut draft) in without_logic {
        let settings = draft.files.settings();
        if !settings.is_some_and(|file| candidates.used.contains(&path_in_folder(&name, file))) {
            candidates.attach(&name, &mut draft);
            drafts.insert(name, draft);
        }
    }

    for (path, entry) in &folder.others {
        if candidates.used.contains(path) || entry.is_about_a_repository() {
            continue;
        }
        let name = files::file_name(entry);
        if !drafts
            .values()
            .any(|each| each.is_broken_and_mentions(&name))
        {
            problems.push(files::not_enforced(entry));
        }
    }
    drafts
}

/// A policy's name with the extension of this file, as that is spelt.
fn path_in_folder(name: &str, file: &File) -> String {
    let extension = file.path.extension().unwrap_or("".as_ref());
    format!("{name}.{}", extension.display())
}

/// The files that can be data, by their path in the folder.
struct Candidates<'a> {
    unread: &'a BTreeMap<String, Entry>,
    folder_bytes: &'a mut usize,
    read: BTreeMap<String, Arc<File>>,
    used: BTreeSet<String>,
}

impl Candidates<'_> {
    /// Takes `[data]` from a policy's settings, and leaves its problems there.
    fn attach(&mut self, policy: &str, draft: &mut Draft) {
        let Ok(document) = &mut draft.document else {
            return;
        };
        let Some(table) = document.take::<BTreeMap<String, String>>("data") else {
            return;
        };
        for (key, written) in table {
            let pointer = child_pointer("/data", &key);
            if document.has(&child_pointer("/config", &key)) {
                let message = format!("`{key}` is in both [config] and [data]");
                document.refuse(&pointer, &message, "rename one of them");
            }
            let Some(path) = resolve(policy, &written) else {
                let message = format!("`{written}` is not within the policies folder");
                let help = "give a path from the folder of this file, such as \"hosts.txt\"";
                document.refuse(&pointer, &message, help);
                continue;
            };
            match self.take(&path) {
                Ok(Some(file)) => {
                    draft.files.data.insert(key, file);
                }
                Ok(None) => {
                    let message = format!("there is no data file `{path}` in the folder");
                    document.refuse(&pointer, &message, &self.help_for_missing(&path));
                }
                Err(problem) => document.problems.push(problem),
            }
        }
    }

    fn take(&mut self, path: &str) -> Result<Option<Arc<File>>, Problem> {
        self.used.insert(path.to_owned());
        if !self.read.contains_key(path)
            && let Some(entry) = self.unread.get(path)
        {
            let size = entry.metadata.as_ref().map_or(0, |file| file.len());
            data::check_size(&entry.path, size)?;
            let file = files::read_entry(entry, None, self.folder_bytes)?;
            self.read.insert(path.to_owned(), Arc::new(file));
        }
        Ok(self.read.get(path).cloned())
    }

    fn help_for_missing(&self, path: &str) -> String {
        if Path::new(path).ancestors().any(walk::is_ignored) {
            return "hidden files, notes, scenarios and backups are passed over, so rename it"
                .to_owned();
        }
        let paths = self.unread.keys().chain(self.read.keys());
        let paths: Vec<_> = paths.map(String::as_str).collect();
        match nearest(path, &paths) {
            Some(near) => format!("did you mean `{near}`? A path starts at this file's folder"),
            None => "a path starts at this file's folder, and cannot name a policy's own file"
                .to_owned(),
        }
    }
}

/// The path in the folder of a file that a policy names, unless it leads out of the folder.
fn resolve(policy: &str, written: &str) -> Option<String> {
    let mut parts: Vec<_> = policy.split('/').collect();
    parts.pop();
    for component in Path::new(written).components() {
        match component {
            Component::Normal(name) => parts.push(name.to_str()?),
            Component::ParentDir => {
                parts.pop()?;
            }
            Component::CurDir => {}
            Component::RootDir | Component::Prefix(_) => return None,
        }
    }
    Some(parts.join("/"))
}
