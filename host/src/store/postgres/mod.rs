//! The store in PostgreSQL, which hosts on several machines can share.

mod address;
mod commit;
mod pool;

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use tokio_postgres::Client;
use tokio_postgres::types::Type;

use super::backend::{Backend, Batch, Content, FORMAT_VERSION, Key};
use super::{patience, random};
use crate::time::Time;
use crate::{RecordFilter, StoreError};
use address::Address;
use commit::{Id, LOG_LOCK, SETUP_LOCK, begin};
use pool::{Failure, Outcome, Pool};

/// How long opening waits for a server. If there is none, each later use tries again.
const FIRST_WAIT: Duration = Duration::from_secs(3);

pub(super) struct Postgres {
    name: String,
    pool: Pool,
    secret: OnceLock<[u8; 32]>,
    /// Keys the digest in a record of a refusal that is made before the server has been reached.
    stand_in_secret: [u8; 32],
}

impl Postgres {
    pub(super) fn open(url: &str) -> Result<Self, StoreError> {
        let invalid = |detail| StoreError::Unavailable { name: "in PostgreSQL".to_owned(), detail };
        let address = Address::parse(url).map_err(invalid)?;
        let store = Self {
            name: address.name.clone(),
            pool: Pool::new(address),
            secret: OnceLock::new(),
            stand_in_secret: random(),
        };
        // A wrong password, database or right will not mend itself. A server that is down may.
        let is_lasting = |failure: &Failure| match failure {
            Failure::Connect(error) => error.is_lasting(),
            Failure::Server(error) => error
                .code()
                .is_some_and(|code| ["28", "3D", "3F", "42"].iter().any(|class| code.code().starts_with(class))),
            Failure::Version(_) => true,
            Failure::Other(_) => false,
        };
        match store.set_up(Instant::now() + FIRST_WAIT) {
            Err(failure) if is_lasting(&failure) => return Err(store.explain(failure)),
            Err(failure) => tracing::warn!(store = store.name, %failure, "the store cannot be reached yet"),
            Ok(()) => {}
        }
        Ok(store)
    }

    fn set_up(&self, deadline: Instant) -> Outcome<()> {
        if self.secret.get().is_none() {
            let secret = self.pool.run(deadline, async |client| create_tables(&client).await)?;
            self.secret.get_or_init(|| secret);
        }
        Ok(())
    }

    fn run<T, Work>(
        &self,
        deadline: Instant,
        work: impl FnOnce(Arc<Client>) -> Work + Send + 'static,
    ) -> Result<T, StoreError>
    where
        T: Send + 'static,
        Work: Future<Output = Outcome<T>> + Send,
    {
        self.set_up(deadline).and_then(|()| self.pool.run(deadline, work)).map_err(|failure| self.explain(failure))
    }

    fn explain(&self, failure: Failure) -> StoreError {
        let name = self.name.clone();
        match failure {
            Failure::Version(version) if version > FORMAT_VERSION => StoreError::Newer { name, version },
            Failure::Version(_) => {
                StoreError::Damaged { name, detail: "its table callward_meta cannot be read".to_owned() }
            }
            other => self.unavailable(&other),
        }
    }

    /// Runs a statement that returns how many rows it took and how many of those count, until it takes none.
    fn in_parts(&self, sql: &'static str, time: Time) -> Result<u64, StoreError> {
        let mut counted = 0;
        loop {
            let deadline = patience();
            let (taken, count): (i64, i64) = self.run(deadline, async move |client| {
                begin(&client, deadline).await?;
                let row = client.query_typed_one(sql, &[(&time.millis(), Type::INT8)]).await?;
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

/// Hosts that start together take turns, and only the first finds no tables.
async fn create_tables(client: &Client) -> Outcome<[u8; 32]> {
    client
        .batch_execute(&format!("BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({SETUP_LOCK})"))
        .await?;
    let exists = "SELECT EXISTS (SELECT FROM pg_tables WHERE tablename = 'callward_meta' AND schemaname = ANY (current_schemas(false)))";
    if !client.query_typed_one(exists, &[]).await?.try_get::<_, bool>(0)? {
        client.batch_execute(include_str!("schema.sql")).await?;
        let secret = random::<32>().to_vec();
        client
            .query_typed(
                "INSERT INTO callward_meta VALUES ($1, $2)",
                &[(&FORMAT_VERSION, Type::INT8), (&secret, Type::BYTEA)],
            )
            .await?;
    }
    let row = client.query_typed_opt("SELECT * FROM callward_meta", &[]).await?.ok_or(Failure::Version(0))?;
    client.batch_execute("COMMIT").await?;
    match row.try_get("version")? {
        FORMAT_VERSION => row.try_get::<_, &[u8]>("secret")?.try_into().map_err(|_| Failure::Version(0)),
        version => Err(Failure::Version(version)),
    }
}

impl Backend for Postgres {
    fn name(&self) -> &str {
        &self.name
    }

    fn prepare(&self, deadline: Instant) -> Result<(), StoreError> {
        self.set_up(deadline).map_err(|failure| self.explain(failure))
    }

    fn secret(&self) -> &[u8; 32] {
        self.secret.get().unwrap_or(&self.stand_in_secret)
    }

    fn get(&self, key: &Key, deadline: Instant) -> Result<Content, StoreError> {
        let id = Id::of_entry(key);
        self.run(deadline, async move |client| commit::read(&client, id).await)
    }

    fn commit(&self, batch: Batch, deadline: Instant) -> Result<Option<Key>, StoreError> {
        let Batch { entries, records, session, time } = batch;
        let session = session.map(Key::session_owner);
        self.run(deadline, async move |client| {
            begin(&client, deadline).await?;
            if let Some(changed) = commit::lock_and_compare(&client, &entries).await? {
                client.batch_execute("ROLLBACK").await?;
                return Ok(Some(changed));
            }
            commit::write_entries(&client, &entries, session.as_deref(), time).await?;
            commit::append(&client, &records).await?;
            client.batch_execute("COMMIT").await?;
            Ok(None)
        })
    }

    fn scan(&self, prefix: &str, deadline: Instant) -> Result<Vec<(Key, Arc<str>)>, StoreError> {
        let range = (prefix.to_owned(), format!("{prefix}{}", char::MAX));
        self.run(deadline, async move |client| {
            let sql = "SELECT owner, name, json FROM callward_entries WHERE name >= $1 AND name < $2";
            let rows = client.query_typed(sql, &[(&range.0, Type::TEXT), (&range.1, Type::TEXT)]).await?;
            let entry = |row: &tokio_postgres::Row| {
                let key = Key { owner: String::from_utf8_lossy(row.try_get(0)?).into_owned(), name: row.try_get(1)? };
                Ok((key, row.try_get::<_, &str>(2)?.into()))
            };
            rows.iter().map(entry).collect()
        })
    }

    fn records(&self, filter: &RecordFilter, deadline: Instant) -> Result<Vec<(u64, String)>, StoreError> {
        let filter = filter.clone();
        self.run(deadline, async move |client| {
            // Records can commit out of order. Once no writer holds this lock, all up to the last are in.
            begin(&client, deadline.min(Instant::now() + Duration::from_secs(1))).await?;
            client.batch_execute(&format!("SELECT pg_advisory_xact_lock({LOG_LOCK})")).await?;
            let last: Option<i64> =
                client.query_typed_one("SELECT max(sequence) FROM callward_records", &[]).await?.try_get(0)?;
            client.batch_execute("COMMIT").await?;

            let sql = format!(
                "SELECT sequence, json FROM callward_records
                 WHERE sequence > $1 AND sequence <= $2 AND ($3 IS NULL OR session = $3) AND ($4 IS NULL OR id = $4)
                   AND ($5 IS NULL OR $5 IN (tool, server || '/'::bytea || tool))
                   AND ($6 IS NULL OR result = $6) AND ($7 IS NULL OR cause = $7)
                   AND ($8 IS NULL OR time >= $8) AND ($9 IS NULL OR time < $9)
                 ORDER BY sequence {} LIMIT $10",
                if filter.from_the_end { "DESC" } else { "ASC" },
            );
            let rows = client
                .query_typed(
                    &sql,
                    &[
                        (&i64::try_from(filter.after).unwrap_or(i64::MAX), Type::INT8),
                        (&last, Type::INT8),
                        (&filter.session.map(String::into_bytes), Type::BYTEA),
                        (&filter.id, Type::TEXT),
                        (&filter.tool.map(String::into_bytes), Type::BYTEA),
                        (&filter.result.map(|result| result.as_str()), Type::TEXT),
                        (&filter.cause.map(|cause| cause.as_str()), Type::TEXT),
                        (&filter.since.map(Time::millis), Type::INT8),
                        (&filter.until.map(Time::millis), Type::INT8),
                        (&filter.limit.and_then(|limit| i64::try_from(limit).ok()), Type::INT8),
                    ],
                )
                .await?;
            let mut records = rows
                .iter()
                .map(|row| Ok((row.try_get::<_, i64>(0)?.unsigned_abs(), row.try_get(1)?)))
                .collect::<Outcome<Vec<_>>>()?;
            records.sort_unstable();
            Ok(records)
        })
    }

    fn prune(&self, before: Time, _: Instant) -> Result<u64, StoreError> {
        let sql = "WITH gone AS (
                DELETE FROM callward_records WHERE sequence IN (SELECT sequence FROM callward_records WHERE time < $1 LIMIT 5000)
                RETURNING 1)
            SELECT count(*), count(*) FROM gone";
        self.in_parts(sql, before)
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
