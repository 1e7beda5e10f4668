//! Putting an approval to an approver, and waiting for the answer.

use std::error::Error;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::time::{Instant, timeout_at};

use super::entries::remembered_about;
use super::rules::{self, Question, Resolution};
use super::{Answer, Approval, ApprovalError, Asked, RuleId};
use crate::blocking::offload;
use crate::fault::Fault;
use crate::store::{Store, StoreError, Transaction};
use crate::time;
use crate::verdict::Cause;

/// How often a waiter looks in the store for an answer that was given elsewhere.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

type Failure = Box<dyn Error + Send + Sync>;

/// Puts a question to a person. See [`Host::with_approver`](crate::Host::with_approver).
///
/// Any closure from an [`Approval`] to a future is an approver.
///
/// ```
/// use callward::{Answer, Approval, Event, Host, Turn};
/// use serde_json::json;
///
/// # let folder = tempfile::tempdir()?;
/// # std::fs::write(folder.path().join("deploy.cel"), r#"{"result": "ASK"}"#)?;
/// let host = Host::load(&folder)?.with_approver(|approval: Approval| async move {
///     println!("Allow {}?", approval.data());
///     Ok(Answer::approve().by("op@example.com"))
/// });
/// let call = Event::tool_call(&Turn::interactive("s1"), "deploy", json!({}));
/// assert!(host.settle(&call).is_allowed());
/// # Ok::<(), anyhow::Error>(())
/// ```
pub trait Approver: Send + Sync + 'static {
    /// Asks, and waits for the answer.
    ///
    /// The future is dropped when the approval expires or is answered elsewhere.
    ///
    /// # Errors
    ///
    /// Fail if the question cannot be put to anyone. An error or a panic denies the call, with the
    /// cause `undelivered`.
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

/// An [`Approver`] as a trait object.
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

/// How a wait ended.
pub(crate) enum Waited {
    /// The store has an answer, or the approval is gone. The call is to be decided again.
    Answered,
    /// No answer will come, for this reason.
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
    // tokio panics if its timer is off, so the wait runs as a task, which catches that. Dropping
    // the set aborts the task.
    let mut waiting = JoinSet::new();
    waiting.spawn(ask_and_poll(store.clone(), approver, approval.clone()));
    match waiting.join_next().await {
        Some(Ok(waited)) => waited,
        _ => undelivered("waiting for it needs tokio's timer"),
    }
}

async fn ask_and_poll(store: Store, approver: Arc<dyn AnyApprover>, approval: Approval) -> Waited {
    let time_left = approval.expires_at.since(store.now());
    let deadline = Instant::from_std(time::saturating_add(Instant::now().into_std(), time_left));
    let id = approval.id.clone();
    // The approver runs as a task too, so that its panic is caught.
    let mut asking = JoinSet::new();
    asking.spawn(approver.ask_boxed(approval));
    loop {
        let next_poll = deadline.min(Instant::now() + POLL_INTERVAL);
        if let Ok(ended) = timeout_at(next_poll, asking.join_next()).await {
            return match ended {
                Some(Ok(Ok(answer))) => store_answer(store, id, answer).await,
                Some(Ok(Err(error))) => undelivered(&error.to_string()),
                _ => undelivered("the approver panicked"),
            };
        }
        if Instant::now() >= deadline {
            let message = "Nobody answered before the approval expired.";
            return Waited::GaveUp(Fault::new(Cause::ApprovalExpired, message));
        }
        let store = store.clone();
        let id = id.clone();
        // If the store fails now, a later poll may still succeed.
        if offload(move || is_resolved(&store, &id)).await == Some(Ok(true)) {
            return Waited::Answered;
        }
    }
}

/// Whether an approval no longer waits: it is answered, expired, gone, or covered by remembered
/// answers.
fn is_resolved(store: &Store, id: &str) -> Result<bool, StoreError> {
    let Some((_, mut stored)) = store.find_approval(id)? else {
        return Ok(true);
    };
    let transaction = Transaction::new(store, &stored.tenant);
    RuleId::fill_in(&mut stored.rules, &stored.approval.asks, &transaction);
    let approval = &stored.approval;
    let has_unknown_facts =
        stored.has_unknown_facts || approval.facts.pointer("/unknown/0").is_some();
    let mut asks = Vec::new();
    for (rule, ask) in stored.rules.iter().zip(&approval.asks) {
        asks.push(Asked {
            id: rule.clone(),
            shown: ask.clone(),
            verdict: ask.clone(),
            has_unknown_facts,
        });
    }
    let question = Question {
        asks: &asks,
        arguments: &stored.binding.arguments,
        now: transaction.now,
    };
    let session = &approval.session;
    let remembered = remembered_about(&transaction, &stored.binding, session, &stored.actor)?;
    let resolution = rules::resolve(&question, &[&stored], &remembered);
    Ok(!matches!(resolution, Resolution::Open { .. }))
}

async fn store_answer(store: Store, id: String, mut answer: Answer) -> Waited {
    // The approver has not seen a no that was given meanwhile, so its yes must not reverse that.
    if answer.approved {
        answer = answer.unless_answered();
    }
    let stored = offload(move || match store.answer(&id, &answer) {
        // The answer about this one call still counts.
        Err(ApprovalError::CannotRemember { why }) => {
            tracing::warn!(why, "an answer cannot be remembered");
            store.answer(&id, &answer.for_one_call())
        }
        other => other,
    });
    match stored.await {
        Some(Err(ApprovalError::Store(error))) => Waited::GaveUp(error.into()),
        // If the answer was refused, the next decision finds out why from the store.
        Some(_) => Waited::Answered,
        None => undelivered("the runtime is shutting down"),
    }
}

fn undelivered(why: &str) -> Waited {
    let message = format!("The request for approval could not be delivered: {why}");
    Waited::GaveUp(Fault::new(Cause::Undelivered, message))
}
