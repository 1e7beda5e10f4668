//! Goes from the policies' judgements to the final outcome, and stages what that writes.

use std::sync::Arc;

use super::combine::Combined;
use super::layers::Layers;
use super::outcome::Outcome;
use super::{Evaluation, asks};
use crate::approval::{Approval, Ask, Asked, Attempt, Ledger, Resolution, held};
use crate::fault::Fault;
use crate::mask::Masker;
use crate::state::{Changes, Updates};
use crate::verdict::Verdict;

/// An approver's error is shortened to this.
const MAX_FAILURE_BYTES: usize = 1 << 10;

/// What to do with an ASK that no answer covers.
#[derive(Clone, Copy)]
pub(super) enum OpenAsk<'a> {
    /// Return it with a pending approval, for a person to answer.
    StoreApproval,
    /// Return it, and hold its updates until the runtime confirms that the call went ahead.
    HoldUpdates,
    /// Only return it. Whatever the outcome, it names the approval that still waits for the call.
    Report,
    /// Withdraw its approval, and deny for this reason.
    Deny(&'a Fault),
}

pub(super) struct Conclusion {
    pub(super) outcome: Outcome,
    /// The updates that were staged. For an ASK, those that wait for a yes.
    pub(super) updates: Updates,
}

impl Conclusion {
    fn of_fault(fault: &Fault, updates: Updates) -> Self {
        Self {
            outcome: Outcome::of_fault(fault),
            updates,
        }
    }
}

pub(super) fn conclude(
    evaluation: &Evaluation,
    layers: &Layers,
    masker: &Masker,
    open_ask: OpenAsk,
) -> Conclusion {
    let concluding = Concluding {
        evaluation,
        layers,
        masker,
        open_ask,
    };
    concluding
        .conclude()
        .unwrap_or_else(|fault| concluding.deny_after_all(&fault))
}

struct Concluding<'a> {
    evaluation: &'a Evaluation<'a>,
    layers: &'a Layers<'a>,
    masker: &'a Masker<'a>,
    open_ask: OpenAsk<'a>,
}

impl Concluding<'_> {
    fn conclude(&self) -> Result<Conclusion, Fault> {
        if let Some(fault) = &self.layers.fault {
            return Err(fault.clone());
        }
        let (combined, folder) = self.layers.strictest();

        // If the runtime could not carry the decision out, no answer must be used up or asked for.
        if combined.verdict() != Verdict::Deny {
            let changed = self.evaluation.changed_payload(&self.layers.view);
            let data = changed.map(|payload| &payload.data);
            self.evaluation.event.check_delivery(data)?;
        }

        let outcome = match combined {
            Combined::Policy(Verdict::Ask, _) | Combined::Default(Verdict::Ask) => {
                self.resolve(&asks::of_layers(self.layers, self.masker)?)?
            }
            Combined::Policy(verdict, first) => Outcome::of_policy(verdict, first, self.masker),
            Combined::Default(Verdict::Allow) => Outcome::allowed_by_default(),
            Combined::Default(Verdict::Deny) => Outcome::denied_by_default(folder.layer),
        };

        let updates = self.layers.updates(outcome.result);
        if outcome.result != Verdict::Ask {
            self.stage(&updates)?;
        }
        if matches!(self.open_ask, OpenAsk::HoldUpdates) {
            self.hold(outcome.result, &updates)?;
        }
        Ok(Conclusion { outcome, updates })
    }

    /// Looks for people's answers to the rules that ask.
    fn resolve(&self, asks: &[Asked]) -> Result<Outcome, Fault> {
        // A replacement must not make a new question of one that a person has said no to.
        for view in self.layers.replaced_views() {
            let resolution = Ledger::open(&view, asks, None)?.resolution();
            if let Resolution::Rejected { ask, answer } = resolution {
                return Ok(Outcome::rejected(&ask, answer));
            }
        }

        let view = &self.layers.view;
        let Evaluation {
            snapshot, event, ..
        } = self.evaluation;
        let attempt_id = event.attempt_id.as_deref();
        let attempt =
            attempt_id.map(|id| Attempt::new(&view.transaction, id, &snapshot.identity()));
        let mut ledger = Ledger::open(view, asks, attempt)?;
        if !matches!(self.open_ask, OpenAsk::Report) {
            return self.follow_answers(&mut ledger);
        }
        let approval = ledger.waiting().cloned().map(Arc::new);
        let outcome = self.follow_answers(&mut ledger)?;
        Ok(Outcome {
            approval,
            approval_prefix: Some(ledger.id_prefix()),
            ..outcome
        })
    }

    fn follow_answers(&self, ledger: &mut Ledger) -> Result<Outcome, Fault> {
        let view = &self.layers.view;
        match ledger.resolution() {
            Resolution::Approved { ask, answer } => {
                ledger.use_up()?;
                Ok(Outcome::approved(&ask, answer))
            }
            Resolution::Rejected { ask, answer } => Ok(Outcome::rejected(&ask, answer)),
            Resolution::Expired { ask } => {
                ledger.close()?;
                Ok(Outcome::expired(&ask))
            }
            Resolution::Open { ask, .. } if !view.turn.is_interactive() => {
                Ok(Outcome::unattended(&ask))
            }
            Resolution::Open { ask, pending } => self.leave_open(&ask, pending, ledger),
        }
    }

    /// `pending` is the approval that an earlier decision about the same call stored.
    fn leave_open(
        &self,
        ask: &Ask,
        pending: Option<Box<Approval>>,
        ledger: &mut Ledger,
    ) -> Result<Outcome, Fault> {
        match self.open_ask {
            OpenAsk::StoreApproval => {
                let timeout = self.evaluation.snapshot.settings().ask_timeout();
                let approval = match pending {
                    Some(approval) => *approval,
                    None => ledger.ask(timeout, self.masker)?,
                };
                Ok(Outcome {
                    approval: Some(Arc::new(approval)),
                    ..Outcome::asking(ask)
                })
            }
            OpenAsk::HoldUpdates | OpenAsk::Report => Ok(Outcome::asking(ask)),
            OpenAsk::Deny(why) => {
                ledger.close()?;
                let reason = self.masker.message(&why.message, MAX_FAILURE_BYTES);
                Ok(Outcome::unanswered(ask, why.cause, reason.into_owned()))
            }
        }
    }

    fn stage(&self, updates: &Updates) -> Result<(), Fault> {
        let view = &self.layers.view;
        for changes in &updates.0 {
            changes.apply(&view.transaction, &view.turn)?;
        }
        Ok(())
    }

    /// Holds the updates of an ASK that the runtime puts to a person.
    fn hold(&self, result: Verdict, updates: &Updates) -> Result<(), Fault> {
        let view = &self.layers.view;
        if self.layers.judgements().all(|each| each.changes.is_none()) {
            return Ok(());
        }
        if result == Verdict::Ask && !updates.is_empty() {
            held::hold(
                view,
                updates,
                self.evaluation.snapshot.settings().ask_timeout(),
            )?;
        } else {
            // A call that asked before, and is decided now, must not count again when confirmed.
            held::discard(view)?;
        }
        Ok(())
    }

    /// Denies because of a fault in concluding, and takes back all that was staged.
    ///
    /// If the step has had its effect already, the updates that fit are staged again.
    fn deny_after_all(&self, fault: &Fault) -> Conclusion {
        let view = &self.layers.view;
        view.transaction.undo();
        let phase = view.payload.phase;
        if phase.is_before_the_effect() {
            return Conclusion::of_fault(fault, Updates::default());
        }
        let Updates(all) = self.layers.updates(Verdict::Deny);
        let salvaged = Updates(all.into_iter().map(Changes::salvaged).collect());
        match self.stage(&salvaged) {
            Ok(()) => Conclusion::of_fault(fault, salvaged),
            Err(later_fault) => Conclusion::of_fault(&later_fault, Updates::default()),
        }
    }
}
