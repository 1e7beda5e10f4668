//! Transactions, and the one that commits a batch.
//!
//! A commit locks each entry that it read, checks that none has changed, and then writes. Only a
//! writer's lock excludes others, so different sessions do not wait for each other.
//!
//! A commit that loses a conflict queues for the entry's owner before it tries again. While anyone
//! is in that queue, a newcomer that would write there is sent to join it. So the one whose turn it
//! is does not lose again.

use std::collections::BTreeSet;
use std::time::Instant;

use tokio_postgres::{Client, SimpleQueryMessage};

use super::failure::Failure;
use super::locks::{self, Id};
use super::{entries, records};
use crate::store::backend::{Batch, Commit};
use crate::store::format::migrations::VERSION;
use crate::store::format::{Key, SESSION};

/// Begins a transaction. It fails if a later release has since upgraded the tables.
///
/// The server gives up when the caller does, so a host that stalls holds no lock for long.
pub(super) async fn begin(client: &Client, deadline: Instant) -> Result<(), Failure> {
    let remaining = deadline.saturating_duration_since(Instant::now());
    // A timeout of zero would mean that there is none.
    let millis = remaining.as_millis().max(1);
    let sql = format!(
        "BEGIN ISOLATION LEVEL READ COMMITTED;
         SET LOCAL statement_timeout = {millis};
         SET LOCAL idle_in_transaction_session_timeout = {millis};
         SELECT version FROM callward_meta"
    );
    let messages = client.simple_query(&sql).await?;
    match messages.iter().find_map(version_in) {
        Some(VERSION) => Ok(()),
        Some(version) if version > VERSION => Err(Failure::Newer(version)),
        _ => Err(Failure::DamagedMeta),
    }
}

fn version_in(message: &SimpleQueryMessage) -> Option<i64> {
    let SimpleQueryMessage::Row(row) = message else {
        return None;
    };
    let text = row.try_get(0).ok().flatten()?;
    text.parse().ok()
}

/// Runs work in a transaction. After a failure, closing the connection is what rolls it back.
pub(super) async fn in_transaction<T>(
    client: &Client,
    deadline: Instant,
    work: impl Future<Output = Result<T, Failure>>,
) -> Result<T, Failure> {
    begin(client, deadline).await?;
    let value = work.await?;
    client.batch_execute("COMMIT").await?;
    Ok(value)
}

/// Commits a batch for a writer that holds no turn, and so must not overtake a queue.
pub(super) async fn begin_and_commit(
    client: &Client,
    batch: &Batch,
    deadline: Instant,
) -> Result<Commit, Failure> {
    begin(client, deadline).await?;
    match locks::find_queued(client, &batch.entries).await? {
        Some(key) => roll_back(client, key).await,
        None => compare_and_commit(client, batch).await,
    }
}

/// Commits a batch in a transaction that has begun, or rolls that back after a conflict.
pub(super) async fn compare_and_commit(client: &Client, batch: &Batch) -> Result<Commit, Failure> {
    locks::lock_entries(client, &batch.entries).await?;
    for entry in &batch.entries {
        if entries::get(client, Id::of_entry(&entry.key)).await? != entry.before {
            return roll_back(client, &entry.key).await;
        }
    }
    write_entries(client, batch).await?;
    for row in &batch.records {
        records::append(client, row).await?;
    }
    client.batch_execute("COMMIT").await?;
    Ok(Commit::Done)
}

async fn roll_back(client: &Client, contested: &Key) -> Result<Commit, Failure> {
    client.batch_execute("ROLLBACK").await?;
    Ok(Commit::Conflict(contested.clone()))
}

/// Writes the batch's entries, and marks its sessions as used.
async fn write_entries(client: &Client, batch: &Batch) -> Result<(), Failure> {
    // They are sorted, so that two commits lock the sessions' rows in the same order.
    let mut written_sessions = BTreeSet::new();
    for entry in &batch.entries {
        let Some(expiry) = entry.write else { continue };
        let Some(json) = &entry.after else {
            entries::remove(client, &entry.key).await?;
            continue;
        };
        entries::put(client, &entry.key, json, expiry).await?;
        if entry.key.owner.starts_with(SESSION) {
            written_sessions.insert(Id::of_owner(&entry.key.owner));
        }
    }
    for session in &written_sessions {
        entries::add_session(client, *session, batch.time).await?;
    }
    if let Some(session) = batch.session_owner.as_deref().map(Id::of_owner)
        && !written_sessions.contains(&session)
    {
        entries::mark_session_used(client, session, batch.time).await?;
    }
    Ok(())
}
