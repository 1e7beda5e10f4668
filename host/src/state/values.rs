//! State and updates as plain values, for a runtime that keeps state itself.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Changes, Layer, Owner};
use crate::event::Turn;
use crate::store::{StoreError, Transaction};

/// All that the policies remember of one session: each one's own state, and the shared labels.
///
/// A host normally keeps this in its [`Store`](crate::Store). A runtime that would rather keep it
/// itself passes it to [`Host::dry_run_with`](crate::Host::dry_run_with), and then applies the
/// [`Updates`] that come back. The default is empty, as for a new session.
///
/// Its JSON is `{"policies": {NAME: {KEY: VALUE}}, "labels": {NAME: TEXT}}`. Either field may be
/// left out, and any other field is an error. The labels of a
/// [later folder](crate::HostBuilder::also) are among the policies, as `2/.labels` and so on.
///
/// # Examples
///
/// ```
/// use callward::{Event, Host, State, Turn};
///
/// let counter = r#"{
///     "result": "ALLOW",
///     "state_updates": [{"key": "requests", "action": "increment", "value": 1}]
/// }"#;
/// let policies = tempfile::tempdir()?;
/// std::fs::write(policies.path().join("counter.cel"), counter)?;
/// let host = Host::load(&policies)?;
///
/// let mut state = State::default();
/// for text in ["Hello", "Goodbye"] {
///     let event = Event::request(&Turn::interactive("session-1"), text);
///     let run = host.dry_run_with(&event, &state);
///     state = state.updated(&run.updates).expect("they were made for this state");
/// }
/// assert_eq!(state.policy("counter").unwrap()["requests"], 2);
/// # Ok::<(), anyhow::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct State {
    policies: BTreeMap<String, Map<String, Value>>,
    labels: Map<String, Value>,
}

impl State {
    /// Returns the state of the policy with this name, or `None` if it has kept nothing.
    pub fn policy(&self, name: &str) -> Option<&Map<String, Value>> {
        self.policies.get(name)
    }

    /// Returns the text of one of the session's labels, or `None` if no policy has set it.
    pub fn label(&self, name: &str) -> Option<&str> {
        self.labels.get(name)?.as_str()
    }

    /// Returns the state after these updates.
    ///
    /// It returns `None` if one of them cannot be made, such as incrementing a text, or if the
    /// result would pass a quota. That happens only if they were made for another state.
    #[must_use]
    pub fn updated(mut self, updates: &Updates) -> Option<Self> {
        for changes in &updates.0 {
            let name = changes.owner.policy.as_str();
            let state = self.policies.entry(name.to_owned()).or_default();
            changes.update_state(state).ok()?;
            let labels = match changes.owner.layer.labels_holder() {
                Some(holder) => self.policies.entry(holder.into()).or_default(),
                None => &mut self.labels,
            };
            changes.update_labels(labels).ok()?;
        }
        self.policies.retain(|_, state| !state.is_empty());
        Some(self)
    }

    /// Makes a transaction read this state, and not the store's, for these policies.
    pub(crate) fn stand_in<'a>(
        &self,
        transaction: &Transaction,
        turn: &Turn,
        owners: impl Iterator<Item = &'a Owner>,
    ) -> Result<(), StoreError> {
        let tenant = &transaction.tenant;
        let mut last_layer = Layer::FIRST;
        for owner in owners {
            transaction.assume(owner.key(turn, tenant), self.policy(&owner.policy))?;
            last_layer = last_layer.max(owner.layer);
        }
        for layer in last_layer.and_earlier() {
            let labels = match layer.labels_holder() {
                Some(holder) => self.policy(&holder),
                None => Some(&self.labels),
            };
            transaction.assume(layer.labels_key(turn.session(), tenant), labels)?;
        }
        Ok(())
    }
}

/// The changes to state and labels that a decision would commit.
///
/// A [`DryRun`](crate::DryRun) holds them, and [`State::updated`] applies them. The default changes
/// nothing.
///
/// Its JSON is a list of `{policy, scope, state_updates, set_labels}`, so a runtime can put updates
/// aside and apply them later.
///
/// # Examples
///
/// ```
/// use callward::{State, Updates};
/// use serde_json::json;
///
/// let updates: Updates = serde_json::from_value(json!([{
///     "policy": "taint",
///     "scope": "session",
///     "state_updates": [{"key": "files", "action": "append", "value": ".env"}],
///     "set_labels": {"private": "yes"},
/// }]))?;
///
/// let state = State::default().updated(&updates).unwrap();
/// assert_eq!(state.policy("taint").unwrap()["files"], json!([".env"]));
/// assert_eq!(state.label("private"), Some("yes"));
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Updates(pub(crate) Vec<Changes>);

impl Updates {
    /// Returns whether there is nothing to change.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
