//! Updates that wait while a runtime asks a person by itself.

use serde_json::{Value, json};

use super::digest;
use crate::event::{Payload, View};
use crate::store::{Key, Transaction};
use crate::{Event, Phase, Store, StoreError, Turn, Updates, audit};

/// A call is known by its id or, if it has none, by its arguments. Its result has the same key.
fn key(transaction: &Transaction, turn: &Turn, call_id: Option<&str>, payload: &Payload, phase: Phase) -> Key {
    let content = match (call_id, phase) {
        (Some(_), _) => None,
        (None, Phase::ToolCall) => payload.call().and_then(|call| call.get("arguments")),
        (None, _) => Some(&payload.data),
    };
    let digest = digest(transaction, &[&json!([phase, payload.tool, call_id]), content.unwrap_or(&Value::Null)]);
    Key::of_session(turn.session(), format!("held/{digest}"))
}

/// Holds these updates for the call, in the place of any that were held for it before.
pub(crate) fn hold(view: &View, updates: Option<&Updates>) -> Result<(), StoreError> {
    let key = key(&view.transaction, &view.turn, view.call_id.as_deref(), &view.payload, view.payload.phase);
    view.transaction.put(key, updates.filter(|updates| !updates.is_empty()))
}

/// Commits what is held for an event, or for the call that a result belongs to. Returns whether anything was.
pub(crate) fn confirm(store: &Store, event: &Event, payload: &Payload) -> Result<bool, StoreError> {
    let phases = [payload.phase].into_iter().chain((payload.phase == Phase::ToolResult).then_some(Phase::ToolCall));
    store.atomically(|transaction| {
        let mut confirmed = false;
        for phase in phases.clone() {
            let key = key(transaction, &event.turn, event.call_id(), payload, phase);
            let Some(Updates(held)) = transaction.get(&key)? else { continue };
            for fault in held.iter().filter_map(|changes| changes.stage(transaction, &event.turn, true).err()) {
                if fault.cause == crate::Cause::StoreUnavailable {
                    return Err(transaction.backend.unavailable(&fault));
                }
                tracing::warn!(cause = %fault.cause, "held updates no longer fit the state, and are dropped");
            }
            transaction.put::<Updates>(key, None)?;
            confirmed = true;
        }
        if confirmed {
            let (subject, details) =
                ((event.turn.session(), payload.tool.as_ref()), json!({"call_id": event.call_id().map(audit::masked)}));
            transaction.record(audit::answer(transaction, "confirm", None, None, subject, details));
        }
        Ok(confirmed)
    })
}
