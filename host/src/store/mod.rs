//! Where state, approvals and records are kept.
//!
//! A store is a map of JSON entries and a log. A decision reads entries without a lock, then commits
//! its writes and its record only if all that it read is unchanged; if not, it is made again. So a
//! decision is one atomic step, and one that reads nothing waits for no other.

mod attempts;
mod backend;
mod filter;
mod format;
mod memory;
#[cfg(feature = "postgres")]
mod postgres;
mod record;
#[cfg(feature = "sqlite")]
mod sqlite;
mod transaction;

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use crate::deadline::Deadline;
use crate::fault::Fault;
use crate::time::{Clock, Time};
use crate::verdict::Cause;
pub(crate) use attempts::Attempts;
use attempts::Queues;
use backend::{Backend, Handle};
pub(crate) use backend::{Expiry, Pruning, Row};
pub use filter::RecordFilter;
pub(crate) use format::{APPROVALS, EntryKind, Key, REMEMBERED, Tenant, digest};
pub use record::Record;
pub(crate) use transaction::{Commit, Transaction};

/// How long an operation outside a decision waits for the store.
pub(crate) const STORE_TIMEOUT: Duration = Duration::from_secs(10);

/// Keeps state, approvals and the audit log. It is cheap to clone, and several hosts can share one.
#[derive(Clone)]
pub struct Store {
    pub(crate) backend: Handle,
    queues: Arc<Queues>,
    /// `None` is the system's.
    pub(crate) clock: Option<Arc<dyn Clock>>,
}

/// Why a store could not be opened, read or written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// A later release wrote it. It was left untouched.
    #[error(
        "The store {name} has format version {version}, which is newer than this callward reads. Upgrade callward."
    )]
    #[non_exhaustive]
    Newer {
        /// Which store.
        name: String,
        /// Its format's version.
        version: i64,
    },
    /// It is damaged, or is not callward's. It was left untouched.
    #[error("The store {name} is damaged, or is not a callward store: {detail}.")]
    #[non_exhaustive]
    Damaged {
        /// Which store.
        name: String,
        /// What was found.
        detail: String,
    },
    /// It is full, locked or out of reach. Trying again may work.
    #[error("The store {name} is unavailable: {detail}.")]
    #[non_exhaustive]
    Unavailable {
        /// Which store.
        name: String,
        /// What went wrong.
        detail: String,
    },
}

impl From<StoreError> for Fault {
    fn from(error: StoreError) -> Self {
        Self::of_host(Cause::StoreUnavailable, error.to_string())
    }
}

impl Store {
    /// A store that lasts as long as this process, with room for 256 MiB of state.
    pub fn memory() -> Self {
        Self::memory_with_capacity(256 << 20)
    }

    /// A store in memory with room for this many bytes of state and approvals, and an eighth as many of records.
    ///
    /// When it is full, old records are dropped. State never is: a decision that needs more room is denied.
    pub fn memory_with_capacity(bytes: usize) -> Self {
        Self::new(memory::Memory::new(bytes))
    }

    /// Opens a store that processes can share: the path of an SQLite file, or a `postgres://` URL.
    ///
    /// A file is created, for its owner only, if there is none. So are the tables in a database. A server that
    /// cannot be reached is no error here: decisions are denied until it can. Each kind needs its cargo feature.
    ///
    /// A store of an earlier format is upgraded, after which earlier releases refuse it.
    pub fn open(place: impl AsRef<Path>) -> Result<Self, StoreError> {
        let _delay = crate::fork::delay();
        let place = place.as_ref();
        match place.to_str().and_then(|url| Some((url, url.split_once("://")?.0))) {
            #[cfg(feature = "sqlite")]
            None => sqlite::Sqlite::open(place).map(Self::new),
            #[cfg(feature = "postgres")]
            Some((url, "postgres" | "postgresql")) => postgres::Postgres::open(url).map(Self::new),
            _ => Err(StoreError::Unavailable {
                name: "that was named".to_owned(),
                detail: "it is neither an SQLite file nor a postgres:// URL, or this build lacks that kind".to_owned(),
            }),
        }
    }

    /// Uses another clock for `event.time`, records, expiry and timeouts. Waiting for the store keeps to real time.
    #[must_use]
    pub fn with_clock(self, clock: impl Clock) -> Self {
        Self {
            clock: Some(Arc::new(clock)),
            ..self
        }
    }

    /// The records that match, oldest first. One that is damaged has the kind `unreadable`.
    pub fn records(&self, filter: &RecordFilter) -> Result<Vec<Record>, StoreError> {
        let rows = self.backend.open().records(filter, default_deadline())?;
        Ok(rows
            .into_iter()
            .map(|(sequence, json)| Record::read(sequence, &json))
            .collect())
    }

    /// Forgets a session's state, labels, approvals and remembered answers. Its records stay.
    pub fn end_session(&self, session: &str) -> Result<(), StoreError> {
        self.backend
            .open()
            .remove_owner(&Key::session_owner(session), default_deadline())
    }

    /// Ends each session that has had no decision for this long, and returns how many had anything to forget.
    pub fn expire_sessions(&self, idle: Duration) -> Result<u64, StoreError> {
        self.backend
            .open()
            .remove_idle_sessions(self.now().before(idle), default_deadline())
    }

    fn new(backend: impl Backend) -> Self {
        Self {
            backend: Handle(Arc::new(backend)),
            queues: Arc::new(Queues::new()),
            clock: None,
        }
    }

    pub(crate) fn now(&self) -> Time {
        self.clock
            .as_ref()
            .map_or_else(SystemTime::now, |clock| clock.now())
            .into()
    }

    /// The entries whose name starts so, whoever owns them.
    ///
    /// A damaged one must not hide the rest, and is left out. Each decision that needs it is denied, and names it.
    pub(crate) fn scan<T: serde::de::DeserializeOwned>(
        &self,
        prefix: &str,
    ) -> Result<Vec<(Key, T)>, StoreError> {
        let entries = self.backend.open().scan(prefix, default_deadline())?;
        let mut readable = Vec::with_capacity(entries.len());
        for (key, json) in entries {
            match serde_json::from_str(&json) {
                Ok(value) => readable.push((key, value)),
                Err(_) => {
                    tracing::error!(error = %self.backend.open().damaged(&key), "an entry is left out")
                }
            }
        }
        Ok(readable)
    }

    /// Runs `change` as one atomic step, again if another writer came between.
    pub(crate) fn atomically<T, E: From<StoreError>>(
        &self,
        tenant: &Tenant,
        mut change: impl FnMut(&Arc<Transaction>) -> Result<T, E>,
    ) -> Result<T, E> {
        // Preparing may upgrade the store, which has a time limit of its own.
        Transaction::new(self, tenant).prepare()?;
        let mut attempts = Attempts::new(self, tenant, Deadline::after(STORE_TIMEOUT));
        let mut transaction = Arc::new(attempts.first());
        loop {
            let value = change(&transaction)?;
            match transaction.commit(None)? {
                Commit::Done => return Ok(value),
                Commit::Conflict(changed) => {
                    transaction = Arc::new(attempts.after_conflict(&changed)?)
                }
            }
        }
    }
}

pub(crate) fn default_deadline() -> Instant {
    Instant::now() + STORE_TIMEOUT
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Store")
            .field(&self.backend.open().name())
            .finish()
    }
}
