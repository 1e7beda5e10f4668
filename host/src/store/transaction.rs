//! Gathers the reads, writes and records of one atomic step.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::backend::{Batch, Content, Handle, Touched};
use super::{Expiry, Key, Row, STORE_TIMEOUT, Store, StoreError, Tenant};
use crate::deadline::Deadline;
use crate::fault::may_fail;
use crate::time::Time;

/// The least time that the store gets, so that a decision that ran out of time can still be recorded.
const GRACE: Duration = Duration::from_millis(250);

pub(crate) struct Transaction {
    pub(crate) backend: Handle,
    pub(crate) tenant: Tenant,
    /// The one time that the whole step happens at.
    pub(crate) now: Time,
    deadline: Deadline,
    gathered: Mutex<Gathered>,
}

/// How an attempt to commit ended, if the store itself did not fail.
#[derive(Debug, PartialEq)]
#[must_use = "after a conflict, nothing has been written"]
pub(crate) enum Commit {
    /// Everything was written.
    Done,
    /// Nothing was written, because another writer changed this entry after it had been read.
    Conflict(Key),
}

#[derive(Default)]
struct Gathered {
    entries: Vec<Touched>,
    records: Vec<Row>,
}

impl Transaction {
    /// Starts a transaction that waits for the store for the usual time.
    pub(crate) fn new(store: &Store, tenant: &Tenant) -> Self {
        Self::until(store, tenant, Deadline::after(STORE_TIMEOUT))
    }

    /// Starts a transaction that gives up at about this deadline.
    pub(crate) fn until(store: &Store, tenant: &Tenant, deadline: Deadline) -> Self {
        Self {
            backend: store.backend.clone(),
            tenant: tenant.clone(),
            now: store.now(),
            deadline,
            gathered: Mutex::default(),
        }
    }

    /// Reaches the store if it has not been reached yet, so that digests have their key.
    pub(crate) fn prepare(&self) -> Result<(), StoreError> {
        may_fail("reaching the store", || {
            self.unavailable(&"a test made it fail")
        })?;
        self.backend.open().prepare(self.store_deadline())
    }

    pub(crate) fn unavailable(&self, detail: &dyn std::fmt::Display) -> StoreError {
        self.backend.open().unavailable(detail)
    }

    /// When all work for this step must end.
    pub(crate) fn deadline(&self) -> &Deadline {
        &self.deadline
    }

    /// When one call of the backend gives up.
    fn store_deadline(&self) -> Instant {
        let now = Instant::now();
        self.deadline
            .in_real_time()
            .clamp(now + GRACE, now + STORE_TIMEOUT)
    }

    /// Reads an entry, with this transaction's own writes.
    pub(crate) fn get<T: DeserializeOwned>(&self, key: &Key) -> Result<Option<T>, StoreError> {
        let json = self.with_entry(key, |entry| entry.after.clone())?;
        json.map(|json| serde_json::from_str(&json).map_err(|_| self.damaged(key)))
            .transpose()
    }

    pub(crate) fn damaged(&self, key: &Key) -> StoreError {
        self.backend.open().damaged(key)
    }

    /// Writes an entry, or removes it.
    pub(crate) fn put<T: Serialize>(
        &self,
        key: &Key,
        value: Option<&T>,
        expiry: Expiry,
    ) -> Result<(), StoreError> {
        let content = self.encode(value)?;
        self.with_entry(key, |entry| {
            let is_unchanged =
                content == entry.before && (content.is_none() || expiry == Expiry::Never);
            entry.write = (!is_unchanged).then_some(expiry);
            entry.after = content;
        })
    }

    /// Changes when an entry expires, and nothing else.
    pub(crate) fn reschedule(&self, key: &Key, expiry: Expiry) -> Result<(), StoreError> {
        self.with_entry(key, |entry| entry.write = Some(expiry))
    }

    /// Reads a list, which is empty if there is no such entry.
    pub(crate) fn list<T: DeserializeOwned>(&self, key: &Key) -> Result<Vec<T>, StoreError> {
        Ok(self.get(key)?.unwrap_or_default())
    }

    pub(crate) fn put_list<T: Serialize>(
        &self,
        key: &Key,
        items: &[T],
        expiry: Expiry,
    ) -> Result<(), StoreError> {
        self.put(key, Some(&items).filter(|items| !items.is_empty()), expiry)?;
        // The list may be as it was, and have been due.
        if items.is_empty() {
            Ok(())
        } else {
            self.reschedule(key, expiry)
        }
    }

    /// Takes an entry to hold this, without reading it. Only for a transaction that is never committed.
    pub(crate) fn assume<T: Serialize>(
        &self,
        key: Key,
        value: Option<&T>,
    ) -> Result<(), StoreError> {
        let content = self.encode(value)?;
        self.gathered.lock().entries.push(Touched {
            key,
            before: content.clone(),
            after: content,
            write: None,
        });
        Ok(())
    }

    /// The entries that were read, as they were.
    pub(crate) fn reads(&self) -> Vec<(Key, Content)> {
        self.gathered
            .lock()
            .entries
            .iter()
            .map(|entry| (entry.key.clone(), entry.before.clone()))
            .collect()
    }

    /// Takes back all writes. What was read must still be unchanged to commit.
    pub(crate) fn undo(&self) {
        for entry in &mut self.gathered.lock().entries {
            entry.after = entry.before.clone();
            entry.write = None;
        }
    }

    pub(crate) fn record(&self, row: Row) {
        self.gathered.lock().records.push(row);
    }

    /// Commits, unless an entry that was read has changed.
    pub(crate) fn commit(&self, session: Option<&str>) -> Result<Commit, StoreError> {
        self.commit_at(session, self.now)
    }

    /// [`commit`](Self::commit), without counting as a use of the sessions whose entries it writes.
    pub(crate) fn commit_upkeep(&self) -> Result<Commit, StoreError> {
        self.commit_at(None, Time::default())
    }

    fn commit_at(&self, session: Option<&str>, time: Time) -> Result<Commit, StoreError> {
        let Gathered { entries, records } = std::mem::take(&mut *self.gathered.lock());
        may_fail("committing", || self.unavailable(&"a test made it fail"))?;
        let changed = self.backend.open().commit(
            Batch {
                entries,
                records,
                session,
                time,
            },
            self.store_deadline(),
        )?;
        Ok(changed.map_or(Commit::Done, Commit::Conflict))
    }

    pub(super) fn hasher(&self) -> blake3::Hasher {
        blake3::Hasher::new_keyed(self.backend.open().secret())
    }

    fn encode<T: Serialize>(&self, value: Option<&T>) -> Result<Content, StoreError> {
        let json = value
            .map(serde_json::to_string)
            .transpose()
            .map_err(|error| self.unavailable(&error))?;
        Ok(json.map(Into::into))
    }

    fn with_entry<T>(
        &self,
        key: &Key,
        act: impl FnOnce(&mut Touched) -> T,
    ) -> Result<T, StoreError> {
        let Gathered { entries, .. } = &mut *self.gathered.lock();
        if let Some(entry) = entries.iter_mut().find(|entry| entry.key == *key) {
            return Ok(act(entry));
        }
        may_fail("reading an entry", || {
            self.unavailable(&"a test made it fail")
        })?;
        let content = self.backend.open().get(key, self.store_deadline())?;
        let mut entry = Touched {
            key: key.clone(),
            before: content.clone(),
            after: content,
            write: None,
        };
        let value = act(&mut entry);
        entries.push(entry);
        Ok(value)
    }
}
