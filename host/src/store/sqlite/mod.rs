//! The store in an SQLite file, which processes can share.

mod connections;
mod open;
mod records;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, OptionalExtension, TransactionBehavior, params};

use super::backend::{Backend, Batch, Content, Pruning};
use super::format::migrations::VERSION;
use super::format::{Key, SESSION};
use crate::store::{RecordFilter, StoreError};
use crate::time::Time;
use connections::{Connections, Slot};

/// How many free pages one step of shrinking gives back: 4 MiB.
const PAGES_AT_ONCE: u32 = 1000;
/// How long emptying the log waits for readers, while it keeps writers out.
const CHECKPOINT_TIMEOUT: Duration = Duration::from_millis(100);

pub(super) struct Sqlite {
    path: PathBuf,
    name: String,
    secret: [u8; 32],
    connections: Connections,
}

impl Sqlite {
    pub(super) fn open(path: &Path) -> Result<Self, StoreError> {
        let name = path.display().to_string();
        let path = std::path::absolute(path).map_err(|error| StoreError::Unavailable {
            name: format!("`{name}`"),
            detail: error.to_string(),
        })?;
        let (connection, secret) = open::open(&path, &name)?;
        Ok(Self {
            path,
            name,
            secret,
            connections: Connections::new(connection),
        })
    }

    fn with<T>(
        &self,
        slot: &Slot,
        deadline: Instant,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        let mut slot = slot
            .try_lock_until(deadline)
            .ok_or_else(|| self.unavailable(&"it is busy"))?;
        let connection = match &mut *slot {
            Some(connection) => connection,
            None => {
                slot.insert(open::connect(&self.path).map_err(|error| explain(&self.name, &error))?)
            }
        };
        let done = connection
            .busy_timeout(deadline.saturating_duration_since(Instant::now()))
            .and_then(|()| work(connection));
        done.map_err(|error| explain(&self.name, &error))
    }

    fn write<T>(
        &self,
        deadline: Instant,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        let written = self.with(self.connections.writer(), deadline, |connection| {
            let transaction =
                connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            // A later release may have upgraded the file since it was opened.
            let version = transaction
                .prepare_cached("PRAGMA user_version")?
                .query_row([], |row| row.get(0))?;
            if version != VERSION {
                return Ok(Err(version));
            }
            let value = work(&transaction)?;
            transaction.commit().map(|()| Ok(value))
        });
        written?.map_err(|version| StoreError::Newer {
            name: self.name.clone(),
            version,
        })
    }
}

fn explain(name: &str, error: &rusqlite::Error) -> StoreError {
    let (name, detail) = (name.to_owned(), error.to_string());
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
            StoreError::Damaged { name, detail }
        }
        _ => StoreError::Unavailable { name, detail },
    }
}

fn read_entry(connection: &Connection, key: &Key) -> rusqlite::Result<Content> {
    let mut select =
        connection.prepare_cached("SELECT json FROM entries WHERE owner = ?1 AND name = ?2")?;
    select
        .query_row([&key.owner, &key.name], |row| row.get(0))
        .optional()
}

fn write_batch(connection: &Connection, batch: &Batch) -> rusqlite::Result<()> {
    let run =
        |sql, values: &[&dyn rusqlite::ToSql]| connection.prepare_cached(sql)?.execute(values);
    let time = batch.time.millis();
    for entry in &batch.entries {
        let Some(expiry) = entry.write else { continue };
        let Key { owner, name } = &entry.key;
        if let Some(json) = &entry.after {
            run(
                "INSERT INTO entries VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET json = ?3, expires = ?4",
                params![owner, name, json, expiry.time().map(Time::millis)],
            )?;
            run(
                "INSERT INTO owners VALUES (?1, ?2) ON CONFLICT DO UPDATE SET last_used = max(last_used, ?2)",
                params![owner, time],
            )?;
        } else {
            run(
                "DELETE FROM entries WHERE owner = ?1 AND name = ?2",
                params![owner, name],
            )?;
            run(
                "DELETE FROM owners WHERE owner = ?1 AND NOT EXISTS (SELECT 1 FROM entries WHERE owner = ?1)",
                params![owner],
            )?;
        }
    }
    if let Some(owner) = batch.session.map(Key::session_owner) {
        run(
            "UPDATE owners SET last_used = ?2 WHERE owner = ?1 AND last_used < ?2",
            params![owner, time],
        )?;
    }
    for row in &batch.records {
        let (result, cause) = (
            row.result.map(|result| result.as_str()),
            row.cause.map(|cause| cause.as_str()),
        );
        run(
            "INSERT INTO records (id, time, session, server, tool, result, cause, json, namespace)
             VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                row.id.as_str(),
                row.time.millis(),
                &*row.session,
                &*row.server,
                &*row.tool,
                result,
                cause,
                row.json,
                &*row.namespace
            ],
        )?;
    }
    Ok(())
}

impl Backend for Sqlite {
    fn name(&self) -> &str {
        &self.name
    }

    fn secret(&self) -> &[u8; 32] {
        &self.secret
    }

    fn get(&self, key: &Key, deadline: Instant) -> Result<Content, StoreError> {
        self.with(self.connections.reader(), deadline, |connection| {
            read_entry(connection, key)
        })
    }

    fn commit(&self, batch: Batch, deadline: Instant) -> Result<Option<Key>, StoreError> {
        self.write(deadline, |connection| {
            for entry in &batch.entries {
                if read_entry(connection, &entry.key)? != entry.before {
                    return Ok(Some(entry.key.clone()));
                }
            }
            write_batch(connection, &batch).map(|()| None)
        })
    }

    fn scan(&self, prefix: &str, deadline: Instant) -> Result<Vec<(Key, Arc<str>)>, StoreError> {
        self.with(self.connections.reader(), deadline, |connection| {
            let sql = "SELECT owner, name, json FROM entries WHERE name >= ?1 AND name < ?1 || char(1114111)";
            let mut select = connection.prepare_cached(sql)?;
            select
                .query_map([prefix], |row| Ok((Key { owner: row.get(0)?, name: row.get(1)? }, row.get(2)?)))?
                .collect()
        })
    }

    fn records(
        &self,
        filter: &RecordFilter,
        deadline: Instant,
    ) -> Result<Vec<(u64, String)>, StoreError> {
        // On a connection of its own: a long search must not hold up the decisions that read state.
        self.with(&Slot::default(), deadline, |connection| {
            records::search(connection, filter)
        })
    }

    fn due(&self, now: Time, limit: u32, deadline: Instant) -> Result<Vec<Key>, StoreError> {
        self.with(self.connections.reader(), deadline, |connection| {
            let sql =
                "SELECT owner, name FROM entries WHERE expires <= ?1 ORDER BY expires LIMIT ?2";
            let mut select = connection.prepare_cached(sql)?;
            select
                .query_map(params![now.millis(), limit], |row| {
                    Ok(Key {
                        owner: row.get(0)?,
                        name: row.get(1)?,
                    })
                })?
                .collect()
        })
    }

    fn prune(&self, pruning: Pruning, deadline: Instant) -> Result<u64, StoreError> {
        // They are found by the reader, so that there is no write unless something goes.
        let old = self.with(self.connections.reader(), deadline, |connection| {
            records::old(connection, &pruning)
        })?;
        if old.is_empty() {
            return Ok(0);
        }
        self.write(deadline, |connection| records::remove(connection, &old))
    }

    fn shrink(&self, deadline: Instant) -> Result<bool, StoreError> {
        let freed = self.write(deadline, |connection| {
            // It gives a row for each page, and none in a file that version 1 made, which reuses them.
            let mut vacuum =
                connection.prepare(&format!("PRAGMA incremental_vacuum({PAGES_AT_ONCE})"))?;
            vacuum
                .query_map([], |_| Ok(()))?
                .try_fold(0, |count, page| page.map(|()| count + 1))
        })?;
        if freed == PAGES_AT_ONCE {
            return Ok(true);
        }
        // The log may hold earlier copies of pages that have been overwritten.
        self.with(self.connections.writer(), deadline, |connection| {
            connection.busy_timeout(CHECKPOINT_TIMEOUT)?;
            connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(false))
        })
    }

    fn remove_owner(&self, owner: &str, deadline: Instant) -> Result<(), StoreError> {
        self.write(deadline, |connection| {
            connection.execute("DELETE FROM entries WHERE owner = ?1", [owner])?;
            connection
                .execute("DELETE FROM owners WHERE owner = ?1", [owner])
                .map(drop)
        })
    }

    fn remove_idle_sessions(&self, before: Time, deadline: Instant) -> Result<u64, StoreError> {
        const IDLE: &str = "FROM owners WHERE owner GLOB ?1 || '*' AND last_used <= ?2";
        let values = params![SESSION, before.millis()];
        self.write(deadline, |connection| {
            connection.execute(
                &format!("DELETE FROM entries WHERE owner IN (SELECT owner {IDLE})"),
                values,
            )?;
            Ok(connection.execute(&format!("DELETE {IDLE}"), values)? as u64)
        })
    }
}
