//! The store in memory. It is split by owner, so that different sessions rarely share a lock.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::time::Instant;

use parking_lot::{Mutex, MutexGuard};

use super::backend::{Backend, Batch, Content, Key, Row, SESSION, Touched};
use crate::time::Time;
use crate::{RecordFilter, StoreError};

const SHARDS: usize = 32;

/// About what an entry or a record costs beside its text.
const OVERHEAD: usize = 200;

pub(super) struct Memory {
    shards: [Padded<Mutex<Shard>>; SHARDS],
    spread: RandomState,
    secret: [u8; 32],
    capacity: usize,
    entry_bytes: AtomicUsize,
    sequence: Padded<AtomicU64>,
}

#[derive(Default)]
#[repr(align(128))]
struct Padded<T>(T);

#[derive(Default)]
struct Shard {
    owners: HashMap<String, Owned>,
    log: VecDeque<(u64, Row)>,
    log_bytes: usize,
}

#[derive(Default)]
struct Owned {
    entries: BTreeMap<String, Arc<str>>,
    last_used: Time,
}

impl Memory {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            shards: Default::default(),
            spread: RandomState::new(),
            secret: super::random(),
            capacity,
            entry_bytes: AtomicUsize::new(0),
            sequence: Padded(AtomicU64::new(1)),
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
        if let Some(owned) = session.and_then(|session| shard.owners.get_mut(&Key::session_owner(session))) {
            owned.last_used = owned.last_used.max(time);
        }
        for row in records {
            shard.append(self.sequence.0.fetch_add(1, Ordering::Relaxed), row, self.capacity / 8 / SHARDS);
        }
    }

    #[allow(clippy::indexing_slicing, reason = "the index is a remainder")]
    fn lock(&self, index: usize) -> MutexGuard<'_, Shard> {
        self.shards[index % SHARDS].0.lock()
    }

    /// Accounts for a batch's entries, unless they do not fit.
    fn reserve(&self, entries: &[Touched]) -> Result<(), StoreError> {
        let total = |content: fn(&Touched) -> &Content| -> usize {
            let size = |entry: &Touched| Some(entry_size(&entry.key.owner, &entry.key.name, content(entry).as_ref()?));
            entries.iter().filter_map(size).sum()
        };
        let (before, after) = (total(|entry| &entry.before), total(|entry| &entry.after));
        let resized = |used: usize| Some(used + after - before).filter(|&new| new <= self.capacity.max(used));
        if before != after && self.entry_bytes.fetch_update(Ordering::Relaxed, Ordering::Relaxed, resized).is_err() {
            return Err(self.unavailable(&"it is full; end or expire the sessions that are over"));
        }
        Ok(())
    }

    fn release(&self, owner: &str, owned: &Owned) {
        let size = owned.entries.iter().map(|(name, json)| entry_size(owner, name, json)).sum();
        self.entry_bytes.fetch_sub(size, Ordering::Relaxed);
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
        self.owners.get(&key.owner)?.entries.get(&key.name)
    }

    fn write(&mut self, Key { owner, name }: Key, content: Content, time: Time) {
        if let Some(json) = content {
            let owned = self.owners.entry(owner).or_default();
            owned.entries.insert(name, json);
            owned.last_used = owned.last_used.max(time);
        } else if let Some(owned) = self.owners.get_mut(&owner) {
            owned.entries.remove(&name);
            if owned.entries.is_empty() {
                self.owners.remove(&owner);
            }
        }
    }

    /// Adds a record, and drops the oldest to make room.
    fn append(&mut self, sequence: u64, row: Row, room: usize) {
        self.log_bytes += record_size(&row);
        while self.log_bytes > room
            && let Some((_, oldest)) = self.log.pop_front()
        {
            self.log_bytes -= record_size(&oldest);
        }
        self.log.push_back((sequence, row));
    }
}

impl Backend for Memory {
    fn name(&self) -> &str {
        "in memory"
    }

    fn secret(&self) -> &[u8; 32] {
        &self.secret
    }

    fn get(&self, key: &Key, _: Instant) -> Result<Content, StoreError> {
        Ok(self.lock(self.index(&key.owner)).get(key).cloned())
    }

    fn commit(&self, batch: Batch, _: Instant) -> Result<Option<Key>, StoreError> {
        let home = self.index_of_name(batch.session.unwrap_or_default());
        if batch.entries.is_empty() {
            self.log(&mut self.lock(home), batch.session, batch.time, batch.records);
            return Ok(None);
        }
        let places: Vec<_> = batch.entries.iter().map(|entry| self.index(&entry.key.owner)).collect();
        // In order, so that two commits cannot each hold what the other needs.
        let needed = (0..SHARDS).filter(|index| *index == home || places.contains(index));
        let mut locked: Vec<_> = needed.map(|index| (index, self.lock(index))).collect();

        for (entry, place) in batch.entries.iter().zip(&places) {
            if locked.iter().any(|(index, shard)| index == place && shard.get(&entry.key) != entry.before.as_ref()) {
                return Ok(Some(entry.key.clone()));
            }
        }
        self.reserve(&batch.entries)?;
        for (entry, place) in batch.entries.into_iter().zip(places).filter(|(entry, _)| entry.after != entry.before) {
            if let Some((_, shard)) = locked.iter_mut().find(|(index, _)| *index == place) {
                shard.write(entry.key, entry.after, batch.time);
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
                let matching = owned.entries.iter().filter(|(name, _)| name.starts_with(prefix));
                found.extend(
                    matching.map(|(name, json)| (Key { owner: owner.clone(), name: name.clone() }, json.clone())),
                );
            }
        }
        Ok(found)
    }

    fn records(&self, filter: &RecordFilter, _: Instant) -> Result<Vec<(u64, String)>, StoreError> {
        // A reader that follows the log must not see a record before all earlier ones are in.
        let end = self.sequence.0.load(Ordering::Relaxed);
        let mut found = Vec::new();
        for index in 0..SHARDS {
            let shard = self.lock(index);
            let matching = shard.log.iter().filter(|(sequence, row)| *sequence < end && filter.matches(*sequence, row));
            found.extend(matching.map(|(sequence, row)| (*sequence, row.json.clone())));
        }
        found.sort_unstable();
        let limit = filter.limit.unwrap_or(usize::MAX).min(found.len());
        if filter.from_the_end {
            found.drain(..found.len() - limit);
        }
        found.truncate(limit);
        Ok(found)
    }

    fn prune(&self, before: Time, _: Instant) -> Result<u64, StoreError> {
        let mut removed = 0;
        for index in 0..SHARDS {
            let shard = &mut *self.lock(index);
            let count = shard.log.len();
            shard.log.retain(|(_, row)| row.time >= before);
            shard.log_bytes = shard.log.iter().map(|(_, row)| record_size(row)).sum();
            removed += (count - shard.log.len()) as u64;
        }
        Ok(removed)
    }

    fn remove_owner(&self, owner: &str, _: Instant) -> Result<(), StoreError> {
        if let Some(owned) = self.lock(self.index(owner)).owners.remove(owner) {
            self.release(owner, &owned);
        }
        Ok(())
    }

    fn remove_idle_sessions(&self, before: Time, _: Instant) -> Result<u64, StoreError> {
        let mut removed = 0;
        for index in 0..SHARDS {
            let owners = &mut self.lock(index).owners;
            for (owner, owned) in
                owners.extract_if(|owner, owned| owner.starts_with(SESSION) && owned.last_used <= before)
            {
                self.release(&owner, &owned);
                removed += 1;
            }
        }
        Ok(removed)
    }
}
