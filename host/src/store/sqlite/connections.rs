//! A store's two connections. They are closed before each `fork`, and made again when next needed.
//!
//! A child that inherits an open connection does not inherit the file's locks, but SQLite believes
//! that it still holds them. Even the child's new connections then take none, and another process
//! can delete the write-ahead log while they use it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use rusqlite::Connection;

use super::writer::Writer;
use crate::fork;

/// The connections of every store that is open in this process.
static OPEN_STORES: Mutex<Vec<Arc<Slots>>> = Mutex::new(Vec::new());

/// Holds a connection, or `None` if one has to be made first.
pub(super) type Slot<T = Connection> = Mutex<Option<T>>;

struct Slots {
    writer: Slot<Writer>,
    reader: Slot,
    /// See [`Writer::close_keeping_log`].
    keeps_log: AtomicBool,
}

pub(super) struct Connections(Arc<Slots>);

impl Connections {
    pub(super) fn new(writer: Writer) -> Self {
        let _delay = fork::delay();
        fork::BEFORE_FORK.get_or_init(|| close_all);
        let slots = Arc::new(Slots {
            writer: Mutex::new(Some(writer)),
            reader: Mutex::new(None),
            keeps_log: AtomicBool::new(false),
        });
        OPEN_STORES.lock().push(Arc::clone(&slots));
        Self(slots)
    }

    /// Writing threads queue for this one, which is fairer and quicker than SQLite's own waiting.
    pub(super) fn writer(&self) -> &Slot<Writer> {
        &self.0.writer
    }

    /// Reading needs no lock in WAL mode, so it has a connection of its own.
    pub(super) fn reader(&self) -> &Slot {
        &self.0.reader
    }

    pub(super) fn keep_log(&self) {
        self.0.keeps_log.store(true, Ordering::Relaxed);
    }
}

impl Drop for Connections {
    fn drop(&mut self) {
        let _delay = fork::delay();
        OPEN_STORES
            .lock()
            .retain(|slots| !Arc::ptr_eq(slots, &self.0));
        // The last connection to close moves the write-ahead log into the file. Only the writer is
        // allowed to do that, so the reader closes first.
        *self.reader().lock() = None;
        let Some(writer) = self.writer().lock().take() else {
            return;
        };
        // If this fails, the log stays beside the file, which loses nothing.
        drop(if self.0.keeps_log.load(Ordering::Relaxed) {
            writer.close_keeping_log()
        } else {
            writer.close()
        });
    }
}

/// Runs just before a fork, when no other thread is using a store.
fn close_all() {
    for slots in OPEN_STORES.lock().iter() {
        *slots.reader.lock() = None;
        *slots.writer.lock() = None;
    }
}
