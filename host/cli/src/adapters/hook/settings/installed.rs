//! Finds the hooks that are installed.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Parser;
use serde_json::Value;

use super::json::{self, Document};
use super::{plugin, project_files};
use crate::adapters::hook::runtime::Form;
use crate::adapters::hook::{HookArguments, Runtime, Scope, Setup, runtimes};
use crate::io::files;

/// callward's entry for one event.
pub(crate) struct Entry {
    pub(crate) event: &'static str,
    /// The index of its group in the event's list, and its own in that group.
    pub(crate) place: (usize, usize),
    pub(crate) matcher: Option<String>,
    /// The entry as it is written.
    pub(crate) fields: Value,
    pub(crate) program: String,
    /// What follows `hook RUNTIME`.
    pub(crate) options: Vec<String>,
}

/// A file of settings that holds callward's hook, or may.
pub(crate) struct Installed {
    pub(crate) runtime: &'static Runtime,
    pub(crate) scope: Scope,
    pub(crate) file: PathBuf,
    /// There is at least one, unless the file cannot be read.
    pub(crate) entries: Vec<Entry>,
    pub(super) error: Option<anyhow::Error>,
}

impl Installed {
    /// A runtime's hooks, for a session that starts in the folder `start`.
    pub(crate) fn all(runtime: &'static Runtime, start: &Path) -> Vec<Self> {
        let mut places = Vec::new();
        for scope in [Scope::System, Scope::User] {
            places.extend(super::path(runtime, scope).map(|file| (scope, file)));
        }
        let format = &runtime.settings;
        for name in std::iter::once(format.project_file).chain(format.other_project_file) {
            for file in project_files(start, name) {
                // In the home folder, the project's file is the user's.
                let real = |file: &Path| file.canonicalize().ok();
                if places.iter().all(|(_, known)| real(known) != real(&file)) {
                    places.push((Scope::Project, file));
                }
            }
        }
        let read = |(scope, file)| Self::read(runtime, scope, file);
        places.into_iter().filter_map(read).collect()
    }

    /// Returns `None` if the file surely has no hook of callward's.
    pub(crate) fn read(runtime: &'static Runtime, scope: Scope, file: PathBuf) -> Option<Self> {
        let (entries, error) = match entries(runtime, &file) {
            Ok(entries) if entries.is_empty() => return None,
            Ok(entries) => (entries, None),
            Err(_) if files::read_text(&file).is_ok_and(|text| !text.contains("callward")) => {
                return None;
            }
            Err(error) => (Vec::new(), Some(error)),
        };
        Some(Self {
            runtime,
            scope,
            file,
            entries,
            error,
        })
    }

    /// The project whose settings these are, if they are a project's.
    pub(crate) fn project(&self) -> Option<&Path> {
        let depth = Path::new(self.runtime.settings.project_file).iter().count();
        let project = self.file.ancestors().nth(depth);
        project.filter(|_| self.scope == Scope::Project)
    }

    /// What the hook judges with. It is `None` if its options cannot be read.
    pub(crate) fn setup(&self, start: &Path) -> Option<Setup> {
        let arguments = HookArguments::try_parse_from(&self.entries.first()?.options).ok()?;
        Some(arguments.setup(self.runtime, self.project().unwrap_or(start)))
    }

    /// The command that does this to the hook, such as `install`.
    pub(crate) fn command_to(&self, action: &str) -> String {
        let sudo = if self.scope == Scope::System {
            "sudo "
        } else {
            ""
        };
        let flag = self.scope.flag().map(|flag| format!(" {flag}"));
        let flag = flag.unwrap_or_default();
        format!("{sudo}callward hook {action} {}{flag}", self.runtime.name)
    }
}

fn entries(runtime: &Runtime, file: &Path) -> Result<Vec<Entry>> {
    match &runtime.settings.form {
        Form::Json(form) => {
            let settings = Document::read(file, form.allows_comments)?.value();
            Ok(json::entries(&settings, form, runtime))
        }
        Form::Plugin(_) => plugin::entries(file, runtime),
    }
}

/// The setup of each hook that is installed here, with the scope of its file.
fn setups() -> Vec<(Scope, Setup)> {
    let start = std::env::current_dir().unwrap_or_default();
    let hooks = runtimes::ALL
        .iter()
        .flat_map(|runtime| Installed::all(runtime, &start));
    hooks
        .filter_map(|hook| Some((hook.scope, hook.setup(&start)?)))
        .collect()
}

/// The store that every installed hook names. A project's hook alone does not count, since a
/// repository could then choose whose answers hold.
pub(crate) fn installed_store() -> Option<PathBuf> {
    let setups = setups();
    let (_, own) = setups.iter().find(|(scope, _)| *scope != Scope::Project)?;
    let is_shared = setups.iter().all(|(_, setup)| setup.store == own.store);
    own.store.clone().filter(|_| is_shared)
}

/// The folders of the first installed hook that names any, and that is not a project's.
pub(crate) fn installed_folders() -> Option<Vec<PathBuf>> {
    let names_folders =
        |(scope, setup): &(Scope, Setup)| *scope != Scope::Project && !setup.folders.is_empty();
    let (_, setup) = setups().into_iter().find(names_folders)?;
    Some(setup.folders)
}
