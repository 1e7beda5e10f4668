//! Guards one tool call from end to end: the call, its approval, the tool, its result and the
//! record.

use std::fmt::Display;

use serde_json::Value;

use super::Host;
use crate::audit::{CallOutcome, CallRecord};
use crate::blocking::offload;
use crate::decide::Decision;
use crate::event::{Event, Phase};
use crate::fault::Fault;
use crate::id::RecordId;
use crate::store::{Store, Tenant, Transaction};

/// How a call that [`Host::guard`] ran has ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use]
pub enum Guarded {
    /// The tool ran. This is its result, as the policies left it.
    Success(Value),
    /// The tool ran and failed. This is its message, as the policies left it.
    Error(Value),
    /// The tool did not run. If the decision is an ASK, guard the call again once it is answered.
    Blocked(Decision),
    /// The tool ran, and the agent must not see its result.
    #[non_exhaustive]
    Withheld {
        /// A DENY, or an ASK that no approver waited for.
        decision: Decision,
        /// The result, to evaluate again once an ASK is answered.
        ///
        /// Do not guard the call again: that would run the tool a second time.
        result: Event,
    },
}

impl Host {
    /// Judges a call, gets approval if it needs it, runs the tool, and judges the tool's result.
    ///
    /// The tool is given the arguments that were judged, which a policy may have replaced. Both
    /// decisions and the outcome are recorded under one call id, even if the tool panics. An event
    /// that is not a tool call is blocked.
    ///
    /// ```
    /// use callward::{Event, Guarded, Host, Turn};
    /// use serde_json::{Value, json};
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # std::fs::write(folder.path().join("a.cel"), "{}")?;
    /// # let host = Host::load(&folder)?;
    /// let call = Event::tool_call(&Turn::interactive("s1"), "shout", json!({"text": "hello"}));
    /// let shout = |arguments: Value| match arguments["text"].as_str() {
    ///     Some(text) => Ok(text.to_uppercase()),
    ///     None => Err("there is no text"),
    /// };
    /// assert!(matches!(host.guard(&call, shout), Guarded::Success(text) if text == "HELLO"));
    /// # Ok::<(), anyhow::Error>(())
    /// ```
    pub fn guard<T: Into<Value>, E: Display>(
        &self,
        call: &Event,
        tool: impl FnOnce(Value) -> Result<T, E>,
    ) -> Guarded {
        let mut guard = Guard::new(self, call);
        let decision = self.settle(guard.call());
        let Some(arguments) = guard.call_decided(&decision) else {
            return Guarded::Blocked(decision);
        };
        let result = guard.tool_returned(tool(arguments));
        let decision = self.settle(&result);
        guard.result_decided(decision, result)
    }

    /// Does what [`guard`](Self::guard) does, for an async tool.
    ///
    /// The future borrows nothing, and leaves its record even if it is dropped.
    pub fn guard_async<T, E, Tool, Running>(
        &self,
        call: &Event,
        tool: Tool,
    ) -> impl Future<Output = Guarded> + use<T, E, Tool, Running>
    where
        T: Into<Value>,
        E: Display,
        Tool: FnOnce(Value) -> Running,
        Running: Future<Output = Result<T, E>>,
    {
        let host = self.clone();
        // It is made here, so that a future which is never polled leaves a record too.
        let mut guard = Guard::new(self, call);
        guard.may_block = false;
        async move {
            let decision = host.settle_async(guard.call()).await;
            let guarded = match guard.call_decided(&decision) {
                None => Guarded::Blocked(decision),
                Some(arguments) => {
                    let result = guard.tool_returned(tool(arguments).await);
                    guard.settle_result(&host, result).await
                }
            };
            guard.finish().await;
            guarded
        }
    }

    /// Does what [`guard_async`](Self::guard_async) does, for a tool that may pause its run.
    ///
    /// A tool that pauses gives `None`, and its runtime calls it again later. There is no result to
    /// judge yet, so this gives `None` too, and the call is recorded as `paused`.
    pub fn guard_pausable_async<T, E, Tool, Running>(
        &self,
        call: &Event,
        tool: Tool,
    ) -> impl Future<Output = Option<Guarded>> + use<T, E, Tool, Running>
    where
        T: Into<Value>,
        E: Display,
        Tool: FnOnce(Value) -> Running,
        Running: Future<Output = Option<Result<T, E>>>,
    {
        let host = self.clone();
        let mut guard = Guard::new(self, call);
        guard.may_block = false;
        async move {
            let decision = host.settle_async(guard.call()).await;
            let guarded = match guard.call_decided(&decision) {
                None => Some(Guarded::Blocked(decision)),
                Some(arguments) => match guard.tool_returned_or_paused(tool(arguments).await) {
                    Some(result) => Some(guard.settle_result(&host, result).await),
                    None => None,
                },
            };
            guard.finish().await;
            guarded
        }
    }
}

/// Follows one call. Dropping it writes the call's record, so no way out can skip that.
///
/// At each moment, `record` says what would be true if the guard were dropped right then.
struct Guard {
    store: Store,
    tenant: Tenant,
    record: CallRecord,
    /// Whether the record may be written on the thread that drops the guard.
    may_block: bool,
}

impl Guard {
    fn new(host: &Host, call: &Event) -> Self {
        let mut call = call.clone();
        if call.phase().is_some_and(|phase| phase != Phase::ToolCall) {
            call.payload = Err(Fault::invalid_event("Only a tool call can be guarded."));
        }
        // The records of a call that has no id still need one in common. It must not become the
        // call's own id: an approval is bound to that, and a retry has to find its approval.
        if call.record_id().is_none() {
            match RecordId::random() {
                Ok(id) => call = call.with_record_id(id.as_str()),
                Err(error) => call.payload = Err(error.into()),
            }
        }
        Self {
            store: host.store.clone(),
            tenant: host.current.snapshot.load().settings().tenant.clone(),
            record: CallRecord {
                call,
                outcome: CallOutcome::Blocked,
                ran: false,
                reason: Some("The guard was dropped before the tool was started.".to_owned()),
                decisions: Vec::new(),
            },
            may_block: true,
        }
    }

    fn call(&self) -> &Event {
        &self.record.call
    }

    /// Returns the arguments to run the tool with, or `None` if it must not run.
    fn call_decided(&mut self, decision: &Decision) -> Option<Value> {
        self.record.decisions.push(decision.id().to_owned());
        if !decision.is_allowed() {
            self.note(CallOutcome::Blocked, decision.reason());
            return None;
        }
        self.record.call = self.record.call.as_judged(decision);
        self.record.ran = true;
        let reason = "The tool panicked or was cancelled. It may have had its effect.";
        self.note(CallOutcome::Error, Some(reason));
        Some(field(self.call(), "arguments"))
    }

    /// Returns the event of the tool's result.
    fn tool_returned<T: Into<Value>, E: Display>(&mut self, returned: Result<T, E>) -> Event {
        let reason = "The guard was dropped before the result was judged.";
        self.note(CallOutcome::Blocked, Some(reason));
        match returned {
            Ok(value) => self.call().result(value.into(), false),
            Err(error) => self.call().result(error.to_string().into(), true),
        }
    }

    fn tool_returned_or_paused<T: Into<Value>, E: Display>(
        &mut self,
        returned: Option<Result<T, E>>,
    ) -> Option<Event> {
        let Some(returned) = returned else {
            self.note(CallOutcome::Paused, None);
            return None;
        };
        Some(self.tool_returned(returned))
    }

    async fn settle_result(&mut self, host: &Host, result: Event) -> Guarded {
        let decision = host.settle_async(&result).await;
        self.result_decided(decision, result)
    }

    /// Writes the record on a blocking thread, and waits for that.
    async fn finish(mut self) {
        self.may_block = true;
        offload(move || drop(self)).await;
    }

    fn result_decided(&mut self, decision: Decision, result: Event) -> Guarded {
        self.record.decisions.push(decision.id().to_owned());
        if !decision.is_allowed() {
            self.note(CallOutcome::Blocked, decision.reason());
            return Guarded::Withheld { decision, result };
        }
        let result = result.as_judged(&decision);
        if field(&result, "is_error") == true {
            self.note(CallOutcome::Error, None);
            Guarded::Error(field(&result, "result"))
        } else {
            self.note(CallOutcome::Success, None);
            Guarded::Success(field(&result, "result"))
        }
    }

    fn note(&mut self, outcome: CallOutcome, reason: Option<&str>) {
        self.record.outcome = outcome;
        self.record.reason = reason.map(str::to_owned);
    }

    fn write_record(&self) {
        let CallRecord { outcome, ran, .. } = self.record;
        let transaction = Transaction::new(&self.store, &self.tenant);
        let session = self.call().turn.session();
        let staged = self.record.stage(&transaction);
        if let Err(error) = staged.and_then(|()| transaction.commit(Some(session))) {
            tracing::error!(%error, ?outcome, ran, "a guarded call could not be recorded");
        }
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        if self.may_block || tokio::runtime::Handle::try_current().is_err() {
            self.write_record();
            return;
        }
        // The future was cancelled on an async worker, so a blocking thread drops a copy. A runtime
        // that is shutting down drops that work without running it, which writes the record too.
        let copy = Self {
            store: self.store.clone(),
            tenant: self.tenant.clone(),
            record: self.record.clone(),
            may_block: true,
        };
        drop(offload(move || drop(copy)));
    }
}

/// A field of an event's data, or null if it has none.
fn field(event: &Event, key: &str) -> Value {
    let payload = event.payload.as_ref().ok();
    let value = payload.and_then(|payload| payload.data.node().get(key));
    value.map_or(Value::Null, |value| value.to_value())
}
