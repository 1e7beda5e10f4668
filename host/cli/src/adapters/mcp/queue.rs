//! Bounds the bytes that wait to be written to one side.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

/// The other side is not read from while this much waits. It then blocks, as it would on a full
/// pipe with no proxy in between.
const MAX_BACKLOG_BYTES: usize = 32 << 20;
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// How many bytes wait for one side.
#[derive(Clone, Default)]
pub(super) struct Backlog(Arc<AtomicUsize>);

impl Backlog {
    /// The text counts until the result is dropped, once it is written or cannot be.
    pub(super) fn add(&self, text: String) -> Queued {
        self.0.fetch_add(text.len(), Ordering::Relaxed);
        let backlog = self.clone();
        Queued { text, backlog }
    }

    pub(super) fn wait_for_room(&self) {
        while self.0.load(Ordering::Relaxed) > MAX_BACKLOG_BYTES {
            thread::sleep(POLL_INTERVAL);
        }
    }
}

/// A message that waits to be written.
pub(super) struct Queued {
    pub(super) text: String,
    backlog: Backlog,
}

impl Drop for Queued {
    fn drop(&mut self) {
        self.backlog.0.fetch_sub(self.text.len(), Ordering::Relaxed);
    }
}
