//! Loading the folder, and loading it again while the host runs.

use std::sync::Arc;

use arc_swap::ArcSwap;
use parking_lot::Mutex;

use super::{Status, telemetry};
use crate::folder::{Fingerprint, Listing, LoadError, Problem, Recipe, Snapshot};
use crate::fork;
use crate::sandbox::{Compiler, Compiling};

/// How many times a folder is read at most, if it keeps changing while it is read.
const MAX_READS: usize = 3;

/// Where a folder is loaded from, and how.
pub(super) struct Source {
    pub(super) recipe: Recipe,
    pub(super) compiling: Compiling,
}

/// One attempt to load the folder.
struct Attempt {
    loaded: Result<Snapshot, LoadError>,
    /// The folder's files, as they were when the attempt ended.
    files: Fingerprint,
}

impl Source {
    fn compiler(&self) -> Compiler {
        let folders: Vec<_> = self.recipe.folders().collect();
        Compiler::new(self.compiling.clone(), &folders)
    }

    /// Loads the folder for the first time. A host for certain events may need just a part of it.
    fn load_first(&self) -> Attempt {
        let recipe = &self.recipe;
        let Some(mut listing) = recipe.expected.as_ref().and_then(|_| Listing::of(recipe)) else {
            return self.load(None);
        };
        let compiler = self.compiler();
        if let Some(part) = listing.load_part(recipe, &compiler) {
            return Attempt {
                files: part.files.clone(),
                loaded: Ok(part),
            };
        }
        let attempt = self.load(None);
        if let Ok(whole) = &attempt.loaded {
            listing.summarize(whole, recipe, &compiler);
        }
        attempt
    }

    /// Loads the folder, whose files are now as in `files`.
    ///
    /// It fails if they have changed by the end, so it never mixes parts of two revisions.
    fn load_once(&self, previous: Option<&Snapshot>, files: &Fingerprint) -> Attempt {
        let mut loaded = Snapshot::load(&self.recipe, &self.compiler(), previous, files);
        let files_after = self.recipe.fingerprint();
        if files_after != *files {
            let problem =
                Problem::in_file(&self.recipe.first, "it changed while it was being read");
            loaded = Err(LoadError::new(vec![problem]));
        }
        Attempt {
            loaded,
            files: files_after,
        }
    }

    /// Loads the folder, and starts again if it changed meanwhile.
    fn load(&self, previous: Option<&Snapshot>) -> Attempt {
        let mut files = self.recipe.fingerprint();
        for _ in 1..MAX_READS {
            let attempt = self.load_once(previous, &files);
            if attempt.files == files {
                return attempt;
            }
            files = attempt.files;
        }
        self.load_once(previous, &files)
    }
}

/// The revision in force. A decision takes it once, and so sees one whole revision.
pub(super) struct Current {
    pub(super) snapshot: ArcSwap<Snapshot>,
    pub(super) source: Source,
    /// The files as they were at the last attempt to load. It is locked while loading.
    tried: Mutex<Fingerprint>,
    /// Why that attempt failed, if it did.
    error: Mutex<Option<LoadError>>,
}

impl Current {
    pub(super) fn load(mut source: Source) -> Result<Self, LoadError> {
        let _delay = fork::delay();
        let attempt = source.load_first();
        let snapshot = attempt.loaded?;
        source.recipe.make_absolute();
        Ok(Self {
            snapshot: ArcSwap::from_pointee(snapshot),
            source,
            tried: Mutex::new(attempt.files),
            error: Mutex::new(None),
        })
    }

    /// Loads the folder as it is now.
    pub(super) fn reload(&self) -> Status {
        let _delay = fork::delay();
        let mut tried = self.tried.lock();
        let attempt = self.source.load(Some(&self.snapshot.load_full()));
        *tried = attempt.files;
        self.take_up(attempt.loaded)
    }

    /// Loads the folder only if it still has these files, which the watcher has seen stand still.
    #[cfg(feature = "watch")]
    pub(super) fn reload_exactly(&self, files: &Fingerprint) -> Status {
        let _delay = fork::delay();
        let mut tried = self.tried.lock();
        *tried = files.clone();
        let attempt = self
            .source
            .load_once(Some(&self.snapshot.load_full()), files);
        self.take_up(attempt.loaded)
    }

    /// Puts a folder in force, or notes why there is none to.
    fn take_up(&self, loaded: Result<Snapshot, LoadError>) -> Status {
        let error = match loaded {
            Ok(snapshot) => {
                let error = snapshot.error.clone();
                self.snapshot.store(Arc::new(snapshot));
                error
            }
            Err(error) => Some(error),
        };
        *self.error.lock() = error;
        let status = self.status();
        telemetry::reloaded(&status);
        status
    }

    /// Whether these are the files of the last attempt to load.
    #[cfg(feature = "watch")]
    pub(super) fn has_tried(&self, files: &Fingerprint) -> bool {
        let _delay = fork::delay();
        *self.tried.lock() == *files
    }

    /// Whether a file of the revision in force is gone from these, or is smaller.
    #[cfg(feature = "watch")]
    pub(super) fn has_lost_some(&self, files: &Fingerprint) -> bool {
        let _delay = fork::delay();
        files.lacks_some_of(&self.snapshot.load().files)
    }

    pub(super) fn status(&self) -> Status {
        let _delay = fork::delay();
        let snapshot = self.snapshot.load();
        Status {
            error: self.error.lock().clone(),
            revision: snapshot.revision,
            warnings: snapshot.warnings(),
        }
    }
}
