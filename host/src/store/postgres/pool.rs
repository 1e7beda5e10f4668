//! Connections, on a runtime of their own, so that a blocking caller can give up at its deadline.

use std::error::Error;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::runtime::Runtime;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_postgres::Client;

use super::address::{Address, ConnectError};
use crate::fork;

const MAX_CONNECTIONS: usize = 16;
/// A NAT or a firewall may have dropped a connection that was idle for longer, without a word.
const MAX_IDLE: Duration = Duration::from_secs(60);

pub(super) type Outcome<T> = Result<T, Failure>;

pub(super) enum Failure {
    Connect(ConnectError),
    Server(tokio_postgres::Error),
    Version(i64),
    Other(String),
}

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        Self::Server(error)
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Connect(error) => error.fmt(f),
            // Without the server's detail, which can quote a row.
            Self::Server(error) => match (error.as_db_error(), error.source()) {
                (Some(refusal), _) => f.write_str(refusal.message()),
                (None, Some(source)) => write!(f, "{error}: {source}"),
                (None, None) => error.fmt(f),
            },
            Self::Version(version) => write!(f, "its format is version {version}"),
            Self::Other(why) => f.write_str(why),
        }
    }
}

pub(super) struct Pool {
    address: Arc<Address>,
    running: Mutex<Option<Running>>,
}

struct Running {
    generation: u64,
    runtime: Runtime,
    connections: Arc<Connections>,
}

struct Connections {
    /// Each with the time of its last use.
    idle: Mutex<Vec<(Arc<Client>, Instant)>>,
    room: Arc<Semaphore>,
}

/// A connection in use. Dropping it closes the connection, which also rolls back its transaction.
pub(super) struct Lease {
    client: Arc<Client>,
    connections: Arc<Connections>,
    _room: OwnedSemaphorePermit,
}

impl Lease {
    async fn take(connections: Arc<Connections>, address: &Address) -> Outcome<Self> {
        let room = Arc::clone(&connections.room).acquire_owned().await;
        let room = room.map_err(|error| Failure::Other(error.to_string()))?;
        let idle = {
            let mut idle = connections.idle.lock();
            idle.retain(|(client, since)| !client.is_closed() && since.elapsed() < MAX_IDLE);
            idle.pop()
        };
        let client = match idle {
            Some((client, _)) => client,
            None => connect(address).await?,
        };
        Ok(Self {
            client,
            connections,
            _room: room,
        })
    }

    /// For a connection that is in no transaction.
    pub(super) fn give_back(self) {
        self.connections
            .idle
            .lock()
            .push((self.client, Instant::now()));
    }
}

impl Pool {
    pub(super) fn new(address: Address) -> Self {
        Self {
            address: Arc::new(address),
            running: Mutex::new(None),
        }
    }

    /// Runs work on this connection, or else on any. One on which anything fails or is late is closed.
    pub(super) fn run<T, Work>(
        &self,
        deadline: Instant,
        lease: Option<Lease>,
        work: impl FnOnce(Arc<Client>) -> Work + Send + 'static,
    ) -> Outcome<(T, Lease)>
    where
        T: Send + 'static,
        Work: Future<Output = Outcome<T>> + Send,
    {
        let late = || Failure::Other("it did not answer in time".to_owned());
        let (address, (sender, receiver)) = (Arc::clone(&self.address), mpsc::sync_channel(1));
        let (runtime, connections) = self.running()?;
        runtime.spawn(async move {
            let attempt = async {
                let lease = match lease {
                    Some(lease) => lease,
                    None => Lease::take(connections, &address).await?,
                };
                Ok((work(Arc::clone(&lease.client)).await?, lease))
            };
            drop(
                sender.send(
                    tokio::time::timeout_at(deadline.into(), attempt)
                        .await
                        .unwrap_or_else(|_| Err(late())),
                ),
            );
        });
        receiver.recv().unwrap_or_else(|_| Err(late()))
    }

    fn running(&self) -> Outcome<(tokio::runtime::Handle, Arc<Connections>)> {
        let mut slot = self.running.lock();
        // After `fork` the threads are gone, and the sockets are the parent's.
        std::mem::forget(slot.take_if(|running| running.generation != fork::generation()));
        let running = match slot.take() {
            Some(running) => running,
            None => {
                let runtime = tokio::runtime::Builder::new_multi_thread()
                    .worker_threads(2)
                    .thread_name("callward store")
                    .enable_all()
                    .build();
                let connections = Arc::new(Connections {
                    idle: Mutex::default(),
                    room: Arc::new(Semaphore::new(MAX_CONNECTIONS)),
                });
                Running {
                    generation: fork::generation(),
                    runtime: runtime.map_err(|error| Failure::Other(error.to_string()))?,
                    connections,
                }
            }
        };
        let running = slot.insert(running);
        Ok((
            running.runtime.handle().clone(),
            Arc::clone(&running.connections),
        ))
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        match self.running.get_mut().take() {
            Some(running) if running.generation == fork::generation() => {
                running.runtime.shutdown_background()
            }
            inherited => std::mem::forget(inherited),
        }
    }
}

async fn connect(address: &Address) -> Outcome<Arc<Client>> {
    let (client, connection) = address.connect().await.map_err(Failure::Connect)?;
    let client = Arc::new(client);
    let user = Arc::downgrade(&client);
    // The driver would wait for ever for the reply to a query that nobody wants any more.
    let abandoned = async move {
        while user.strong_count() > 0 {
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    };
    tokio::spawn(async {
        tokio::select! { _ = connection => {}, () = abandoned => {} }
    });
    Ok(client)
}
