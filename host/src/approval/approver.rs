//! Waiting for an answer.

use std::error::Error;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

use super::{Answer, Approval, ApprovalError};
use crate::blocking::offload;
use crate::fault::Fault;
use crate::store::Store;
use crate::verdict::Cause;

/// How often a waiter looks for an answer that was given elsewhere.
const POLL: Duration = Duration::from_millis(200);

type Failure = Box<dyn Error + Send + Sync>;

/// Puts a question to a person. See [`Host::with_approver`](crate::Host::with_approver).
///
/// A closure from an [`Approval`] to a future is one. The future is dropped when the approval
/// expires or is answered elsewhere. An error or a panic denies the call as `undelivered`.
pub trait Approver: Send + Sync + 'static {
    /// Asks, and waits for the answer.
    fn ask(
        &self,
        approval: Approval,
    ) -> impl Future<Output = Result<Answer, Box<dyn Error + Send + Sync>>> + Send;
}

impl<F, Asking> Approver for F
where
    F: Fn(Approval) -> Asking + Send + Sync + 'static,
    Asking: Future<Output = Result<Answer, Failure>> + Send,
{
    fn ask(&self, approval: Approval) -> impl Future<Output = Result<Answer, Failure>> + Send {
        self(approval)
    }
}

/// An [`Approver`] of any type.
pub(crate) trait AnyApprover: Send + Sync {
    fn ask_boxed(
        self: Arc<Self>,
        approval: Approval,
    ) -> Pin<Box<dyn Future<Output = Result<Answer, Failure>> + Send>>;
}

impl<A: Approver> AnyApprover for A {
    fn ask_boxed(
        self: Arc<Self>,
        approval: Approval,
    ) -> Pin<Box<dyn Future<Output = Result<Answer, Failure>> + Send>> {
        Box::pin(async move { self.ask(approval).await })
    }
}

pub(crate) enum Waited {
    /// Something has changed: judge the call again.
    Answered,
    GaveUp(Fault),
}

/// Waits until the approver answers or fails, someone else answers, or the approval expires.
pub(crate) async fn wait(
    store: &Store,
    approver: Arc<dyn AnyApprover>,
    approval: &Approval,
) -> Waited {
    if tokio::runtime::Handle::try_current().is_err() {
        return undelivered("waiting for it needs a tokio runtime");
    }
    // Each runs as a task, so that a panic is caught. Dropping a set aborts its task.
    let mut waiting = JoinSet::new();
    waiting.spawn(watch(store.clone(), approver, approval.clone()));
    waiting
        .join_next()
        .await
        .and_then(Result::ok)
        .unwrap_or_else(|| undelivered("waiting for it needs tokio's timer"))
}

async fn watch(store: Store, approver: Arc<dyn AnyApprover>, approval: Approval) -> Waited {
    let limit = approval.expires_at.since(store.now());
    let deadline = Instant::from_std(crate::time::deadline(Instant::now().into_std(), limit));
    let id = approval.id.clone();
    let mut asking = JoinSet::new();
    asking.spawn(approver.ask_boxed(approval));
    loop {
        match timeout_at(deadline.min(Instant::now() + POLL), asking.join_next()).await {
            Ok(Some(Ok(Ok(answer)))) => return store_answer(store, id, answer).await,
            Ok(Some(Ok(Err(error)))) => return undelivered(&error.to_string()),
            Ok(_) => return undelivered("the approver panicked"),
            Err(_) if Instant::now() >= deadline => {
                return Waited::GaveUp(Fault::new(
                    Cause::ApprovalExpired,
                    "Nobody answered before the approval expired.",
                ));
            }
            Err(_) => {
                let (reader, id) = (store.clone(), id.clone());
                if offload(move || reader.is_settled(&id)).await == Some(Ok(true)) {
                    return Waited::Answered;
                }
            }
        }
    }
}

async fn store_answer(store: Store, id: String, answer: Answer) -> Waited {
    // The approver has not seen a no that was given meanwhile, so its yes does not reverse that.
    let answer = if answer.approved {
        answer.unless_answered()
    } else {
        answer
    };
    let stored = offload(move || match store.answer(&id, &answer) {
        // The answer about this call still counts.
        Err(ApprovalError::CannotRemember { why }) => {
            tracing::warn!(why, "an answer cannot be remembered");
            store.answer(
                &id,
                &Answer {
                    remember: None,
                    lasting: None,
                    all_sessions: false,
                    ..answer
                },
            )
        }
        other => other,
    });
    match stored.await {
        Some(Err(ApprovalError::Store(error))) => Waited::GaveUp(error.into()),
        Some(_) => Waited::Answered,
        None => undelivered("the runtime is shutting down"),
    }
}

fn undelivered(why: &str) -> Waited {
    Waited::GaveUp(Fault::new(
        Cause::Undelivered,
        format!("The request for approval could not be delivered: {why}"),
    ))
}
