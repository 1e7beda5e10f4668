//! Gathers the reads, writes and records of one atomic step.

use std::fmt::Display;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::backend::{Batch, Commit, Content, Handle, Touched};
use super::{Expiry, Key, Row, STORE_TIMEOUT, Store, StoreError, Tenant};
use crate::deadline::Deadline;
use crate::fault::may_fail;
use crate::time::Time;

/// The least time that a call of the store gets, so that a decision which has run out of time can
/// still be recorded.
const MIN_STORE_TIMEOUT: Duration = Duration::from_millis(250);

/// One attempt at an atomic step.
///
/// It reads each entry from the store at most once, and takes no lock there. Its writes stay in
/// memory until [`commit`](Self::commit). Dropping it discards them.
pub(crate) struct Transaction {
    pub(crate) backend: Handle,
    pub(crate) tenant: Tenant,
    /// The one time at which the whole step happens.
    pub(crate) now: Time,
    deadline: Deadline,
    staged: Mutex<Staged>,
}

#[derive(Default)]
struct Staged {
    entries: Vec<Touched>,
    records: Vec<Row>,
    /// See [`Transaction::assume_all`].
    assumed: Vec<(Key, Content)>,
}

impl Transaction {
    /// Starts a transaction that gives up after [`STORE_TIMEOUT`].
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
            staged: Mutex::default(),
        }
    }

    /// Reaches the store if it has not been reached yet, so that digests have their key.
    pub(crate) fn prepare(&self) -> Result<(), StoreError> {
        self.may_fail("reaching the store")?;
        self.backend.enter().prepare(self.store_deadline())
    }

    /// When all work for this step must end.
    pub(crate) fn deadline(&self) -> &Deadline {
        &self.deadline
    }

    /// Reads an entry. It sees this transaction's own writes.
    pub(crate) fn get<T: DeserializeOwned>(&self, key: &Key) -> Result<Option<T>, StoreError> {
        let Some(json) = self.text(key)? else {
            return Ok(None);
        };
        let value = serde_json::from_str(&json).map_err(|_| self.damaged(key))?;
        Ok(Some(value))
    }

    /// The same, as JSON that is yet to be parsed.
    pub(crate) fn text(&self, key: &Key) -> Result<Content, StoreError> {
        self.with_entry(key, |entry| entry.after.clone())
    }

    /// Writes an entry, or removes it if `value` is `None`.
    pub(crate) fn put<T: Serialize>(
        &self,
        key: &Key,
        value: Option<&T>,
        expiry: Expiry,
    ) -> Result<(), StoreError> {
        let content = self.encode(value)?;
        self.with_entry(key, |entry| {
            let sets_expiry = content.is_some() && expiry != Expiry::Never;
            let needs_write = content != entry.before || sets_expiry;
            entry.write = needs_write.then_some(expiry);
            entry.after = content;
        })
    }

    /// Changes when an entry expires, and nothing else.
    pub(crate) fn reschedule(&self, key: &Key, expiry: Expiry) -> Result<(), StoreError> {
        self.with_entry(key, |entry| entry.write = Some(expiry))
    }

    /// Reads an entry that holds a list. An empty list is stored as no entry.
    pub(crate) fn list<T: DeserializeOwned>(&self, key: &Key) -> Result<Vec<T>, StoreError> {
        Ok(self.get(key)?.unwrap_or_default())
    }

    /// Writes an entry that holds a list, or removes it if the list is empty.
    pub(crate) fn put_list<T: Serialize>(
        &self,
        key: &Key,
        items: &[T],
        expiry: Expiry,
    ) -> Result<(), StoreError> {
        if items.is_empty() {
            return self.put::<()>(key, None, expiry);
        }
        self.put(key, Some(&items), expiry)?;
        // `put` skips a list that is unchanged and never expires. But the stored one may be due.
        self.reschedule(key, expiry)
    }

    /// Pretends that an entry holds this value, without reading the store.
    ///
    /// It is only for a transaction that is never committed.
    pub(crate) fn assume<T: Serialize>(
        &self,
        key: Key,
        value: Option<&T>,
    ) -> Result<(), StoreError> {
        let entry = Touched::unchanged(key, self.encode(value)?);
        self.staged.lock().entries.push(entry);
        Ok(())
    }

    /// Pretends the same of the owner's other entries whose names start with that of `start`.
    pub(crate) fn assume_all<T: Serialize>(
        &self,
        start: Key,
        value: Option<&T>,
    ) -> Result<(), StoreError> {
        let content = self.encode(value)?;
        self.staged.lock().assumed.push((start, content));
        Ok(())
    }

    /// The entries that have been read, as they were before this transaction.
    pub(crate) fn reads(&self) -> Vec<(Key, Content)> {
        let as_read = |entry: &Touched| (entry.key.clone(), entry.before.clone());
        self.staged.lock().entries.iter().map(as_read).collect()
    }

    /// Takes back all writes to entries. What was read must still be unchanged at the commit.
    pub(crate) fn undo(&self) {
        for entry in &mut self.staged.lock().entries {
            entry.after = entry.before.clone();
            entry.write = None;
        }
    }

    /// Adds a record to what will be committed.
    pub(crate) fn record(&self, row: Row) {
        self.staged.lock().records.push(row);
    }

    /// Commits, unless an entry that was read has changed. It counts as a use of `session`.
    pub(crate) fn commit(&self, session: Option<&str>) -> Result<Commit, StoreError> {
        self.commit_at(session, self.now)
    }

    /// Commits, without counting as a use of the sessions whose entries it writes.
    pub(crate) fn commit_upkeep(&self) -> Result<Commit, StoreError> {
        // The time of a session's last use never goes back, so the earliest time leaves it alone.
        self.commit_at(None, Time::default())
    }

    /// The error for this transaction's store being unavailable.
    pub(crate) fn unavailable(&self, detail: &dyn Display) -> StoreError {
        StoreError::unavailable(self.backend.enter().name(), detail)
    }

    /// The error for an entry that does not hold what its kind should.
    pub(crate) fn damaged(&self, key: &Key) -> StoreError {
        StoreError::damaged_entry(self.backend.enter().name(), key)
    }

    fn commit_at(&self, session: Option<&str>, time: Time) -> Result<Commit, StoreError> {
        let Staged {
            entries, records, ..
        } = std::mem::take(&mut *self.staged.lock());
        self.may_fail("committing")?;
        let batch = Batch {
            entries,
            records,
            session_owner: session.map(Key::session_owner),
            time,
        };
        self.backend.enter().commit(batch, self.store_deadline())
    }

    /// Runs `access` on this transaction's copy of an entry, which is read on its first use.
    fn with_entry<T>(
        &self,
        key: &Key,
        access: impl FnOnce(&mut Touched) -> T,
    ) -> Result<T, StoreError> {
        let mut staged = self.staged.lock();
        if let Some(entry) = staged.entries.iter_mut().find(|entry| entry.key == *key) {
            return Ok(access(entry));
        }
        self.may_fail("reading an entry")?;
        let covers = |start: &Key| start.owner == key.owner && key.name.starts_with(&start.name);
        let content = match staged.assumed.iter().find(|(start, _)| covers(start)) {
            Some((_, content)) => content.clone(),
            None => self.backend.enter().get(key, self.store_deadline())?,
        };
        let mut entry = Touched::unchanged(key.clone(), content);
        let value = access(&mut entry);
        staged.entries.push(entry);
        Ok(value)
    }

    fn encode<T: Serialize>(&self, value: Option<&T>) -> Result<Content, StoreError> {
        let Some(value) = value else {
            return Ok(None);
        };
        let json = serde_json::to_string(value).map_err(|error| self.unavailable(&error))?;
        Ok(Some(json.into()))
    }

    /// When a call of the back end that starts now gives up.
    fn store_deadline(&self) -> Instant {
        let now = Instant::now();
        let deadline = self.deadline.in_real_time();
        deadline.clamp(now + MIN_STORE_TIMEOUT, now + STORE_TIMEOUT)
    }

    fn may_fail(&self, step: &'static str) -> Result<(), StoreError> {
        may_fail(step, || self.unavailable(&"a test made it fail"))
    }
}
