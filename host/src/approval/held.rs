//! Updates that wait while a runtime asks a person by itself.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::event::{Payload, Phase, Turn};
use crate::state::{self, Changes, Updates};
use crate::store::{Expiry, Key, StoreError, Transaction, digest};
use crate::time::Time;
use crate::view::View;

/// How long past `ask_timeout` they wait. The result that confirms them comes only once the tool has ended.
const TOOL_TIME: Duration = Duration::from_secs(24 * 3600);

#[derive(Serialize, Deserialize)]
pub(crate) struct Held {
    pub(crate) updates: Updates,
    /// For each key that an update overwrites, by policy: the digest of what it held. Version 1 did not keep these.
    #[serde(default)]
    overwritten: BTreeMap<String, BTreeMap<String, String>>,
    #[serde(default)]
    expires_at: Option<Time>,
}

/// A call is known by its id or, if it has none, by its arguments. Its result has the same key.
pub(crate) fn key(
    transaction: &Transaction,
    turn: &Turn,
    call_id: Option<&str>,
    payload: &Payload,
    phase: Phase,
) -> Key {
    let content = match (call_id, phase) {
        (Some(_), _) => None,
        (None, Phase::ToolCall) => payload.call().and_then(|call| call.get("arguments")),
        (None, _) => Some(&payload.data),
    };
    let digest = digest(
        transaction,
        &[
            &json!([phase, payload.tool, call_id]),
            content.unwrap_or(&Value::Null),
        ],
    );
    Key::held(turn.session(), &digest)
}

/// Holds these updates for the call, in the place of any that were held for it before.
pub(crate) fn hold(
    view: &View,
    updates: Option<&Updates>,
    ask_timeout: Duration,
) -> Result<(), StoreError> {
    let transaction = &view.transaction;
    let key = key(
        transaction,
        &view.turn,
        view.call_id.as_deref(),
        &view.payload,
        view.payload.phase,
    );
    let Some(updates) = updates.filter(|updates| !updates.is_empty()) else {
        return transaction.put::<Held>(&key, None, Expiry::Never);
    };
    let mut overwritten = BTreeMap::new();
    for changes in &updates.0 {
        overwritten.insert(
            changes.owner.policy.to_string(),
            overwritten_now(transaction, &view.turn, changes)?,
        );
    }
    let expires_at = transaction.now.after(ask_timeout).after(TOOL_TIME);
    let held = Held {
        updates: updates.clone(),
        overwritten,
        expires_at: Some(expires_at),
    };
    transaction.put(&key, Some(&held), Expiry::At(expires_at))
}

/// The digest of what each key that these changes overwrite holds at present.
fn overwritten_now(
    transaction: &Transaction,
    turn: &Turn,
    changes: &Changes,
) -> Result<BTreeMap<String, String>, StoreError> {
    let keys: Vec<_> = changes
        .state_updates
        .iter()
        .filter(|update| update.overwrites())
        .collect();
    if keys.is_empty() {
        return Ok(BTreeMap::new());
    }
    let state = state::read(transaction, &changes.owner.key(turn, &transaction.tenant))?;
    let digest_of = |key: &String| digest(transaction, state.get(key).as_slice());
    Ok(keys
        .into_iter()
        .map(|update| (update.key.clone(), digest_of(&update.key)))
        .collect())
}

impl Held {
    /// The keys that these changes overwrite, and that have changed since the updates were worked out.
    pub(crate) fn stale_keys(
        &self,
        transaction: &Transaction,
        turn: &Turn,
        changes: &Changes,
    ) -> Result<Vec<String>, StoreError> {
        let before = self.overwritten.get(changes.owner.policy.as_str());
        let mut now = overwritten_now(transaction, turn, changes)?;
        now.retain(|key, digest| before.and_then(|before| before.get(key)) != Some(digest));
        Ok(now.into_keys().collect())
    }

    pub(super) fn expire(transaction: &Transaction, key: &Key) -> Result<(), StoreError> {
        let Some(mut held) = transaction.get::<Self>(key)? else {
            return Ok(());
        };
        let expires_at = *held
            .expires_at
            .get_or_insert(transaction.now.after(TOOL_TIME));
        transaction.put(
            key,
            Some(&held).filter(|_| transaction.now < expires_at),
            Expiry::At(expires_at),
        )
    }
}
