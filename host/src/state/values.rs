//! State and updates as plain values, for a runtime that keeps state itself.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Changes, KEY_SEPARATOR, Keeping, Layer, Owner};
use crate::event::Turn;
use crate::store::{Key, StoreError, Transaction};
use crate::time::Time;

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
/// A policy with a `state_key` has a state for each value, as `NAME//VALUE`. A value that has none
/// starts from the state under `NAME`, if there is one. A third field, `expires`, has the time at
/// which each state of a policy with a `state_ttl` is forgotten.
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
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    expires: BTreeMap<String, Time>,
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
            if !changes.state_updates.is_empty() {
                self.update_state(changes)?;
            }
            let labels = match changes.owner.layer.labels_holder() {
                Some(holder) => self.policies.entry(holder.into()).or_default(),
                None => &mut self.labels,
            };
            changes.update_labels(labels).ok()?;
        }
        self.policies.retain(|_, state| !state.is_empty());
        self.expires
            .retain(|name, _| self.policies.contains_key(name));
        Some(self)
    }

    fn update_state(&mut self, changes: &Changes) -> Option<()> {
        let name = changes.owner.name();
        if let Some(lifetime) = changes.lifetime {
            self.forget_expired(&changes.owner.policy, lifetime.from);
            self.expires.insert(name.clone(), lifetime.until);
        } else {
            self.expires.remove(&name);
        }
        let own = self.policies.remove(&name);
        let start = own.or_else(|| self.policy(&changes.owner.policy).cloned());
        let mut state = start.unwrap_or_default();
        changes.update_state(&mut state).ok()?;
        self.policies.insert(name, state);
        Some(())
    }

    fn forget_expired(&mut self, policy: &str, now: Time) {
        let is_due = |name: &String, end: &mut Time| split(name).0 == policy && *end <= now;
        for (name, _) in self.expires.extract_if(.., is_due) {
            self.policies.remove(&name);
        }
    }

    /// Makes a transaction read this policy's states from here.
    fn stand_in_for(
        &self,
        transaction: &Transaction,
        turn: &Turn,
        owner: &Owner,
        keeping: &Keeping,
    ) -> Result<(), StoreError> {
        let living = |name: &str| {
            let end = keeping.ttl.and(self.expires.get(name));
            let has_expired = end.is_some_and(|end| *end <= transaction.now);
            self.policy(name).filter(|_| !has_expired)
        };
        if keeping.key.is_none() {
            return transaction.assume(owner.key(turn, transaction), living(&owner.policy));
        }
        // The digests of keys need the store's secret.
        transaction.prepare()?;
        for name in self.policies.keys() {
            if let (policy, Some(key)) = split(name)
                && policy == owner.policy
                && let Some(state) = living(name)
            {
                let owner = Owner {
                    state_key: Some(key.into()),
                    ..owner.clone()
                };
                transaction.assume(owner.key(turn, transaction), Some(state))?;
            }
        }
        let any_key = Key {
            owner: owner.in_store(turn),
            name: Key::state_name(&owner.policy, Some("")),
        };
        transaction.assume_all(any_key, living(&owner.policy))
    }

    /// Makes a transaction read this state, and not the store's, for these policies.
    pub(crate) fn stand_in<'a>(
        &self,
        transaction: &Transaction,
        turn: &Turn,
        owners: impl Iterator<Item = (&'a Owner, &'a Keeping)>,
    ) -> Result<(), StoreError> {
        let tenant = &transaction.tenant;
        let mut last_layer = Layer::FIRST;
        for (owner, keeping) in owners {
            self.stand_in_for(transaction, turn, owner, keeping)?;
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

/// The policy and the key in an [`Owner::name`].
fn split(name: &str) -> (&str, Option<&str>) {
    match name.split_once(KEY_SEPARATOR) {
        Some((policy, key)) => (policy, Some(key)),
        None => (name, None),
    }
}

/// The changes to state and labels that a decision would commit.
///
/// A [`DryRun`](crate::DryRun) holds them, and [`State::updated`] applies them. The default changes
/// nothing.
///
/// Its JSON is a list of `{policy, scope, state_updates, set_labels}`, so a runtime can put updates
/// aside and apply them later. An item also has `state_key` if its policy has that setting, with
/// `is_key_secret` if that names a credential. With a `state_ttl` it has `lifetime`, which holds
/// the times `from` and `until`.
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
