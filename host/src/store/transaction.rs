//! Gathers the reads, writes and records of one atomic step.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::backend::{Batch, Content, Touched};
use super::{Backend, Key, PATIENCE, Row, Store, StoreError};
use crate::time::Time;

/// The least time that the store gets, so that a decision that ran out of time can still be recorded.
const GRACE: Duration = Duration::from_millis(250);

pub(crate) struct Transaction {
    pub(crate) backend: Arc<dyn Backend>,
    /// The one time that the whole step happens at.
    pub(crate) now: Time,
    gathered: Mutex<Gathered>,
}

#[derive(Default)]
struct Gathered {
    entries: Vec<Touched>,
    records: Vec<Row>,
    deadline: Option<Instant>,
}

impl Transaction {
    pub(crate) fn new(store: &Store) -> Self {
        Self { backend: Arc::clone(&store.backend), now: store.now(), gathered: Mutex::default() }
    }

    /// Makes the store give up sooner than it would.
    pub(crate) fn set_deadline(&self, deadline: Instant) {
        self.gathered.lock().deadline = Some(deadline);
    }

    /// When to stop waiting for something outside the process.
    pub(crate) fn deadline(&self) -> Instant {
        limit(self.gathered.lock().deadline)
    }

    /// Reads an entry, with this transaction's own writes.
    pub(crate) fn get<T: DeserializeOwned>(&self, key: &Key) -> Result<Option<T>, StoreError> {
        let json = self.with_entry(key, |entry| entry.after.clone())?;
        json.map(|json| serde_json::from_str(&json).map_err(|_| self.damaged(key))).transpose()
    }

    pub(crate) fn damaged(&self, key: &Key) -> StoreError {
        self.backend.damaged(key)
    }

    /// Writes an entry, or removes it.
    pub(crate) fn put<T: Serialize>(&self, key: Key, value: Option<&T>) -> Result<(), StoreError> {
        let content = self.encode(value)?;
        self.with_entry(&key, |entry| entry.after = content)
    }

    /// Reads a list, which is empty if there is no such entry.
    pub(crate) fn list<T: DeserializeOwned>(&self, key: &Key) -> Result<Vec<T>, StoreError> {
        Ok(self.get(key)?.unwrap_or_default())
    }

    pub(crate) fn put_list<T: Serialize>(&self, key: Key, items: &[T]) -> Result<(), StoreError> {
        self.put(key, Some(&items).filter(|items| !items.is_empty()))
    }

    /// Takes an entry to hold this, without reading it. Only for a transaction that is never committed.
    pub(crate) fn assume<T: Serialize>(&self, key: Key, value: Option<&T>) -> Result<(), StoreError> {
        let content = self.encode(value)?;
        self.gathered.lock().entries.push(Touched { key, before: content.clone(), after: content });
        Ok(())
    }

    /// The entries that were read, as they were.
    pub(crate) fn reads(&self) -> Vec<(Key, Content)> {
        self.gathered.lock().entries.iter().map(|entry| (entry.key.clone(), entry.before.clone())).collect()
    }

    /// Takes back all writes. What was read must still be unchanged to commit.
    pub(crate) fn undo(&self) {
        self.gathered.lock().entries.iter_mut().for_each(|entry| entry.after = entry.before.clone());
    }

    pub(crate) fn record(&self, row: Row) {
        self.gathered.lock().records.push(row);
    }

    /// Commits, unless an entry that was read has changed: then this returns its key.
    pub(crate) fn commit(&self, session: Option<&str>) -> Result<Option<Key>, StoreError> {
        let Gathered { entries, records, deadline } = std::mem::take(&mut *self.gathered.lock());
        self.backend.commit(Batch { entries, records, session, time: self.now }, limit(deadline))
    }

    /// A keyed digest, so that what is stored cannot be used to guess a secret in the value.
    pub(crate) fn hasher(&self) -> blake3::Hasher {
        blake3::Hasher::new_keyed(self.backend.secret())
    }

    fn encode<T: Serialize>(&self, value: Option<&T>) -> Result<Content, StoreError> {
        let json = value.map(serde_json::to_string).transpose().map_err(|error| self.backend.unavailable(&error))?;
        Ok(json.map(Into::into))
    }

    fn with_entry<T>(&self, key: &Key, act: impl FnOnce(&mut Touched) -> T) -> Result<T, StoreError> {
        let Gathered { entries, deadline, .. } = &mut *self.gathered.lock();
        if let Some(entry) = entries.iter_mut().find(|entry| entry.key == *key) {
            return Ok(act(entry));
        }
        let content = self.backend.get(key, limit(*deadline))?;
        let mut entry = Touched { key: key.clone(), before: content.clone(), after: content };
        let value = act(&mut entry);
        entries.push(entry);
        Ok(value)
    }
}

fn limit(deadline: Option<Instant>) -> Instant {
    let now = Instant::now();
    deadline.unwrap_or(now + PATIENCE).clamp(now + GRACE, now + PATIENCE)
}
