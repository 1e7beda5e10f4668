//! The store in PostgreSQL, which hosts on several machines can share.
//!
//! [`database`] runs a piece of work on a connection from the [`pool`], within a deadline. The work
//! itself is SQL in [`commit`], [`entries`] and [`records`], kept in order by the [`locks`].

mod address;
mod commit;
mod database;
mod entries;
mod failure;
mod locks;
mod pool;
mod records;
mod sqlstate;
mod tables;

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use tokio_postgres::Client;
use tokio_postgres::types::{ToSql, Type};

use super::backend::{Backend, Batch, Commit, Content, Pruning, RawRecord, Secret};
use super::{Key, RecordFilter, StoreError, default_deadline};
use crate::time::Time;
use database::Database;
use locks::Id;
use pool::Lease;

/// A statement's parameters. Sending their types with them saves preparing the statement first.
type Values<'a> = &'a [(&'a (dyn ToSql + Sync), Type)];

pub(super) struct Postgres {
    database: Arc<Database>,
    /// The connection whose open transaction holds a turn in a queue, until the commit.
    ///
    /// Only a back end that [`Backend::queue_for`] returned has one.
    turn: Mutex<Option<Lease>>,
}

impl Postgres {
    pub(super) fn open(url: &str) -> Result<Self, StoreError> {
        Ok(Self {
            database: Arc::new(Database::open(url)?),
            turn: Mutex::new(None),
        })
    }
}

impl Backend for Postgres {
    fn name(&self) -> &str {
        self.database.name()
    }

    fn prepare(&self, deadline: Instant) -> Result<(), StoreError> {
        self.database.prepare(deadline)
    }

    fn secret(&self) -> Option<&Secret> {
        Some(self.database.secret())
    }

    fn get(&self, key: &Key, deadline: Instant) -> Result<Content, StoreError> {
        let id = Id::of_entry(key);
        let get = async move |client: Arc<Client>| entries::get(&client, id).await;
        let mut turn = self.turn.lock();
        let Some(lease) = turn.take() else {
            drop(turn);
            return self.database.run(deadline, get);
        };
        // Those who wait for this turn may hold all the other connections, so it uses its own.
        let (content, lease) = self.database.run_and_keep(deadline, Some(lease), get)?;
        *turn = Some(lease);
        Ok(content)
    }

    fn commit(&self, batch: Batch, deadline: Instant) -> Result<Commit, StoreError> {
        let Some(lease) = self.turn.lock().take() else {
            return self.database.run(deadline, async move |client| {
                commit::begin_and_commit(&client, &batch, deadline).await
            });
        };
        let finish =
            async move |client: Arc<Client>| commit::compare_and_commit(&client, &batch).await;
        let (commit, lease) = self.database.run_and_keep(deadline, Some(lease), finish)?;
        lease.give_back();
        Ok(commit)
    }

    fn queue_for(
        &self,
        key: &Key,
        deadline: Instant,
    ) -> Result<Option<Arc<dyn Backend>>, StoreError> {
        let key = key.clone();
        let wait = async move |client: Arc<Client>| {
            commit::begin(&client, deadline).await?;
            locks::wait_for_turn(&client, &key).await
        };
        let ((), lease) = self.database.run_and_keep(deadline, None, wait)?;
        Ok(Some(Arc::new(Self {
            database: Arc::clone(&self.database),
            turn: Mutex::new(Some(lease)),
        })))
    }

    fn scan(&self, prefix: &str, deadline: Instant) -> Result<Vec<(Key, Arc<str>)>, StoreError> {
        let prefix = prefix.to_owned();
        self.database.run(deadline, async move |client| {
            entries::scan(&client, &prefix).await
        })
    }

    fn records(
        &self,
        filter: &RecordFilter,
        deadline: Instant,
    ) -> Result<Vec<RawRecord>, StoreError> {
        let filter = filter.clone();
        self.database.run(deadline, async move |client| {
            records::search(&client, &filter).await
        })
    }

    fn due(&self, now: Time, limit: u32, deadline: Instant) -> Result<Vec<Key>, StoreError> {
        self.database.run(deadline, async move |client| {
            entries::due(&client, now, limit).await
        })
    }

    fn prune(&self, pruning: Pruning, deadline: Instant) -> Result<u64, StoreError> {
        self.database.run(deadline, async move |client| {
            let prune = records::prune(&client, &pruning);
            commit::in_transaction(&client, deadline, prune).await
        })
    }

    fn remove_owner(&self, owner: &str, deadline: Instant) -> Result<(), StoreError> {
        let owner = Id::of_owner(owner);
        self.database.run(deadline, async move |client| {
            let remove = entries::remove_owner(&client, owner);
            commit::in_transaction(&client, deadline, remove).await
        })
    }

    /// A fleet can have very many sessions, so this works in steps, each with its own deadline.
    fn remove_idle_sessions(&self, before: Time, _: Instant) -> Result<u64, StoreError> {
        let mut total = 0;
        loop {
            let deadline = default_deadline();
            let ended = self.database.run(deadline, async move |client| {
                let end = entries::end_some_idle_sessions(&client, before);
                commit::in_transaction(&client, deadline, end).await
            })?;
            total += ended.with_entries;
            if ended.sessions == 0 {
                return Ok(total);
            }
        }
    }
}
