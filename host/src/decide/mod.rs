//! The path of one decision.
//!
//! [`Evaluation::decide_and_commit`] is the whole path, and [`Evaluation::draft`] is its middle:
//!
//! 1. [`plan`] makes the arguments canonical, and finds the policies that apply and the deadline.
//! 2. [`layers`] runs each folder, and [`chain`] its policies in order. [`judge`] runs one, and
//!    gives its [`judgement`].
//! 3. [`combine`] picks the strictest verdict.
//! 4. [`conclude`] looks for people's answers to an ASK. Unless it is still an ASK then, it
//!    stages the updates to state.
//! 5. [`commit`] writes all that was staged, with the decision's [`record`], in one atomic step.
//!
//! Steps 2 to 4 read the store without a lock and write only to a transaction. If another
//! decision changes an entry that they read, the commit is refused and they run again.
//!
//! A fault at any step becomes a DENY. Nothing here returns an error or lets a panic out.

mod asks;
mod chain;
mod combine;
mod commit;
mod conclude;
mod confirm;
mod decision;
mod judge;
mod judgement;
mod layers;
mod outcome;
mod plan;
mod record;
mod refusal;
mod step;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use serde_json::{Value, json};

use crate::deadline::Cancellation;
use crate::event::{Event, Payload};
use crate::fault::Fault;
use crate::folder::{Folder, Snapshot};
use crate::id::RecordId;
use crate::mask::Masker;
use crate::state::{State, Updates};
use crate::store::{Attempts, Commit, Store, Tenant, Transaction};
use crate::verdict::{Cause, Verdict};
use crate::view::View;
use conclude::{Conclusion, OpenAsk};
pub(crate) use confirm::confirm;
pub use decision::{Decision, DryRun};
use layers::Layers;
use plan::Plan;
use record::Progress;
pub use step::Step;

/// Who puts the question to a person, when a policy asks.
#[derive(Clone, Copy)]
pub(crate) enum Asker {
    /// callward does: it stores a pending approval.
    Callward,
    /// The agent's runtime does. callward holds the updates until the runtime confirms the call.
    Runtime,
}

/// One event to decide, and all that deciding needs.
pub(crate) struct Evaluation<'a> {
    pub(crate) snapshot: &'a Snapshot,
    pub(crate) store: &'a Store,
    pub(crate) event: &'a Event,
    /// When the decision's time started to run, on the store's clock.
    pub(crate) start: Instant,
    pub(crate) cancellation: Option<Cancellation>,
}

/// A decision that is not committed yet.
struct Draft {
    decision: Decision,
    progress: Progress,
    updates: Updates,
}

impl Evaluation<'_> {
    /// Judges the event, and commits the decision with its updates and its record.
    pub(crate) fn decide(&self, asker: Asker) -> Decision {
        self.decide_without_panic(match asker {
            Asker::Callward => OpenAsk::StoreApproval,
            Asker::Runtime => OpenAsk::HoldUpdates,
        })
    }

    /// Decides for the last time, after the wait for an answer has failed.
    ///
    /// An answer that has come meanwhile still counts. Otherwise `why` is the reason for a DENY.
    pub(crate) fn give_up(&self, why: &Fault) -> Decision {
        self.decide_without_panic(OpenAsk::Deny(why))
    }

    /// Judges the event, and commits nothing. `state`, if given, stands in for the store's.
    pub(crate) fn dry_run(&self, state: Option<&State>) -> DryRun {
        let draft = || {
            let plan = Plan::new(self)?;
            let transaction = Transaction::until(self.store, self.tenant(), plan.deadline.clone());
            if let Some(state) = state {
                let policies = plan.selections().flat_map(|each| &each.policies);
                let owners = policies.map(|policy| (&policy.owner, &policy.keeping));
                state.stand_in(&transaction, &self.event.turn, owners)?;
            }
            let masker = Masker::new(self.event);
            self.draft(&plan, &Arc::new(transaction), &masker, OpenAsk::Report)
        };
        let drafted = catch_unwind(AssertUnwindSafe(draft)).unwrap_or_else(|_| Err(panic_fault()));
        let draft = drafted.unwrap_or_else(|fault| self.denial(fault, Progress::Abandoned));
        let mut decision = draft.decision;
        let pending = decision.outcome.approval.take();
        DryRun {
            approval_prefix: decision.outcome.approval_prefix.take(),
            decision,
            pending: pending.map(|approval| approval.id().to_owned()),
            updates: draft.updates,
        }
    }

    /// The event's facts, with secrets masked. No policy runs.
    pub(crate) fn facts(&self) -> Result<Value, Fault> {
        let plan = Plan::new(self)?;
        let transaction = Transaction::until(self.store, self.tenant(), plan.deadline.clone());
        let view = view_of(
            &self.snapshot.first,
            self.event,
            &plan.payload,
            &Arc::new(transaction),
        );
        Ok(json!(Masker::new(self.event).facts(view.facts_as_data()?)))
    }

    fn decide_without_panic(&self, open_ask: OpenAsk) -> Decision {
        catch_unwind(AssertUnwindSafe(|| self.decide_and_commit(open_ask)))
            .unwrap_or_else(|_| self.abandon(panic_fault()))
    }

    /// Drafts the decision and commits it, and starts again if another decision came between.
    fn decide_and_commit(&self, open_ask: OpenAsk) -> Decision {
        let plan = match Plan::new(self) {
            Ok(plan) => plan,
            Err(fault) => return self.commit_denial(fault, Progress::Invalid),
        };
        let mut attempts = Attempts::new(self.store, self.tenant(), plan.deadline.clone());
        let mut transaction = Arc::new(attempts.begin());
        let masker = Masker::new(self.event);
        loop {
            let draft = self
                .draft(&plan, &transaction, &masker, open_ask)
                .unwrap_or_else(|fault| self.denial(fault, Progress::Abandoned));
            if plan.deadline.is_cancelled() {
                let message = "Nothing was decided: the caller stopped waiting for the decision.";
                return self.abandon(Fault::of_host(Cause::Timeout, message));
            }
            let changed_entry = match self.commit(&transaction, &masker, &draft) {
                Ok(Commit::Done) => return draft.decision,
                Ok(Commit::Conflict(key)) => key,
                Err(error) => return self.deny_for_store(error, draft.decision.steps),
            };
            transaction = match attempts.after_conflict(&changed_entry) {
                Ok(next) => Arc::new(next),
                Err(error) => return self.deny_for_store(error, Vec::new()),
            };
        }
    }

    /// Runs the policies and reaches a decision. Its writes are staged in the transaction.
    ///
    /// It fails only before any policy has run. A later fault is a part of the draft.
    fn draft(
        &self,
        plan: &Plan,
        transaction: &Arc<Transaction>,
        masker: &Masker,
        open_ask: OpenAsk,
    ) -> Result<Draft, Fault> {
        let id = RecordId::random()?;
        transaction.prepare()?;
        let layers = Layers::run(plan, self.event, transaction);
        let view = Arc::clone(&layers.view);

        // All that the policies wrote passes through the masker before a person sees it.
        let strictest = layers
            .chains()
            .map(|chain| combine::strictest(&chain.judgements));
        let is_asking = strictest.max() == Some(Some(Verdict::Ask));
        let for_asking = is_asking.then(|| masker.asking_about(&view.payload));
        let masker = for_asking.as_ref().unwrap_or(masker);
        let Conclusion { outcome, updates } = conclude::conclude(self, &layers, masker, open_ask);

        let payload = match outcome.result {
            Verdict::Allow | Verdict::Ask => self.changed_payload(&view).cloned(),
            Verdict::Deny => None,
        };
        let judgements = layers.into_judgements();
        let decision = Decision {
            id,
            revision: self.snapshot.revision,
            outcome,
            payload,
            steps: judgements.map(|each| Step::of(each, masker)).collect(),
        };
        Ok(Draft {
            decision,
            progress: Progress::Judged(Arc::clone(&view)),
            updates,
        })
    }

    /// The draft of a DENY that no policy had a part in.
    fn denial(&self, fault: Fault, progress: Progress) -> Draft {
        Draft {
            decision: Decision::of_fault(fault, self.snapshot.revision),
            progress,
            updates: Updates::default(),
        }
    }

    /// The final payload, if it is not the event's own.
    fn changed_payload<'v>(&self, view: &'v View) -> Option<&'v Arc<Payload>> {
        let original = self.event.payload.as_ref().ok()?;
        if original.is_same(&view.payload) && !original.is_mended {
            return None;
        }
        Some(&view.payload)
    }

    fn tenant(&self) -> &Tenant {
        &self.snapshot.settings().tenant
    }
}

/// The event as this folder's policies see it, with this payload.
fn view_of(
    folder: &Folder,
    event: &Event,
    payload: &Arc<Payload>,
    transaction: &Arc<Transaction>,
) -> View {
    let settings = &folder.settings;
    View::new(
        event,
        Arc::clone(payload),
        &settings.catalogue,
        &settings.wrappers,
        transaction,
    )
}

fn panic_fault() -> Fault {
    let message = "callward itself failed while judging this. Please report it.";
    Fault::of_host(Cause::Trap, message)
}
