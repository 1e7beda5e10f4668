//! Tells whether a folder's files have changed, without reading them.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::walk;

/// The metadata of each file that loading would look at, by the index of its folder and its
/// path within that.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Fingerprint(BTreeMap<(usize, PathBuf), Stamp>);

/// The part of a file's metadata that changes when the file does.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub(super) struct Stamp {
    size: u64,
    modified: Option<SystemTime>,
    inode: Inode,
}

/// A file's inode and the time of its last change. Unlike the time of modification, these cannot
/// be put back by `cp -p`. They are zero on systems other than Unix.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
struct Inode {
    number: u64,
    changed_seconds: i64,
    changed_nanos: i64,
}

impl Fingerprint {
    pub(super) fn of<'a>(folders: impl Iterator<Item = &'a PathBuf>) -> Self {
        let mut files = BTreeMap::new();
        for (index, folder) in folders.enumerate() {
            for entry in walk::list(folder) {
                let stamp = match &entry.metadata {
                    Ok(metadata) => Stamp::of(metadata),
                    Err(_) if entry.is_root() => continue,
                    // Loading reports the error. Here it is enough to see it come and go.
                    Err(_) => Stamp::default(),
                };
                files.insert((index, entry.relative_path()), stamp);
            }
        }
        Self(files)
    }

    /// Whether a file in `earlier` has since gone or shrunk.
    #[cfg(feature = "watch")]
    pub(crate) fn lacks_some_of(&self, earlier: &Self) -> bool {
        earlier
            .0
            .iter()
            .any(|(path, before)| self.0.get(path).is_none_or(|now| now.size < before.size))
    }
}

impl Stamp {
    pub(super) fn of(metadata: &Metadata) -> Self {
        Self {
            size: metadata.len(),
            modified: metadata.modified().ok(),
            inode: Inode::of(metadata),
        }
    }

    /// Whether any write after `now` is sure to give the file another stamp.
    ///
    /// Two writes within one tick of the file system's clock may not. A time in whole seconds
    /// suggests a clock that ticks once in one or two. With no time of change, nothing is sure.
    pub(super) fn is_settled(&self, now: SystemTime) -> bool {
        const FINE_TICK: Duration = Duration::from_millis(50);
        const COARSE_TICK: Duration = Duration::from_secs(3);
        let inode = &self.inode;
        let (Ok(seconds @ 1..), Ok(nanos)) = (
            u64::try_from(inode.changed_seconds),
            u32::try_from(inode.changed_nanos),
        ) else {
            return false;
        };
        let tick = if nanos == 0 { COARSE_TICK } else { FINE_TICK };
        let now = now.duration_since(UNIX_EPOCH).unwrap_or(Duration::ZERO);
        now.saturating_sub(Duration::new(seconds, nanos)) > tick
    }
}

impl Inode {
    #[cfg(unix)]
    fn of(metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self {
            number: metadata.ino(),
            changed_seconds: metadata.ctime(),
            changed_nanos: metadata.ctime_nsec(),
        }
    }

    #[cfg(not(unix))]
    fn of(_: &Metadata) -> Self {
        Self::default()
    }
}
