//! The console: a web page on a store and a folder. No decision depends on it.
//!
//! [`server`] takes the connections, [`guard`] decides who gets in, and [`routes`] leads to the
//! [`pages`]. Those read the questions from [`waiting`], and search the log through the [`index`].

mod address;
mod guard;
mod health;
mod index;
mod notify;
mod pages;
mod problem;
mod rate;
mod routes;
mod server;
mod text;
mod views;
mod waiting;

use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use callward::access::Access;
use callward::{Host, Store};

use crate::io::terminal;
pub(crate) use address::{Address, sign_in_link};
pub(crate) use health::StoreLocation;
use index::Index;
pub(crate) use notify::Webhook;
use rate::RateLimits;
use waiting::Waiting;

/// How many threads may wait for the store or judge a dry run at once.
const MAX_BLOCKING_THREADS: usize = 16;

pub(crate) struct Console {
    address: Address,
    store: Store,
    location: StoreLocation,
    /// It is only for dry runs, and has a store of its own in memory.
    host: Host,
    folder_names: String,
    access: Access,
    waiting: Waiting,
    index: Index,
    rate_limits: RateLimits,
}

impl Console {
    pub(crate) fn new(
        address: Address,
        store: Store,
        location: StoreLocation,
        host: Host,
        folders: &[PathBuf],
    ) -> Self {
        Self {
            address,
            access: Access::of(&store),
            waiting: Waiting::new(&store),
            index: Index::new(&store),
            store,
            location,
            host,
            folder_names: terminal::paths(folders),
            rate_limits: RateLimits::new(),
        }
    }

    /// Serves until the process is ended.
    pub(crate) fn serve(self, listener: TcpListener, webhook: Option<Webhook>) -> Result<()> {
        let console = Arc::new(self);
        let indexing = Arc::clone(&console);
        std::thread::Builder::new()
            .name("callward index".to_owned())
            .spawn(move || indexing.index.keep_up())?;
        let checking = Arc::clone(&console);
        std::thread::Builder::new()
            .name("callward health".to_owned())
            .spawn(move || health::report(&checking))?;

        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .max_blocking_threads(MAX_BLOCKING_THREADS)
            .enable_all()
            .build()?;
        if let Some(webhook) = webhook {
            runtime.spawn(notify::run(Arc::clone(&console), webhook));
        }
        runtime.block_on(server::run(listener, routes::all(console)))
    }
}
