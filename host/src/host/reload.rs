//! Loading the folder, and loading it again while the host runs.

use std::path::PathBuf;
use std::sync::Arc;

use arc_swap::ArcSwap;
use parking_lot::Mutex;

use super::{Status, telemetry};
use crate::folder::{Fingerprint, Folder, LoadError, Problem};
use crate::fork;
use crate::sandbox::{Compiler, Progress};

/// How many times a folder is read at most, if it keeps changing while it is read.
const MAX_READS: usize = 3;

/// Where a folder is loaded from, and how.
pub(super) struct Source {
    pub(super) folder: PathBuf,
    pub(super) cache: Option<PathBuf>,
    pub(super) progress: Option<Progress>,
    pub(super) is_short_lived: bool,
    /// The name and the TOML of each policy that is not in the folder.
    pub(super) extra: Vec<(String, String)>,
}

/// One attempt to load the folder.
struct Attempt {
    loaded: Result<Folder, LoadError>,
    /// The folder's files, as they were when the attempt ended.
    files: Fingerprint,
}

impl Source {
    /// Loads the folder, whose files are now as in `files`.
    ///
    /// It fails if they have changed by the end, so it never mixes parts of two revisions.
    fn load_once(&self, previous: Option<&Folder>, files: &Fingerprint) -> Attempt {
        let cache = self.cache.as_deref();
        let compiler = Compiler::new(cache, Some(&self.folder), self.progress.clone())
            .short_lived(self.is_short_lived);
        let mut loaded = Folder::load(&self.folder, &self.extra, &compiler, previous, files);
        let files_after = Fingerprint::of(&self.folder);
        if files_after != *files {
            let problem = Problem::in_file(&self.folder, "it changed while it was being read");
            loaded = Err(LoadError::new(vec![problem]));
        }
        Attempt {
            loaded,
            files: files_after,
        }
    }

    /// Loads the folder, and starts again if it changed meanwhile.
    fn load(&self, previous: Option<&Folder>) -> Attempt {
        let mut files = Fingerprint::of(&self.folder);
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
    pub(super) folder: ArcSwap<Folder>,
    pub(super) source: Source,
    /// The files as they were at the last attempt to load. It is locked while loading.
    tried: Mutex<Fingerprint>,
    /// Why that attempt failed, if it did.
    error: Mutex<Option<LoadError>>,
}

impl Current {
    pub(super) fn load(mut source: Source) -> Result<Self, LoadError> {
        let _delay = fork::delay();
        let attempt = source.load(None);
        let folder = attempt.loaded?;
        // The process may change its working directory before a reload.
        if let Ok(absolute) = std::path::absolute(&source.folder) {
            source.folder = absolute;
        }
        Ok(Self {
            folder: ArcSwap::from_pointee(folder),
            source,
            tried: Mutex::new(attempt.files),
            error: Mutex::new(None),
        })
    }

    /// Loads the folder as it is now.
    pub(super) fn reload(&self) -> Status {
        let _delay = fork::delay();
        let mut tried = self.tried.lock();
        let attempt = self.source.load(Some(&self.folder.load_full()));
        *tried = attempt.files;
        self.take_up(attempt.loaded)
    }

    /// Loads the folder only if it still has these files, which the watcher has seen stand still.
    #[cfg(feature = "watch")]
    pub(super) fn reload_exactly(&self, files: &Fingerprint) -> Status {
        let _delay = fork::delay();
        let mut tried = self.tried.lock();
        *tried = files.clone();
        let attempt = self.source.load_once(Some(&self.folder.load_full()), files);
        self.take_up(attempt.loaded)
    }

    /// Puts a folder in force, or notes why there is none to.
    fn take_up(&self, loaded: Result<Folder, LoadError>) -> Status {
        let error = match loaded {
            Ok(folder) => {
                self.folder.store(Arc::new(folder));
                None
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
        files.lacks_some_of(&self.folder.load().files)
    }

    pub(super) fn status(&self) -> Status {
        let _delay = fork::delay();
        let folder = self.folder.load();
        Status {
            error: self.error.lock().clone(),
            revision: folder.revision,
            warnings: folder.warnings.clone(),
        }
    }
}
