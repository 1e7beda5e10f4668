//! Sends each message in its turn. Requests then run side by side.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::task::JoinHandle;

use super::Outgoing;
use super::connection::{Connection, Failure};
use super::exchange::Exchanges;
use crate::adapters::mcp::session::Input;
use crate::io::terminal::{self, Safe};

/// How long later messages wait for the server to take a notification or a reply.
const NOTIFYING_TIMEOUT: Duration = Duration::from_secs(10);

/// A request that is under way.
struct Running {
    task: JoinHandle<()>,
    /// Whether it is a subscription, whose stream has no end.
    is_endless: bool,
}

/// Runs until the queue is closed and each request in it has had its answer.
pub(super) async fn run(connection: Arc<Connection>, mut queue: UnboundedReceiver<Outgoing>) {
    let exchanges = Arc::new(Exchanges::new(Arc::clone(&connection)));
    let mut running = HashMap::<Value, Running>::new();
    let mut listener = None;
    while let Some(message) = queue.recv().await {
        running.retain(|_, request| !request.task.is_finished());
        if let Some(request) = message.cancels.as_ref().and_then(|id| running.remove(id)) {
            request.task.abort();
        }
        let exchanges = Arc::clone(&exchanges);
        match (message.id.clone(), message.method.as_deref()) {
            // All that follows belongs to the session that this starts.
            (Some(id), Some("initialize")) => exchanges.request(id, message).await,
            (Some(id), _) => {
                let is_endless = message.is_endless();
                let own_id = id.clone();
                let task = tokio::spawn(async move { exchanges.request(own_id, message).await });
                running.insert(id, Running { task, is_endless });
            }
            // In 2026-07-28, dropping the connection is the cancellation.
            (None, _) if message.cancels.is_some() && message.version.is_some() => {}
            (None, method) => {
                let opens_session = method == Some("notifications/initialized");
                notify(&exchanges, message).await;
                if opens_session && listener.is_none() {
                    listener = Some(tokio::spawn(async move { exchanges.listen().await }));
                }
            }
        }
    }
    for request in running.into_values().filter(|request| !request.is_endless) {
        drop(request.task.await);
    }
    connection.deliver(Input::ServerLeft);
}

/// Nobody awaits an answer to a notification or a reply, so only the operator hears of a failure.
async fn notify(exchanges: &Exchanges, message: Outgoing) {
    let sent = tokio::time::timeout(NOTIFYING_TIMEOUT, exchanges.notify(&message)).await;
    let failure = match sent {
        Ok(Ok(()) | Err(Failure::Expired)) => return,
        Ok(Err(Failure::Refused(why) | Failure::Lost(why))) => why,
        Ok(Err(Failure::Silent(_))) | Err(_) => "It took too long.".to_owned(),
    };
    let what = Safe(message.method.as_deref().unwrap_or("a reply"));
    terminal::note(format_args!(
        "callward: the server did not take {what}. {}",
        Safe(failure)
    ));
}

impl Outgoing {
    pub(super) fn is_endless(&self) -> bool {
        self.method.as_deref() == Some("subscriptions/listen")
    }
}
