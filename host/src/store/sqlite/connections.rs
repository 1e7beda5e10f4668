//! A store's two connections. They are closed before each `fork`, and made again when next needed.
//!
//! A child that inherits an open connection does not inherit the file's locks, but SQLite believes
//! that it still holds them. Even the child's new connections then take none, and another process
//! can delete the write-ahead log while they use it.

use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::Connection;
use rusqlite::config::DbConfig;

use crate::fork;

/// The connections of every store that is open in this process.
static OPEN_STORES: Mutex<Vec<Arc<Slots>>> = Mutex::new(Vec::new());

/// Holds a connection, or `None` if one has to be made first.
pub(super) type Slot = Mutex<Option<Connection>>;

struct Slots {
    writer: Slot,
    reader: Slot,
}

pub(super) struct Connections(Arc<Slots>);

impl Connections {
    pub(super) fn new(writer: Connection) -> Self {
        let _delay = fork::delay();
        fork::BEFORE_FORK.get_or_init(|| close_all);
        let slots = Arc::new(Slots {
            writer: Mutex::new(Some(writer)),
            reader: Mutex::new(None),
        });
        OPEN_STORES.lock().push(Arc::clone(&slots));
        Self(slots)
    }

    /// Writing threads queue for this one, which is fairer and quicker than SQLite's own waiting.
    pub(super) fn writer(&self) -> &Slot {
        &self.0.writer
    }

    /// Reading needs no lock in WAL mode, so it has a connection of its own.
    pub(super) fn reader(&self) -> &Slot {
        &self.0.reader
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
        let mut writer = self.writer().lock();
        if let Some(connection) = writer.take() {
            // If this fails, the log stays beside the file, which loses nothing.
            drop(connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false));
        }
    }
}

/// Runs just before a fork, when no other thread is using a store.
fn close_all() {
    for slots in OPEN_STORES.lock().iter() {
        *slots.reader.lock() = None;
        *slots.writer.lock() = None;
    }
}
