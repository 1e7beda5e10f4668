//! Reloads the folder when it changes.
//!
//! It polls. The system's notices follow a folder's inode and not its name, so they are lost when
//! the folder is made again or a link is swapped, and they do not come at all over a network.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::{Host, Status};
use crate::folder::Fingerprint;

const TICK: Duration = Duration::from_millis(150);
/// How many ticks the files must stand still for.
const QUIET: u32 = 1;
/// The same, if a file has gone or shrunk: a folder that is half copied may load, and allow too much.
const QUIET_AFTER_LOSS: u32 = 4;
/// A failure may not be the files' own fault, so they are tried again after this many ticks.
const RETRY: u32 = 400;

/// Keeps a host's policies in step with their folder, until it is dropped. See [`Host::watch`].
#[derive(Debug)]
#[must_use = "watching stops when this is dropped"]
pub struct Watcher(Arc<AtomicBool>);

impl Drop for Watcher {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Host {
    /// Reloads the folder whenever it changes, on a thread of its own, and then calls `tell`.
    ///
    /// A change is in force within a second of being compiled. A folder that does not load leaves the last good
    /// revision in force. The thread does not survive `fork`, so watch again in the child.
    pub fn watch(&self, tell: impl Fn(&Status) + Send + 'static) -> io::Result<Watcher> {
        let (host, stopped) = (self.clone(), Arc::new(AtomicBool::new(false)));
        let watcher = Watcher(Arc::clone(&stopped));
        std::thread::Builder::new()
            .name("callward watch".to_owned())
            .spawn(move || {
                let current = host.current();
                let (mut seen, mut still_for) = (Fingerprint::default(), 0_u32);
                while !stopped.load(Ordering::Relaxed) {
                    let start = Instant::now();
                    let files = Fingerprint::of(&current.source.folder);
                    // A very large folder is looked at less often.
                    let pause = TICK.max(start.elapsed() * 5).min(TICK * 10);
                    still_for = if files == seen {
                        still_for.wrapping_add(1)
                    } else {
                        0
                    };
                    seen = files;
                    let quiet = if current.has_lost_some(&seen) {
                        QUIET_AFTER_LOSS
                    } else {
                        QUIET
                    };
                    let is_due = !current.has_tried(&seen)
                        || (still_for % RETRY == 0 && current.status().error().is_some());
                    if still_for >= quiet && is_due {
                        tell(&current.reload(Some(&seen)));
                    }
                    std::thread::sleep(pause);
                }
            })?;
        Ok(watcher)
    }
}
