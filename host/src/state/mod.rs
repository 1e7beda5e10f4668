//! What policies remember: each one's private state, and the session's labels.

mod changes;
mod updates;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use smol_str::SmolStr;

use crate::event::Turn;
use crate::event::json::Stored;
use crate::store::{Key, StoreError, Tenant, Transaction};
pub(crate) use changes::{Action, Changes, Update};
pub use updates::{State, Updates};

/// Whose state it is.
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
}

impl Owner {
    /// Turns with no session share one state, and so do those with no actor: their counters still count.
    pub(crate) fn key(&self, turn: &Turn, tenant: &Tenant) -> Key {
        let owner = match self.scope {
            Scope::Session => Key::session_owner(turn.session()),
            Scope::Actor => Key::actor_owner(turn.actor()),
            Scope::Global => Key::global_owner(),
        };
        Key::state(owner, &self.policy, tenant)
    }
}

pub(crate) fn read(transaction: &Transaction, key: &Key) -> Result<Map<String, Value>, StoreError> {
    match transaction.get(key)? {
        Some(Stored(Value::Object(map))) => Ok(map),
        Some(_) => Err(transaction.damaged(key)),
        None => Ok(Map::new()),
    }
}
