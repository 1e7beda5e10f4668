//! Where state, approvals and records are kept.
//!
//! A store is a map of JSON entries, and a log. A decision reads entries without a lock. It then
//! commits its writes and its record, but only if all that it read is unchanged. If not, it is made
//! again. So a decision is one atomic step, and one that reads nothing waits for no other.
//!
//! - [`transaction`] gathers the reads and writes of one step, and [`attempts`] repeats the step.
//! - [`backend`] is the contract that each kind of store meets, and says how to add a kind.
//! - [`mod@format`] is what must stay the same from one release to the next.

mod attempts;
mod backend;
mod error;
mod filter;
mod format;
mod memory;
#[cfg(feature = "postgres")]
mod postgres;
mod record;
#[cfg(feature = "sqlite")]
mod sqlite;
mod transaction;
mod unavailable;

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use serde::de::DeserializeOwned;

use crate::deadline::Deadline;
use crate::fork;
use crate::id::random_bytes;
use crate::time::{Clock, Time};
pub(crate) use attempts::Attempts;
use attempts::Queues;
use backend::{Backend, Handle};
pub(crate) use backend::{Commit, Expiry, Pruning, Row};
pub use error::StoreError;
pub use filter::RecordFilter;
pub(crate) use format::{APPROVALS, EntryKind, Key, REMEMBERED, Tenant, digest, key_digest};
use memory::Memory;
pub use record::Record;
pub(crate) use transaction::Transaction;
use unavailable::Unavailable;

/// How long an operation outside a decision waits for the store.
pub(crate) const STORE_TIMEOUT: Duration = Duration::from_secs(10);

const DEFAULT_MEMORY_BYTES: usize = 256 * 1024 * 1024;

/// Keeps the policies' state, the approvals and the audit log.
///
/// | Kind | Made by | Shared by |
/// |---|---|---|
/// | In memory | [`Store::memory`] | The threads of one process |
/// | SQLite | [`Store::open`] with a path | The processes of one machine |
/// | PostgreSQL | [`Store::open`] with a URL | Any number of machines |
///
/// A store is cheap to clone, and its clones are the same store. Several hosts can share one. Its
/// methods block the calling thread, and each step gives up on a busy store after ten seconds.
///
/// # Examples
///
/// ```
/// use callward::{Event, Host, RecordFilter, Store, Turn};
///
/// # let policies = tempfile::tempdir()?;
/// # std::fs::write(policies.path().join("all.cel"), r#"{"result": "ALLOW"}"#)?;
/// let store = Store::memory();
/// let host = Host::builder(&policies).store(store.clone()).load()?;
/// let decision = host.evaluate(&Event::request(&Turn::interactive("session-1"), "Hello"));
///
/// let records = store.records(&RecordFilter::default().session("session-1"))?;
/// assert_eq!(records[0].id(), decision.id());
///
/// store.end_session("session-1")?;
/// # Ok::<(), anyhow::Error>(())
/// ```
#[derive(Clone)]
pub struct Store {
    pub(crate) backend: Handle,
    queues: Arc<Queues>,
    /// `None` means the system's clock.
    pub(crate) clock: Option<Arc<dyn Clock>>,
    /// The full path of its file, if it is kept in one.
    pub(crate) file: Option<Arc<Path>>,
}

impl Store {
    /// Creates a store that lasts as long as this process, with room for 256 MiB of state.
    ///
    /// A host has such a store by default. See [`Store::memory_with_capacity`] for the details.
    pub fn memory() -> Self {
        Self::memory_with_capacity(DEFAULT_MEMORY_BYTES)
    }

    /// Creates a store in memory with room for this many bytes of state and approvals.
    ///
    /// The log gets an eighth as many bytes again, and drops its oldest records when it is full.
    /// State is never dropped: a decision that needs more room for it is denied.
    ///
    /// A store needs a secret from the system's random generator. If that fails, the store is
    /// unavailable for good: every decision is denied, and every method returns an error.
    pub fn memory_with_capacity(bytes: usize) -> Self {
        match random_bytes() {
            Ok(secret) => Self::new(Memory::new(bytes, secret)),
            Err(error) => Self::new(Unavailable::new(memory::NAME, error)),
        }
    }

    /// Opens a store that processes can share: the path of an SQLite file, or a `postgres://` URL.
    ///
    /// A file that does not exist is created, for its owner only. So are the tables in a database.
    /// A store of an earlier format is upgraded, after which earlier releases refuse it.
    ///
    /// The two kinds need the cargo features `sqlite` and `postgres`, which are on by default.
    ///
    /// # Errors
    ///
    /// - [`StoreError::Newer`] if a later release wrote the store.
    /// - [`StoreError::Damaged`] if it is damaged, or is another program's database.
    /// - [`StoreError::Unavailable`] if the file cannot be opened, the URL is not valid, the
    ///   server refuses the login, or this build lacks that kind of store.
    ///
    /// A server that cannot be reached is no error here. Decisions are denied until it can be.
    ///
    /// # Examples
    ///
    /// ```no_run
    /// use callward::Store;
    ///
    /// let local = Store::open("/var/lib/agent/store.db")?;
    /// let shared = Store::open("postgres://agent@db.example.com/callward?sslmode=verify-full")?;
    /// # Ok::<(), callward::StoreError>(())
    /// ```
    pub fn open(location: impl AsRef<Path>) -> Result<Self, StoreError> {
        let _delay = fork::delay();
        let location = location.as_ref();
        match Url::of(location) {
            #[cfg(feature = "sqlite")]
            None => Ok(Self {
                file: std::path::absolute(location).ok().map(Arc::from),
                ..Self::new(sqlite::Sqlite::open(location)?)
            }),
            #[cfg(feature = "postgres")]
            Some(url) if matches!(url.scheme, "postgres" | "postgresql") => {
                postgres::Postgres::open(url.text).map(Self::new)
            }
            // The location is not quoted, since it may hold a password.
            _ => Err(StoreError::unavailable(
                "that was named",
                "it is neither an SQLite file nor a postgres:// URL, or this build lacks that kind",
            )),
        }
    }

    /// Uses another clock for `event.time`, records, expiry and timeouts.
    ///
    /// The default is the system's clock. Waiting for a busy store always goes by real time.
    #[must_use]
    pub fn with_clock(mut self, clock: impl Clock) -> Self {
        self.clock = Some(Arc::new(clock));
        self
    }

    /// Returns the records that match a filter, oldest first.
    ///
    /// A damaged record does not hide the others. It is returned with the kind `unreadable`.
    ///
    /// # Errors
    ///
    /// Fails if the store cannot be read.
    pub fn records(&self, filter: &RecordFilter) -> Result<Vec<Record>, StoreError> {
        let found = self.backend.enter().records(filter, default_deadline())?;
        let records = found
            .into_iter()
            .map(|raw| Record::read(raw.sequence, &raw.json));
        Ok(records.collect())
    }

    /// Forgets a session's state, labels, approvals and remembered answers. Its records stay.
    ///
    /// A session that the store does not know is no error.
    ///
    /// # Errors
    ///
    /// Fails if the store cannot be written.
    pub fn end_session(&self, session: &str) -> Result<(), StoreError> {
        let owner = Key::session_owner(session);
        self.backend
            .enter()
            .remove_owner(&owner, default_deadline())
    }

    /// Ends each session that has had no decision for this long, as [`Store::end_session`] does.
    ///
    /// It returns how many of those sessions had anything to forget. No session ends by itself, so
    /// a program that runs for long should call one of these two methods.
    ///
    /// # Errors
    ///
    /// Fails if the store cannot be written. Some sessions may have been ended by then.
    pub fn expire_sessions(&self, idle: Duration) -> Result<u64, StoreError> {
        let last_use = self.now().before(idle);
        let backend = self.backend.enter();
        backend.remove_idle_sessions(last_use, default_deadline())
    }

    fn new(backend: impl Backend) -> Self {
        Self {
            backend: Handle(Arc::new(backend)),
            queues: Arc::new(Queues::new()),
            clock: None,
            file: None,
        }
    }

    /// The time on the store's clock.
    pub(crate) fn now(&self) -> Time {
        match &self.clock {
            Some(clock) => clock.now().into(),
            None => SystemTime::now().into(),
        }
    }

    /// Reads each entry whose name starts with `prefix`, whoever owns it.
    ///
    /// A damaged entry is logged and left out, so that it does not hide the rest. Each decision
    /// that needs it is denied, with a reason that names it.
    pub(crate) fn scan<T: DeserializeOwned>(
        &self,
        prefix: &str,
    ) -> Result<Vec<(Key, T)>, StoreError> {
        let entries = self.backend.enter().scan(prefix, default_deadline())?;
        let mut readable = Vec::with_capacity(entries.len());
        for (key, json) in entries {
            match serde_json::from_str(&json) {
                Ok(value) => readable.push((key, value)),
                Err(_) => {
                    let error = StoreError::damaged_entry(self.backend.enter().name(), &key);
                    tracing::error!(%error, "an entry is left out");
                }
            }
        }
        Ok(readable)
    }

    /// Runs `change` as one atomic step. It is run again if another writer came between.
    pub(crate) fn atomically<T, E: From<StoreError>>(
        &self,
        tenant: &Tenant,
        mut change: impl FnMut(&Arc<Transaction>) -> Result<T, E>,
    ) -> Result<T, E> {
        // Preparing may upgrade the store. That has its own time limit, so it comes first.
        Transaction::new(self, tenant).prepare()?;
        let mut attempts = Attempts::new(self, tenant, Deadline::after(STORE_TIMEOUT));
        let mut transaction = Arc::new(attempts.begin());
        loop {
            let value = change(&transaction)?;
            let Commit::Conflict(changed) = transaction.commit(None)? else {
                return Ok(value);
            };
            transaction = Arc::new(attempts.after_conflict(&changed)?);
        }
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let backend = self.backend.enter();
        f.debug_tuple("Store").field(&backend.name()).finish()
    }
}

/// The location of a store that is not a file.
#[cfg_attr(
    not(feature = "postgres"),
    expect(dead_code, reason = "no URL is opened")
)]
struct Url<'a> {
    scheme: &'a str,
    text: &'a str,
}

impl<'a> Url<'a> {
    fn of(location: &'a Path) -> Option<Self> {
        let text = location.to_str()?;
        let (scheme, _) = text.split_once("://")?;
        Some(Self { scheme, text })
    }
}

/// When an operation that starts now, outside a decision, gives up.
pub(crate) fn default_deadline() -> Instant {
    Instant::now() + STORE_TIMEOUT
}
