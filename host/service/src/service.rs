//! Runs typed requests on a host or a store.

use std::fmt::Display;
use std::sync::{Arc, Mutex, PoisonError};

use callward::{Approver, Decision, Event, Guarded, Host, State, Store, Watcher};
use serde_json::Value;

use crate::error::Error;
use crate::options::{Cache, Options};
use crate::reply::Reply;
use crate::request::{Request, StoreRequest};

/// A loaded policies folder and its store, as the bindings offer them.
///
/// It is cheap to clone, and any number of threads can use it at once. It owns no async runtime:
/// its futures run on the caller's tokio runtime, which needs its timer, or on an
/// [`Executor`](crate::Executor).
///
/// ```no_run
/// use callward::{Answer, Approval, Event, Turn};
/// use callward_service::{Error, Options, Service};
/// use serde_json::json;
///
/// # async fn example() -> Result<(), Error> {
/// let service = Service::open(Options::new("policies"))?;
/// let service = service.with_approver(|_: Approval| async { Ok(Answer::approve()) });
///
/// let turn = Turn::interactive("session-1");
/// let call = Event::tool_call(&turn, "Bash", json!({"command": "git push"}));
/// assert!(service.settle(&call).await.is_allowed());
/// # Ok(())
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct Service {
    host: Host,
    /// Watching stops when the last clone drops this.
    watcher: Arc<Mutex<Option<Watcher>>>,
}

impl Service {
    /// Opens the store and loads the policies folder. This blocks while policies are compiled.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Store`] if the store cannot be opened, [`Error::Load`] if the folder does
    /// not load, and [`Error::System`] if no thread can be started to watch it.
    pub fn open(options: Options) -> Result<Self, Error> {
        let builder = Host::builder(&options.policies).store(options.store.open()?);
        let builder = match options.cache {
            Cache::User => builder.user_cache(),
            Cache::Folder(folder) => builder.cache_dir(folder),
            Cache::Off => builder,
        };
        let mut host = builder.load()?;
        if options.runtime_asks {
            host = host.with_runtime_asking();
        }

        let service = Self {
            host,
            watcher: Arc::default(),
        };
        if options.watch {
            service.watch()?;
        }
        Ok(service)
    }

    /// Returns the same service, whose [`settle`](Self::settle) and [`guard`](Self::guard) wait for
    /// this approver. That takes the place of [`Options::runtime_asks`].
    #[must_use]
    pub fn with_approver(&self, approver: impl Approver) -> Self {
        Self {
            host: self.host.with_approver(approver),
            watcher: Arc::clone(&self.watcher),
        }
    }

    /// Judges an event, commits its updates and records the decision.
    ///
    /// It blocks while the policies run, but never waits for a person. Any fault is a DENY.
    pub fn evaluate(&self, event: &Event) -> Decision {
        self.host.evaluate(event)
    }

    /// Judges an event and, on an ASK, waits for the approver and judges it again.
    ///
    /// With no approver, this is [`evaluate`](Self::evaluate) without blocking. Dropping the future
    /// stops the policies that are running, and their decision is recorded as a `timeout`.
    pub async fn settle(&self, event: &Event) -> Decision {
        self.host.settle_async(event).await
    }

    /// Settles a tool call, runs `tool` with the final arguments, and settles its result.
    ///
    /// The outcome is recorded, even if the future is dropped before it is ready. A tool that
    /// pauses its run gives `None`, and then so does this.
    pub async fn guard<Running, ToolError>(
        &self,
        call: &Event,
        tool: impl FnOnce(Value) -> Running,
    ) -> Option<Guarded>
    where
        Running: Future<Output = Option<Result<Value, ToolError>>>,
        ToolError: Display,
    {
        self.host.guard_pausable_async(call, tool).await
    }

    /// Runs one operation. This blocks, so async code should call it on a blocking thread.
    ///
    /// # Errors
    ///
    /// Returns the errors of [`call_store`], and [`Error::System`] if no thread can be started to
    /// watch the folder. A reload that fails is not an error: its status holds the problems.
    pub fn call(&self, request: Request) -> Result<Reply, Error> {
        let reply = match request {
            Request::Explain(event) => Reply::Explained(Box::new(self.evaluate(&event))),
            Request::Confirm(event) => Reply::Confirmed(self.host.confirm(&event)?),
            Request::DryRun { event, state } => self.dry_run(&event, state),
            Request::Policies => Reply::Policies(self.host.policies()),
            Request::Status => Reply::Status(self.host.status()),
            Request::Reload => Reply::Status(self.host.reload()),
            Request::Watch => {
                self.watch()?;
                Reply::Done
            }
            Request::Store(request) => call_store(self.host.store(), request)?,
        };
        Ok(reply)
    }

    fn dry_run(&self, event: &Event, state: Option<State>) -> Reply {
        let run = match &state {
            Some(state) => self.host.dry_run_with(event, state),
            None => self.host.dry_run(event),
        };
        Reply::DryRun {
            state: state.and_then(|state| state.updated(&run.updates)),
            run: Box::new(run),
        }
    }

    /// Starts a thread that watches the folder, and stops any earlier one.
    fn watch(&self) -> Result<(), Error> {
        let watcher = self.host.watch(|_status| {})?;
        *self.watcher.lock().unwrap_or_else(PoisonError::into_inner) = Some(watcher);
        Ok(())
    }
}

/// Runs one operation on a store, which needs no policies to be loaded. This blocks.
///
/// # Errors
///
/// Returns [`Error::Store`] if the store fails, and [`Error::Approval`] if it refuses to answer,
/// widen or revoke an approval.
pub fn call_store(store: &Store, request: StoreRequest) -> Result<Reply, Error> {
    let reply = match request {
        StoreRequest::Approvals => Reply::Approvals(store.approvals()?),
        StoreRequest::Approval { id } => Reply::Approval(store.approval(&id)?.map(Box::new)),
        StoreRequest::Remembered => Reply::Remembered(store.remembered()?),
        StoreRequest::Answer { id, answer } => {
            let approval = store.answer(&id, &answer)?;
            Reply::Approval(Some(Box::new(approval)))
        }
        StoreRequest::Widen { id, by } => {
            store.widen(&id, by.as_deref())?;
            Reply::Done
        }
        StoreRequest::Revoke { id, by } => {
            store.revoke(&id, by.as_deref())?;
            Reply::Done
        }
        StoreRequest::Records(filter) => Reply::Records(store.records(&filter)?),
        StoreRequest::RecordRefusal { event, reason } => {
            store.record_refusal(&event, &reason)?;
            Reply::Done
        }
        StoreRequest::PruneRecords { before } => Reply::Removed(store.prune_records(before)?),
        StoreRequest::EndSession { session } => {
            store.end_session(&session)?;
            Reply::Done
        }
        StoreRequest::ExpireSessions { idle } => Reply::Removed(store.expire_sessions(idle)?),
    };
    Ok(reply)
}
