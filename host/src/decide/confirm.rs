//! Commits the updates that were held for a call, once the runtime says that it went ahead.

use std::sync::Arc;

use serde_json::json;

use crate::approval::held::{self, Held};
use crate::audit;
use crate::event::{Event, Payload, Phase};
use crate::folder::Folder;
use crate::mask::masked;
use crate::sandbox::Deadline;
use crate::state::{Changes, Update};
use crate::store::{Expiry, Store, StoreError, Transaction};
use crate::view::{PolicyView, View};

/// Commits what is held for an event, or for the call that a result belongs to. Returns whether anything was.
pub(crate) fn confirm(folder: &Folder, store: &Store, event: &Event) -> Result<bool, StoreError> {
    let catalogue = &folder.settings.catalogue;
    // No policy has judged an event that is not valid, so nothing is held for it.
    let Ok(payload) = event
        .payload
        .clone()
        .and_then(|payload| catalogue.canonical(payload))
    else {
        return Ok(false);
    };
    store.atomically(&folder.settings.tenant, |transaction| {
        let confirming = Confirming {
            folder,
            event,
            transaction,
        };
        let mut is_confirmed = confirming.commit(&payload, payload.phase)?;
        if payload.phase == Phase::ToolResult {
            is_confirmed |= confirming.commit(&payload, Phase::ToolCall)?;
        }
        if is_confirmed {
            let subject = (event.turn.session(), payload.tool.as_ref());
            let details = json!({"call_id": event.call_id().map(masked)});
            transaction.record(audit::answer(
                transaction,
                "confirm",
                None,
                None,
                subject,
                details,
            ));
        }
        Ok(is_confirmed)
    })
}

struct Confirming<'a> {
    folder: &'a Folder,
    event: &'a Event,
    transaction: &'a Arc<Transaction>,
}

impl Confirming<'_> {
    /// `phase` is that of the step that was asked about.
    fn commit(&self, payload: &Arc<Payload>, phase: Phase) -> Result<bool, StoreError> {
        let (transaction, turn) = (self.transaction, &self.event.turn);
        let key = held::key(transaction, turn, self.event.call_id(), payload, phase);
        let Some(held) = transaction.get::<Held>(&key)? else {
            return Ok(false);
        };
        for changes in &held.updates.0 {
            let mut changes = changes.clone();
            // A value that was worked out from older state would undo what other calls have counted since.
            let stale = held.stale_keys(transaction, turn, &changes)?;
            if !stale.is_empty() {
                let afresh = self.judge_again(&changes, payload, phase)?;
                changes
                    .state_updates
                    .retain(|update| !stale.contains(&update.key));
                changes.state_updates.extend(
                    afresh
                        .into_iter()
                        .filter(|update| stale.contains(&update.key)),
                );
            }
            changes
                .salvaged()
                .apply(transaction, turn)
                .map_err(|fault| transaction.unavailable(&fault))?;
        }
        transaction.put::<Held>(&key, None, Expiry::Never)?;
        Ok(true)
    }

    /// The updates that the policy makes on today's state. Its verdict no longer matters.
    ///
    /// There are none if the policy has gone or fails, or if a result does not say what its call was.
    fn judge_again(
        &self,
        changes: &Changes,
        payload: &Arc<Payload>,
        phase: Phase,
    ) -> Result<Vec<Update>, StoreError> {
        let policy = self
            .folder
            .policy(&changes.owner.policy)
            .filter(|policy| policy.owner == changes.owner);
        let asked = if payload.phase == phase {
            Some(Arc::clone(payload))
        } else {
            payload.its_call().map(Arc::new)
        };
        let Some((policy, asked)) = policy.zip(asked) else {
            return Ok(Vec::new());
        };
        let mut view = View::new(
            self.event,
            asked,
            &self.folder.settings.catalogue,
            &self.folder.settings.wrappers,
            self.transaction,
        );
        view.is_confirmed = true;
        match policy
            .sandbox
            .run(
                PolicyView::new(Arc::new(view), policy.owner.clone()),
                &Deadline::none(),
            )
            .reply
        {
            Ok(reply) => Ok(reply.updates),
            Err(fault) if fault.is_of_host => Err(self.transaction.unavailable(&fault)),
            Err(fault) => {
                tracing::warn!(policy = &*policy.owner.policy, cause = %fault.cause, "a confirmed call was not counted");
                Ok(Vec::new())
            }
        }
    }
}
