//! The state that a draft's policies see as the records are replayed.
//!
//! A policy gets the state that the record shows it had. Where the record shows none, as for a
//! policy that is new in the draft, it gets what it has built up over the records so far.

use std::collections::{BTreeSet, HashMap};

use callward::{PolicyInfo, State, Turn};
use serde_json::{Map, Value, json};

use crate::recorded::DecisionRecord;

/// What the draft's policies have built up so far.
pub(super) struct DraftState {
    policies: Vec<PolicyState>,
    /// The labels of each session.
    labels: HashMap<String, Map<String, Value>>,
    /// Those of later folders, by session and by their name in a [`State`].
    later_labels: HashMap<(String, String), Map<String, Value>>,
}

struct PolicyState {
    policy: PolicyInfo,
    /// The state of each session or actor: see [`PolicyState::owner`].
    by_owner: HashMap<String, Map<String, Value>>,
}

impl DraftState {
    pub(super) fn new(policies: impl IntoIterator<Item = PolicyInfo>) -> Self {
        let with_no_state = |policy| PolicyState {
            policy,
            by_owner: HashMap::new(),
        };
        Self {
            policies: policies.into_iter().map(with_no_state).collect(),
            labels: HashMap::new(),
            later_labels: HashMap::new(),
        }
    }

    /// The state to judge a record's event on.
    pub(super) fn before(&self, record: &DecisionRecord, turn: &Turn) -> State {
        let mut policies = Map::new();
        for kept in &self.policies {
            let name = kept.policy.name();
            let built_up = kept.by_owner.get(kept.owner(turn));
            let state = record.whole_state(name).or(built_up);
            policies.insert(name.to_owned(), state.cloned().unwrap_or_default().into());
        }
        for name in self.later_labels_names() {
            let built_up = self
                .later_labels
                .get(&(turn.session().to_owned(), name.clone()));
            if let Some(labels) = record.whole_state(&name).or(built_up) {
                policies.insert(name, labels.clone().into());
            }
        }
        let mut labels = self.labels.get(turn.session()).cloned().unwrap_or_default();
        if let Some(recorded) = record.whole_labels() {
            labels.extend(recorded.clone());
        }
        // Only a key that serde_json reserves can fail this. The event is then judged on no state.
        serde_json::from_value(json!({"policies": policies, "labels": labels})).unwrap_or_default()
    }

    /// The names under which a [`State`] may have the labels of later folders, as `2/.labels`.
    fn later_labels_names(&self) -> BTreeSet<String> {
        let names = self.policies.iter().map(|kept| kept.policy.name());
        let folders = names.filter_map(|name| name.split_once('/'));
        folders
            .map(|(number, _)| format!("{number}/.labels"))
            .collect()
    }

    /// Keeps the state that a decision has left, for the later records.
    pub(super) fn keep(&mut self, after: &State, turn: &Turn) {
        // A `State` lists its labels only in its JSON.
        if let Some(Value::Object(labels)) = json!(after).get("labels") {
            self.labels
                .insert(turn.session().to_owned(), labels.clone());
        }
        for name in self.later_labels_names() {
            if let Some(labels) = after.policy(&name) {
                self.later_labels
                    .insert((turn.session().to_owned(), name), labels.clone());
            }
        }
        for kept in &mut self.policies {
            let owner = kept.owner(turn);
            match after.policy(kept.policy.name()) {
                Some(state) => kept.by_owner.insert(owner.to_owned(), state.clone()),
                None => kept.by_owner.remove(owner),
            };
        }
    }
}

impl PolicyState {
    /// Whose state the policy uses in this turn. Global state has one owner, with no name.
    fn owner<'a>(&self, turn: &'a Turn) -> &'a str {
        match self.policy.state_scope() {
            "session" => turn.session(),
            "actor" => turn.actor(),
            _ => "",
        }
    }
}
