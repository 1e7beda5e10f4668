//! Brings people's answers to bear on an ASK, and stages what the decision writes.

use super::combine;
use super::{Asking, Evaluation, Outcome, Step};
use crate::approval::{Asked, Ledger, Settlement, held};
use crate::fault::Fault;
use crate::mask::Masker;
use crate::state::{Changes, Updates};
use crate::verdict::{Cause, Verdict};
use crate::view::View;

/// The final outcome and its updates. For an ASK, those are the updates that wait for a yes.
pub(super) fn settle(
    evaluation: &Evaluation,
    view: &View,
    asks: &[Asked],
    steps: &[Step],
    masker: &Masker,
) -> Result<(Outcome, Updates), Fault> {
    let combined = combine::combine(
        steps,
        view.payload.phase,
        evaluation.folder.settings.default,
    );
    // Before any answer is used, or any question is stored.
    if combined
        .as_ref()
        .is_none_or(|outcome| outcome.result != Verdict::Deny)
    {
        evaluation.event.check_delivery(
            evaluation
                .changed_payload(view)
                .map(|payload| &payload.data),
        )?;
    }
    let outcome = match combined {
        Some(outcome) => outcome,
        None if asks.is_empty() => answer(
            evaluation,
            view,
            &[super::asks::by_default(
                evaluation.folder,
                &view.transaction,
            )],
            masker,
        )?,
        None => answer(evaluation, view, asks, masker)?,
    };
    let waits = outcome.result == Verdict::Ask;
    let updates = combine::updates(
        steps,
        if waits {
            Verdict::Allow
        } else {
            outcome.result
        },
        view.payload.phase,
    );
    if !waits {
        updates
            .0
            .iter()
            .try_for_each(|changes| changes.apply(&view.transaction, &view.turn))?;
    }
    // A call that was asked about before, and is decided now, must not also count when it is confirmed.
    if matches!(evaluation.asking, Asking::Runtime)
        && steps.iter().any(|step| step.changes.is_some())
    {
        held::hold(
            view,
            Some(&updates).filter(|_| waits),
            evaluation.folder.settings.ask_timeout,
        )?;
    }
    Ok((outcome, updates))
}

/// Denies after all, and takes back what was staged. After the effect, the updates that fit still commit.
pub(super) fn refuse(view: &View, steps: &[Step], fault: Fault) -> (Outcome, Updates) {
    view.transaction.undo();
    if view.payload.phase.is_before_the_effect() {
        return (Outcome::fault(fault), Updates::default());
    }
    let Updates(all) = combine::updates(steps, Verdict::Deny, view.payload.phase);
    let salvaged: Vec<_> = all.into_iter().map(Changes::salvaged).collect();
    match salvaged
        .iter()
        .try_for_each(|changes| changes.apply(&view.transaction, &view.turn))
    {
        Ok(()) => (Outcome::fault(fault), Updates(salvaged)),
        Err(fault) => (Outcome::fault(fault), Updates::default()),
    }
}

fn answer(
    evaluation: &Evaluation,
    view: &View,
    asks: &[Asked],
    masker: &Masker,
) -> Result<Outcome, Fault> {
    let mut ledger = Ledger::open(view, asks)?;
    let by = |by: Option<String>| by.map(|name| format!(" by {name}")).unwrap_or_default();
    let outcome = match ledger.settlement() {
        Settlement::Approved { ask, answer } => {
            ledger.close()?;
            let reason = answer
                .message
                .unwrap_or_else(|| format!("Approved{}.", by(answer.by)));
            Outcome {
                answered: Some(answer.approval),
                ..Outcome::of_ask(Verdict::Allow, Cause::Approved, &ask, reason)
            }
        }
        Settlement::Rejected { ask, answer } => {
            let reason = answer
                .message
                .unwrap_or_else(|| format!("Rejected{}: {}", by(answer.by), ask.reason()));
            Outcome {
                answered: Some(answer.approval),
                ..Outcome::of_ask(Verdict::Deny, Cause::Rejected, &ask, reason)
            }
        }
        Settlement::Expired { ask } => {
            ledger.close()?;
            Outcome::of_ask(
                Verdict::Deny,
                Cause::ApprovalExpired,
                &ask,
                format!("The approval has expired: {}", ask.reason()),
            )
        }
        Settlement::Open { ask, .. } if !view.turn.is_interactive() => {
            let reason = format!(
                "This needs approval, and nobody can give it in an unattended turn: {}",
                ask.reason()
            );
            Outcome::of_ask(Verdict::Deny, Cause::NoApprover, &ask, reason)
        }
        Settlement::Open { ask, pending } => {
            let cause = if ask.policy().is_some() {
                Cause::Policy
            } else {
                Cause::Default
            };
            let asked = Outcome::of_ask(Verdict::Ask, cause, &ask, ask.reason().to_owned());
            match evaluation.asking {
                Asking::Store => {
                    let timeout = evaluation.folder.settings.ask_timeout;
                    let approval = pending
                        .map_or_else(|| ledger.ask(timeout, masker), |approval| Ok(*approval))?;
                    Outcome {
                        approval: Some(approval.into()),
                        ..asked
                    }
                }
                Asking::Runtime | Asking::DryRun => asked,
                Asking::GaveUp(Fault { cause, message, .. }) => {
                    ledger.close()?;
                    Outcome::of_ask(
                        Verdict::Deny,
                        *cause,
                        &ask,
                        masker.message(message, 1024).into_owned(),
                    )
                }
            }
        }
    };
    Ok(outcome)
}
