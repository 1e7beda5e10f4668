//! How a call that is under way talks to the binding that started it.

use std::error::Error as StdError;
use std::future::pending;
use std::sync::{Arc, Mutex, PoisonError};

use callward::{Answer, Approval, Approver};
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::error::Error;
use crate::json::{read_answer, read_tool_result};
use crate::service::Service;

/// What a call tells its caller. All text is JSON. Nothing follows one of the last three.
#[derive(Debug)]
pub enum Message {
    /// Put this approval to the approver, and resolve the promise with the answer.
    Ask(String, Promise),
    /// Run the tool with these arguments, and resolve the promise with its result.
    RunTool(String, Promise),
    /// The call ended, with this outcome.
    Done(String),
    /// The call was cancelled.
    Cancelled,
    /// callward itself failed.
    Failed(Error),
}

/// The binding's side of one call.
#[derive(Clone)]
pub struct Caller {
    post: Arc<dyn Fn(Message) + Send + Sync>,
    has_approver: bool,
}

impl Caller {
    /// `post` is given each message, on one of the executor's threads, and must not block. Only a
    /// caller that has an approver is sent [`Message::Ask`].
    pub fn new(post: impl Fn(Message) + Send + Sync + 'static, has_approver: bool) -> Self {
        Self {
            post: Arc::new(post),
            has_approver,
        }
    }

    pub(crate) fn post(&self, message: Message) {
        (self.post)(message);
    }

    /// Returns the service, waiting for this caller's approver if it has one.
    pub(crate) fn lend_approver(&self, service: &Service) -> Service {
        if self.has_approver {
            service.with_approver(self.clone())
        } else {
            service.clone()
        }
    }

    /// Has the caller run a guarded tool. Returns `None` if the tool paused.
    pub(crate) async fn run_tool(&self, arguments: Value) -> Option<Result<Value, String>> {
        match self.request(Message::RunTool, arguments.to_string()).await {
            Settled::Resolved(result) => Some(read_tool_result(&result)),
            Settled::Rejected(message) => Some(Err(message)),
            Settled::Paused => None,
        }
    }

    async fn request(&self, message: fn(String, Promise) -> Message, json: String) -> Settled {
        let (sender, receiver) = oneshot::channel();
        self.post(message(json, Promise(Mutex::new(Some(sender)))));
        match receiver.await {
            Ok(settled) => settled,
            // A caller that drops its promise is going away, which is no failure of the tool's. The
            // call ends when it is cancelled, or when the executor is closed.
            Err(_) => pending().await,
        }
    }
}

impl Approver for Caller {
    async fn ask(&self, approval: Approval) -> Result<Answer, Box<dyn StdError + Send + Sync>> {
        let approval = json!(approval).to_string();
        match self.request(Message::Ask, approval).await {
            Settled::Resolved(answer) => Ok(read_answer(answer.as_bytes())?),
            Settled::Rejected(message) => Err(message.into()),
            Settled::Paused => Err("an approver cannot pause".into()),
        }
    }
}

/// How a caller replies to a message, from any thread. Only its first reply counts.
#[derive(Debug)]
pub struct Promise(Mutex<Option<oneshot::Sender<Settled>>>);

#[derive(Debug)]
enum Settled {
    Resolved(String),
    Rejected(String),
    Paused,
}

impl Promise {
    /// Replies with this JSON.
    pub fn resolve(&self, json: String) {
        self.settle(Settled::Resolved(json));
    }

    /// Replies that the approver or the tool failed, with this message.
    pub fn reject(&self, message: String) {
        self.settle(Settled::Rejected(message));
    }

    /// Replies that the tool paused its run.
    pub fn pause(&self) {
        self.settle(Settled::Paused);
    }

    fn settle(&self, settled: Settled) {
        let sender = self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Some(sender) = sender {
            // Nobody is waiting if the call was cancelled, or if its approval has expired.
            drop(sender.send(settled));
        }
    }
}
