//! Deciding without waiting for a person: for real, or as a dry run.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use serde_json::Value;

use super::{Answering, Host, telemetry};
use crate::blocking::offload;
use crate::deadline::Cancellation;
use crate::decide::{self, Asker, Decision, DryRun, Evaluation};
use crate::event::Event;
use crate::fault::Fault;
use crate::folder::Snapshot;
use crate::state::State;
use crate::store::StoreError;
use crate::verdict::Cause;
use crate::{fork, time};

impl Host {
    /// Judges an event, commits its updates and records the decision.
    ///
    /// It never waits for a person, and it cannot fail: every fault is a DENY that names its
    /// [cause](Decision::cause). It blocks while the policies run and the store is written.
    pub fn evaluate(&self, event: &Event) -> Decision {
        let asker = self.asker();
        self.with_evaluation(event, None, |evaluation| evaluation.decide(asker))
    }

    /// Does what [`evaluate`](Self::evaluate) does, on a blocking thread.
    ///
    /// Dropping the future stops the policies. The decision is then recorded as a `timeout` and
    /// changes nothing, unless it was already being committed.
    pub async fn evaluate_async(&self, event: &Event) -> Decision {
        let asker = self.asker();
        self.with_evaluation_async(event, move |evaluation| evaluation.decide(asker))
            .await
    }

    /// Says that a call which the runtime asked about went ahead, and commits its held updates.
    ///
    /// Pass the call [as it was judged](Event::as_judged), or its result. Returns whether any
    /// updates were held, so confirming a second time returns `false`. Where an update would
    /// overwrite state that has changed since, its policy works it out again.
    ///
    /// # Errors
    ///
    /// Fails if the store cannot be read or written. The updates then stay held.
    pub fn confirm(&self, event: &Event) -> Result<bool, StoreError> {
        let _delay = fork::delay();
        decide::confirm(&self.current.snapshot.load(), &self.store, event)
    }

    /// Judges an event with the store's state, and commits and records nothing.
    pub fn dry_run(&self, event: &Event) -> DryRun {
        self.run_dry(event, None)
    }

    /// Judges an event with this state in the place of the store's, and commits and records
    /// nothing.
    ///
    /// It is for a runtime that keeps state itself: see [`State::updated`].
    pub fn dry_run_with(&self, event: &Event, state: &State) -> DryRun {
        self.run_dry(event, Some(state))
    }

    /// Returns the commands, paths and URLs of a call, in the form that a record has them.
    ///
    /// They are for people to read, so secrets are masked. No policy runs, and nothing is recorded.
    /// It is `None` if the event is invalid, or if the call could not be examined.
    pub fn facts(&self, event: &Event) -> Option<Value> {
        let _delay = fork::delay();
        let snapshot = self.current.snapshot.load();
        self.evaluation(&snapshot, event, None).facts().ok()
    }

    /// Does all that surrounds a real decision: it takes the revision in force, runs any upkeep
    /// that is due, calls `decide`, and reports the decision to telemetry.
    pub(super) fn with_evaluation(
        &self,
        event: &Event,
        cancellation: Option<Cancellation>,
        decide: impl FnOnce(&Evaluation) -> Decision,
    ) -> Decision {
        let _delay = fork::delay();
        let snapshot = self.current.snapshot.load();
        // Upkeep comes first, since it may make room in a store that is full. A panic in it must
        // not cost the decision.
        let upkeep = || self.upkeep.run_if_due(&self.store, snapshot.settings());
        drop(catch_unwind(AssertUnwindSafe(upkeep)));

        let evaluation = self.evaluation(&snapshot, event, cancellation);
        let span = telemetry::decision_span(event).entered();
        let decision = decide(&evaluation);
        let time = self.now().saturating_duration_since(evaluation.start);
        telemetry::decided(&span, event, &decision, time);
        decision
    }

    /// Does what [`with_evaluation`](Self::with_evaluation) does, on a blocking thread.
    ///
    /// Dropping the future cancels the evaluation.
    pub(super) async fn with_evaluation_async(
        &self,
        event: &Event,
        decide: impl FnOnce(&Evaluation) -> Decision + Send + 'static,
    ) -> Decision {
        let cancellation = Cancellation::default();
        let _cancel_on_drop = CancelOnDrop(cancellation.clone());
        let host = self.clone();
        let own_event = event.clone();
        let span = tracing::Span::current();
        let work =
            move || span.in_scope(|| host.with_evaluation(&own_event, Some(cancellation), decide));
        match offload(work).await {
            Some(decision) => decision,
            None => self.abandon(event),
        }
    }

    /// Denies an event that no thread could be found for, and records that.
    fn abandon(&self, event: &Event) -> Decision {
        let _delay = fork::delay();
        let snapshot = self.current.snapshot.load();
        let fault = Fault::of_host(Cause::Timeout, "No thread was left to judge this on.");
        self.evaluation(&snapshot, event, None).abandon(fault)
    }

    fn run_dry(&self, event: &Event, state: Option<&State>) -> DryRun {
        let _delay = fork::delay();
        let snapshot = self.current.snapshot.load();
        let _span = telemetry::decision_span(event).entered();
        self.evaluation(&snapshot, event, None).dry_run(state)
    }

    fn evaluation<'a>(
        &'a self,
        snapshot: &'a Snapshot,
        event: &'a Event,
        cancellation: Option<Cancellation>,
    ) -> Evaluation<'a> {
        Evaluation {
            snapshot,
            store: &self.store,
            event,
            start: self.now(),
            cancellation,
        }
    }

    fn asker(&self) -> Asker {
        match self.answering {
            Answering::Later | Answering::Approver(_) => Asker::Callward,
            Answering::Runtime => Asker::Runtime,
        }
    }

    fn now(&self) -> Instant {
        time::monotonic(self.store.clock.as_deref())
    }
}

struct CancelOnDrop(Cancellation);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
