//! The interface that each kind of store implements.

use std::fmt::Display;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Instant;

use smol_str::SmolStr;

use super::Key;
use crate::fork;
use crate::id::RecordId;
use crate::store::{RecordFilter, StoreError};
use crate::time::Time;
use crate::verdict::{Cause, Verdict};

/// An entry's JSON, or `None` if there is no such entry.
pub(crate) type Content = Option<Arc<str>>;

/// An entry that a transaction read, and may have changed.
#[derive(Clone)]
pub(crate) struct Touched {
    pub(crate) key: Key,
    pub(crate) before: Content,
    pub(crate) after: Content,
    /// When `after` expires, if it is to be written.
    pub(crate) write: Option<Expiry>,
}

/// When an entry, or a part of it, is next due to go.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Expiry {
    Never,
    At(Time),
}

impl Expiry {
    pub(crate) fn earliest(times: impl IntoIterator<Item = Time>) -> Self {
        times.into_iter().min().map_or(Self::Never, Self::At)
    }

    pub(super) fn time(self) -> Option<Time> {
        match self {
            Self::Never => None,
            Self::At(time) => Some(time),
        }
    }
}

/// Which records to remove.
#[derive(Clone)]
pub(crate) struct Pruning {
    pub(crate) before: Time,
    /// `None` is every namespace.
    pub(crate) namespace: Option<SmolStr>,
    /// At most this many, so that no decision waits long for the store.
    pub(crate) limit: u32,
}

/// A record, and the columns that it can be found by.
#[derive(Clone, Debug)]
pub(crate) struct Row {
    pub(crate) id: RecordId,
    pub(crate) time: Time,
    pub(crate) namespace: SmolStr,
    pub(crate) session: SmolStr,
    pub(crate) server: SmolStr,
    pub(crate) tool: SmolStr,
    pub(crate) result: Option<Verdict>,
    pub(crate) cause: Option<Cause>,
    pub(crate) json: String,
}

/// What is committed as one step.
pub(crate) struct Batch<'a> {
    pub(crate) entries: Vec<Touched>,
    pub(crate) records: Vec<Row>,
    /// The session that this shows to be in use.
    pub(crate) session: Option<&'a str>,
    pub(crate) time: Time,
}

/// Each method gives up, with an error, at about its deadline.
pub(crate) trait Backend: Send + Sync + 'static {
    /// Names the store in messages. It holds no password.
    fn name(&self) -> &str;

    /// Makes [`secret`](Self::secret) valid, in a store that could not be reached when it was opened.
    fn prepare(&self, _: Instant) -> Result<(), StoreError> {
        Ok(())
    }

    /// The random key of this store's digests.
    fn secret(&self) -> &[u8; 32];

    /// Tells apart the copies that `fork` makes of a store in memory. Any other store has one.
    fn copy_number(&self) -> u64 {
        0
    }

    fn get(&self, key: &Key, deadline: Instant) -> Result<Content, StoreError>;

    /// Waits behind the other processes that lost a conflict over this key's owner.
    ///
    /// Returns the store to make the next attempt on. `None` is this one, for a store that needs no such queue.
    fn queue_for(&self, _: &Key, _: Instant) -> Result<Option<Arc<dyn Backend>>, StoreError> {
        Ok(None)
    }

    /// Writes the whole batch. If an entry no longer holds its `before`, writes nothing and returns its key.
    fn commit(&self, batch: Batch, deadline: Instant) -> Result<Option<Key>, StoreError>;

    /// The entries whose name starts so, whoever owns them.
    fn scan(&self, prefix: &str, deadline: Instant) -> Result<Vec<(Key, Arc<str>)>, StoreError>;

    /// Each matching record's place in the log and its JSON, oldest first.
    fn records(
        &self,
        filter: &RecordFilter,
        deadline: Instant,
    ) -> Result<Vec<(u64, String)>, StoreError>;

    /// The first few entries that are due to expire by this time.
    fn due(&self, now: Time, limit: u32, deadline: Instant) -> Result<Vec<Key>, StoreError>;

    /// Returns how many records it removed.
    fn prune(&self, pruning: Pruning, deadline: Instant) -> Result<u64, StoreError>;

    /// Gives a little of the room that is free back to the system. Returns whether there is more.
    fn shrink(&self, _: Instant) -> Result<bool, StoreError> {
        Ok(false)
    }

    fn remove_owner(&self, owner: &str, deadline: Instant) -> Result<(), StoreError>;

    fn remove_idle_sessions(&self, before: Time, deadline: Instant) -> Result<u64, StoreError>;

    fn damaged(&self, key: &Key) -> StoreError {
        let detail = format!(
            "its entry `{}` cannot be read; ending that session removes it",
            key.name
        );
        StoreError::Damaged {
            name: self.name().to_owned(),
            detail,
        }
    }

    fn unavailable(&self, detail: &dyn Display) -> StoreError {
        StoreError::Unavailable {
            name: self.name().to_owned(),
            detail: detail.to_string(),
        }
    }
}

/// The only way to a backend, so that each use of one delays a `fork`.
#[derive(Clone)]
pub(crate) struct Handle(pub(super) Arc<dyn Backend>);

pub(crate) struct InUse<'a> {
    backend: &'a dyn Backend,
    _delay: fork::Delay,
}

impl Handle {
    pub(crate) fn open(&self) -> InUse<'_> {
        InUse {
            backend: &*self.0,
            _delay: fork::delay(),
        }
    }
}

impl Deref for InUse<'_> {
    type Target = dyn Backend;

    fn deref(&self) -> &Self::Target {
        self.backend
    }
}
