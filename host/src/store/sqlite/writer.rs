//! The connection that writes, and the one sync that makes each of its transactions durable.
//!
//! SQLite could sync the write-ahead log itself. But on each new connection it would first sync the
//! log's folder, and a hook makes a connection for each decision. So SQLite syncs only what keeps
//! the file whole, which is a new log with its folder, and each checkpoint.

use std::fs::{File, OpenOptions};
use std::io;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, Transaction, TransactionBehavior};

use super::failure::Failure;
use super::tables;

/// A process that opens the store alone reads all of its log. So a log that is kept from one
/// process to the next starts again once it has this many pages.
const MAX_KEPT_LOG_PAGES: i64 = 200;

pub(super) struct Writer {
    pub(super) connection: Connection,
    /// The write-ahead log. SQLite has no lock on this file, so closing it drops none.
    log: Option<File>,
}

impl Writer {
    pub(super) fn new(connection: Connection) -> rusqlite::Result<Self> {
        // A file system may not allow WAL mode. Where there is no log, SQLite does all the syncing.
        let mode: String = connection.pragma_query_value(None, "journal_mode", |row| row.get(0))?;
        let log = open_log(&connection).ok().filter(|_| mode == "wal");
        if log.is_some() {
            connection.pragma_update(None, "synchronous", "NORMAL")?;
        }
        Ok(Self { connection, log })
    }

    /// Runs work in a transaction that keeps all other writers out, and returns once it is durable.
    pub(super) fn write<T>(
        &mut self,
        work: impl FnOnce(&Connection) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let transaction = Transaction::new(&mut self.connection, TransactionBehavior::Immediate)?;
        tables::check_version(&transaction)?;
        let value = work(&transaction)?;
        transaction.commit()?;
        self.sync()?;
        Ok(value)
    }

    fn sync(&self) -> io::Result<()> {
        self.log.as_ref().map_or(Ok(()), File::sync_data)
    }

    /// If this is the last connection, moves the log into the file and removes it.
    pub(super) fn close(self) -> Result<(), Failure> {
        let keeps_log = DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
        self.connection.set_db_config(keeps_log, false)?;
        Ok(())
    }

    /// Leaves the log for the next process, whose commit then needs only its own sync.
    ///
    /// If this is the last connection, the file gets a copy of the log, and so is whole without it.
    pub(super) fn close_keeping_log(mut self) -> Result<(), Failure> {
        self.connection.busy_timeout(Duration::ZERO)?;
        let (in_log, _) = self.checkpoint("NOOP")?;
        if in_log < MAX_KEPT_LOG_PAGES {
            return self.copy_log_without_sync();
        }
        let (in_log, moved) = self.checkpoint("PASSIVE")?;
        if moved == in_log {
            // The log starts again with the next write, and only this process knows that it may.
            self.write(|connection| Ok(tables::write_version(connection)?))?;
        }
        Ok(())
    }

    /// After a power cut it is the log that counts. So nobody may learn of this copy, and start the
    /// log again. The lock fails unless this connection is the only one, and lasts until it closes.
    /// The next to open the store then takes the whole log to be not yet copied.
    fn copy_log_without_sync(self) -> Result<(), Failure> {
        self.connection.execute_batch(
            "PRAGMA locking_mode = EXCLUSIVE; BEGIN IMMEDIATE; COMMIT; PRAGMA synchronous = OFF;",
        )?;
        self.checkpoint("PASSIVE")?;
        Ok(())
    }

    /// Returns how many pages the log has, and how many of those are in the file.
    fn checkpoint(&self, mode: &str) -> rusqlite::Result<(i64, i64)> {
        let sql = format!("PRAGMA wal_checkpoint({mode})");
        let pages = |row: &rusqlite::Row| Ok((row.get(1)?, row.get(2)?));
        self.connection.query_row(&sql, [], pages)
    }
}

fn open_log(connection: &Connection) -> io::Result<File> {
    let path = connection.path().ok_or(io::ErrorKind::InvalidFilename)?;
    OpenOptions::new().write(true).open(format!("{path}-wal"))
}
