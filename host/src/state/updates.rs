//! State and updates as values, for a runtime that keeps state itself.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Changes, Owner};
use crate::event::Turn;
use crate::store::{Key, StoreError, Transaction};

/// All that policies remember of one session, for [`Host::dry_run_with`](crate::Host::dry_run_with).
///
/// Its JSON is `{"policies": {NAME: {KEY: VALUE}}, "labels": {NAME: TEXT}}`. The default is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct State {
    policies: BTreeMap<String, Map<String, Value>>,
    labels: Map<String, Value>,
}

impl State {
    /// One policy's state.
    pub fn policy(&self, name: &str) -> Option<&Map<String, Value>> {
        self.policies.get(name)
    }

    /// One of the session's labels.
    pub fn label(&self, name: &str) -> Option<&str> {
        self.labels.get(name)?.as_str()
    }

    /// The state after these updates, or `None` if they do not fit it: they were made for another.
    #[must_use]
    pub fn updated(mut self, updates: &Updates) -> Option<Self> {
        for changes in &updates.0 {
            let state = changes
                .updated_state(
                    self.policies
                        .remove(&*changes.owner.policy)
                        .unwrap_or_default(),
                )
                .ok()?;
            self.policies
                .extend((!state.is_empty()).then(|| (changes.owner.policy.to_string(), state)));
            self.labels = changes.updated_labels(self.labels).ok()?;
        }
        Some(self)
    }

    /// Makes a transaction read this state and not the store's.
    pub(crate) fn stand_in<'a>(
        &self,
        transaction: &Transaction,
        turn: &Turn,
        owners: impl Iterator<Item = &'a Owner>,
    ) -> Result<(), StoreError> {
        for owner in owners {
            transaction.assume(
                owner.key(turn, &transaction.tenant),
                self.policies.get(&*owner.policy),
            )?;
        }
        transaction.assume(
            Key::labels(turn.session(), &transaction.tenant),
            Some(&self.labels),
        )
    }
}

/// The changes to state and labels that a decision carries.
///
/// Its JSON is a list of `{policy, scope, state_updates, set_labels}`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Updates(pub(crate) Vec<Changes>);

impl Updates {
    /// Whether nothing changes.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
