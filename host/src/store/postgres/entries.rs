//! The statements on the tables `callward_entries` and `callward_sessions`.
//!
//! `callward_sessions` says when each session that has written an entry was last used.

use std::sync::Arc;

use tokio_postgres::types::Type;
use tokio_postgres::{Client, Row};

use super::Values;
use super::failure::Failure;
use super::locks::{self, Id};
use crate::store::backend::Content;
use crate::store::{Expiry, Key};
use crate::time::Time;

/// How many idle sessions one transaction ends. Each takes a place in the server's table of locks.
const SESSIONS_PER_STEP: i64 = 200;

pub(super) async fn get(client: &Client, entry: Id) -> Result<Content, Failure> {
    let sql = "SELECT json FROM callward_entries WHERE id = $1";
    let values: Values = &[(&entry.bytes(), Type::BYTEA)];
    let Some(row) = client.query_typed_opt(sql, values).await? else {
        return Ok(None);
    };
    let json: &str = row.try_get(0)?;
    Ok(Some(json.into()))
}

pub(super) async fn put(
    client: &Client,
    key: &Key,
    json: &str,
    expiry: Expiry,
) -> Result<(), Failure> {
    let entry = Id::of_entry(key);
    let owner = Id::of_owner(&key.owner);
    let sql = "INSERT INTO callward_entries VALUES ($1, $2, $3, $4, $5, $6)
        ON CONFLICT (id) DO UPDATE SET json = $5, expires = $6";
    let values: Values = &[
        (&entry.bytes(), Type::BYTEA),
        (&owner.bytes(), Type::BYTEA),
        (&key.owner.as_bytes(), Type::BYTEA),
        (&key.name, Type::TEXT),
        (&json, Type::TEXT),
        (&expiry.time().map(Time::millis), Type::INT8),
    ];
    client.query_typed(sql, values).await?;
    Ok(())
}

pub(super) async fn remove(client: &Client, key: &Key) -> Result<(), Failure> {
    let entry = Id::of_entry(key);
    let sql = "DELETE FROM callward_entries WHERE id = $1";
    let values: Values = &[(&entry.bytes(), Type::BYTEA)];
    client.query_typed(sql, values).await?;
    Ok(())
}

pub(super) async fn scan(client: &Client, prefix: &str) -> Result<Vec<(Key, Arc<str>)>, Failure> {
    // A range can use the index of names, and has no wildcards to escape.
    let end = format!("{prefix}{}", char::MAX);
    let sql = "SELECT owner, name, json FROM callward_entries WHERE name >= $1 AND name < $2";
    let values: Values = &[(&prefix, Type::TEXT), (&end, Type::TEXT)];
    let mut found = Vec::new();
    for row in client.query_typed(sql, values).await? {
        let json: &str = row.try_get(2)?;
        found.push((key_of(&row)?, json.into()));
    }
    Ok(found)
}

pub(super) async fn due(client: &Client, now: Time, limit: u32) -> Result<Vec<Key>, Failure> {
    let sql = "SELECT owner, name FROM callward_entries
        WHERE expires <= $1 ORDER BY expires LIMIT $2";
    let values: Values = &[(&now.millis(), Type::INT8), (&i64::from(limit), Type::INT8)];
    let rows = client.query_typed(sql, values).await?;
    rows.iter().map(key_of).collect()
}

/// Marks a session as used, and adds its row if it has none.
pub(super) async fn add_session(client: &Client, session: Id, now: Time) -> Result<(), Failure> {
    let sql = "INSERT INTO callward_sessions AS old VALUES ($1, $2, $3)
        ON CONFLICT (owner_id) DO UPDATE SET last_used = greatest(old.last_used, $3)";
    let values: Values = &[
        (&session.bytes(), Type::BYTEA),
        (&session.lock_key(), Type::INT8),
        (&now.millis(), Type::INT8),
    ];
    client.query_typed(sql, values).await?;
    Ok(())
}

/// Marks a session as used if it has a row. It does not wait for another decision that is doing so.
pub(super) async fn mark_session_used(
    client: &Client,
    session: Id,
    now: Time,
) -> Result<(), Failure> {
    let sql = "UPDATE callward_sessions SET last_used = $2 WHERE owner_id IN (
        SELECT owner_id FROM callward_sessions WHERE owner_id = $1 AND last_used < $2
        FOR UPDATE SKIP LOCKED)";
    let values: Values = &[(&session.bytes(), Type::BYTEA), (&now.millis(), Type::INT8)];
    client.query_typed(sql, values).await?;
    Ok(())
}

/// Removes all of an owner's entries. It must run in a transaction.
pub(super) async fn remove_owner(client: &Client, owner: Id) -> Result<(), Failure> {
    locks::lock_owner(client, owner).await?;
    let sql = "WITH session AS (DELETE FROM callward_sessions WHERE owner_id = $1)
        DELETE FROM callward_entries WHERE owner_id = $1";
    let values: Values = &[(&owner.bytes(), Type::BYTEA)];
    client.query_typed(sql, values).await?;
    Ok(())
}

/// What one step of ending idle sessions did.
pub(super) struct Ended {
    pub(super) sessions: u64,
    /// How many of those still had any entry.
    pub(super) with_entries: u64,
}

/// Ends some of the sessions that were last used at or before this time.
///
/// A session whose lock is held is in use just now, and so is not idle.
pub(super) async fn end_some_idle_sessions(
    client: &Client,
    before: Time,
) -> Result<Ended, Failure> {
    let sql = "WITH
        idle AS MATERIALIZED (
            SELECT owner_id, lock FROM callward_sessions WHERE last_used <= $1 LIMIT $2),
        ended AS (
            DELETE FROM callward_sessions
            WHERE last_used <= $1
                AND owner_id IN (SELECT owner_id FROM idle WHERE pg_try_advisory_xact_lock(lock))
            RETURNING owner_id),
        removed AS (
            DELETE FROM callward_entries WHERE owner_id IN (SELECT owner_id FROM ended)
            RETURNING owner_id)
        SELECT (SELECT count(*) FROM ended), (SELECT count(DISTINCT owner_id) FROM removed)";
    let values: Values = &[
        (&before.millis(), Type::INT8),
        (&SESSIONS_PER_STEP, Type::INT8),
    ];
    let row = client.query_typed_one(sql, values).await?;
    Ok(Ended {
        sessions: row.try_get::<_, i64>(0)?.unsigned_abs(),
        with_entries: row.try_get::<_, i64>(1)?.unsigned_abs(),
    })
}

/// The key in a row that starts with the columns `owner` and `name`.
fn key_of(row: &Row) -> Result<Key, Failure> {
    Ok(Key {
        owner: String::from_utf8_lossy(row.try_get(0)?).into_owned(),
        name: row.try_get(1)?,
    })
}
