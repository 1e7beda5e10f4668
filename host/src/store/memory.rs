//! The store in memory. It is split by owner, so that different sessions rarely share a lock.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use parking_lot::{Mutex, MutexGuard};

use super::backend::{Backend, Batch, Content, Pruning, Row, Touched};
use super::format::{Key, SESSION};
use crate::store::{RecordFilter, StoreError};
use crate::time::Time;

const SHARDS: usize = 32;

/// About what an entry or a record costs beside its text.
const OVERHEAD: usize = 200;

pub(super) struct Memory {
    shards: [Padded<Mutex<Shard>>; SHARDS],
    spread: RandomState,
    secret: [u8; 32],
    capacity: usize,
    entry_bytes: AtomicUsize,
    log: Padded<Mutex<Log>>,
}

#[derive(Default)]
#[repr(align(128))]
struct Padded<T>(T);

#[derive(Default)]
struct Shard {
    owners: HashMap<String, Owned>,
    /// The entries that expire, the soonest first.
    expiring: BTreeSet<(Time, Key)>,
}

#[derive(Default)]
struct Log {
    /// Shared, so that a reader can search them without holding the lock.
    rows: VecDeque<(u64, Arc<Row>)>,
    bytes: usize,
    last_sequence: u64,
}

#[derive(Default)]
struct Owned {
    entries: BTreeMap<String, Entry>,
    last_used: Time,
}

struct Entry {
    json: Arc<str>,
    expires: Option<Time>,
}

impl Memory {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            shards: Default::default(),
            spread: RandomState::new(),
            secret: crate::id::random(),
            capacity,
            entry_bytes: AtomicUsize::new(0),
            log: Padded::default(),
        }
    }

    fn index(&self, owner: &str) -> usize {
        self.index_of_name(owner.strip_prefix(SESSION).unwrap_or(owner))
    }

    fn index_of_name(&self, name: &str) -> usize {
        self.spread.hash_one(name) as usize % SHARDS
    }

    /// Marks the session as used, and adds the records.
    fn log(&self, shard: &mut Shard, session: Option<&str>, time: Time, records: Vec<Row>) {
        let session = session.filter(|_| !shard.owners.is_empty());
        if let Some(owned) =
            session.and_then(|session| shard.owners.get_mut(&Key::session_owner(session)))
        {
            owned.last_used = owned.last_used.max(time);
        }
        for row in records {
            let row = Arc::new(row);
            self.log.0.lock().append(row, self.capacity / 8);
        }
    }

    #[allow(clippy::indexing_slicing, reason = "the index is a remainder")]
    fn lock(&self, index: usize) -> MutexGuard<'_, Shard> {
        self.shards[index % SHARDS].0.lock()
    }

    /// Accounts for a batch's entries, unless they do not fit.
    fn reserve(&self, entries: &[Touched]) -> Result<(), StoreError> {
        let total = |content: fn(&Touched) -> &Content| -> usize {
            let size = |entry: &Touched| {
                Some(entry_size(
                    &entry.key.owner,
                    &entry.key.name,
                    content(entry).as_ref()?,
                ))
            };
            entries.iter().filter_map(size).sum()
        };
        let (before, after) = (total(|entry| &entry.before), total(|entry| &entry.after));
        let resized =
            |used: usize| Some(used + after - before).filter(|&new| new <= self.capacity.max(used));
        if before != after
            && self
                .entry_bytes
                .fetch_update(Ordering::Relaxed, Ordering::Relaxed, resized)
                .is_err()
        {
            return Err(self.unavailable(&"it is full; end or expire the sessions that are over"));
        }
        Ok(())
    }

    /// Accounts for an owner that has been removed.
    fn release(&self, shard: &mut Shard, owner: &str, owned: Owned) {
        for (name, Entry { json, expires }) in owned.entries {
            self.entry_bytes
                .fetch_sub(entry_size(owner, &name, &json), Ordering::Relaxed);
            if let Some(time) = expires {
                shard.expiring.remove(&(
                    time,
                    Key {
                        owner: owner.to_owned(),
                        name,
                    },
                ));
            }
        }
    }
}

fn entry_size(owner: &str, name: &str, json: &str) -> usize {
    owner.len() + name.len() + json.len() + OVERHEAD
}

fn record_size(row: &Row) -> usize {
    row.json.capacity() + row.session.len() + row.tool.len() + row.server.len() + OVERHEAD
}

impl Shard {
    fn get(&self, key: &Key) -> Option<&Arc<str>> {
        Some(&self.owners.get(&key.owner)?.entries.get(&key.name)?.json)
    }

    fn write(&mut self, key: Key, entry: Option<Entry>, time: Time) {
        let owned = self.owners.entry(key.owner.clone()).or_default();
        let expires = entry.as_ref().and_then(|entry| entry.expires);
        let old = match entry {
            Some(entry) => {
                owned.last_used = owned.last_used.max(time);
                owned.entries.insert(key.name.clone(), entry)
            }
            None => owned.entries.remove(&key.name),
        };
        if owned.entries.is_empty() {
            self.owners.remove(&key.owner);
        }
        if let Some(time) = old.and_then(|old| old.expires) {
            self.expiring.remove(&(time, key.clone()));
        }
        self.expiring.extend(expires.map(|time| (time, key)));
    }
}

impl Log {
    /// Adds a record, and drops the oldest to make room.
    fn append(&mut self, row: Arc<Row>, room: usize) {
        self.bytes += record_size(&row);
        while self.bytes > room
            && let Some((_, oldest)) = self.rows.pop_front()
        {
            self.bytes -= record_size(&oldest);
        }
        self.last_sequence += 1;
        self.rows.push_back((self.last_sequence, row));
    }
}

impl Backend for Memory {
    fn name(&self) -> &str {
        "in memory"
    }

    fn secret(&self) -> &[u8; 32] {
        &self.secret
    }

    fn copy_number(&self) -> u64 {
        crate::fork::generation()
    }

    fn get(&self, key: &Key, _: Instant) -> Result<Content, StoreError> {
        Ok(self.lock(self.index(&key.owner)).get(key).cloned())
    }

    fn commit(&self, batch: Batch, _: Instant) -> Result<Option<Key>, StoreError> {
        let home = self.index_of_name(batch.session.unwrap_or_default());
        if batch.entries.is_empty() {
            self.log(
                &mut self.lock(home),
                batch.session,
                batch.time,
                batch.records,
            );
            return Ok(None);
        }
        let places: Vec<_> = batch
            .entries
            .iter()
            .map(|entry| self.index(&entry.key.owner))
            .collect();
        // In order, so that two commits cannot each hold what the other needs.
        let needed = (0..SHARDS).filter(|index| *index == home || places.contains(index));
        let mut locked: Vec<_> = needed.map(|index| (index, self.lock(index))).collect();

        for (entry, place) in batch.entries.iter().zip(&places) {
            if locked.iter().any(|(index, shard)| {
                index == place && shard.get(&entry.key) != entry.before.as_ref()
            }) {
                return Ok(Some(entry.key.clone()));
            }
        }
        self.reserve(&batch.entries)?;
        for (entry, place) in batch.entries.into_iter().zip(places) {
            if let Some((expiry, (_, shard))) = entry
                .write
                .zip(locked.iter_mut().find(|(index, _)| *index == place))
            {
                shard.write(
                    entry.key,
                    entry.after.map(|json| Entry {
                        json,
                        expires: expiry.time(),
                    }),
                    batch.time,
                );
            }
        }
        if let Some((_, shard)) = locked.iter_mut().find(|(index, _)| *index == home) {
            self.log(shard, batch.session, batch.time, batch.records);
        }
        Ok(None)
    }

    fn scan(&self, prefix: &str, _: Instant) -> Result<Vec<(Key, Arc<str>)>, StoreError> {
        let mut found = Vec::new();
        for index in 0..SHARDS {
            for (owner, owned) in &self.lock(index).owners {
                let matching = owned
                    .entries
                    .iter()
                    .filter(|(name, _)| name.starts_with(prefix));
                found.extend(matching.map(|(name, entry)| {
                    (
                        Key {
                            owner: owner.clone(),
                            name: name.clone(),
                        },
                        entry.json.clone(),
                    )
                }));
            }
        }
        Ok(found)
    }

    fn records(&self, filter: &RecordFilter, _: Instant) -> Result<Vec<(u64, String)>, StoreError> {
        let rows: Vec<_> = {
            let log = self.log.0.lock();
            let start = log
                .rows
                .partition_point(|(sequence, _)| *sequence <= filter.after);
            log.rows.range(start..).cloned().collect()
        };
        let mut found: Vec<_> = rows
            .iter()
            .filter(|(sequence, row)| filter.matches(*sequence, row))
            .collect();
        let limit = filter.limit.unwrap_or(usize::MAX).min(found.len());
        if filter.from_the_end {
            found.drain(..found.len() - limit);
        }
        Ok(found
            .iter()
            .take(limit)
            .map(|(sequence, row)| (*sequence, row.json.clone()))
            .collect())
    }

    fn due(&self, now: Time, limit: u32, _: Instant) -> Result<Vec<Key>, StoreError> {
        let mut due = Vec::new();
        for index in 0..SHARDS {
            let shard = self.lock(index);
            let expired = shard.expiring.iter().take_while(|(time, _)| *time <= now);
            due.extend(
                expired
                    .take(limit as usize - due.len())
                    .map(|(_, key)| key.clone()),
            );
        }
        Ok(due)
    }

    /// The log is small, so it is pruned whole.
    fn prune(&self, pruning: Pruning, _: Instant) -> Result<u64, StoreError> {
        let is_in_namespace = |row: &Row| {
            pruning
                .namespace
                .as_ref()
                .is_none_or(|name| *name == row.namespace)
        };
        let log = &mut *self.log.0.lock();
        let mut removed = 0;
        log.rows.retain(|(_, row)| {
            let goes = removed < pruning.limit && row.time < pruning.before && is_in_namespace(row);
            if goes {
                log.bytes -= record_size(row);
                removed += 1;
            }
            !goes
        });
        Ok(removed.into())
    }

    fn remove_owner(&self, owner: &str, _: Instant) -> Result<(), StoreError> {
        let mut shard = self.lock(self.index(owner));
        if let Some(owned) = shard.owners.remove(owner) {
            self.release(&mut shard, owner, owned);
        }
        Ok(())
    }

    fn remove_idle_sessions(&self, before: Time, _: Instant) -> Result<u64, StoreError> {
        let mut removed = 0;
        for index in 0..SHARDS {
            let mut shard = self.lock(index);
            let idle = shard
                .owners
                .extract_if(|owner, owned| owner.starts_with(SESSION) && owned.last_used <= before);
            for (owner, owned) in idle.collect::<Vec<_>>() {
                self.release(&mut shard, &owner, owned);
                removed += 1;
            }
        }
        Ok(removed)
    }
}
