//! Updates that wait while a runtime asks a person by itself.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::event::json::Node;
use crate::event::{Payload, Phase, Turn};
use crate::state::{self, Changes, Updates};
use crate::store::{Expiry, Key, StoreError, Transaction, digest};
use crate::time::Time;
use crate::view::View;

/// How long past `ask_timeout` they are held. The result that confirms them comes only when the
/// tool has ended.
const TOOL_TIME: Duration = Duration::from_secs(24 * 3600);

/// The digest of the value that each key of a policy's state holds.
type Digests = BTreeMap<String, String>;

/// The updates of one call. Its JSON is part of the stored format.
#[derive(Serialize, Deserialize)]
pub(crate) struct Held {
    pub(crate) updates: Updates,
    /// By state, what the keys that its updates overwrite held then. Version 1 did not keep this.
    #[serde(default)]
    overwritten: BTreeMap<String, Digests>,
    #[serde(default)]
    expires_at: Option<Time>,
}

/// The key of the entry that holds the updates of a step in `phase`.
///
/// A call is known by its id or, if it has none, by its arguments. So `payload` can be that of the
/// call or of its result.
pub(crate) fn key(
    transaction: &Transaction,
    turn: &Turn,
    call_id: Option<&str>,
    payload: &Payload,
    phase: Phase,
) -> Key {
    let content = match (call_id, phase) {
        (Some(_), _) => None,
        (None, Phase::ToolCall) => payload.call().and_then(|call| call.node().get("arguments")),
        (None, _) => Some(payload.data.node()),
    };
    let names = json!([phase, payload.tool, call_id]);
    let digest = digest(
        transaction,
        [(&names).into(), content.unwrap_or(Node::NULL)],
    );
    Key::held(turn.session(), &digest, &transaction.tenant)
}

fn key_of(view: &View) -> Key {
    let call_id = view.call_id.as_deref();
    let payload = &view.payload;
    key(
        &view.transaction,
        &view.turn,
        call_id,
        payload,
        payload.phase,
    )
}

/// Holds these updates for the call, in the place of any that were held for it before.
pub(crate) fn hold(
    view: &View,
    updates: &Updates,
    ask_timeout: Duration,
) -> Result<(), StoreError> {
    let transaction = &view.transaction;
    let mut overwritten = BTreeMap::new();
    for changes in &updates.0 {
        let digests = overwritten_now(transaction, &view.turn, changes)?;
        overwritten.insert(changes.owner.name(), digests);
    }
    let expires_at = transaction.now.after(ask_timeout).after(TOOL_TIME);
    let held = Held {
        updates: updates.clone(),
        overwritten,
        expires_at: Some(expires_at),
    };
    transaction.put(&key_of(view), Some(&held), Expiry::At(expires_at))
}

/// Drops the updates that are held for the call, if there are any.
pub(crate) fn discard(view: &View) -> Result<(), StoreError> {
    let key = key_of(view);
    view.transaction.put::<Held>(&key, None, Expiry::Never)
}

/// What the keys that these changes overwrite hold at present.
fn overwritten_now(
    transaction: &Transaction,
    turn: &Turn,
    changes: &Changes,
) -> Result<Digests, StoreError> {
    let updates = changes.state_updates.iter();
    let overwriting: Vec<_> = updates.filter(|update| update.overwrites()).collect();
    let mut digests = Digests::new();
    if overwriting.is_empty() {
        return Ok(digests);
    }
    let state = state::read(transaction, &changes.owner.key(turn, transaction))?;
    for update in overwriting {
        let value = state.get(&update.key);
        digests.insert(update.key.clone(), digest(transaction, value));
    }
    Ok(digests)
}

impl Held {
    /// The keys that these changes overwrite, and that have changed since the updates were held.
    pub(crate) fn stale_keys(
        &self,
        transaction: &Transaction,
        turn: &Turn,
        changes: &Changes,
    ) -> Result<Vec<String>, StoreError> {
        let before = self.overwritten.get(&changes.owner.name());
        let mut now = overwritten_now(transaction, turn, changes)?;
        now.retain(|key, digest| before.and_then(|before| before.get(key)) != Some(digest));
        Ok(now.into_keys().collect())
    }

    /// Removes an entry that is due. One from version 1 has no expiry yet, and gets one.
    pub(super) fn expire(transaction: &Transaction, key: &Key) -> Result<(), StoreError> {
        let Some(mut held) = transaction.get::<Self>(key)? else {
            return Ok(());
        };
        let now = transaction.now;
        let expires_at = *held.expires_at.get_or_insert(now.after(TOOL_TIME));
        let kept = if now < expires_at { Some(&held) } else { None };
        transaction.put(key, kept, Expiry::At(expires_at))
    }
}
