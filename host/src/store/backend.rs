//! The interface that each kind of store implements.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Instant;

use smol_str::SmolStr;

use crate::audit::RecordId;
use crate::time::Time;
use crate::{Cause, RecordFilter, StoreError, Verdict};

/// The version of the stored format: the tables, the entries' JSON and the digests.
#[cfg(any(feature = "sqlite", feature = "postgres"))]
pub(crate) const FORMAT_VERSION: i64 = 1;

/// Starts the name of each owner that is a session.
pub(crate) const SESSION: &str = "session:";

/// Names an entry. All of an owner's entries can be removed together.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Key {
    pub(crate) owner: String,
    pub(crate) name: String,
}

impl Key {
    pub(crate) fn session_owner(session: &str) -> String {
        [SESSION, session].concat()
    }

    pub(crate) fn of_session(session: &str, name: String) -> Self {
        Self { owner: Self::session_owner(session), name }
    }

    pub(crate) fn of_actor(actor: &str, name: String) -> Self {
        Self { owner: format!("actor:{actor}"), name }
    }

    pub(crate) fn global(name: String) -> Self {
        Self { owner: "global".to_owned(), name }
    }
}

/// An entry's JSON, or `None` if there is no such entry.
pub(crate) type Content = Option<Arc<str>>;

/// An entry that a transaction read, and may have changed.
#[derive(Clone)]
pub(crate) struct Touched {
    pub(crate) key: Key,
    pub(crate) before: Content,
    pub(crate) after: Content,
}

/// A record, and the columns that it can be found by.
#[derive(Clone, Debug)]
pub(crate) struct Row {
    pub(crate) id: RecordId,
    pub(crate) time: Time,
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

    fn get(&self, key: &Key, deadline: Instant) -> Result<Content, StoreError>;

    /// Writes the whole batch. If an entry no longer holds its `before`, writes nothing and returns its key.
    fn commit(&self, batch: Batch, deadline: Instant) -> Result<Option<Key>, StoreError>;

    /// The entries whose name starts so, whoever owns them.
    fn scan(&self, prefix: &str, deadline: Instant) -> Result<Vec<(Key, Arc<str>)>, StoreError>;

    /// Each matching record's place in the log and its JSON, oldest first.
    fn records(&self, filter: &RecordFilter, deadline: Instant) -> Result<Vec<(u64, String)>, StoreError>;

    fn prune(&self, before: Time, deadline: Instant) -> Result<u64, StoreError>;

    fn remove_owner(&self, owner: &str, deadline: Instant) -> Result<(), StoreError>;

    fn remove_idle_sessions(&self, before: Time, deadline: Instant) -> Result<u64, StoreError>;

    fn damaged(&self, key: &Key) -> StoreError {
        let detail = format!("its entry `{}` cannot be read; ending that session removes it", key.name);
        StoreError::Damaged { name: self.name().to_owned(), detail }
    }

    fn unavailable(&self, detail: &dyn Display) -> StoreError {
        StoreError::Unavailable { name: self.name().to_owned(), detail: detail.to_string() }
    }
}
