//! What policies remember: each one's private state, and the session's labels.
//!
//! Each is a JSON object in one [`Entry`] of the store. A policy never writes to them. Its verdict
//! carries [`Changes`], which the host makes when it commits the decision.

mod changes;
mod entry;
mod keeping;
mod layer;
mod quota;
mod update;
mod values;

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::event::Turn;
use crate::store::{Key, Transaction, key_digest};
pub(crate) use changes::Changes;
pub(crate) use entry::{Stored, expire, look, read};
pub(crate) use keeping::{Keeping, KeyPointer};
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
    /// What the event has at the policy's `state_key`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) state_key: Option<SmolStr>,
    /// Whether that field is named as a credential is.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_key_secret: bool,
}

/// Stands between a policy's name and a key. A name is a path, and so never holds it.
const KEY_SEPARATOR: &str = "//";

impl Owner {
    /// The entry that holds this state for a turn.
    pub(crate) fn key(&self, turn: &Turn, transaction: &Transaction) -> Key {
        let digest = self.state_key.as_ref();
        let digest = digest.map(|key| key_digest(transaction, key));
        let tenant = &transaction.tenant;
        Key::state(self.in_store(turn), &self.policy, digest.as_deref(), tenant)
    }

    /// The policy's name, with the key if there is one.
    pub(crate) fn name(&self) -> String {
        match &self.state_key {
            Some(key) => [&self.policy, KEY_SEPARATOR, key].concat(),
            None => self.policy.to_string(),
        }
    }

    /// Turns with no session share one state, and so do those with no actor. So leaving either out
    /// does not escape a counter.
    fn in_store(&self, turn: &Turn) -> String {
        match self.scope {
            Scope::Session => Key::session_owner(turn.session()),
            Scope::Actor => Key::actor_owner(turn.actor()),
            Scope::Global => Key::global_owner(),
        }
    }
}
