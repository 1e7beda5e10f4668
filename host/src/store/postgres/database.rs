//! One database: sets it up when it is first reached, and runs work on it.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use tokio_postgres::Client;

use super::address::Address;
use super::failure::Failure;
use super::pool::{Lease, Pool};
use super::tables::{self, Meta};
use crate::id::random_bytes;
use crate::store::StoreError;
use crate::store::backend::Secret;
use crate::store::format::migrations::VERSION;

/// How long opening waits for a server. If none answers, each later use tries again.
const OPEN_TIMEOUT: Duration = Duration::from_secs(3);

/// How long an upgrade of the tables may take. It indexes the whole log, so under a decision's
/// deadline it could be cut short every time.
const UPGRADE_TIMEOUT: Duration = Duration::from_secs(600);

/// Follows "The store" in a message about a URL that cannot be read, and so cannot be quoted.
const UNKNOWN_NAME: &str = "in PostgreSQL";

pub(super) struct Database {
    name: String,
    pool: Pool,
    /// It is set once the server has been reached, and its tables are of the current version.
    secret: OnceLock<Secret>,
    /// Keys the digests in the record of a denial that is made before the server is reached.
    temporary_secret: Secret,
}

impl Database {
    /// Fails only if waiting cannot help. A server that is down may come back.
    pub(super) fn open(url: &str) -> Result<Self, StoreError> {
        let address =
            Address::parse(url).map_err(|why| StoreError::unavailable(UNKNOWN_NAME, why))?;
        let name = address.name.clone();
        let temporary_secret =
            random_bytes().map_err(|error| StoreError::unavailable(&name, error))?;
        let database = Self {
            name,
            pool: Pool::new(address),
            secret: OnceLock::new(),
            temporary_secret,
        };
        if let Err(failure) = database.set_up(Instant::now() + OPEN_TIMEOUT) {
            if failure.is_permanent() {
                return Err(failure.into_error(&database.name));
            }
            tracing::warn!(store = database.name, %failure, "the store cannot be reached yet");
        }
        Ok(database)
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn secret(&self) -> &Secret {
        self.secret.get().unwrap_or(&self.temporary_secret)
    }

    pub(super) fn prepare(&self, deadline: Instant) -> Result<(), StoreError> {
        self.set_up(deadline)
            .map_err(|failure| failure.into_error(&self.name))
    }

    /// Runs work on any connection. The work must leave no transaction open.
    pub(super) fn run<T, Work>(
        &self,
        deadline: Instant,
        work: impl FnOnce(Arc<Client>) -> Work + Send + 'static,
    ) -> Result<T, StoreError>
    where
        T: Send + 'static,
        Work: Future<Output = Result<T, Failure>> + Send,
    {
        let (value, lease) = self.run_and_keep(deadline, None, work)?;
        lease.give_back();
        Ok(value)
    }

    /// Runs work on this connection, or else on any, and lets the caller keep the connection.
    pub(super) fn run_and_keep<T, Work>(
        &self,
        deadline: Instant,
        lease: Option<Lease>,
        work: impl FnOnce(Arc<Client>) -> Work + Send + 'static,
    ) -> Result<(T, Lease), StoreError>
    where
        T: Send + 'static,
        Work: Future<Output = Result<T, Failure>> + Send,
    {
        self.prepare(deadline)?;
        self.pool
            .run(deadline, lease, work)
            .map_err(|failure| failure.into_error(&self.name))
    }

    /// Reads the secret, after creating or upgrading the tables if they need it.
    fn set_up(&self, deadline: Instant) -> Result<(), Failure> {
        if self.secret.get().is_some() {
            return Ok(());
        }
        let read_meta = async |client: Arc<Client>| tables::read_meta(&client).await;
        let upgrade = async |client: Arc<Client>| tables::upgrade(&client).await;
        let (meta, lease) = self.pool.run(deadline, None, read_meta)?;
        let (secret, lease) = match meta {
            Some(Meta { version, secret }) if version == VERSION => (secret, lease),
            Some(_) => {
                let deadline = Instant::now() + UPGRADE_TIMEOUT;
                self.pool.run(deadline, Some(lease), upgrade)?
            }
            None => self.pool.run(deadline, Some(lease), upgrade)?,
        };
        lease.give_back();
        self.secret.get_or_init(|| secret);
        Ok(())
    }
}
