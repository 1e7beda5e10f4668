//! Tells cheaply whether a folder's files have changed.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::files::{MAX_DEPTH, MAX_ENTRIES, is_ignored};

/// The marks of each file that loading would look at, by its path in the folder. Links are followed.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Fingerprint(BTreeMap<PathBuf, Marks>);

#[derive(Clone, Debug, Default, PartialEq)]
struct Marks {
    size: u64,
    modified: Option<SystemTime>,
    /// The inode and the time of its last change, which `cp -p` cannot put back.
    identity: (u64, i64, i64),
}

impl Fingerprint {
    pub(crate) fn of(folder: &Path) -> Self {
        let (mut files, mut waiting, mut seen) = (BTreeMap::new(), vec![PathBuf::new()], 0);
        while let Some(below) = waiting.pop() {
            let names = fs::read_dir(folder.join(&below))
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.file_name());
            for name in names
                .take(MAX_ENTRIES.saturating_sub(seen))
                .filter(|name| !is_ignored(&name.to_string_lossy()))
            {
                let path = below.join(name);
                seen += 1;
                match fs::metadata(folder.join(&path)) {
                    Ok(metadata) if metadata.is_dir() && path.iter().count() < MAX_DEPTH => {
                        waiting.push(path)
                    }
                    metadata => {
                        drop(files.insert(path, metadata.map(Marks::from).unwrap_or_default()))
                    }
                }
            }
        }
        Self(files)
    }

    /// Whether one of those files is gone from these, or is smaller.
    #[cfg(feature = "watch")]
    pub(crate) fn lacks_some_of(&self, earlier: &Self) -> bool {
        earlier
            .0
            .iter()
            .any(|(path, before)| self.0.get(path).is_none_or(|now| now.size < before.size))
    }
}

impl From<Metadata> for Marks {
    fn from(metadata: Metadata) -> Self {
        #[cfg(unix)]
        let identity = {
            use std::os::unix::fs::MetadataExt;
            (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
        };
        #[cfg(not(unix))]
        let identity = (0, 0, 0);
        Self {
            size: metadata.len(),
            modified: metadata.modified().ok(),
            identity,
        }
    }
}
