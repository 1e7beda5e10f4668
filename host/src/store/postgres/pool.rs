//! The pool of connections, and the runtime that drives them.
//!
//! deadpool keeps the idle connections and limits their number. This module adds three things:
//!
//! - Work runs on a runtime of the store's own, so that any thread can block on it, and can give
//!   up at its deadline. That one deadline covers waiting for a connection, making it and using it.
//! - A connection goes back to the pool only if its work succeeded. See [`Lease`].
//! - After a `fork`, the child starts a new runtime and a new pool.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use deadpool::managed::{self, Metrics, Object, PoolError, QueueMode, RecycleError, RecycleResult};
use parking_lot::Mutex;
use tokio::runtime::{self, Runtime};
use tokio::sync::oneshot;
use tokio_postgres::Client;

use super::address::{Address, ConnectError};
use super::failure::Failure;
use crate::fork;

const MAX_CONNECTIONS: usize = 16;
const WORKER_THREADS: usize = 2;

/// A NAT or a firewall may have silently dropped a connection that was idle for longer than this.
const MAX_IDLE_TIME: Duration = Duration::from_secs(60);

/// How long a connection that is no longer wanted has to say goodbye, before its socket is closed.
const CLOSE_TIMEOUT: Duration = Duration::from_millis(500);

type Connections = managed::Pool<Connector>;

pub(super) struct Pool {
    address: Arc<Address>,
    /// `None` until the first use.
    started: Mutex<Option<Started>>,
}

/// The parts of a pool that belong to one process.
struct Started {
    /// The [`fork::generation`] of that process.
    generation: u64,
    runtime: Runtime,
    connections: Connections,
}

impl Pool {
    pub(super) fn new(address: Address) -> Self {
        Self {
            address: Arc::new(address),
            started: Mutex::new(None),
        }
    }

    /// Runs work on this connection, or else on any, and blocks until it ends or the deadline.
    ///
    /// If the work fails or is late, its connection is closed.
    pub(super) fn run<T, Work>(
        &self,
        deadline: Instant,
        lease: Option<Lease>,
        work: impl FnOnce(Arc<Client>) -> Work + Send + 'static,
    ) -> Result<(T, Lease), Failure>
    where
        T: Send + 'static,
        Work: Future<Output = Result<T, Failure>> + Send,
    {
        let (runtime, connections) = self.start_if_needed()?;
        let attempt = async move {
            let lease = match lease {
                Some(lease) => lease,
                None => Lease::take(&connections).await?,
            };
            let value = work(lease.client()).await?;
            Ok((value, lease))
        };
        // tokio's own ways to block would panic on a thread that belongs to the caller's runtime.
        let (sender, receiver) = mpsc::sync_channel(1);
        runtime.spawn(async move {
            if let Ok(outcome) = tokio::time::timeout_at(deadline.into(), attempt).await {
                drop(sender.send(outcome));
            }
        });
        receiver.recv().unwrap_or(Err(Failure::Timeout))
    }

    /// Returns this process's runtime and connections.
    fn start_if_needed(&self) -> Result<(runtime::Handle, Connections), Failure> {
        let mut slot = self.started.lock();
        forget_if_inherited(&mut slot);
        let started = match &mut *slot {
            Some(started) => started,
            None => slot.insert(Started::new(&self.address)?),
        };
        let runtime = started.runtime.handle().clone();
        Ok((runtime, started.connections.clone()))
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        let slot = self.started.get_mut();
        forget_if_inherited(slot);
        if let Some(started) = slot.take() {
            // Simply dropping a runtime would block, which panics inside another runtime.
            started.runtime.shutdown_background();
        }
    }
}

/// Leaks what a parent process started. In a child its threads are gone, its locks may be held for
/// ever, and its sockets are still the parent's, so not even its destructors may run.
fn forget_if_inherited(slot: &mut Option<Started>) {
    if let Some(inherited) = slot.take_if(|started| started.generation != fork::generation()) {
        std::mem::forget(inherited);
    }
}

impl Started {
    fn new(address: &Arc<Address>) -> Result<Self, Failure> {
        // Using the newest connection first lets the others reach their idle time and close.
        let connections = Connections::builder(Connector(Arc::clone(address)))
            .max_size(MAX_CONNECTIONS)
            .queue_mode(QueueMode::Lifo)
            .build()
            .map_err(|error| Failure::Pool(error.to_string()))?;
        let runtime = runtime::Builder::new_multi_thread()
            .worker_threads(WORKER_THREADS)
            .thread_name("callward store")
            .enable_all()
            .build()
            .map_err(|error| Failure::Pool(error.to_string()))?;
        Ok(Self {
            generation: fork::generation(),
            runtime,
            connections,
        })
    }
}

/// A connection that is in use.
///
/// Dropping a lease closes the connection, which makes the server roll back its transaction and
/// release its locks. deadpool alone would hand it to the next user, in the middle of both.
pub(super) struct Lease {
    client: Arc<Client>,
    /// `None` only after [`Lease::give_back`].
    pooled: Option<Object<Connector>>,
}

impl Lease {
    async fn take(connections: &Connections) -> Result<Self, Failure> {
        // deadpool checks only the connection that it hands out, and would keep the older ones.
        connections.retain(|connection, _| connection.is_usable());
        match connections.get().await {
            Ok(pooled) => Ok(Self {
                client: Arc::clone(&pooled.client),
                pooled: Some(pooled),
            }),
            Err(PoolError::Backend(error)) => Err(Failure::Connect(error)),
            Err(other) => Err(Failure::Pool(other.to_string())),
        }
    }

    fn client(&self) -> Arc<Client> {
        Arc::clone(&self.client)
    }

    /// Returns the connection to the pool. It must have no transaction open.
    pub(super) fn give_back(mut self) {
        if let Some(mut pooled) = self.pooled.take() {
            pooled.idle_since = Instant::now();
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(pooled) = self.pooled.take() {
            drop(Object::take(pooled));
        }
    }
}

struct Connection {
    client: Arc<Client>,
    idle_since: Instant,
    /// Dropping this tells the task that drives the socket to stop.
    _is_wanted: oneshot::Sender<()>,
}

impl Connection {
    fn is_usable(&self) -> bool {
        !self.client.is_closed() && self.idle_since.elapsed() < MAX_IDLE_TIME
    }
}

/// Makes and checks connections for deadpool.
struct Connector(Arc<Address>);

impl managed::Manager for Connector {
    type Type = Connection;
    type Error = ConnectError;

    async fn create(&self) -> Result<Connection, ConnectError> {
        let (client, driver) = self.0.connect().await?;
        let (is_wanted, dropped) = oneshot::channel();
        // The driver ends by itself once its client is gone, but only after every query has been
        // answered. With a server that hangs, that would be never.
        let abandoned = async {
            drop(dropped.await);
            tokio::time::sleep(CLOSE_TIMEOUT).await;
        };
        tokio::spawn(async {
            tokio::select! {
                _ = driver => {}
                () = abandoned => {}
            }
        });
        Ok(Connection {
            client: Arc::new(client),
            idle_since: Instant::now(),
            _is_wanted: is_wanted,
        })
    }

    /// It asks the server nothing, since that would add a round trip to each read.
    async fn recycle(
        &self,
        connection: &mut Connection,
        _: &Metrics,
    ) -> RecycleResult<ConnectError> {
        if connection.is_usable() {
            Ok(())
        } else {
            Err(RecycleError::message(
                "it is closed, or was idle for too long",
            ))
        }
    }
}
