//! The host: a loaded folder, a store, and the ways to ask them.

mod builder;
mod cache_dir;
#[cfg(test)]
mod failing_steps;
mod guard;
mod reload;
pub(crate) mod telemetry;
mod upkeep;
#[cfg(feature = "watch")]
mod watch;

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use crate::approval::{self, AnyApprover, Approver, Waited};
use crate::blocking::offload;
use crate::decide::{self, Asking, Decision, DryRun, Evaluation};
use crate::event::Event;
use crate::fault::Fault;
use crate::folder::{LoadError, PolicyInfo};
use crate::fork;
use crate::state::State;
use crate::store::{Store, StoreError};
use crate::time;
use crate::verdict::Cause;
pub use builder::HostBuilder;
pub use cache_dir::user_cache_dir;
pub use guard::Guarded;
use reload::Current;
pub use reload::Status;
use upkeep::Upkeep;
#[cfg(feature = "watch")]
pub use watch::Watcher;

/// A call whose payload changes each time that it is judged could otherwise ask for ever.
const MAX_QUESTIONS: usize = 8;

/// Judges events with the policies of one folder.
///
/// It is cheap to clone, and clones share everything. Any number of threads can evaluate at once.
#[derive(Clone)]
pub struct Host {
    current: Arc<Current>,
    store: Store,
    upkeep: Arc<Upkeep>,
    asking: Asking,
    approver: Option<Arc<dyn AnyApprover>>,
}

impl Host {
    pub(crate) fn new(current: Current, store: Store) -> Self {
        Self {
            current: Arc::new(current),
            store,
            upkeep: Arc::default(),
            asking: Asking::Store,
            approver: None,
        }
    }

    /// Loads a policies folder, with a store in memory and no cache on disk.
    pub fn load(folder: impl AsRef<Path>) -> Result<Self, LoadError> {
        Self::builder(folder).load()
    }

    /// Starts to set up a host for a policies folder.
    pub fn builder(folder: impl AsRef<Path>) -> HostBuilder {
        HostBuilder::new(folder.as_ref())
    }

    /// The same host, whose [`settle`](Self::settle) and [`guard`](Self::guard) wait for this approver.
    #[must_use]
    pub fn with_approver(&self, approver: impl Approver) -> Self {
        Self {
            asking: Asking::Store,
            approver: Some(Arc::new(approver)),
            ..self.clone()
        }
    }

    /// The same host, for a runtime that asks people by itself.
    ///
    /// An ASK then leaves nothing pending. Its updates are held until you [`confirm`](Self::confirm) that it went ahead.
    #[must_use]
    pub fn with_runtime_asking(&self) -> Self {
        Self {
            asking: Asking::Runtime,
            approver: None,
            ..self.clone()
        }
    }

    /// The same policies, on another store.
    #[must_use]
    pub fn with_store(&self, store: Store) -> Self {
        Self {
            store,
            upkeep: Arc::default(),
            ..self.clone()
        }
    }

    /// Judges an event, commits its updates and records the decision. It never waits for a person.
    pub fn evaluate(&self, event: &Event) -> Decision {
        self.decide(event, &self.asking, None, None).decision
    }

    /// [`evaluate`](Self::evaluate), on a blocking thread.
    ///
    /// Dropping the future stops the policies. The decision is then recorded as a `timeout` and changes
    /// nothing, unless it was already being committed.
    pub async fn evaluate_async(&self, event: &Event) -> Decision {
        self.offloaded(event, self.asking.clone()).await
    }

    /// [`settle_async`](Self::settle_async), for callers that are not async.
    pub fn settle(&self, event: &Event) -> Decision {
        let decision = self.evaluate(event);
        if self.approver.is_none() || decision.approval().is_none() {
            return decision;
        }
        // On a thread of its own, since this one may belong to a runtime already.
        let wait = || {
            Some(
                tokio::runtime::Builder::new_current_thread()
                    .enable_all()
                    .build()
                    .ok()?
                    .block_on(self.wait(event, decision)),
            )
        };
        let waited = std::thread::scope(|scope| {
            std::thread::Builder::new()
                .spawn_scoped(scope, wait)
                .ok()?
                .join()
                .ok()?
        });
        waited.unwrap_or_else(|| {
            let failure = Asking::GaveUp(Fault::new(
                Cause::Undelivered,
                "No thread could be started for the approver.",
            ));
            self.decide(event, &failure, None, None).decision
        })
    }

    /// Judges an event and, on an ASK, waits for the approver and judges it again.
    ///
    /// The wait ends at the folder's `ask_timeout`, and uses no policy's time. With no approver this only evaluates.
    pub async fn settle_async(&self, event: &Event) -> Decision {
        self.wait(event, self.evaluate_async(event).await).await
    }

    /// Says that a call which the runtime asked about went ahead, and commits its held updates, once.
    ///
    /// Pass the call [as it was judged](Event::as_judged), or its result. Returns whether any updates were held.
    /// Where an update would overwrite state that has changed since, its policy works it out again.
    pub fn confirm(&self, event: &Event) -> Result<bool, StoreError> {
        let _delay = fork::delay();
        decide::confirm(&self.current().folder.load(), self.store(), event)
    }

    /// Judges an event with the store's state, and commits and records nothing.
    pub fn dry_run(&self, event: &Event) -> DryRun {
        self.decide(event, &Asking::DryRun, None, None)
    }

    /// Judges an event with this state, and commits and records nothing.
    pub fn dry_run_with(&self, event: &Event, state: &State) -> DryRun {
        self.decide(event, &Asking::DryRun, Some(state), None)
    }

    /// Its store, for approvals, records and sessions.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The digest of the loaded folder.
    pub fn revision(&self) -> String {
        self.current().folder.load().revision.as_str().to_owned()
    }

    /// The loaded policies, in the order that they run.
    pub fn policies(&self) -> Vec<PolicyInfo> {
        self.current()
            .folder
            .load()
            .policies
            .iter()
            .map(|policy| PolicyInfo::of(policy))
            .collect()
    }

    /// Loads the folder again, now. If it does not load, the last good revision stays in force. This blocks.
    ///
    /// Only the policies that have changed are compiled and configured. State and approvals are kept.
    pub fn reload(&self) -> Status {
        self.current().reload(None)
    }

    /// Which revision is in force, and whether the last reload failed.
    pub fn status(&self) -> Status {
        self.current().status()
    }

    pub(crate) fn current(&self) -> &Current {
        &self.current
    }

    fn decide(
        &self,
        event: &Event,
        asking: &Asking,
        state: Option<&State>,
        cancelled: Option<Arc<AtomicBool>>,
    ) -> DryRun {
        let _delay = fork::delay();
        let folder = self.current().folder.load();
        let is_dry_run = matches!(asking, Asking::DryRun);
        if !is_dry_run {
            // First, since it may make room in a store that is full. A panic in it must not cost the decision.
            drop(catch_unwind(AssertUnwindSafe(|| {
                self.upkeep.run_if_due(&self.store, &folder.settings)
            })));
        }
        let now = || time::monotonic(self.store.clock.as_deref());
        let start = now();
        let span = telemetry::decision_span(event).entered();
        let decided = Evaluation {
            folder: &folder,
            store: &self.store,
            event,
            asking,
            state,
            cancelled,
            start,
        }
        .decide();
        if !is_dry_run {
            telemetry::decided(&span, &folder, event, &decided.decision, now() - start);
        }
        decided
    }

    /// Denies an event that could not be judged, and records that.
    fn abandon(&self, event: &Event, fault: Fault) -> Decision {
        let _delay = fork::delay();
        let folder = self.current().folder.load();
        let (store, asking, start) = (&self.store, &self.asking, Instant::now());
        Evaluation {
            folder: &folder,
            store,
            event,
            asking,
            state: None,
            cancelled: None,
            start,
        }
        .abandon(fault)
        .decision
    }

    async fn offloaded(&self, event: &Event, asking: Asking) -> Decision {
        struct CancelOnDrop(Arc<AtomicBool>);
        impl Drop for CancelOnDrop {
            fn drop(&mut self) {
                self.0.store(true, Ordering::Relaxed);
            }
        }
        let cancel = CancelOnDrop(Arc::default());
        let (host, own_event, cancelled) =
            (self.clone(), event.clone(), Some(Arc::clone(&cancel.0)));
        let span = tracing::Span::current();
        let decision = offload(move || {
            span.in_scope(|| host.decide(&own_event, &asking, None, cancelled).decision)
        })
        .await;
        decision.unwrap_or_else(|| {
            self.abandon(
                event,
                Fault::of_host(Cause::Timeout, "No thread was left to judge this on."),
            )
        })
    }

    async fn wait(&self, event: &Event, mut decision: Decision) -> Decision {
        let mut questions = 0;
        while let Some((approver, approval)) = self.approver.as_ref().zip(decision.approval()) {
            questions += 1;
            let asking = match approval::wait(self.store(), Arc::clone(approver), approval).await {
                Waited::Answered if questions < MAX_QUESTIONS => Asking::Store,
                Waited::Answered => Asking::GaveUp(Fault::new(
                    Cause::Undelivered,
                    "The call changed each time that it was approved.",
                )),
                Waited::GaveUp(fault) => Asking::GaveUp(fault),
            };
            decision = self.offloaded(event, asking).await;
        }
        decision
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host")
            .field("revision", &self.revision())
            .field("store", self.store())
            .finish_non_exhaustive()
    }
}
