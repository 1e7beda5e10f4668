//! The store in an SQLite file, which the processes of one machine can share.
//!
//! SQLite allows one writer at a time, so a commit compares and writes in one of its transactions.

mod connections;
mod entries;
mod failure;
mod open;
mod records;
mod tables;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rusqlite::{Connection, TransactionBehavior};

use super::backend::{Backend, Batch, Commit, Content, Pruning, RawRecord, Secret};
use super::{Key, RecordFilter, StoreError};
use crate::time::Time;
use connections::{Connections, Slot};
use failure::Failure;

/// How many free pages one step of shrinking gives back: about 4 MiB.
const PAGES_PER_STEP: u32 = 1000;

/// How long emptying the write-ahead log waits for readers. It keeps writers out meanwhile.
const CHECKPOINT_TIMEOUT: Duration = Duration::from_millis(100);

pub(super) struct Sqlite {
    /// It is absolute, since a connection may be made after the working directory has changed.
    path: PathBuf,
    name: String,
    secret: Secret,
    connections: Connections,
}

impl Sqlite {
    pub(super) fn open(path: &Path) -> Result<Self, StoreError> {
        let name = path.display().to_string();
        // This fails for an empty path, which only the quotes make visible in a message.
        let path = std::path::absolute(path)
            .map_err(|error| StoreError::unavailable(&format!("`{name}`"), error))?;
        let (writer, secret) = open::open(&path).map_err(|failure| failure.into_error(&name))?;
        Ok(Self {
            path,
            name,
            secret,
            connections: Connections::new(writer),
        })
    }

    /// Runs work on the connection in a slot, which is made first if the slot is empty.
    fn with_connection<T>(
        &self,
        slot: &Slot,
        deadline: Instant,
        work: impl FnOnce(&mut Connection) -> Result<T, Failure>,
    ) -> Result<T, StoreError> {
        let attempt = || {
            let mut slot = slot.try_lock_until(deadline).ok_or(Failure::Busy)?;
            let connection = match &mut *slot {
                Some(connection) => connection,
                None => slot.insert(open::connect(&self.path)?),
            };
            connection.busy_timeout(deadline.saturating_duration_since(Instant::now()))?;
            work(connection)
        };
        attempt().map_err(|failure| failure.into_error(&self.name))
    }

    /// Runs work that only reads. It does not wait for writers.
    fn read<T>(
        &self,
        deadline: Instant,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        let reader = self.connections.reader();
        self.with_connection(reader, deadline, |connection| Ok(work(connection)?))
    }

    /// Runs work in a transaction that keeps all other writers out.
    fn write<T>(
        &self,
        deadline: Instant,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        self.with_connection(self.connections.writer(), deadline, |connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            tables::check_version(&transaction)?;
            let value = work(&transaction)?;
            transaction.commit()?;
            Ok(value)
        })
    }
}

impl Backend for Sqlite {
    fn name(&self) -> &str {
        &self.name
    }

    fn secret(&self) -> Option<&Secret> {
        Some(&self.secret)
    }

    fn get(&self, key: &Key, deadline: Instant) -> Result<Content, StoreError> {
        self.read(deadline, |connection| entries::get(connection, key))
    }

    fn commit(&self, batch: Batch, deadline: Instant) -> Result<Commit, StoreError> {
        self.write(deadline, |connection| compare_and_write(connection, &batch))
    }

    fn scan(&self, prefix: &str, deadline: Instant) -> Result<Vec<(Key, Arc<str>)>, StoreError> {
        self.read(deadline, |connection| entries::scan(connection, prefix))
    }

    fn records(
        &self,
        filter: &RecordFilter,
        deadline: Instant,
    ) -> Result<Vec<RawRecord>, StoreError> {
        // A search has its own connection, so that a long one does not hold up decisions.
        self.with_connection(&Slot::default(), deadline, |connection| {
            Ok(records::search(connection, filter)?)
        })
    }

    fn due(&self, now: Time, limit: u32, deadline: Instant) -> Result<Vec<Key>, StoreError> {
        self.read(deadline, |connection| entries::due(connection, now, limit))
    }

    fn prune(&self, pruning: Pruning, deadline: Instant) -> Result<u64, StoreError> {
        // The reader finds them, so that nothing is written unless there is something to remove.
        let old = self.read(deadline, |connection| records::old(connection, &pruning))?;
        if old.is_empty() {
            return Ok(0);
        }
        self.write(deadline, |connection| records::remove(connection, &old))
    }

    fn shrink(&self, deadline: Instant) -> Result<bool, StoreError> {
        if self.write(deadline, release_free_pages)? == PAGES_PER_STEP {
            return Ok(true);
        }
        self.with_connection(self.connections.writer(), deadline, empty_write_ahead_log)?;
        Ok(false)
    }

    fn remove_owner(&self, owner: &str, deadline: Instant) -> Result<(), StoreError> {
        self.write(deadline, |connection| {
            entries::remove_owner(connection, owner)
        })
    }

    fn remove_idle_sessions(&self, before: Time, deadline: Instant) -> Result<u64, StoreError> {
        self.write(deadline, |connection| {
            entries::remove_idle_sessions(connection, before)
        })
    }
}

fn compare_and_write(connection: &Connection, batch: &Batch) -> rusqlite::Result<Commit> {
    for entry in &batch.entries {
        if entries::get(connection, &entry.key)? != entry.before {
            return Ok(Commit::Conflict(entry.key.clone()));
        }
    }
    for entry in &batch.entries {
        let Some(expiry) = entry.write else { continue };
        match &entry.after {
            Some(json) => entries::put(connection, &entry.key, json, expiry, batch.time)?,
            None => entries::remove(connection, &entry.key)?,
        }
    }
    if let Some(owner) = &batch.session_owner {
        entries::mark_used(connection, owner, batch.time)?;
    }
    for row in &batch.records {
        records::append(connection, row)?;
    }
    Ok(Commit::Done)
}

/// Gives some free pages back to the file system, and returns how many.
///
/// A file that version 1 created gives none back. It reuses them instead.
fn release_free_pages(connection: &Connection) -> rusqlite::Result<u32> {
    let sql = format!("PRAGMA incremental_vacuum({PAGES_PER_STEP})");
    let mut vacuum = connection.prepare(&sql)?;
    // Each row that is fetched releases one page.
    let mut rows = vacuum.query([])?;
    let mut released = 0;
    while rows.next()?.is_some() {
        released += 1;
    }
    Ok(released)
}

/// The log may still hold copies of what has been deleted and overwritten in the file.
fn empty_write_ahead_log(connection: &mut Connection) -> Result<(), Failure> {
    connection.busy_timeout(CHECKPOINT_TIMEOUT)?;
    connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?;
    Ok(())
}

/// Runs a statement that is prepared once for each connection. Returns how many rows it changed.
fn execute(
    connection: &Connection,
    sql: &str,
    values: impl rusqlite::Params,
) -> rusqlite::Result<u64> {
    let changed = connection.prepare_cached(sql)?.execute(values)?;
    Ok(changed as u64)
}
