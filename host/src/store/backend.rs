//! The interface that each kind of store implements. [`Backend`] states the contract.

use std::ops::Deref;
use std::sync::Arc;
use std::time::Instant;

use smol_str::SmolStr;

use super::{Key, RecordFilter, StoreError};
use crate::fork;
use crate::id::RecordId;
use crate::time::Time;
use crate::verdict::{Cause, Verdict};

/// One kind of store: a map of entries, and a log of records.
///
/// An entry has a [`Key`], a JSON text, and perhaps a time at which it is due to expire. A record
/// is a [`Row`]. A back end never looks inside the JSON, and holds no rule about approvals or
/// state. Retrying after a conflict is not its job either.
///
/// # What every back end must do
///
/// - **Commit atomically.** [`commit`](Self::commit) compares and writes as one step, among all
///   the threads and processes that share the store. Budgets and single-use approvals rely on it.
/// - **Report every failure.** A failure is an error, and never `None` or an empty list. An error
///   denies the decision, whereas "no entry" would reset a count or forget a rejection.
/// - **Keep to the deadline.** A method blocks its thread, and gives up with
///   [`StoreError::Unavailable`] at about its `deadline`. The thread may belong to an async
///   runtime, so a method must not start another runtime on it.
/// - **Keep text exactly.** What is read is byte for byte what was written. An owner, a session, a
///   server and a tool are named by an agent, so they can be long and can hold any character,
///   even NUL.
/// - **Leave alone what it does not understand.** A store in a later format gives
///   [`StoreError::Newer`] and is not written to, even if it was upgraded after it was opened.
/// - **Survive `fork`.** No other thread is inside a method while the process forks. But a child
///   must not use its parent's connections or threads: see [`fork::generation`].
///
/// `docs/architecture.md` says how to add one.
pub(crate) trait Backend: Send + Sync + 'static {
    /// Names the store in messages. It must hold no password.
    fn name(&self) -> &str;

    /// Finishes opening a store that could not be reached at first, so that
    /// [`secret`](Self::secret) is the store's own.
    ///
    /// Each decision starts with this, so it must cost nothing once it has succeeded.
    fn prepare(&self, _deadline: Instant) -> Result<(), StoreError> {
        Ok(())
    }

    /// The key of this store's digests.
    ///
    /// It is drawn from [`random_bytes`](crate::id::random_bytes) when the store is created, and
    /// is kept with the data, since approvals are found by their digests. Only a back end that
    /// fails every read and write may return `None`.
    fn secret(&self) -> Option<&Secret>;

    /// Says that this is one of many processes that each open the store for a step or two.
    fn expect_few_steps(&self) {}

    /// Tells apart the copies of its data that `fork` makes, so that only one uses an approval.
    ///
    /// The default is for a store whose data is outside the process, and so is never copied.
    fn copy_number(&self) -> u64 {
        0
    }

    /// Reads the latest committed JSON of an entry, even if it is due to expire.
    fn get(&self, key: &Key, deadline: Instant) -> Result<Content, StoreError>;

    /// Writes a whole batch, or nothing.
    ///
    /// If any of the batch's entries no longer holds its [`before`](Touched::before), even one
    /// that was only read, this returns [`Commit::Conflict`]. Otherwise it does three things:
    ///
    /// 1. It stores the [`after`](Touched::after) of each entry that has a
    ///    [`write`](Touched::write), or removes the entry if that is `None`.
    /// 2. It marks sessions as used at the batch's time: the batch's own, and the owner of each
    ///    entry that it stores. The time of a session's last use never goes back.
    /// 3. It appends the records to the log, each with a sequence number above all earlier ones.
    ///
    /// A store that outlasts the process returns [`Commit::Done`] only once all that is durable.
    /// A batch with no entries never conflicts.
    fn commit(&self, batch: Batch, deadline: Instant) -> Result<Commit, StoreError>;

    /// Waits behind the other processes that lost a conflict over this key's owner.
    ///
    /// It returns a back end that holds the turn, on which the caller makes its next attempt. The
    /// default returns `None`, and the caller then tries again on this one. That is always
    /// correct, but slow when many processes write one entry.
    fn queue_for(
        &self,
        _key: &Key,
        _deadline: Instant,
    ) -> Result<Option<Arc<dyn Backend>>, StoreError> {
        Ok(None)
    }

    /// Returns the key and JSON of each entry whose name starts with `prefix`, in any order.
    fn scan(&self, prefix: &str, deadline: Instant) -> Result<Vec<(Key, Arc<str>)>, StoreError>;

    /// Returns the records that match, oldest first. [`RecordFilter::matches`] defines a match.
    ///
    /// It must not return a record while one with a lower sequence number may still be committed.
    /// A reader that follows the log would miss that one.
    fn records(
        &self,
        filter: &RecordFilter,
        deadline: Instant,
    ) -> Result<Vec<RawRecord>, StoreError>;

    /// Returns up to `limit` of the entries that are due at or before `now`.
    ///
    /// A back end never expires an entry itself. The caller rewrites or removes each of these.
    fn due(&self, now: Time, limit: u32, deadline: Instant) -> Result<Vec<Key>, StoreError>;

    /// Removes old records, and returns how many. Their sequence numbers are never used again.
    fn prune(&self, pruning: Pruning, deadline: Instant) -> Result<u64, StoreError>;

    /// Gives a little of its free space back to the system, and returns whether there is more.
    fn shrink(&self, _deadline: Instant) -> Result<bool, StoreError> {
        Ok(false)
    }

    /// Removes all of an owner's entries, as one step. An owner that has none is no error.
    fn remove_owner(&self, owner: &str, deadline: Instant) -> Result<(), StoreError>;

    /// Removes the entries of each session that was last used at or before this time.
    ///
    /// It returns how many sessions had any. Owners that are not sessions are never removed.
    fn remove_idle_sessions(&self, before: Time, deadline: Instant) -> Result<u64, StoreError>;
}

/// The random key of a store's digests.
pub(crate) type Secret = [u8; 32];

/// An entry's JSON, or `None` if there is no such entry.
pub(crate) type Content = Option<Arc<str>>;

/// What is committed as one step.
pub(crate) struct Batch {
    /// Each entry that the transaction read. No key is here twice.
    pub(crate) entries: Vec<Touched>,
    pub(crate) records: Vec<Row>,
    /// The owner that stands for the session in which this step happened, if there is one.
    pub(crate) session_owner: Option<String>,
    pub(crate) time: Time,
}

/// How an attempt to commit ended, if the store itself did not fail.
#[derive(Debug, PartialEq)]
#[must_use = "after a conflict, nothing has been written"]
pub(crate) enum Commit {
    /// Everything was written.
    Done,
    /// Nothing was written, because another writer changed this entry after it had been read, or
    /// is ahead in the queue to change it.
    Conflict(Key),
}

/// An entry that a transaction read, and may have changed.
#[derive(Clone)]
pub(crate) struct Touched {
    pub(crate) key: Key,
    /// What the store held when the entry was read.
    pub(crate) before: Content,
    /// What the store is to hold after the commit.
    pub(crate) after: Content,
    /// `Some` if `after` is to be written, with this expiry. `None` if the entry was only read.
    pub(crate) write: Option<Expiry>,
}

impl Touched {
    /// An entry that has been read and not changed.
    pub(super) fn unchanged(key: Key, content: Content) -> Self {
        Self {
            key,
            before: content.clone(),
            after: content,
            write: None,
        }
    }
}

/// When an entry, or a part of it, is next due to expire.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Expiry {
    Never,
    At(Time),
}

impl Expiry {
    /// The earliest of these times, or `Never` if there are none.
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

/// A record to be written, and the columns that it can be found by.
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

/// A record that has been read from the log, and not parsed yet.
pub(crate) struct RawRecord {
    /// Its position in the log. The first is 1, and there may be gaps.
    pub(crate) sequence: u64,
    pub(crate) json: String,
}

/// A sequence number as a database's signed integer. One that is too large is past every record.
#[cfg(any(feature = "sqlite", feature = "postgres"))]
pub(super) fn signed(sequence: u64) -> i64 {
    i64::try_from(sequence).unwrap_or(i64::MAX)
}

/// Which records to remove.
#[derive(Clone)]
pub(crate) struct Pruning {
    /// Only records from before this time are removed.
    pub(crate) before: Time,
    /// `None` means every namespace.
    pub(crate) namespace: Option<SmolStr>,
    /// At most this many are removed, so that no decision waits long for the store.
    pub(crate) limit: u32,
}

/// The only way to reach a back end, so that each use of one delays a `fork`.
#[derive(Clone)]
pub(crate) struct Handle(pub(super) Arc<dyn Backend>);

/// A back end that may be called. No other thread can fork until this is dropped.
pub(crate) struct InUse<'a> {
    backend: &'a dyn Backend,
    _delay: fork::Delay,
}

impl Handle {
    pub(crate) fn enter(&self) -> InUse<'_> {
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
