//! The store in an SQLite file, which the processes of one machine can share.
//!
//! SQLite allows one writer at a time, so a commit compares and writes in one of its transactions.
//! Commits that come together share one, as a [`group`].

mod connections;
mod entries;
mod failure;
mod group;
mod open;
mod records;
mod tables;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rusqlite::Connection;

use super::backend::{Backend, Batch, Commit, Content, Pruning, RawRecord, Secret};
use super::{Key, RecordFilter, StoreError};
use crate::time::Time;
use connections::{Connections, Slot};
use failure::Failure;
use group::Queue;
use writer::Writer;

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
    commits: Queue,
}

impl Sqlite {
    pub(super) fn open(path: &Path) -> Result<Self, StoreError> {
        let name = path.display().to_string();
        // This fails for an empty path, which only the quotes make visible in a message.
        let path = std::path::absolute(path)
            .map_err(|error| StoreError::unavailable(&format!("`{name}`"), error))?;
        let opened = open::open(&path).and_then(|(own, secret)| Ok((Writer::new(own)?, secret)));
        let (writer, secret) = opened.map_err(|failure| failure.into_error(&name))?;
        Ok(Self {
            path,
            name,
            secret,
            connections: Connections::new(writer),
            commits: Queue::default(),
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
            wait_until(connection, deadline)?;
            work(connection)
        };
        attempt().map_err(|failure| failure.into_error(&self.name))
    }

    /// The same for the connection that writes.
    fn with_writer<T>(
        &self,
        deadline: Instant,
        work: impl FnOnce(&mut Writer) -> Result<T, Failure>,
    ) -> Result<T, StoreError> {
        let attempt = || {
            let slot = self.connections.writer().try_lock_until(deadline);
            let mut slot = slot.ok_or(Failure::Busy)?;
            let writer = match &mut *slot {
                Some(writer) => writer,
                None => slot.insert(Writer::new(open::connect(&self.path)?)?),
            };
            wait_until(&writer.connection, deadline)?;
            work(writer)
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
        // A process that never reads while it writes is spared a second connection.
        if reader.try_lock().is_some_and(|reader| reader.is_none())
            && let Some(slot) = self.connections.writer().try_lock()
            && let Some(Writer { connection, .. }) = &*slot
        {
            let read = wait_until(connection, deadline).and_then(|()| work(connection));
            return read.map_err(|error| Failure::from(error).into_error(&self.name));
        }
        self.with_connection(reader, deadline, |connection| Ok(work(connection)?))
    }

    /// Runs work in a transaction that keeps all other writers out.
    fn write<T>(
        &self,
        deadline: Instant,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        self.with_writer(deadline, |writer| {
            writer.write(|connection| Ok(work(connection)?))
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

    fn expect_few_steps(&self) {
        self.connections.keep_log();
    }

    fn get(&self, key: &Key, deadline: Instant) -> Result<Content, StoreError> {
        self.read(deadline, |connection| entries::get(connection, key))
    }

    fn commit(&self, batch: Batch, deadline: Instant) -> Result<Commit, StoreError> {
        let outcome = self.commits.commit(batch, deadline, |turn| {
            let written = self.with_writer(deadline, |writer| {
                writer.write(|connection| turn.write_all(|it| compare_and_write(connection, it)))
            });
            turn.finish(written);
        });
        outcome.unwrap_or_else(|| Err(Failure::Busy.into_error(&self.name)))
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
        self.with_writer(deadline, |writer| empty_write_ahead_log(&writer.connection))?;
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

/// Has a connection wait for other processes until the deadline.
fn wait_until(connection: &Connection, deadline: Instant) -> rusqlite::Result<()> {
    connection.busy_timeout(deadline.saturating_duration_since(Instant::now()))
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
fn empty_write_ahead_log(connection: &Connection) -> Result<(), Failure> {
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
