//! The statements on the tables `entries` and `owners`.
//!
//! `owners` says when each owner was last used. An owner has a row there while it has an entry.

use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension, Result, Row, params};

use super::execute;
use crate::store::backend::Content;
use crate::store::format::SESSION;
use crate::store::{Expiry, Key};
use crate::time::Time;

pub(super) fn get(connection: &Connection, key: &Key) -> Result<Content> {
    let sql = "SELECT json FROM entries WHERE owner = ?1 AND name = ?2";
    connection
        .prepare_cached(sql)?
        .query_row([&key.owner, &key.name], |row| row.get(0))
        .optional()
}

/// Adds or replaces an entry, and marks its owner as used at `now`.
pub(super) fn put(
    connection: &Connection,
    Key { owner, name }: &Key,
    json: &str,
    expiry: Expiry,
    now: Time,
) -> Result<()> {
    let expires = expiry.time().map(Time::millis);
    let sql = "INSERT INTO entries VALUES (?1, ?2, ?3, ?4)
        ON CONFLICT DO UPDATE SET json = ?3, expires = ?4";
    execute(connection, sql, params![owner, name, json, expires])?;
    let sql = "INSERT INTO owners VALUES (?1, ?2)
        ON CONFLICT DO UPDATE SET last_used = max(last_used, ?2)";
    execute(connection, sql, params![owner, now.millis()])?;
    Ok(())
}

pub(super) fn remove(connection: &Connection, Key { owner, name }: &Key) -> Result<()> {
    let sql = "DELETE FROM entries WHERE owner = ?1 AND name = ?2";
    execute(connection, sql, [owner, name])?;
    let sql = "DELETE FROM owners
        WHERE owner = ?1 AND NOT EXISTS (SELECT 1 FROM entries WHERE owner = ?1)";
    execute(connection, sql, [owner])?;
    Ok(())
}

pub(super) fn mark_used(connection: &Connection, owner: &str, now: Time) -> Result<()> {
    let sql = "UPDATE owners SET last_used = ?2 WHERE owner = ?1 AND last_used < ?2";
    execute(connection, sql, params![owner, now.millis()])?;
    Ok(())
}

pub(super) fn scan(connection: &Connection, prefix: &str) -> Result<Vec<(Key, Arc<str>)>> {
    // A range can use the index of names, and has no wildcards to escape.
    let end = format!("{prefix}{}", char::MAX);
    let sql = "SELECT owner, name, json FROM entries WHERE name >= ?1 AND name < ?2";
    connection
        .prepare_cached(sql)?
        .query_map([prefix, &end], |row| Ok((key_of(row)?, row.get(2)?)))?
        .collect()
}

pub(super) fn due(connection: &Connection, now: Time, limit: u32) -> Result<Vec<Key>> {
    let sql = "SELECT owner, name FROM entries WHERE expires <= ?1 ORDER BY expires LIMIT ?2";
    connection
        .prepare_cached(sql)?
        .query_map(params![now.millis(), limit], key_of)?
        .collect()
}

pub(super) fn remove_owner(connection: &Connection, owner: &str) -> Result<()> {
    execute(connection, "DELETE FROM entries WHERE owner = ?1", [owner])?;
    execute(connection, "DELETE FROM owners WHERE owner = ?1", [owner])?;
    Ok(())
}

/// Returns how many sessions it removed.
pub(super) fn remove_idle_sessions(connection: &Connection, before: Time) -> Result<u64> {
    const IS_IDLE: &str = "owner GLOB ?1 || '*' AND last_used <= ?2";
    let values = params![SESSION, before.millis()];
    let idle = format!("SELECT owner FROM owners WHERE {IS_IDLE}");
    let sql = format!("DELETE FROM entries WHERE owner IN ({idle})");
    execute(connection, &sql, values)?;
    let sql = format!("DELETE FROM owners WHERE {IS_IDLE}");
    execute(connection, &sql, values)
}

/// The key in a row that starts with the columns `owner` and `name`.
fn key_of(row: &Row) -> Result<Key> {
    Ok(Key {
        owner: row.get(0)?,
        name: row.get(1)?,
    })
}
