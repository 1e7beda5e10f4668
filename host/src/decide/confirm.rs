//! Commits the updates that were held for a call, once the runtime says that it went ahead.

use std::sync::Arc;

use serde::Serialize;

use super::view_of;
use crate::approval::held::{self, Held};
use crate::audit::{Action, AnswerRecord, Subject};
use crate::deadline::Deadline;
use crate::event::{Event, Payload, Phase};
use crate::folder::Snapshot;
use crate::mask::masked;
use crate::state::{Changes, Update};
use crate::store::{Expiry, Store, StoreError, Transaction};
use crate::view::Spelling;

/// Commits what is held for an event, or for the call that a result belongs to.
///
/// Returns whether anything was held.
pub(crate) fn confirm(
    snapshot: &Snapshot,
    store: &Store,
    event: &Event,
) -> Result<bool, StoreError> {
    let catalogue = &snapshot.first.settings.catalogue;
    let given = event.payload.clone();
    let Ok(payload) = given.and_then(|payload| catalogue.canonical(payload)) else {
        // No policy has judged an event that is not valid, so nothing is held for it.
        return Ok(false);
    };
    if let Err(fault) = snapshot.check_expected_to_confirm(&payload) {
        return Err(Transaction::new(store, &snapshot.settings().tenant).unavailable(&fault));
    }
    store.atomically(&snapshot.settings().tenant, |transaction| {
        let confirming = Confirming {
            snapshot,
            event,
            payload: &payload,
            transaction,
        };
        confirming.confirm()
    })
}

struct Confirming<'a> {
    snapshot: &'a Snapshot,
    event: &'a Event,
    /// The event's canonical payload.
    payload: &'a Arc<Payload>,
    transaction: &'a Arc<Transaction>,
}

/// What the record of a confirmation adds to that of any answer.
#[derive(Serialize)]
struct Details {
    #[serde(skip_serializing_if = "Option::is_none")]
    call_id: Option<String>,
}

impl Confirming<'_> {
    fn confirm(&self) -> Result<bool, StoreError> {
        let mut was_held = self.stage_held(self.payload.phase)?;
        if self.payload.phase == Phase::ToolResult {
            was_held |= self.stage_held(Phase::ToolCall)?;
        }
        if was_held {
            let record = AnswerRecord {
                subject: Subject {
                    session: self.event.turn.session(),
                    tool: self.payload.tool.as_ref(),
                },
                action: Action::Confirm,
                approval: None,
                by: None,
                details: Details {
                    call_id: self.event.call_id().map(masked),
                },
            };
            record.stage(self.transaction)?;
        }
        Ok(was_held)
    }

    /// Stages the updates that were held when this phase was asked about, if there are any.
    fn stage_held(&self, asked_phase: Phase) -> Result<bool, StoreError> {
        let transaction = self.transaction;
        let turn = &self.event.turn;
        let call_id = self.event.call_id();
        let key = held::key(transaction, turn, call_id, self.payload, asked_phase);
        let Some(held) = transaction.get::<Held>(&key)? else {
            return Ok(false);
        };
        for changes in &held.updates.0 {
            let changes = self.brought_up_to_date(&held, changes, asked_phase)?;
            changes
                .salvaged()
                .apply(transaction, turn)
                .map_err(|fault| transaction.unavailable(&fault))?;
        }
        transaction.put::<Held>(&key, None, Expiry::Never)?;
        Ok(true)
    }

    /// These changes, with each that would overwrite newer state worked out again.
    ///
    /// A value that comes from older state would undo what other calls have counted since.
    fn brought_up_to_date(
        &self,
        held: &Held,
        changes: &Changes,
        asked_phase: Phase,
    ) -> Result<Changes, StoreError> {
        let mut changes = changes.clone();
        let stale_keys = held.stale_keys(self.transaction, &self.event.turn, &changes)?;
        if stale_keys.is_empty() {
            return Ok(changes);
        }
        let is_stale = |update: &Update| stale_keys.contains(&update.key);
        let mut fresh = self.judge_again(&changes, asked_phase)?;
        fresh.retain(is_stale);
        changes.state_updates.retain(|update| !is_stale(update));
        changes.state_updates.extend(fresh);
        Ok(changes)
    }

    /// The updates that the policy makes on today's state. Its verdict no longer matters.
    ///
    /// There are none if the policy has gone, fails or now keeps another state, or if a result does
    /// not say what its call was.
    fn judge_again(
        &self,
        changes: &Changes,
        asked_phase: Phase,
    ) -> Result<Vec<Update>, StoreError> {
        let Some((folder, policy)) = self.snapshot.policy(&changes.owner.policy) else {
            return Ok(Vec::new());
        };
        let Some(asked) = self.payload_in(asked_phase) else {
            return Ok(Vec::new());
        };
        let mut view = view_of(folder, self.event, &asked, self.transaction);
        view.is_confirmed = true;
        let reply = match policy.view(&Arc::new(view), Spelling::Catalogue) {
            Ok(own) if own.owner != changes.owner => return Ok(Vec::new()),
            Ok(own) => policy.sandbox.run(own, &Deadline::none()).reply,
            Err(fault) => Err(fault),
        };
        match reply {
            Ok(reply) => Ok(reply.updates),
            Err(fault) if fault.is_of_host => Err(self.transaction.unavailable(&fault)),
            Err(fault) => {
                let policy = &*policy.owner.policy;
                tracing::warn!(policy, cause = %fault.cause, "a confirmed call was not counted");
                Ok(Vec::new())
            }
        }
    }

    /// The payload that was asked about: the event's own, or the call that led to this result.
    fn payload_in(&self, asked_phase: Phase) -> Option<Arc<Payload>> {
        if self.payload.phase == asked_phase {
            Some(Arc::clone(self.payload))
        } else {
            self.payload.call_of_result().map(Arc::new)
        }
    }
}
