//! A remote server, over Streamable HTTP in both versions of the protocol.
//!
//! Each message is a POST. [`dispatch`] keeps them in order, and [`exchange`] follows one to its
//! reply, on the [`connection`]. All that comes back goes to the session, on whichever stream it
//! came, so all of it is judged.

mod connection;
mod dispatch;
mod endpoint;
mod events;
mod exchange;
mod headers;
mod stream;

use std::io;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use reqwest::header::HeaderMap;
use serde_json::Value;
use tokio::runtime::Runtime;
use tokio::sync::mpsc::{self, UnboundedSender};

use super::Server;
use super::message::VERSION_KEY;
use super::pipes::Link;
use super::queue::{Backlog, Queued};
use crate::SUCCEEDED;
use crate::io::raw_object::RawObject;
use connection::Connection;
pub(crate) use endpoint::Endpoint;

/// How long the server has to take note that the session is over.
const GOODBYE_TIMEOUT: Duration = Duration::from_secs(1);

pub(super) struct Remote {
    runtime: Runtime,
    connection: Arc<Connection>,
    /// `None` once no more will be sent.
    queue: Option<UnboundedSender<Outgoing>>,
    backlog: Backlog,
    /// The version of the last message that named one, as those of 2026-07-28 do.
    version: Option<String>,
}

/// A message on its way to the server.
struct Outgoing {
    body: Queued,
    /// A reply has none.
    method: Option<String>,
    /// Only a request has one.
    id: Option<Value>,
    /// The request that it cancels, if it is a cancellation.
    cancels: Option<Value>,
    /// Set in 2026-07-28, which has no sessions and cannot resume a stream.
    version: Option<String>,
    /// The headers that repeat parts of it, or why it cannot be sent.
    mirrored: Result<HeaderMap, String>,
}

impl Remote {
    /// Nothing is sent until the client sends something.
    pub(super) fn start(endpoint: Endpoint, link: Link) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()?;
        let backlog = link.backlog.clone();
        let connection = Arc::new(Connection::new(endpoint, link)?);
        let (queue, messages) = mpsc::unbounded_channel();
        runtime.spawn(dispatch::run(Arc::clone(&connection), messages));
        Ok(Self {
            runtime,
            connection,
            queue: Some(queue),
            backlog,
            version: None,
        })
    }
}

impl Server for Remote {
    fn send(&mut self, message: &RawObject, schema: Option<&Value>) {
        let Some(queue) = &self.queue else {
            return;
        };
        let method: Option<String> = message.get("method");
        let params: RawObject = message.get("params").unwrap_or_default();
        let id = message
            .get::<Value>("id")
            .filter(|id| method.is_some() && !id.is_null());
        // A client may try the new version first, and then fall back. Only requests say which.
        if id.is_some() {
            self.version = params
                .get::<RawObject>("_meta")
                .and_then(|meta| meta.get(VERSION_KEY));
        }
        let is_cancellation = method.as_deref() == Some("notifications/cancelled");
        drop(queue.send(Outgoing {
            body: self.backlog.add(message.text()),
            mirrored: match (&self.version, &method) {
                (Some(_), Some(method)) => headers::mirrored(method, &params, schema),
                _ => Ok(HeaderMap::new()),
            },
            method,
            id,
            cancels: params.get("requestId").filter(|_| is_cancellation),
            version: self.version.clone(),
        }));
    }

    fn close_input(&mut self) {
        self.queue = None;
    }

    /// A server that is out of reach may come back, so each request fails by itself instead.
    fn has_left(&mut self, _: bool) -> bool {
        false
    }

    fn stop(self: Box<Self>, _: bool) -> io::Result<u8> {
        let goodbye =
            async { tokio::time::timeout(GOODBYE_TIMEOUT, self.connection.end_session()).await };
        // A server forgets a session by itself in the end, so a failure does not matter.
        self.runtime.block_on(goodbye).ok();
        self.runtime.shutdown_background();
        Ok(SUCCEEDED)
    }
}
