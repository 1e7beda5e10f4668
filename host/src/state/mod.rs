//! What policies remember: each one's private state, and the session's labels.
//!
//! Each is a JSON object in one entry of the store. A policy never writes to them. Its verdict
//! carries [`Changes`], which the host makes when it commits the decision.

mod changes;
mod layer;
mod quota;
mod update;
mod values;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use smol_str::SmolStr;

use crate::event::Turn;
use crate::event::json::Stored;
use crate::store::{Key, StoreError, Tenant, Transaction};
pub(crate) use changes::Changes;
pub(crate) use layer::Layer;
pub(crate) use update::{Action, Update};
pub use values::{State, Updates};

/// Which turns share one state of a policy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Scope {
    #[default]
    Session,
    Actor,
    Global,
}

/// A policy, as the owner of a state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Owner {
    pub(crate) policy: SmolStr,
    pub(crate) scope: Scope,
    #[serde(default, skip_serializing_if = "Layer::is_first")]
    pub(crate) layer: Layer,
}

impl Owner {
    /// The entry that holds this policy's state for a turn.
    ///
    /// Turns with no session share one state, and so do those with no actor. So leaving either out
    /// does not escape a counter.
    pub(crate) fn key(&self, turn: &Turn, tenant: &Tenant) -> Key {
        let owner = match self.scope {
            Scope::Session => Key::session_owner(turn.session()),
            Scope::Actor => Key::actor_owner(turn.actor()),
            Scope::Global => Key::global_owner(),
        };
        Key::state(owner, &self.policy, tenant)
    }
}

/// Reads a state or a session's labels. They are empty if there is no such entry.
pub(crate) fn read(transaction: &Transaction, key: &Key) -> Result<Map<String, Value>, StoreError> {
    match transaction.get(key)? {
        Some(Stored(Value::Object(map))) => Ok(map),
        Some(_) => Err(transaction.damaged(key)),
        None => Ok(Map::new()),
    }
}
