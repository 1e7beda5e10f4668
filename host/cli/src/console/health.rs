//! Notices when the store fails, or is no longer the one that the agents use.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Console;
use crate::io::terminal::{self, Safe};
use crate::open;

const POLL_INTERVAL: Duration = Duration::from_secs(2);

pub(super) const REPLACED: &str =
    "The store's file has been moved, replaced or removed. Start the console again.";

pub(crate) struct StoreLocation {
    pub(super) name: String,
    /// Its path and the identity that it had at the start, if it is a file.
    file: Option<(PathBuf, u64)>,
}

impl StoreLocation {
    /// The store must be open already, so that its file exists.
    pub(crate) fn new(location: &Path) -> Self {
        Self {
            name: open::shown(location),
            file: identity(location).map(|identity| (location.to_owned(), identity)),
        }
    }

    /// A connection goes on reading a file that has been replaced, in which nothing is ever asked.
    pub(super) fn is_replaced(&self) -> bool {
        let file = self.file.as_ref();
        file.is_some_and(|(path, at_start)| identity(path) != Some(*at_start))
    }
}

/// The file is not opened for this, since closing it would drop SQLite's locks on it.
#[cfg(unix)]
fn identity(path: &Path) -> Option<u64> {
    use std::os::unix::fs::MetadataExt;
    Some(path.metadata().ok()?.ino())
}

/// Elsewhere, a file that is open cannot be replaced.
#[cfg(not(unix))]
fn identity(_: &Path) -> Option<u64> {
    None
}

/// Says on standard error when the store starts to fail and when it is back, for ever.
pub(super) fn report(console: &Console) {
    let mut was_failing = false;
    loop {
        let failure = if console.location.is_replaced() {
            Some(REPLACED.to_owned())
        } else {
            console.access.grants().err().map(|error| error.to_string())
        };
        match &failure {
            Some(why) if !was_failing => terminal::note(format_args!("callward: {}", Safe(why))),
            None if was_failing => terminal::note(format_args!("callward: the store is back.")),
            _ => {}
        }
        was_failing = failure.is_some();
        std::thread::sleep(POLL_INTERVAL);
    }
}
