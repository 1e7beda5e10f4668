//! All of a host's folders, loaded together.

use std::path::PathBuf;
use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::loader::Loader;
use super::usage::Labels;
use super::{Expected, Fingerprint, Folder, HostSettings, LoadError, OwnFiles, Policy, Problem};
use crate::id::Revision;
use crate::sandbox::Compiler;
use crate::state::Layer;

const MAX_FOLDERS: u8 = 16;

/// What a host is to load.
pub(crate) struct Recipe {
    pub(crate) first: PathBuf,
    /// The folders that can only tighten what those before them decide.
    pub(crate) later: Vec<PathBuf>,
    /// The name and the TOML of each policy that is in no folder.
    pub(crate) extra: Vec<(String, String)>,
    /// See [`HostBuilder::partition`](crate::HostBuilder::partition).
    pub(crate) partition: String,
    /// The file of an SQLite store.
    pub(crate) store_file: Option<PathBuf>,
    /// callward's own files, apart from the folders and the store.
    pub(crate) own_files: Vec<PathBuf>,
    /// Set if the host is to judge only certain events.
    pub(crate) expected: Option<Expected>,
}

impl Recipe {
    pub(crate) fn folders(&self) -> impl Iterator<Item = &PathBuf> {
        std::iter::once(&self.first).chain(&self.later)
    }

    pub(super) fn own_files(&self) -> OwnFiles {
        let others = self.folders().chain(&self.own_files);
        OwnFiles::new(self.store_file.as_deref(), others)
    }

    /// The files of all the folders, as they are now.
    pub(crate) fn fingerprint(&self) -> Fingerprint {
        Fingerprint::of(self.folders())
    }

    /// Makes it hold even if the process changes its working directory.
    pub(crate) fn make_absolute(&mut self) {
        let folders = std::iter::once(&mut self.first).chain(&mut self.later);
        for path in folders.chain(&mut self.own_files) {
            if let Ok(absolute) = std::path::absolute(&path) {
                *path = absolute;
            }
        }
    }
}

/// One revision of a host's folders. It never changes.
pub(crate) struct Snapshot {
    pub(crate) first: Folder,
    pub(crate) later: Vec<Arc<Folder>>,
    /// The digest of all that was loaded.
    pub(crate) revision: Revision,
    /// The folders' files, as they were when they were loaded.
    pub(crate) files: Fingerprint,
    /// The problems of the later folders that were kept as they were before.
    pub(crate) error: Option<LoadError>,
    /// If this is set, it may lack the policies that judge any other event.
    pub(super) expected: Option<Expected>,
}

impl Snapshot {
    /// Loads every folder, or fails with the problems of them all.
    ///
    /// A later folder that fails is taken from `previous`, so that it cannot hold the first back.
    pub(crate) fn load(
        recipe: &Recipe,
        compiler: &Compiler,
        previous: Option<&Self>,
        files: &Fingerprint,
    ) -> Result<Self, LoadError> {
        let own_files = &recipe.own_files();
        let loader = |layer| Loader {
            compiler,
            own_files,
            layer,
            expected: recipe.expected.as_ref(),
        };
        let labels = &mut Labels::default();
        let first = Folder::load(
            &recipe.first,
            &recipe.extra,
            &loader(Layer::FIRST),
            previous,
            labels,
        );
        let mut problems = first.as_ref().err().cloned().unwrap_or_default();
        let mut later = Vec::new();
        let mut of_kept_folders = Vec::new();
        let mut layers = (1..MAX_FOLDERS).map(Layer);
        for (index, path) in recipe.later.iter().enumerate() {
            let Some(layer) = layers.next() else {
                let message = format!("there are more than {MAX_FOLDERS} folders");
                problems.push(Problem::in_file(path, message).with_help("merge some of them"));
                break;
            };
            let before = previous.and_then(|previous| previous.later.get(index));
            match (
                Folder::load(path, &[], &loader(layer), previous, labels),
                before,
            ) {
                (Ok(folder), _) => later.push(Arc::new(folder)),
                (Err(found), Some(before)) => {
                    later.push(Arc::clone(before));
                    of_kept_folders.extend(found);
                }
                (Err(found), None) => problems.extend(found),
            }
        }
        if let Ok(first) = &first {
            problems.extend(taken_names(recipe, first, &later));
        }
        let (Ok(first), true) = (first, problems.is_empty()) else {
            problems.extend(of_kept_folders);
            return Err(LoadError::new(problems));
        };
        Ok(Self {
            error: (!of_kept_folders.is_empty()).then(|| LoadError::new(of_kept_folders)),
            ..Self::new(recipe, first, later, files)
        })
    }

    pub(super) fn new(
        recipe: &Recipe,
        mut first: Folder,
        later: Vec<Arc<Folder>>,
        files: &Fingerprint,
    ) -> Self {
        first.settings.tenant.partition = recipe.partition.as_str().into();
        for folder in &later {
            first.settings.tighten_by(&folder.settings);
        }
        Self {
            revision: revision(&first, &later),
            first,
            later,
            files: files.clone(),
            error: None,
            expected: recipe.expected.clone(),
        }
    }

    pub(crate) fn folders(&self) -> impl Iterator<Item = &Folder> {
        std::iter::once(&self.first).chain(self.later.iter().map(Arc::as_ref))
    }

    /// The settings that hold for a whole decision, and for the store.
    pub(crate) fn settings(&self) -> &HostSettings {
        &self.first.settings
    }

    /// The policy with this name, and its folder.
    pub(crate) fn policy(&self, name: &str) -> Option<(&Folder, &Arc<Policy>)> {
        self.folders()
            .find_map(|folder| Some((folder, folder.policy(name)?)))
    }

    /// Tells this host from others that judge the same events.
    pub(crate) fn identity(&self) -> String {
        let mut parts = vec![self.settings().tenant.partition.as_str()];
        parts.extend(self.folders().map(|folder| folder.path_digest.as_str()));
        parts.join(" ")
    }

    pub(crate) fn warnings(&self) -> Vec<Problem> {
        let warnings = self.folders().flat_map(|folder| &folder.warnings);
        warnings.cloned().collect()
    }
}

/// A subfolder `2` of the first folder can give a policy the name that one of the second has.
fn taken_names(recipe: &Recipe, first: &Folder, later: &[Arc<Folder>]) -> Vec<Problem> {
    let mut problems = Vec::new();
    for policy in later.iter().flat_map(|folder| folder.policies.iter()) {
        let name = &policy.owner.policy;
        if first.policy(name).is_some() {
            let message = format!("the name `{name}` is that of a later folder's policy too");
            let problem = Problem::in_file(&recipe.first, message);
            problems.push(problem.with_help("rename the subfolder whose name is a number"));
        }
    }
    problems
}

/// A folder that stands alone has its own revision.
fn revision(first: &Folder, later: &[Arc<Folder>]) -> Revision {
    if later.is_empty() {
        return first.revision;
    }
    let mut digest = Sha256::new_with_prefix(first.revision.as_str());
    for folder in later {
        digest.update(folder.revision.as_str());
    }
    Revision::of(&digest.finalize())
}
