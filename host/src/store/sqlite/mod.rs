//! The store in an SQLite file, which processes can share.

mod open;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, OptionalExtension, TransactionBehavior, named_params, params};

use super::backend::{Backend, Batch, Content, FORMAT_VERSION, Key, SESSION};
use crate::time::Time;
use crate::{RecordFilter, StoreError};

pub(super) struct Sqlite {
    path: PathBuf,
    name: String,
    secret: [u8; 32],
    /// Threads queue here, which is fairer and quicker than SQLite's own waiting.
    writer: Mutex<Owned>,
    /// Reading needs no lock in WAL mode, so it has a connection of its own.
    reader: Mutex<Owned>,
}

/// A connection, made when first needed, and the process that made it.
#[derive(Default)]
struct Owned(Option<(u32, Connection)>);

impl Owned {
    fn get(&mut self, path: &Path) -> rusqlite::Result<&mut Connection> {
        // SQLite forbids using a connection after `fork`, even to close it.
        std::mem::forget(self.0.take_if(|(process, _)| *process != std::process::id()));
        let connection = match self.0.take() {
            Some(open) => open,
            None => (std::process::id(), open::connect(path)?),
        };
        Ok(&mut self.0.insert(connection).1)
    }
}

impl Sqlite {
    pub(super) fn open(path: &Path) -> Result<Self, StoreError> {
        let name = path.display().to_string();
        let path = std::path::absolute(path)
            .map_err(|error| StoreError::Unavailable { name: format!("`{name}`"), detail: error.to_string() })?;
        let (connection, secret) = open::open(&path, &name)?;
        let writer = Mutex::new(Owned(Some((std::process::id(), connection))));
        Ok(Self { path, name, secret, writer, reader: Mutex::default() })
    }

    fn with<T>(
        &self,
        slot: &Mutex<Owned>,
        deadline: Instant,
        work: impl FnOnce(&mut Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        let mut slot = slot.try_lock_until(deadline).ok_or_else(|| self.unavailable(&"it is busy"))?;
        let connection = slot.get(&self.path).map_err(|error| explain(&self.name, &error))?;
        let done =
            connection.busy_timeout(deadline.saturating_duration_since(Instant::now())).and_then(|()| work(connection));
        done.map_err(|error| explain(&self.name, &error))
    }

    fn write<T>(
        &self,
        deadline: Instant,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        let written = self.with(&self.writer, deadline, |connection| {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            // A later release may have upgraded the file since it was opened.
            let version = transaction.prepare_cached("PRAGMA user_version")?.query_row([], |row| row.get(0))?;
            if version != FORMAT_VERSION {
                return Ok(Err(version));
            }
            let value = work(&transaction)?;
            transaction.commit().map(|()| Ok(value))
        });
        written?.map_err(|version| StoreError::Newer { name: self.name.clone(), version })
    }
}

impl Drop for Sqlite {
    fn drop(&mut self) {
        // The reader first: the last to close folds the log into the file, and only the writer may.
        for slot in [self.reader.get_mut(), self.writer.get_mut()] {
            std::mem::forget(slot.0.take_if(|(process, _)| *process != std::process::id()));
            slot.0 = None;
        }
    }
}

fn explain(name: &str, error: &rusqlite::Error) -> StoreError {
    let (name, detail) = (name.to_owned(), error.to_string());
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => StoreError::Damaged { name, detail },
        _ => StoreError::Unavailable { name, detail },
    }
}

fn read_entry(connection: &Connection, key: &Key) -> rusqlite::Result<Content> {
    let mut select = connection.prepare_cached("SELECT json FROM entries WHERE owner = ?1 AND name = ?2")?;
    select.query_row([&key.owner, &key.name], |row| row.get(0)).optional()
}

fn write_batch(connection: &Connection, batch: &Batch) -> rusqlite::Result<()> {
    let run = |sql, values: &[&dyn rusqlite::ToSql]| connection.prepare_cached(sql)?.execute(values);
    let time = batch.time.millis();
    for entry in batch.entries.iter().filter(|entry| entry.after != entry.before) {
        let Key { owner, name } = &entry.key;
        if let Some(json) = &entry.after {
            run(
                "INSERT INTO entries VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET json = ?3",
                params![owner, name, json],
            )?;
            run(
                "INSERT INTO owners VALUES (?1, ?2) ON CONFLICT DO UPDATE SET last_used = max(last_used, ?2)",
                params![owner, time],
            )?;
        } else {
            run("DELETE FROM entries WHERE owner = ?1 AND name = ?2", params![owner, name])?;
            run(
                "DELETE FROM owners WHERE owner = ?1 AND NOT EXISTS (SELECT 1 FROM entries WHERE owner = ?1)",
                params![owner],
            )?;
        }
    }
    if let Some(owner) = batch.session.map(Key::session_owner) {
        run("UPDATE owners SET last_used = ?2 WHERE owner = ?1 AND last_used < ?2", params![owner, time])?;
    }
    for row in &batch.records {
        let (result, cause) = (row.result.map(|result| result.as_str()), row.cause.map(|cause| cause.as_str()));
        run(
            "INSERT INTO records (id, time, session, server, tool, result, cause, json) VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                row.id.as_str(),
                row.time.millis(),
                &*row.session,
                &*row.server,
                &*row.tool,
                result,
                cause,
                row.json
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
        self.with(&self.reader, deadline, |connection| read_entry(connection, key))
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
        self.with(&self.reader, deadline, |connection| {
            let sql = "SELECT owner, name, json FROM entries WHERE name >= ?1 AND name < ?1 || char(1114111)";
            let mut select = connection.prepare_cached(sql)?;
            select
                .query_map([prefix], |row| Ok((Key { owner: row.get(0)?, name: row.get(1)? }, row.get(2)?)))?
                .collect()
        })
    }

    fn records(&self, filter: &RecordFilter, deadline: Instant) -> Result<Vec<(u64, String)>, StoreError> {
        let sql = format!(
            "SELECT sequence, json FROM records
             WHERE sequence > :after AND {} AND (:id IS NULL OR id = :id)
               AND (:tool IS NULL OR :tool IN (tool, server || '/' || tool))
               AND (:result IS NULL OR result = :result) AND (:cause IS NULL OR cause = :cause)
               AND (:since IS NULL OR time >= :since) AND (:until IS NULL OR time < :until)
             ORDER BY sequence {} LIMIT :limit",
            if filter.session.is_some() { "session = :session" } else { ":session IS NULL" },
            if filter.from_the_end { "DESC" } else { "ASC" },
        );
        let values = named_params! {
            ":after": i64::try_from(filter.after).unwrap_or(i64::MAX),
            ":session": filter.session,
            ":id": filter.id,
            ":tool": filter.tool,
            ":result": filter.result.map(|result| result.as_str()),
            ":cause": filter.cause.map(|cause| cause.as_str()),
            ":since": filter.since.map(Time::millis),
            ":until": filter.until.map(Time::millis),
            ":limit": filter.limit.and_then(|limit| i64::try_from(limit).ok()).unwrap_or(-1),
        };
        // A long search must not hold up the decisions that read state.
        let mut rows: Vec<_> = self.with(&Mutex::default(), deadline, |connection| {
            let mut select = connection.prepare(&sql)?;
            select.query_map(values, |row| Ok((row.get::<_, i64>(0)?.unsigned_abs(), row.get(1)?)))?.collect()
        })?;
        rows.sort_unstable();
        Ok(rows)
    }

    fn prune(&self, before: Time, _: Instant) -> Result<u64, StoreError> {
        // In parts, each with its own deadline, so that decisions are not locked out meanwhile.
        let sql = "DELETE FROM records WHERE sequence IN (SELECT sequence FROM records WHERE time < ?1 LIMIT 2000)";
        let mut removed = 0;
        loop {
            match self.write(super::patience(), |connection| connection.execute(sql, [before.millis()]))? {
                0 => return Ok(removed),
                count => removed += count as u64,
            }
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
    }

    fn remove_owner(&self, owner: &str, deadline: Instant) -> Result<(), StoreError> {
        self.write(deadline, |connection| {
            connection.execute("DELETE FROM entries WHERE owner = ?1", [owner])?;
            connection.execute("DELETE FROM owners WHERE owner = ?1", [owner]).map(drop)
        })
    }

    fn remove_idle_sessions(&self, before: Time, deadline: Instant) -> Result<u64, StoreError> {
        const IDLE: &str = "FROM owners WHERE owner GLOB ?1 || '*' AND last_used <= ?2";
        let values = params![SESSION, before.millis()];
        self.write(deadline, |connection| {
            connection.execute(&format!("DELETE FROM entries WHERE owner IN (SELECT owner {IDLE})"), values)?;
            Ok(connection.execute(&format!("DELETE {IDLE}"), values)? as u64)
        })
    }
}
