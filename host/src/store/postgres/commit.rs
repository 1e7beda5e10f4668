//! The statements of one commit.
//!
//! It takes an advisory lock on each entry that it read, which also covers an entry that does not exist
//! yet. Only a writer's lock excludes others, so different sessions do not wait for each other.
//!
//! Those that lose a conflict queue on a lock for the entry's owner. While anyone is in that queue, a newcomer
//! who would write there joins it too, so that the one whose turn it is does not lose again.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use tokio_postgres::types::Type;
use tokio_postgres::{Client, SimpleQueryMessage};

use super::pool::{Failure, Outcome};
use crate::store::backend::{Content, Row, Touched};
use crate::store::format::migrations::VERSION;
use crate::store::format::{Key, SESSION};
use crate::time::Time;

/// The keys of advisory locks, in the space of two integers. The first is "cwrd".
pub(super) const SETUP_LOCK: &str = "1668772452, 1";
pub(super) const LOG_LOCK: &str = "1668772452, 2";
/// The same, as a condition on `pg_locks`.
pub(super) const IS_LOG_LOCK: &str =
    "locktype = 'advisory' AND classid = 1668772452 AND objid = 2 AND objsubid = 2";
/// The first integer of each queue's lock.
const QUEUE_LOCKS: i32 = 1_668_772_453;

/// The digest that an entry or an owner is found by. It is part of the stored format.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Id([u8; 32]);

impl Id {
    pub(super) fn of_owner(owner: &str) -> Self {
        Self(blake3::hash(owner.as_bytes()).into())
    }

    pub(super) fn of_entry(key: &Key) -> Self {
        Self(blake3::keyed_hash(&Self::of_owner(&key.owner).0, key.name.as_bytes()).into())
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub(super) fn lock(self) -> i64 {
        i64::from_le_bytes(self.0.first_chunk().copied().unwrap_or_default())
    }
}

/// The second integer of the lock of this key's queue.
fn queue_of(key: &Key) -> i32 {
    Id::of_owner(&key.owner).lock() as i32
}

/// Begins a transaction, and waits in it for this writer's turn.
pub(super) async fn join_queue(client: &Client, key: &Key, deadline: Instant) -> Outcome<()> {
    begin(client, deadline).await?;
    let sql = "SELECT pg_advisory_xact_lock($1, $2)";
    client
        .query_typed(
            sql,
            &[(&QUEUE_LOCKS, Type::INT4), (&queue_of(key), Type::INT4)],
        )
        .await?;
    Ok(())
}

/// Begins a transaction. Returns the key of an entry to be written for which others are queuing.
pub(super) async fn begin_unless_queued(
    client: &Client,
    entries: &[Touched],
    deadline: Instant,
) -> Outcome<Option<Key>> {
    begin(client, deadline).await?;
    let written = entries.iter().filter(|entry| entry.write.is_some());
    let queues: BTreeMap<_, _> = written
        .map(|entry| (queue_of(&entry.key), &entry.key))
        .collect();
    for (queue, key) in queues {
        let sql = "SELECT pg_try_advisory_xact_lock_shared($1, $2)";
        let row = client
            .query_typed_one(sql, &[(&QUEUE_LOCKS, Type::INT4), (&queue, Type::INT4)])
            .await?;
        if !row.try_get::<_, bool>(0)? {
            return Ok(Some(key.clone()));
        }
    }
    Ok(None)
}

/// The server gives up when the caller does, so a host that stalls holds no lock for long.
pub(super) async fn begin(client: &Client, deadline: Instant) -> Outcome<()> {
    let millis = deadline
        .saturating_duration_since(Instant::now())
        .as_millis()
        .max(1);
    let sql = format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = {millis};
         SET LOCAL idle_in_transaction_session_timeout = {millis}; SELECT version FROM callward_meta"
    );
    let version = |message: &SimpleQueryMessage| match message {
        SimpleQueryMessage::Row(row) => row.try_get(0).ok()??.parse().ok(),
        _ => None,
    };
    // A later release may have upgraded the tables since they were opened.
    match client.simple_query(&sql).await?.iter().find_map(version) {
        Some(VERSION) => Ok(()),
        other => Err(Failure::Version(other.unwrap_or(0))),
    }
}

pub(super) async fn read(client: &Client, id: Id) -> Outcome<Content> {
    let row = client
        .query_typed_opt(
            "SELECT json FROM callward_entries WHERE id = $1",
            &[(&id.bytes(), Type::BYTEA)],
        )
        .await?;
    Ok(row
        .map(|row| row.try_get::<_, &str>(0).map(Into::into))
        .transpose()?)
}

/// Returns the key of an entry that is no longer as it was read.
pub(super) async fn lock_and_compare(client: &Client, entries: &[Touched]) -> Outcome<Option<Key>> {
    if entries.is_empty() {
        return Ok(None);
    }
    // In order, so that two commits cannot each hold what the other needs. The owner's keeps its session from ending.
    let mut locks = BTreeMap::<i64, bool>::new();
    for entry in entries {
        locks
            .entry(Id::of_owner(&entry.key.owner).lock())
            .or_default();
        *locks.entry(Id::of_entry(&entry.key).lock()).or_default() |= entry.write.is_some();
    }
    let (keys, writes): (Vec<_>, Vec<_>) = locks.into_iter().unzip();
    let sql = "SELECT CASE WHEN writes THEN pg_advisory_xact_lock(key) ELSE pg_advisory_xact_lock_shared(key) END
        FROM unnest($1, $2) AS wanted (key, writes)";
    client
        .query_typed(
            sql,
            &[(&keys, Type::INT8_ARRAY), (&writes, Type::BOOL_ARRAY)],
        )
        .await?;
    for entry in entries {
        if read(client, Id::of_entry(&entry.key)).await? != entry.before {
            return Ok(Some(entry.key.clone()));
        }
    }
    Ok(None)
}

pub(super) async fn write_entries(
    client: &Client,
    entries: &[Touched],
    session: Option<&str>,
    time: Time,
) -> Outcome<()> {
    let (mut sessions, time) = (BTreeSet::new(), time.millis());
    for Touched {
        key, after, write, ..
    } in entries
    {
        let Some(expiry) = write else { continue };
        let (id, owner) = (Id::of_entry(key), Id::of_owner(&key.owner));
        let Some(json) = after.as_deref() else {
            client
                .query_typed(
                    "DELETE FROM callward_entries WHERE id = $1",
                    &[(&id.bytes(), Type::BYTEA)],
                )
                .await?;
            continue;
        };
        let sql = "INSERT INTO callward_entries VALUES ($1, $2, $3, $4, $5, $6)
            ON CONFLICT (id) DO UPDATE SET json = $5, expires = $6";
        client
            .query_typed(
                sql,
                &[
                    (&id.bytes(), Type::BYTEA),
                    (&owner.bytes(), Type::BYTEA),
                    (&key.owner.as_bytes(), Type::BYTEA),
                    (&key.name, Type::TEXT),
                    (&json, Type::TEXT),
                    (&expiry.time().map(Time::millis), Type::INT8),
                ],
            )
            .await?;
        sessions.extend(key.owner.starts_with(SESSION).then_some(owner));
    }
    for owner in &sessions {
        let sql = "INSERT INTO callward_sessions AS old VALUES ($1, $2, $3)
            ON CONFLICT (owner_id) DO UPDATE SET last_used = greatest(old.last_used, $3)";
        client
            .query_typed(
                sql,
                &[
                    (&owner.bytes(), Type::BYTEA),
                    (&owner.lock(), Type::INT8),
                    (&time, Type::INT8),
                ],
            )
            .await?;
    }
    if let Some(owner) = session
        .map(Id::of_owner)
        .filter(|owner| !sessions.contains(owner))
    {
        // If the row is locked, another decision is marking it just now.
        let sql = "UPDATE callward_sessions SET last_used = $2 WHERE owner_id IN
            (SELECT owner_id FROM callward_sessions WHERE owner_id = $1 AND last_used < $2 FOR UPDATE SKIP LOCKED)";
        client
            .query_typed(sql, &[(&owner.bytes(), Type::BYTEA), (&time, Type::INT8)])
            .await?;
    }
    Ok(())
}

pub(super) async fn append(client: &Client, records: &[Row]) -> Outcome<()> {
    let sql = format!(
        "INSERT INTO callward_records (id, time, session, server, tool, result, cause, json, namespace)
         SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9 FROM pg_advisory_xact_lock_shared({LOG_LOCK})"
    );
    for row in records {
        client
            .query_typed(
                &sql,
                &[
                    (&row.id.as_str(), Type::TEXT),
                    (&row.time.millis(), Type::INT8),
                    (&row.session.as_bytes(), Type::BYTEA),
                    (&row.server.as_bytes(), Type::BYTEA),
                    (&row.tool.as_bytes(), Type::BYTEA),
                    (&row.result.map(|result| result.as_str()), Type::TEXT),
                    (&row.cause.map(|cause| cause.as_str()), Type::TEXT),
                    (&row.json, Type::TEXT),
                    (&row.namespace.as_str(), Type::TEXT),
                ],
            )
            .await?;
    }
    Ok(())
}
