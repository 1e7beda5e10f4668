//! Reloads the folder when it changes.
//!
//! It polls. The system's notices follow a folder's inode and not its name, so they are lost when
//! the folder is made again or a link is swapped, and they do not come at all over a network.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::reload::Current;
use super::{Host, Status};
use crate::folder::Fingerprint;

/// The usual pause between two looks at the folder.
const MIN_PAUSE: Duration = Duration::from_millis(150);
/// A very large folder is looked at less often: the pause is this many times as long as a look.
const PAUSE_FACTOR: u32 = 5;
const MAX_PAUSE: Duration = Duration::from_millis(1500);

/// For how many looks the files must be unchanged before they are loaded.
const QUIET_LOOKS: u32 = 1;
/// The same, if a file has gone or shrunk. A folder that is half copied may load, and allow too
/// much.
const QUIET_LOOKS_AFTER_LOSS: u32 = 4;
/// A failure may not be the files' own fault, so they are tried again after this many looks.
const LOOKS_BEFORE_RETRY: u32 = 400;

/// Keeps a host's policies in step with their folder, until it is dropped. See [`Host::watch`].
#[derive(Debug)]
#[must_use = "watching stops when this is dropped"]
pub struct Watcher {
    is_stopped: Arc<AtomicBool>,
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::Relaxed);
    }
}

impl Host {
    /// Reloads the folder whenever it changes, on a thread of its own, and then calls `tell`.
    ///
    /// A change is in force within a second of being compiled. A folder that does not load leaves
    /// the last good revision in force. The thread does not survive `fork`, so watch again in the
    /// child.
    ///
    /// # Errors
    ///
    /// Fails if the thread cannot be started.
    pub fn watch(&self, tell: impl Fn(&Status) + Send + 'static) -> io::Result<Watcher> {
        let watcher = Watcher {
            is_stopped: Arc::default(),
        };
        let is_stopped = Arc::clone(&watcher.is_stopped);
        let host = self.clone();
        std::thread::Builder::new()
            .name("callward watch".to_owned())
            .spawn(move || watch(&host.current, &is_stopped, tell))?;
        Ok(watcher)
    }
}

fn watch(current: &Current, is_stopped: &AtomicBool, tell: impl Fn(&Status)) {
    let mut files = Fingerprint::default();
    let mut unchanged_looks = 0_u32;
    while !is_stopped.load(Ordering::Relaxed) {
        let start = Instant::now();
        let files_now = current.source.recipe.fingerprint();
        let pause = (start.elapsed() * PAUSE_FACTOR).clamp(MIN_PAUSE, MAX_PAUSE);
        if files_now == files {
            unchanged_looks = unchanged_looks.wrapping_add(1);
        } else {
            unchanged_looks = 0;
            files = files_now;
        }
        if is_reload_due(current, &files, unchanged_looks) {
            tell(&current.reload_exactly(&files));
        }
        std::thread::sleep(pause);
    }
}

fn is_reload_due(current: &Current, files: &Fingerprint, unchanged_looks: u32) -> bool {
    let quiet_looks = if current.has_lost_some(files) {
        QUIET_LOOKS_AFTER_LOSS
    } else {
        QUIET_LOOKS
    };
    if unchanged_looks < quiet_looks {
        return false;
    }
    if !current.has_tried(files) {
        return true;
    }
    unchanged_looks.is_multiple_of(LOOKS_BEFORE_RETRY) && current.status().error().is_some()
}
