//! Loading the folder again while the host runs.

use std::path::PathBuf;
use std::sync::Arc;

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::folder::{Fingerprint, Folder, LoadError, Problem};
use crate::fork;
use crate::id::Revision;
use crate::sandbox::{Compiler, Progress};

/// How many times a folder that changes while it is read is read again.
const ATTEMPTS: usize = 3;

/// Where a folder is loaded from, and how.
pub(crate) struct Source {
    pub(crate) folder: PathBuf,
    pub(crate) cache: Option<PathBuf>,
    pub(crate) progress: Option<Progress>,
    pub(crate) is_short_lived: bool,
    /// The name and the TOML of each policy that is not in the folder.
    pub(crate) extra: Vec<(String, String)>,
}

/// The revision in force. A decision takes it once, and so sees one whole revision.
pub(crate) struct Current {
    pub(crate) folder: ArcSwap<Folder>,
    pub(crate) source: Source,
    /// The files as they were at the last attempt to load. It is locked while loading.
    tried: Mutex<Fingerprint>,
    error: Mutex<Option<LoadError>>,
}

/// Which revision is in force, and why it is not the one on disk.
///
/// Its JSON is `{revision, problems, warnings}`, with each problem and warning as a line of text.
#[derive(Clone, Debug)]
pub struct Status {
    revision: Revision,
    error: Option<LoadError>,
    warnings: Vec<Problem>,
}

impl Source {
    /// Gives only a folder that stood still while it was read, so never a part of one revision with a part of another.
    fn load(
        &self,
        previous: Option<&Folder>,
        files: &mut Fingerprint,
    ) -> Result<Folder, LoadError> {
        let compiler = Compiler::new(
            self.cache.as_deref(),
            Some(&self.folder),
            self.progress.clone(),
        )
        .short_lived(self.is_short_lived);
        let loaded = Folder::load(&self.folder, &self.extra, &compiler, previous, files);
        if std::mem::replace(files, Fingerprint::of(&self.folder)) == *files {
            return loaded;
        }
        Err(LoadError::new(vec![Problem::in_file(
            &self.folder,
            "it changed while it was being read",
        )]))
    }

    fn load_steadily(
        &self,
        previous: Option<&Folder>,
        files: &mut Fingerprint,
    ) -> Result<Folder, LoadError> {
        *files = Fingerprint::of(&self.folder);
        for _ in 1..ATTEMPTS {
            let before = files.clone();
            let loaded = self.load(previous, files);
            if before == *files {
                return loaded;
            }
        }
        self.load(previous, files)
    }
}

impl Current {
    pub(crate) fn load(mut source: Source) -> Result<Self, LoadError> {
        let _delay = fork::delay();
        let mut files = Fingerprint::default();
        let folder = ArcSwap::from_pointee(source.load_steadily(None, &mut files)?);
        // The process may change its working directory later.
        source.folder = std::path::absolute(&source.folder).unwrap_or(source.folder);
        Ok(Self {
            folder,
            source,
            tried: Mutex::new(files),
            error: Mutex::new(None),
        })
    }

    /// With `settled`, only those very files are loaded: the watcher has seen them stand still.
    pub(crate) fn reload(&self, settled: Option<&Fingerprint>) -> Status {
        let _delay = fork::delay();
        let (mut tried, previous) = (self.tried.lock(), self.folder.load_full());
        let loaded = match settled {
            Some(files) => {
                *tried = files.clone();
                self.source.load(Some(&previous), &mut files.clone())
            }
            None => self.source.load_steadily(Some(&previous), &mut tried),
        };
        let error = loaded
            .map(|folder| self.folder.store(Arc::new(folder)))
            .err();
        *self.error.lock() = error;
        let status = self.status();
        super::telemetry::reloaded(&status);
        status
    }

    /// Whether these are the files of the last attempt to load.
    #[cfg(feature = "watch")]
    pub(crate) fn has_tried(&self, files: &Fingerprint) -> bool {
        let _delay = fork::delay();
        *self.tried.lock() == *files
    }

    /// Whether a file of the revision in force is gone from these, or is smaller.
    #[cfg(feature = "watch")]
    pub(crate) fn has_lost_some(&self, files: &Fingerprint) -> bool {
        let _delay = fork::delay();
        files.lacks_some_of(&self.folder.load().files)
    }

    pub(crate) fn status(&self) -> Status {
        let _delay = fork::delay();
        let folder = self.folder.load();
        Status {
            error: self.error.lock().clone(),
            revision: folder.revision,
            warnings: folder.warnings.clone(),
        }
    }
}

impl Status {
    /// The digest of the revision in force.
    pub fn revision(&self) -> &str {
        self.revision.as_str()
    }

    /// Why the last attempt to load the folder failed, if it did. The last good revision is then still in force.
    pub fn error(&self) -> Option<&LoadError> {
        self.error.as_ref()
    }

    /// The likely mistakes in the revision in force. With `strict = true` in `callward.toml`, each stops it from loading.
    pub fn warnings(&self) -> &[Problem] {
        &self.warnings
    }
}

impl Serialize for Status {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let problems: Vec<_> = self
            .error
            .iter()
            .flat_map(LoadError::problems)
            .map(Problem::to_string)
            .collect();
        let mut map = serializer.serialize_map(Some(3))?;
        map.serialize_entry("revision", self.revision())?;
        map.serialize_entry("problems", &problems)?;
        map.serialize_entry(
            "warnings",
            &self
                .warnings
                .iter()
                .map(Problem::to_string)
                .collect::<Vec<_>>(),
        )?;
        map.end()
    }
}
