//! The state that a draft's policies see as the records are replayed.
//!
//! A policy gets the state that the record shows it had. Where the record shows none, as for a
//! policy that is new in the draft, it gets what it has built up over the records so far.

use std::collections::{BTreeSet, HashMap};

use callward::{PolicyInfo, State, Turn, Updates};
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
    by_owner: HashMap<Owner, BuiltUp>,
}

/// A session or an actor, and the value of the policy's `state_key`. Each is empty if not used.
type Owner = (String, String);

struct BuiltUp {
    values: Map<String, Value>,
    /// When it is forgotten, as the JSON of a [`State`] has that.
    expires: Option<Value>,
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
        let mut expires = Map::new();
        for kept in &self.policies {
            let name = kept.policy.name();
            if let Some(recorded) = record.whole_state(name) {
                policies.insert(name.to_owned(), recorded.clone().into());
            } else if let Some(built_up) = kept.by_owner.get(&kept.owner(record, turn)) {
                policies.insert(name.to_owned(), built_up.values.clone().into());
                expires.extend(built_up.expires.clone().map(|end| (name.to_owned(), end)));
            }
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
        let state = json!({"policies": policies, "labels": labels, "expires": expires});
        serde_json::from_value(state).unwrap_or_default()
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
    pub(super) fn keep(
        &mut self,
        after: &State,
        updates: &Updates,
        record: &DecisionRecord,
        turn: &Turn,
    ) {
        // Only their JSON has these details.
        let (whole, updates) = (json!(after), json!(updates));
        if let Some(Value::Object(labels)) = whole.get("labels") {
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
            let name = kept.name_in_state(&updates);
            let built_up = BuiltUp {
                values: after.policy(&name).cloned().unwrap_or_default(),
                expires: whole.get("expires").and_then(|all| all.get(&name)).cloned(),
            };
            let owner = kept.owner(record, turn);
            if built_up.values.is_empty() {
                kept.by_owner.remove(&owner);
            } else {
                kept.by_owner.insert(owner, built_up);
            }
        }
    }
}

impl PolicyState {
    /// Whose state the policy uses for this record.
    fn owner(&self, record: &DecisionRecord, turn: &Turn) -> Owner {
        let name = match self.policy.state_scope() {
            "session" => turn.session(),
            "actor" => turn.actor(),
            _ => "",
        };
        let key = match self.policy.state_key().and_then(|key| record.at(key)) {
            Some(Value::String(text)) => text.clone(),
            Some(other) => other.to_string(),
            None => String::new(),
        };
        (name.to_owned(), key)
    }

    /// The name that the policy's state has in a [`State`], after these updates.
    fn name_in_state(&self, updates: &Value) -> String {
        let name = self.policy.name();
        let mut all = updates.as_array().into_iter().flatten();
        let own = all.find(|each| each["policy"] == name && each["state_updates"] != json!([]));
        match own.and_then(|own| own.get("state_key")?.as_str()) {
            Some(key) => format!("{name}//{key}"),
            None => name.to_owned(),
        }
    }
}
