//! Guards one tool call from end to end: the call, its approval, the tool, its result and the record.

use std::fmt::Display;

use serde_json::Value;

use super::Host;
use crate::audit;
use crate::blocking::offload;
use crate::decide::Decision;
use crate::event::{Event, Phase};
use crate::fault::Fault;
use crate::id::random_id;
use crate::store::{Store, Tenant, Transaction};

/// How a guarded call ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use]
pub enum Guarded {
    /// The tool ran. This is its result, as the policies left it.
    Success(Value),
    /// The tool ran and failed. This is its message, as the policies left it.
    Error(Value),
    /// The tool did not run. If the decision is an ASK, guard the same call again once it is answered.
    Blocked(Decision),
    /// The tool ran, and the agent must not see its result.
    #[non_exhaustive]
    Withheld {
        /// A DENY, or an ASK that no approver waited for.
        decision: Decision,
        /// The result, to evaluate again once an ASK is answered. Guarding again would run the tool again.
        result: Event,
    },
}

impl Host {
    /// Judges a call, gets approval if it needs it, runs the tool with the final arguments, and judges its result.
    ///
    /// Both decisions and the outcome are recorded under one call id, even if the tool panics.
    ///
    /// ```
    /// use callward::{Event, Guarded, Host, Turn};
    /// use serde_json::json;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # std::fs::write(folder.path().join("a.cel"), "{}")?;
    /// # let (host, turn) = (Host::load(&folder)?, Turn::interactive("s1"));
    /// let call = Event::tool_call(&turn, "read", json!({"path": "Cargo.toml"}));
    /// match host.guard(&call, |arguments| std::fs::read_to_string(arguments["path"].as_str().unwrap_or_default())) {
    ///     Guarded::Success(text) => println!("{text}"),
    ///     other => println!("{other:?}"),
    /// }
    /// # Ok::<(), anyhow::Error>(())
    /// ```
    pub fn guard<T: Into<Value>, E: Display>(
        &self,
        call: &Event,
        tool: impl FnOnce(Value) -> Result<T, E>,
    ) -> Guarded {
        let mut record = CallRecord::new(self, call);
        let arguments = match record.before(self.settle(&record.call)) {
            Ok(arguments) => arguments,
            Err(blocked) => return Guarded::Blocked(*blocked),
        };
        let result = record.result_of(tool(arguments));
        record.after(self.settle(&result), result)
    }

    /// [`guard`](Self::guard), for an async tool. The future borrows nothing, and leaves its record even if it is dropped.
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
        let (host, mut holder) = (self.clone(), OffThread(Some(CallRecord::new(self, call))));
        let call = call.clone();
        async move {
            let record = holder
                .0
                .get_or_insert_with(|| CallRecord::new(&host, &call));
            let guarded = match record.before(host.settle_async(&record.call).await) {
                Err(blocked) => Guarded::Blocked(*blocked),
                Ok(arguments) => {
                    let result = record.result_of(tool(arguments).await);
                    record.after(host.settle_async(&result).await, result)
                }
            };
            let record = holder.0.take();
            offload(move || drop(record)).await;
            guarded
        }
    }
}

/// What has happened to a call so far. Dropping it writes the record, so no way out can skip that.
struct CallRecord {
    store: Store,
    tenant: Tenant,
    call: Event,
    decisions: Vec<String>,
    ran: bool,
    outcome: &'static str,
    reason: Option<String>,
}

impl CallRecord {
    fn new(host: &Host, call: &Event) -> Self {
        let mut call = call.clone();
        if call.phase().is_some_and(|phase| phase != Phase::ToolCall) {
            call.payload = Err(Fault::invalid_event("Only a tool call can be guarded."));
        }
        // Not as the call's own id, which an approval is bound to: a retry must find its approval.
        call.stand_in_id
            .get_or_insert_with(|| random_id::<8>().into());
        let reason = Some("The guard was dropped before the tool was started.".to_owned());
        let tenant = host.current().folder.load().settings.tenant.clone();
        Self {
            store: host.store().clone(),
            tenant,
            call,
            decisions: Vec::new(),
            ran: false,
            outcome: "blocked",
            reason,
        }
    }

    /// The arguments to run the tool with, or the decision that it must not run.
    fn before(&mut self, decision: Decision) -> Result<Value, Box<Decision>> {
        self.note(&decision);
        if !decision.is_allowed() {
            return Err(Box::new(decision));
        }
        self.call = self.call.as_judged(&decision);
        (self.ran, self.outcome) = (true, "error");
        self.reason =
            Some("The tool panicked or was cancelled. It may have had its effect.".to_owned());
        Ok(self
            .call
            .data()
            .and_then(|call| call.get("arguments"))
            .cloned()
            .unwrap_or_default())
    }

    fn result_of<T: Into<Value>, E: Display>(&mut self, returned: Result<T, E>) -> Event {
        self.outcome = "blocked";
        self.reason = Some("The guard was dropped before the result was judged.".to_owned());
        match returned {
            Ok(value) => self.call.result(value.into(), false),
            Err(error) => self.call.result(error.to_string().into(), true),
        }
    }

    fn after(&mut self, decision: Decision, result: Event) -> Guarded {
        self.note(&decision);
        if !decision.is_allowed() {
            return Guarded::Withheld { decision, result };
        }
        let data = decision.data().or(result.data());
        let field = |key| {
            data.and_then(|data| data.get(key))
                .cloned()
                .unwrap_or_default()
        };
        let failed = field("is_error") == true;
        self.outcome = if failed { "error" } else { "success" };
        if failed {
            Guarded::Error(field("result"))
        } else {
            Guarded::Success(field("result"))
        }
    }

    fn note(&mut self, decision: &Decision) {
        self.decisions.push(decision.id().to_owned());
        self.reason = decision
            .reason()
            .filter(|_| !decision.is_allowed())
            .map(str::to_owned);
    }
}

impl Drop for CallRecord {
    fn drop(&mut self) {
        let transaction = Transaction::new(&self.store, &self.tenant);
        transaction.record(audit::call(
            &transaction,
            &self.call,
            self.outcome,
            self.ran,
            self.reason.as_deref(),
            &self.decisions,
        ));
        if let Err(error) = transaction.commit(Some(self.call.turn.session())) {
            tracing::error!(%error, outcome = self.outcome, ran = self.ran, "a guarded call could not be recorded");
        }
    }
}

/// Moves the writing of a cancelled call's record off the async worker.
///
/// A runtime that is shutting down drops the work without running it, and that writes the record too.
struct OffThread(Option<CallRecord>);

impl Drop for OffThread {
    fn drop(&mut self) {
        if let Some(record) = self
            .0
            .take()
            .filter(|_| tokio::runtime::Handle::try_current().is_ok())
        {
            drop(offload(move || drop(record)));
        }
    }
}
