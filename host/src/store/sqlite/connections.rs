//! A store's two connections, which are closed before each `fork` and made again when they are next needed.
//!
//! A child that inherits an open connection also inherits SQLite's belief that this process holds the file's locks,
//! but not the locks. Even its new connections then take none, and another process deletes the log under them.

use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::Connection;
use rusqlite::config::DbConfig;

use crate::fork;

static OPEN: Mutex<Vec<Arc<Slots>>> = Mutex::new(Vec::new());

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
        OPEN.lock().push(Arc::clone(&slots));
        Self(slots)
    }

    /// Threads queue here, which is fairer and quicker than SQLite's own waiting.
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
        OPEN.lock().retain(|slots| !Arc::ptr_eq(slots, &self.0));
        // The reader first: the last to close folds the log into the file, and only the writer may.
        *self.reader().lock() = None;
        let mut writer = self.writer().lock();
        if let Some(connection) = writer.take() {
            // If this fails, the log only stays beside the file.
            drop(connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false));
        }
    }
}

/// No other thread is at work while this runs.
fn close_all() {
    for slots in OPEN.lock().iter() {
        *slots.reader.lock() = None;
        *slots.writer.lock() = None;
    }
}
