//! The store in PostgreSQL, which hosts on several machines can share.

mod address;
mod commit;
mod pool;
mod records;
mod tables;

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::backend::{Backend, Batch, Content, Pruning};
use super::default_deadline;
use super::format::Key;
use super::format::migrations::VERSION;
use crate::id::random;
use crate::store::{RecordFilter, StoreError};
use crate::time::Time;
use address::Address;
use commit::{Id, begin};
use pool::{Failure, Lease, Outcome, Pool};

/// How long opening waits for a server. If there is none, each later use tries again.
const FIRST_WAIT: Duration = Duration::from_secs(3);

/// How long an upgrade of the tables may take. It indexes the whole log, and would never end if it were cut short.
const UPGRADE_TIMEOUT: Duration = Duration::from_secs(600);

pub(super) struct Postgres {
    name: String,
    pool: Arc<Pool>,
    secret: OnceLock<[u8; 32]>,
    /// Keys the digest in a record of a refusal that is made before the server has been reached.
    stand_in_secret: [u8; 32],
    /// In a store that [`Backend::queue_for`] gave: the connection whose open transaction holds the turn.
    turn: Mutex<Option<Lease>>,
}

impl Postgres {
    pub(super) fn open(url: &str) -> Result<Self, StoreError> {
        let invalid = |detail| StoreError::Unavailable {
            name: "in PostgreSQL".to_owned(),
            detail,
        };
        let address = Address::parse(url).map_err(invalid)?;
        let store = Self {
            name: address.name.clone(),
            pool: Arc::new(Pool::new(address)),
            turn: Mutex::new(None),
            secret: OnceLock::new(),
            stand_in_secret: random(),
        };
        // A wrong password, database or right will not mend itself. A server that is down may.
        let is_lasting = |failure: &Failure| match failure {
            Failure::Connect(error) => error.is_lasting(),
            Failure::Server(error) => error.code().is_some_and(|code| {
                ["28", "3D", "3F", "42"]
                    .iter()
                    .any(|class| code.code().starts_with(class))
            }),
            Failure::Version(_) => true,
            Failure::Other(_) => false,
        };
        match store.set_up(Instant::now() + FIRST_WAIT) {
            Err(failure) if is_lasting(&failure) => return Err(store.explain(failure)),
            Err(failure) => {
                tracing::warn!(store = store.name, %failure, "the store cannot be reached yet")
            }
            Ok(()) => {}
        }
        Ok(store)
    }

    fn set_up(&self, deadline: Instant) -> Outcome<()> {
        if self.secret.get().is_some() {
            return Ok(());
        }
        let (found, lease) = self.pool.run(deadline, None, async |client| {
            tables::identify(&client).await
        })?;
        let (secret, lease) = match found {
            Some((VERSION, secret)) => (secret, lease),
            older => {
                let deadline = if older.is_some() {
                    Instant::now() + UPGRADE_TIMEOUT
                } else {
                    deadline
                };
                self.pool.run(deadline, Some(lease), async |client| {
                    tables::upgrade(&client).await
                })?
            }
        };
        lease.give_back();
        self.secret.get_or_init(|| secret);
        Ok(())
    }

    /// Runs work that leaves no transaction open.
    fn run<T, Work>(
        &self,
        deadline: Instant,
        work: impl FnOnce(Arc<Client>) -> Work + Send + 'static,
    ) -> Result<T, StoreError>
    where
        T: Send + 'static,
        Work: Future<Output = Outcome<T>> + Send,
    {
        let (value, lease) = self.run_on(deadline, None, work)?;
        lease.give_back();
        Ok(value)
    }

    fn run_on<T, Work>(
        &self,
        deadline: Instant,
        lease: Option<Lease>,
        work: impl FnOnce(Arc<Client>) -> Work + Send + 'static,
    ) -> Result<(T, Lease), StoreError>
    where
        T: Send + 'static,
        Work: Future<Output = Outcome<T>> + Send,
    {
        self.set_up(deadline)
            .and_then(|()| self.pool.run(deadline, lease, work))
            .map_err(|failure| self.explain(failure))
    }

    fn explain(&self, failure: Failure) -> StoreError {
        let name = self.name.clone();
        match failure {
            Failure::Version(version) if version > VERSION => StoreError::Newer { name, version },
            Failure::Version(_) => StoreError::Damaged {
                name,
                detail: "its table callward_meta cannot be read".to_owned(),
            },
            other => self.unavailable(&other),
        }
    }

    /// Runs a statement that returns how many rows it took and how many of those count, until it takes none.
    fn in_parts(&self, sql: &'static str, time: Time) -> Result<u64, StoreError> {
        let mut counted = 0;
        loop {
            let deadline = default_deadline();
            let (taken, count): (i64, i64) = self.run(deadline, async move |client| {
                begin(&client, deadline).await?;
                let row = client
                    .query_typed_one(sql, &[(&time.millis(), Type::INT8)])
                    .await?;
                client.batch_execute("COMMIT").await?;
                Ok((row.try_get(0)?, row.try_get(1)?))
            })?;
            counted += count.unsigned_abs();
            if taken == 0 {
                return Ok(counted);
            }
        }
    }
}

fn key_of(row: &tokio_postgres::Row) -> Outcome<Key> {
    Ok(Key {
        owner: String::from_utf8_lossy(row.try_get(0)?).into_owned(),
        name: row.try_get(1)?,
    })
}

impl Backend for Postgres {
    fn name(&self) -> &str {
        &self.name
    }

    fn prepare(&self, deadline: Instant) -> Result<(), StoreError> {
        self.set_up(deadline)
            .map_err(|failure| self.explain(failure))
    }

    fn secret(&self) -> &[u8; 32] {
        self.secret.get().unwrap_or(&self.stand_in_secret)
    }

    fn get(&self, key: &Key, deadline: Instant) -> Result<Content, StoreError> {
        let id = Id::of_entry(key);
        let mut turn = self.turn.lock();
        let Some(lease) = turn.take() else {
            drop(turn);
            return self.run(deadline, async move |client| {
                commit::read(&client, id).await
            });
        };
        let (content, lease) = self.run_on(deadline, Some(lease), async move |client| {
            commit::read(&client, id).await
        })?;
        *turn = Some(lease);
        Ok(content)
    }

    fn queue_for(
        &self,
        key: &Key,
        deadline: Instant,
    ) -> Result<Option<Arc<dyn Backend>>, StoreError> {
        let key = key.clone();
        let join =
            async move |client: Arc<Client>| commit::join_queue(&client, &key, deadline).await;
        let ((), lease) = self.run_on(deadline, None, join)?;
        Ok(Some(Arc::new(Self {
            name: self.name.clone(),
            pool: Arc::clone(&self.pool),
            secret: self.secret.clone(),
            stand_in_secret: self.stand_in_secret,
            turn: Mutex::new(Some(lease)),
        })))
    }

    fn commit(&self, batch: Batch, deadline: Instant) -> Result<Option<Key>, StoreError> {
        let Batch {
            entries,
            records,
            session,
            time,
        } = batch;
        let session = session.map(Key::session_owner);
        let turn = self.turn.lock().take();
        let has_turn = turn.is_some();
        let (changed, lease) = self.run_on(deadline, turn, async move |client| {
            let mut changed = None;
            if !has_turn {
                changed = commit::begin_unless_queued(&client, &entries, deadline).await?;
            }
            if changed.is_none() {
                changed = commit::lock_and_compare(&client, &entries).await?;
            }
            if changed.is_some() {
                client.batch_execute("ROLLBACK").await?;
                return Ok(changed);
            }
            commit::write_entries(&client, &entries, session.as_deref(), time).await?;
            commit::append(&client, &records).await?;
            client.batch_execute("COMMIT").await?;
            Ok(None)
        })?;
        lease.give_back();
        Ok(changed)
    }

    fn scan(&self, prefix: &str, deadline: Instant) -> Result<Vec<(Key, Arc<str>)>, StoreError> {
        let range = (prefix.to_owned(), format!("{prefix}{}", char::MAX));
        self.run(deadline, async move |client| {
            let sql =
                "SELECT owner, name, json FROM callward_entries WHERE name >= $1 AND name < $2";
            let rows = client
                .query_typed(sql, &[(&range.0, Type::TEXT), (&range.1, Type::TEXT)])
                .await?;
            rows.iter()
                .map(|row| Ok((key_of(row)?, row.try_get::<_, &str>(2)?.into())))
                .collect()
        })
    }

    fn records(
        &self,
        filter: &RecordFilter,
        deadline: Instant,
    ) -> Result<Vec<(u64, String)>, StoreError> {
        let filter = filter.clone();
        self.run(deadline, async move |client| {
            records::search(&client, filter).await
        })
    }

    fn due(&self, now: Time, limit: u32, deadline: Instant) -> Result<Vec<Key>, StoreError> {
        self.run(deadline, async move |client| {
            let sql = "SELECT owner, name FROM callward_entries WHERE expires <= $1 ORDER BY expires LIMIT $2";
            let rows = client.query_typed(sql, &[(&now.millis(), Type::INT8), (&i64::from(limit), Type::INT8)]).await?;
            rows.iter().map(key_of).collect()
        })
    }

    fn prune(&self, pruning: Pruning, deadline: Instant) -> Result<u64, StoreError> {
        self.run(deadline, async move |client| {
            records::prune(&client, pruning, deadline).await
        })
    }

    fn remove_owner(&self, owner: &str, deadline: Instant) -> Result<(), StoreError> {
        let id = Id::of_owner(owner);
        self.run(deadline, async move |client| {
            begin(&client, deadline).await?;
            client.query_typed("SELECT pg_advisory_xact_lock($1)", &[(&id.lock(), Type::INT8)]).await?;
            let sql = "WITH session AS (DELETE FROM callward_sessions WHERE owner_id = $1) DELETE FROM callward_entries WHERE owner_id = $1";
            client.query_typed(sql, &[(&id.bytes(), Type::BYTEA)]).await?;
            Ok(client.batch_execute("COMMIT").await?)
        })
    }

    /// A session whose lock is held is in use, and so is not idle.
    fn remove_idle_sessions(&self, before: Time, _: Instant) -> Result<u64, StoreError> {
        let sql =
            "WITH idle AS MATERIALIZED (SELECT owner_id, lock FROM callward_sessions WHERE last_used <= $1 LIMIT 200),
            ended AS (
                DELETE FROM callward_sessions
                WHERE last_used <= $1 AND owner_id IN (SELECT owner_id FROM idle WHERE pg_try_advisory_xact_lock(lock))
                RETURNING owner_id),
            gone AS (DELETE FROM callward_entries WHERE owner_id IN (SELECT owner_id FROM ended) RETURNING owner_id)
            SELECT (SELECT count(*) FROM ended), (SELECT count(DISTINCT owner_id) FROM gone)";
        self.in_parts(sql, before)
    }
}
