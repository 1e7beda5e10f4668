//! The store in memory.
//!
//! Its entries are split into shards by owner, so that different sessions rarely share a lock.
//! No lock is held for long, so the deadlines are not needed.

mod log;
mod shard;

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

use parking_lot::{Mutex, MutexGuard};

use super::backend::{Backend, Batch, Commit, Content, Pruning, RawRecord, Secret, Touched};
use super::{Key, RecordFilter, StoreError};
use crate::fork;
use crate::time::Time;
use log::Log;
use shard::{Shard, entry_size};

/// Follows "The store" in messages.
pub(super) const NAME: &str = "in memory";

const SHARD_COUNT: usize = 32;

/// The log's capacity is that of the entries, divided by this.
const LOG_CAPACITY_DIVISOR: usize = 8;

/// About how many bytes an entry or a record takes beside its text.
const OVERHEAD_BYTES: usize = 200;

pub(super) struct Memory {
    shards: [CachePadded<Mutex<Shard>>; SHARD_COUNT],
    hasher: RandomState,
    secret: Secret,
    /// How many bytes the entries may take.
    capacity: usize,
    /// How many bytes the entries take now.
    used: AtomicUsize,
    log: CachePadded<Log>,
}

/// Gives a lock a cache line of its own, so that using it does not slow its neighbours.
#[derive(Default)]
#[repr(align(128))]
struct CachePadded<T>(T);

/// The shards that one commit holds, each with its index.
struct LockedShards<'a> {
    memory: &'a Memory,
    guards: Vec<(usize, MutexGuard<'a, Shard>)>,
}

impl LockedShards<'_> {
    #[expect(clippy::expect_used, reason = "a commit locks all that it uses")]
    fn of(&mut self, owner: &str) -> &mut Shard {
        let wanted = self.memory.shard_index(owner);
        let found = self.guards.iter_mut().find(|(index, _)| *index == wanted);
        let (_, shard) = found.expect("the shard of each owner in the batch is locked");
        shard
    }
}

impl Memory {
    pub(super) fn new(capacity: usize, secret: Secret) -> Self {
        Self {
            shards: Default::default(),
            hasher: RandomState::new(),
            secret,
            capacity,
            used: AtomicUsize::new(0),
            log: CachePadded(Log::new(capacity / LOG_CAPACITY_DIVISOR)),
        }
    }

    fn shard_index(&self, owner: &str) -> usize {
        self.hasher.hash_one(owner) as usize % SHARD_COUNT
    }

    #[expect(clippy::indexing_slicing, reason = "the index is a remainder")]
    fn lock(&self, index: usize) -> MutexGuard<'_, Shard> {
        self.shards[index % SHARD_COUNT].0.lock()
    }

    /// Locks each shard in turn, one at a time.
    fn each_shard(&self) -> impl Iterator<Item = MutexGuard<'_, Shard>> {
        self.shards.iter().map(|shard| shard.0.lock())
    }

    /// Locks the shards of all the owners that a batch names.
    fn lock_for(&self, batch: &Batch) -> LockedShards<'_> {
        let entry_owners = batch.entries.iter().map(|entry| &entry.key.owner);
        let owners = entry_owners.chain(&batch.session_owner);
        let mut indexes: Vec<_> = owners.map(|owner| self.shard_index(owner)).collect();
        // They are locked in order, so that two commits cannot each hold what the other needs.
        indexes.sort_unstable();
        indexes.dedup();
        let guards = indexes.into_iter().map(|index| (index, self.lock(index)));
        LockedShards {
            memory: self,
            guards: guards.collect(),
        }
    }

    /// Counts the bytes by which these entries grow or shrink. Fails if they would not fit.
    fn reserve(&self, entries: &[Touched]) -> Result<(), StoreError> {
        let mut before = 0;
        let mut after = 0;
        for entry in entries {
            before += content_size(&entry.key, &entry.before);
            after += content_size(&entry.key, &entry.after);
        }
        if before == after {
            return Ok(());
        }
        let resize = |used: usize| {
            let resized = used + after - before;
            (after < before || resized <= self.capacity).then_some(resized)
        };
        if self.used.fetch_update(Relaxed, Relaxed, resize).is_err() {
            let detail = "it is full; end or expire the sessions that are over";
            return Err(StoreError::unavailable(NAME, detail));
        }
        Ok(())
    }
}

fn content_size(key: &Key, content: &Content) -> usize {
    match content {
        Some(json) => entry_size(key, json),
        None => 0,
    }
}

impl Backend for Memory {
    fn name(&self) -> &str {
        NAME
    }

    fn secret(&self) -> Option<&Secret> {
        Some(&self.secret)
    }

    fn copy_number(&self) -> u64 {
        fork::generation()
    }

    fn get(&self, key: &Key, _: Instant) -> Result<Content, StoreError> {
        let shard = self.lock(self.shard_index(&key.owner));
        Ok(shard.get(key).cloned())
    }

    fn commit(&self, batch: Batch, _: Instant) -> Result<Commit, StoreError> {
        let mut shards = self.lock_for(&batch);
        for Touched { key, before, .. } in &batch.entries {
            if shards.of(&key.owner).get(key) != before.as_ref() {
                return Ok(Commit::Conflict(key.clone()));
            }
        }
        self.reserve(&batch.entries)?;

        for entry in batch.entries {
            let Some(expiry) = entry.write else { continue };
            let shard = shards.of(&entry.key.owner);
            match entry.after {
                Some(json) => shard.insert(entry.key, json, expiry, batch.time),
                None => shard.remove(&entry.key),
            }
        }
        if let Some(owner) = &batch.session_owner {
            shards.of(owner).mark_used(owner, batch.time);
        }
        // The shards are still locked, so the log has the commits to one entry in their order.
        for row in batch.records {
            self.log.0.append(row);
        }
        Ok(Commit::Done)
    }

    fn scan(&self, prefix: &str, _: Instant) -> Result<Vec<(Key, Arc<str>)>, StoreError> {
        let mut found = Vec::new();
        for shard in self.each_shard() {
            found.extend(shard.scan(prefix));
        }
        Ok(found)
    }

    fn records(&self, filter: &RecordFilter, _: Instant) -> Result<Vec<RawRecord>, StoreError> {
        Ok(self.log.0.search(filter))
    }

    fn due(&self, now: Time, limit: u32, _: Instant) -> Result<Vec<Key>, StoreError> {
        let mut due = Vec::new();
        for shard in self.each_shard() {
            let still_wanted = limit as usize - due.len();
            due.extend(shard.due(now).take(still_wanted).cloned());
        }
        Ok(due)
    }

    fn prune(&self, pruning: Pruning, _: Instant) -> Result<u64, StoreError> {
        Ok(self.log.0.prune(&pruning).into())
    }

    fn remove_owner(&self, owner: &str, _: Instant) -> Result<(), StoreError> {
        let mut shard = self.lock(self.shard_index(owner));
        let freed = shard.remove_owner(owner);
        self.used.fetch_sub(freed, Relaxed);
        Ok(())
    }

    fn remove_idle_sessions(&self, before: Time, _: Instant) -> Result<u64, StoreError> {
        let mut removed = 0;
        for mut shard in self.each_shard() {
            for owner in shard.idle_sessions(before) {
                let freed = shard.remove_owner(&owner);
                self.used.fetch_sub(freed, Relaxed);
                removed += 1;
            }
        }
        Ok(removed)
    }
}
