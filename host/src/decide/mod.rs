//! The path of one decision.

mod asks;
mod chain;
mod combine;
mod confirm;
mod decision;
mod record;
mod refusal;
mod settle;
mod step;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use crate::event::{Event, Payload};
use crate::fault::Fault;
use crate::folder::{Folder, Policy};
use crate::id::RecordId;
use crate::mask::Masker;
use crate::sandbox::Deadline;
use crate::state::{State, Updates};
use crate::store::{Attempts, Key, Store, Transaction};
use crate::time::deadline;
use crate::verdict::{Cause, Verdict};
use crate::view::View;
use chain::Chain;
pub(crate) use confirm::confirm;
pub(crate) use decision::Outcome;
pub use decision::{Decision, DryRun};
use record::Judged;
pub use step::Step;

/// What a decision gets for the store and for starting instances, beyond its policies' own time.
const SPARE_TIME: Duration = Duration::from_secs(5);

/// What becomes of an ASK that no answer covers.
#[derive(Clone)]
pub(crate) enum Asking {
    /// It is stored as a pending approval.
    Store,
    /// The runtime asks by itself. The updates are held until it confirms.
    Runtime,
    /// Waiting for it has failed, and it is withdrawn.
    GaveUp(Fault),
    /// Nothing is stored at all.
    DryRun,
}

/// One event to decide, and all that deciding needs.
pub(crate) struct Evaluation<'a> {
    pub(crate) folder: &'a Folder,
    pub(crate) store: &'a Store,
    pub(crate) event: &'a Event,
    pub(crate) asking: &'a Asking,
    /// Stands in for the store's state, in a dry run.
    pub(crate) state: Option<&'a State>,
    pub(crate) cancelled: Option<Arc<AtomicBool>>,
    pub(crate) start: Instant,
}

/// A decision that is not committed yet.
struct Draft {
    outcome: Outcome,
    steps: Vec<Step>,
    /// The final payload, unless the event was refused before any policy ran.
    view: Option<Arc<View>>,
    updates: Updates,
    /// Whether the policies did not all get to judge, and so to take things out of the payload.
    is_abandoned: bool,
}

impl Evaluation<'_> {
    /// Never fails and never panics.
    pub(crate) fn decide(&self) -> DryRun {
        catch_unwind(AssertUnwindSafe(|| self.decide_and_commit())).unwrap_or_else(|_| {
            let fault = Fault::of_host(
                Cause::Trap,
                "callward itself failed while judging this. Please report it.",
            );
            self.abandon(fault)
        })
    }

    /// Denies without finishing the judging, and records that. It never fails and never panics either.
    pub(crate) fn abandon(&self, fault: Fault) -> DryRun {
        let record = || {
            let mut draft = Draft {
                is_abandoned: true,
                ..Draft::refused(fault.clone())
            };
            self.commit(&self.transaction(), &mut draft).ok()
        };
        catch_unwind(AssertUnwindSafe(record))
            .ok()
            .flatten()
            .unwrap_or_else(|| self.unrecorded(fault, Vec::new()))
    }

    fn transaction(&self) -> Transaction {
        Transaction::new(self.store, &self.folder.settings.tenant)
    }

    fn decide_and_commit(&self) -> DryRun {
        let mut attempts = Attempts::new(self.store, &self.folder.settings.tenant);
        let mut transaction = Arc::new(attempts.first());
        let mut deadline = None;
        loop {
            let mut draft = self
                .draft(&transaction, &mut deadline)
                .unwrap_or_else(Draft::refused);
            if deadline.as_ref().is_some_and(Deadline::is_cancelled) {
                let message = "Nothing was decided: the caller stopped waiting for the decision.";
                return self.abandon(Fault::of_host(Cause::Timeout, message));
            }
            let changed = match self.commit(&transaction, &mut draft) {
                Ok(decided) => return decided,
                Err(changed) => changed,
            };
            // Another decision changed what this one read: judge again, in turn with the other losers.
            let until = deadline
                .as_ref()
                .map_or_else(Instant::now, Deadline::in_real_time);
            match attempts.after_conflict(&changed, until) {
                Ok(next) => transaction = Arc::new(next),
                Err(error) => return self.unstored(error.into(), Vec::new()),
            }
        }
    }

    /// Event, identity, matching policies, sandbox, combining, approvals, updates.
    fn draft(
        &self,
        transaction: &Arc<Transaction>,
        deadline: &mut Option<Deadline>,
    ) -> Result<Draft, Fault> {
        let catalogue = &self.folder.settings.catalogue;
        let payload = catalogue.canonical(self.event.payload.clone()?)?;
        let policies = self.folder.matching(&payload);
        let deadline = deadline.get_or_insert_with(|| self.deadline(&policies, payload.size));
        transaction.set_deadline(deadline.in_real_time());
        transaction.prepare()?;
        if let Some(state) = self.state {
            state.stand_in(
                transaction,
                &self.event.turn,
                policies.iter().map(|policy| &policy.owner),
            )?;
        }
        let view = View::new(
            self.event,
            payload,
            catalogue,
            &self.folder.settings.wrappers,
            transaction,
        );
        let Chain { mut steps, view } = Chain::run(&policies, view, deadline);
        let mut masker = Masker::new(self.event);
        let mut asks = Vec::new();
        if combine::strictest(&steps) == Some(Verdict::Ask) {
            masker = masker.asking_about(&view.payload);
            asks = asks::of_steps(self.folder, transaction, &steps, &masker);
        }
        // From here on, what the policies wrote is only for people.
        for step in &mut steps {
            step.mask(
                &masker,
                self.folder.policy(step.policy()).map(AsRef::as_ref),
            );
        }

        let settled = settle::settle(self, &view, &asks, &steps, &masker);
        let (outcome, updates) =
            settled.unwrap_or_else(|fault| settle::refuse(&view, &steps, fault));
        Ok(Draft {
            outcome,
            steps,
            view: Some(view),
            updates,
            is_abandoned: false,
        })
    }

    /// By default there is time for the slowest policy to judge twice, as it does after a replacement.
    fn deadline(&self, policies: &[&Policy], size: usize) -> Deadline {
        let enforced = policies.iter().filter(|policy| !policy.is_monitor);
        let slowest = || {
            enforced
                .map(|policy| policy.sandbox.budget(size).timeout)
                .max()
                .unwrap_or_default()
        };
        let limit = self
            .folder
            .settings
            .timeout
            .unwrap_or_else(|| slowest().saturating_mul(2).saturating_add(SPARE_TIME));
        Deadline {
            at: deadline(self.start, limit),
            cancelled: self.cancelled.clone(),
            clock: self.store.clock.clone(),
        }
    }

    /// The final payload, if it is not the event's own.
    fn changed_payload<'v>(&self, view: &'v View) -> Option<&'v Arc<Payload>> {
        let original = self.event.payload.as_ref().ok()?;
        (!Arc::ptr_eq(original, &view.payload) && !original.is_same(&view.payload))
            .then_some(&view.payload)
    }

    /// Commits the draft's writes with its record. Fails with the key of an entry that changed meanwhile.
    fn commit(&self, transaction: &Transaction, draft: &mut Draft) -> Result<DryRun, Key> {
        let going_ahead = draft
            .view
            .as_deref()
            .filter(|_| draft.outcome.result != Verdict::Deny);
        let changed = going_ahead.and_then(|view| self.changed_payload(view));
        let decision = Decision {
            outcome: draft.outcome.clone(),
            payload: changed.cloned(),
            id: RecordId::new(Instant::now()),
            revision: self.folder.revision,
            steps: std::mem::take(&mut draft.steps),
        };
        if !matches!(self.asking, Asking::DryRun) {
            let judged = match &draft.view {
                Some(view) => Judged::Whole(view),
                None if draft.is_abandoned => Judged::InPart,
                None => Judged::NotAtAll,
            };
            transaction.record(record::decision(transaction, self.event, judged, &decision));
            match transaction.commit(Some(self.event.turn.session())) {
                Ok(None) => {}
                Ok(Some(changed)) => return Err(changed),
                Err(error) => return Ok(self.unstored(error.into(), decision.steps)),
            }
        }
        Ok(DryRun {
            decision,
            updates: std::mem::take(&mut draft.updates),
        })
    }

    /// Denies because the store failed. A store that is full of state can still take the record of that.
    fn unstored(&self, fault: Fault, steps: Vec<Step>) -> DryRun {
        tracing::error!(%fault, "a decision could not be committed");
        let denied = self.unrecorded(fault, steps);
        let transaction = self.transaction();
        transaction.set_deadline(Instant::now());
        transaction.record(record::decision(
            &transaction,
            self.event,
            Judged::InPart,
            &denied.decision,
        ));
        if let Err(error) = transaction.commit(None) {
            tracing::error!(%error, "a denial could not be recorded");
        }
        denied
    }

    fn unrecorded(&self, fault: Fault, steps: Vec<Step>) -> DryRun {
        DryRun {
            decision: Decision::refusal(fault, self.folder.revision, steps),
            updates: Updates::default(),
        }
    }
}

impl Draft {
    fn refused(fault: Fault) -> Self {
        Self {
            outcome: Outcome::fault(fault),
            steps: Vec::new(),
            view: None,
            updates: Updates::default(),
            is_abandoned: false,
        }
    }
}
