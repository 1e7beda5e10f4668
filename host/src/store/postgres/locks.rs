//! The advisory locks that keep writers apart. Each is held until its transaction ends.
//!
//! | Lock | Held alone by | Shared by |
//! |---|---|---|
//! | An entry's | A commit that writes it | Commits that only read it |
//! | An owner's | Ending its session | Commits that read or write its entries |
//! | A queue's | The loser of a conflict, during its turn | Commits that write on a first attempt |
//! | The log's | Nobody | Commits that append, so that a reader can wait for them |
//! | The setup lock | Creating or upgrading the tables | Nobody |
//!
//! Unlike a row lock, an advisory lock also covers an entry that does not exist yet. Hosts of
//! different releases share a database, so the keys of these locks are part of the stored format.

use std::collections::BTreeMap;

use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::Values;
use super::failure::Failure;
use crate::store::Key;
use crate::store::backend::Touched;

// PostgreSQL keeps keys of one 64-bit integer apart from keys of two 32-bit integers. Entries and
// owners use the former, and these use the latter.
/// The first integer of the setup lock and of the log's lock.
pub(super) const FIXED_LOCKS: i32 = i32::from_be_bytes(*b"cwrd");
pub(super) const SETUP_LOCK: i32 = 1;
pub(super) const LOG_LOCK: i32 = 2;
/// The first integer of each queue's lock. The second comes from the owner.
const QUEUE_LOCKS: i32 = FIXED_LOCKS + 1;

/// The digest that an entry or an owner is found and locked by. It is part of the stored format.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Id([u8; blake3::OUT_LEN]);

impl Id {
    pub(super) fn of_owner(owner: &str) -> Self {
        Self(blake3::hash(owner.as_bytes()).into())
    }

    pub(super) fn of_entry(key: &Key) -> Self {
        let Self(owner) = Self::of_owner(&key.owner);
        Self(blake3::keyed_hash(&owner, key.name.as_bytes()).into())
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// The key of its lock, which is its first eight bytes.
    #[expect(clippy::expect_used, reason = "a digest has a fixed length")]
    pub(super) fn lock_key(self) -> i64 {
        i64::from_le_bytes(*self.0.first_chunk().expect("a digest has 32 bytes"))
    }
}

/// Locks the entries that a commit read or writes, and their owners.
pub(super) async fn lock_entries(client: &Client, entries: &[Touched]) -> Result<(), Failure> {
    if entries.is_empty() {
        return Ok(());
    }
    // They are taken in order, so that two commits cannot each hold what the other needs.
    let mut is_exclusive_by_key = BTreeMap::new();
    for entry in entries {
        let owner_lock = Id::of_owner(&entry.key.owner).lock_key();
        is_exclusive_by_key.entry(owner_lock).or_insert(false);
        let entry_lock = Id::of_entry(&entry.key).lock_key();
        *is_exclusive_by_key.entry(entry_lock).or_insert(false) |= entry.write.is_some();
    }
    let (keys, is_exclusive): (Vec<i64>, Vec<bool>) = is_exclusive_by_key.into_iter().unzip();
    let sql = "SELECT CASE WHEN is_exclusive
            THEN pg_advisory_xact_lock(key) ELSE pg_advisory_xact_lock_shared(key) END
        FROM unnest($1, $2) AS wanted (key, is_exclusive)";
    let values: Values = &[(&keys, Type::INT8_ARRAY), (&is_exclusive, Type::BOOL_ARRAY)];
    client.query_typed(sql, values).await?;
    Ok(())
}

/// Waits until no commit is using this owner's entries, and keeps new ones out.
pub(super) async fn lock_owner(client: &Client, owner: Id) -> Result<(), Failure> {
    let sql = "SELECT pg_advisory_xact_lock($1)";
    let values: Values = &[(&owner.lock_key(), Type::INT8)];
    client.query_typed(sql, values).await?;
    Ok(())
}

/// Waits for a turn in the queue of this key's owner.
pub(super) async fn wait_for_turn(client: &Client, key: &Key) -> Result<(), Failure> {
    let sql = "SELECT pg_advisory_xact_lock($1, $2)";
    let values: Values = &[(&QUEUE_LOCKS, Type::INT4), (&queue_of(key), Type::INT4)];
    client.query_typed(sql, values).await?;
    Ok(())
}

/// Finds an entry to be written whose queue has others in it. It does not wait.
pub(super) async fn find_queued<'a>(
    client: &Client,
    entries: &'a [Touched],
) -> Result<Option<&'a Key>, Failure> {
    let mut key_by_queue = BTreeMap::new();
    for entry in entries {
        if entry.write.is_some() {
            key_by_queue.insert(queue_of(&entry.key), &entry.key);
        }
    }
    let sql = "SELECT pg_try_advisory_xact_lock_shared($1, $2)";
    for (queue, key) in key_by_queue {
        let values: Values = &[(&QUEUE_LOCKS, Type::INT4), (&queue, Type::INT4)];
        let is_empty: bool = client.query_typed_one(sql, values).await?.try_get(0)?;
        if !is_empty {
            return Ok(Some(key));
        }
    }
    Ok(None)
}

/// The second integer of the lock of this key's queue: the low half of its owner's lock key.
fn queue_of(key: &Key) -> i32 {
    Id::of_owner(&key.owner).lock_key() as i32
}
