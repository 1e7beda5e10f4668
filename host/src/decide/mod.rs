//! The path of one decision.

mod chain;
mod combine;
mod decision;
mod settle;
mod step;

use std::hash::{BuildHasher, RandomState};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use crate::audit::{self, Masker, RecordId};
use crate::event::View;
use crate::fault::Fault;
use crate::folder::{Folder, Policy};
use crate::sandbox::Deadline;
use crate::store::{Key, Transaction};
use crate::time::deadline;
use crate::{Event, State, Store, Updates};
use chain::Chain;
pub(crate) use decision::Outcome;
pub use decision::{Cause, Decision, DryRun, Verdict};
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
pub(crate) struct Job<'a> {
    pub(crate) folder: &'a Folder,
    pub(crate) store: &'a Store,
    pub(crate) queues: &'a Queues,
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
}

impl Job<'_> {
    /// Never fails and never panics.
    pub(crate) fn decide(&self) -> DryRun {
        catch_unwind(AssertUnwindSafe(|| self.decide_and_commit())).unwrap_or_else(|_| {
            let fault = Fault::new(Cause::Trap, "callward itself failed while judging this. Please report it.");
            catch_unwind(AssertUnwindSafe(|| self.refuse(fault.clone())))
                .unwrap_or_else(|_| self.unrecorded(fault, Vec::new()))
        })
    }

    fn decide_and_commit(&self) -> DryRun {
        let (mut deadline, mut queue) = (None, None);
        loop {
            let transaction = Arc::new(Transaction::new(self.store));
            let mut draft = self.draft(&transaction, &mut deadline).unwrap_or_else(Draft::refused);
            if let Some(deadline) = deadline.as_ref().filter(|deadline| deadline.is_cancelled()) {
                return self.out_of_time(deadline);
            }
            match self.commit(&transaction, &mut draft) {
                Ok(decided) => return decided,
                // Another decision changed what this one read: judge again, in turn with the other losers.
                Err(changed) => match &deadline {
                    Some(deadline) if deadline.check(Instant::now()).is_ok() => {
                        queue = queue.or_else(|| self.queues.join(&changed, deadline.at));
                    }
                    _ => {
                        return self
                            .refuse(Fault::new(Cause::StoreUnavailable, "Other decisions kept changing the state."));
                    }
                },
            }
        }
    }

    /// Event, identity, matching policies, sandbox, combining, approvals, updates.
    fn draft(&self, transaction: &Arc<Transaction>, deadline: &mut Option<Deadline>) -> Result<Draft, Fault> {
        let catalogue = &self.folder.settings.catalogue;
        let payload = catalogue.canonical(self.event.payload.clone()?)?;
        let policies = self.folder.matching(&payload);
        let deadline = deadline.get_or_insert_with(|| self.deadline(&policies, payload.size));
        transaction.set_deadline(deadline.at);
        transaction.backend.prepare(deadline.at)?;
        if let Some(state) = self.state {
            state.stand_in(transaction, &self.event.turn, policies.iter().map(|policy| &policy.owner))?;
        }
        let view = View {
            turn: self.event.turn.clone(),
            call_id: self.event.call_id.clone(),
            payload,
            time: transaction.now,
            catalogue: Arc::clone(catalogue),
            transaction: Arc::clone(transaction),
            facts: OnceLock::new(),
        };
        let Chain { mut steps, view } = Chain::run(&policies, view, deadline);
        let masker = Masker::new(self.event);
        steps.iter_mut().for_each(|step| step.mask(&masker));

        let combined = combine::combine(&steps, view.payload.phase, self.folder.settings.default);
        let settled = settle::settle(self, &view, combined, &steps, &masker);
        let (outcome, updates) = settled.unwrap_or_else(|fault| {
            transaction.undo();
            (Outcome::fault(fault), Updates::default())
        });
        Ok(Draft { outcome, steps, view: Some(view), updates })
    }

    /// By default there is time for the slowest policy to judge twice, as it does after a replacement.
    fn deadline(&self, policies: &[&Policy], size: usize) -> Deadline {
        let enforced = policies.iter().filter(|policy| !policy.is_monitor);
        let slowest = || enforced.map(|policy| policy.sandbox.limits.for_event(size).timeout).max().unwrap_or_default();
        let limit =
            self.folder.settings.timeout.unwrap_or_else(|| slowest().saturating_mul(2).saturating_add(SPARE_TIME));
        Deadline { at: deadline(self.start, limit), cancelled: self.cancelled.clone() }
    }

    /// Commits the draft's writes with its record. Fails with the key of an entry that changed meanwhile.
    fn commit(&self, transaction: &Transaction, draft: &mut Draft) -> Result<DryRun, Key> {
        let original = self.event.payload.as_ref().ok();
        let changed = draft.view.as_ref().map(|view| &view.payload).filter(|payload| {
            draft.outcome.result != Verdict::Deny
                && original.is_some_and(|old| !Arc::ptr_eq(old, payload) && !old.is_same(payload))
        });
        let decision = Decision {
            outcome: draft.outcome.clone(),
            payload: changed.cloned(),
            id: RecordId::new(self.start),
            revision: self.folder.revision,
            steps: std::mem::take(&mut draft.steps),
        };
        if !matches!(self.asking, Asking::DryRun) {
            transaction.record(audit::decision(transaction, self.event, draft.view.as_deref(), &decision));
            match transaction.commit(Some(self.event.turn.session())) {
                Ok(None) => {}
                Ok(Some(changed)) => return Err(changed),
                Err(error) => return Ok(self.unstored(error.into(), decision.steps)),
            }
        }
        Ok(DryRun { decision, updates: std::mem::take(&mut draft.updates) })
    }

    fn out_of_time(&self, deadline: &Deadline) -> DryRun {
        let why = deadline.check(Instant::now()).err().map(|fault| fault.message).unwrap_or_default();
        self.refuse(Fault::new(Cause::Timeout, format!("Nothing was decided: {why}.")))
    }

    /// Denies without judging, and records that.
    fn refuse(&self, fault: Fault) -> DryRun {
        let committed = self.commit(&Transaction::new(self.store), &mut Draft::refused(fault.clone()));
        committed.unwrap_or_else(|_| self.unrecorded(fault, Vec::new()))
    }

    /// Denies because the store failed. A store that is full of state can still take the record of that.
    fn unstored(&self, fault: Fault, steps: Vec<Step>) -> DryRun {
        tracing::error!(%fault, "a decision could not be committed");
        let denied = self.unrecorded(fault, steps);
        let transaction = Transaction::new(self.store);
        transaction.set_deadline(Instant::now());
        transaction.record(audit::decision(&transaction, self.event, None, &denied.decision));
        drop(transaction.commit(None));
        denied
    }

    fn unrecorded(&self, fault: Fault, steps: Vec<Step>) -> DryRun {
        DryRun { decision: Decision::refusal(fault, self.folder.revision, steps), updates: Updates::default() }
    }
}

impl Draft {
    fn refused(fault: Fault) -> Self {
        Self { outcome: Outcome::fault(fault), steps: Vec::new(), view: None, updates: Updates::default() }
    }
}

/// Where decisions that collided on one owner's state take turns, so that they do not all run again at once.
pub(crate) struct Queues {
    locks: [Mutex<()>; 64],
    spread: RandomState,
}

impl Queues {
    pub(crate) fn new() -> Self {
        Self { locks: [const { Mutex::new(()) }; 64], spread: RandomState::new() }
    }

    fn join(&self, key: &Key, deadline: Instant) -> Option<MutexGuard<'_, ()>> {
        self.locks.get(self.spread.hash_one(&key.owner) as usize % self.locks.len())?.try_lock_until(deadline)
    }
}
