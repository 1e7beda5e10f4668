//! The updates and labels in one verdict, and their quotas.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Owner, read};
use crate::event::{Turn, json};
use crate::fault::{Fault, shorten};
use crate::store::{Expiry, Key, Transaction};

struct Quota {
    bytes: usize,
    what: &'static str,
    way_out: &'static str,
}

const STATE: Quota = Quota {
    bytes: 256 << 10,
    what: "its state",
    way_out: "have the policy delete what it no longer needs, or if it is a session's state, start a new session",
};
const LABELS: Quota = Quota {
    bytes: 16 << 10,
    what: "the session's labels",
    way_out: "set fewer labels, or start a new session",
};

/// Room past a quota that only a flag may use, and only after the effect, so that filling the state cannot keep one out.
const RESERVE_BYTES: usize = 8 << 10;
/// Of a flag's key and value.
const MAX_FLAG_BYTES: usize = 128;

type Entry = (Key, Map<String, Value>);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Action {
    Set,
    Increment,
    Delete,
    Append,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Update {
    pub(crate) key: String,
    pub(crate) action: Action,
    #[serde(deserialize_with = "json::stored")]
    pub(crate) value: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Changes {
    #[serde(flatten)]
    pub(crate) owner: Owner,
    pub(crate) state_updates: Vec<Update>,
    pub(crate) set_labels: BTreeMap<String, String>,
    /// See [`Changes::salvaged`].
    #[serde(skip)]
    is_salvaged: bool,
}

impl Changes {
    pub(crate) fn new(
        owner: Owner,
        state_updates: Vec<Update>,
        set_labels: BTreeMap<String, String>,
    ) -> Self {
        Self {
            owner,
            state_updates,
            set_labels,
            is_salvaged: false,
        }
    }

    /// The same changes, of which each that fits is made and the others are dropped.
    ///
    /// That is for a step that has had its effect. A flag that stops later calls must not be lost with a large value.
    pub(crate) fn salvaged(self) -> Self {
        Self {
            is_salvaged: true,
            ..self
        }
    }

    /// Checks that they could be made.
    pub(crate) fn check(&self, transaction: &Transaction, turn: &Turn) -> Result<(), Fault> {
        self.entries(transaction, turn).map(drop)
    }

    pub(crate) fn apply(&self, transaction: &Transaction, turn: &Turn) -> Result<(), Fault> {
        for (key, value) in self.entries(transaction, turn)? {
            transaction.put(
                &key,
                Some(&value).filter(|value| !value.is_empty()),
                Expiry::Never,
            )?;
        }
        Ok(())
    }

    /// The entries that they change, as those would then be.
    fn entries(&self, transaction: &Transaction, turn: &Turn) -> Result<Vec<Entry>, Fault> {
        let mut changed = Vec::new();
        if !self.state_updates.is_empty() {
            let key = self.owner.key(turn, &transaction.tenant);
            let state = self.updated_state(read(transaction, &key)?)?;
            changed.push((key, state));
        }
        if !self.set_labels.is_empty() {
            let key = Key::labels(turn.session(), &transaction.tenant);
            let labels = self.updated_labels(read(transaction, &key)?)?;
            changed.push((key, labels));
        }
        Ok(changed)
    }

    pub(super) fn updated_state(
        &self,
        state: Map<String, Value>,
    ) -> Result<Map<String, Value>, Fault> {
        self.updated(state, &self.state_updates, &STATE)
    }

    pub(super) fn updated_labels(
        &self,
        labels: Map<String, Value>,
    ) -> Result<Map<String, Value>, Fault> {
        let set = |(name, value): (&String, &String)| Update {
            key: name.clone(),
            action: Action::Set,
            value: value.as_str().into(),
        };
        self.updated(
            labels,
            &self.set_labels.iter().map(set).collect::<Vec<_>>(),
            &LABELS,
        )
    }

    fn updated(
        &self,
        mut map: Map<String, Value>,
        updates: &[Update],
        quota: &Quota,
    ) -> Result<Map<String, Value>, Fault> {
        if self.is_salvaged {
            for update in updates {
                update.apply_if_it_fits(&mut map, quota);
            }
            return Ok(map);
        }
        for update in updates {
            update.apply(&mut map).map_err(|why| {
                Fault::policy_error(format!(
                    "it cannot update `{}`: {why}",
                    shorten(update.key.clone(), 64)
                ))
            })?;
        }
        if !updates.is_empty() && !is_within(&map, quota.bytes) {
            let Quota {
                bytes,
                what,
                way_out,
            } = quota;
            let message = format!(
                "{what} would pass the quota of {} KiB and 62 levels; {way_out}",
                bytes >> 10
            );
            return Err(Fault::policy_error(message));
        }
        Ok(map)
    }
}

fn is_within(map: &Map<String, Value>, bytes: usize) -> bool {
    let size = map.iter().try_fold(0, |sum, (key, value)| {
        json::measure(value, 2).map(|size| sum + key.len() + size)
    });
    size.is_ok_and(|size| size <= bytes)
}

impl Update {
    /// Whether it discards what its key holds, and does not build on it.
    pub(crate) fn overwrites(&self) -> bool {
        matches!(self.action, Action::Set | Action::Delete)
    }

    fn apply_if_it_fits(&self, map: &mut Map<String, Value>, quota: &Quota) {
        let is_small =
            json::measure(&self.value, 2).is_ok_and(|size| self.key.len() + size <= MAX_FLAG_BYTES);
        let room = match self.action {
            Action::Delete => usize::MAX,
            Action::Set | Action::Increment if is_small => quota.bytes + RESERVE_BYTES,
            _ => quota.bytes,
        };
        let before = map.get(&self.key).cloned();
        if self.apply(map).is_err() || !is_within(map, room) {
            map.remove(&self.key);
            map.extend(before.map(|value| (self.key.clone(), value)));
        }
    }

    fn apply(&self, state: &mut Map<String, Value>) -> Result<(), &'static str> {
        match self.action {
            Action::Set => drop(state.insert(self.key.clone(), self.value.clone())),
            Action::Delete => drop(state.remove(&self.key)),
            Action::Append => {
                let list = state.entry(&self.key).or_insert(Value::Array(Vec::new()));
                list.as_array_mut()
                    .ok_or("it does not hold a list")?
                    .push(self.value.clone());
            }
            Action::Increment => {
                let count = state.entry(&self.key).or_insert(0.into());
                *count = sum(count, &self.value)?;
            }
        }
        Ok(())
    }
}

fn sum(count: &Value, step: &Value) -> Result<Value, &'static str> {
    let (Value::Number(count), Value::Number(step)) = (count, step) else {
        return Err("only numbers can be added");
    };
    let total = match (count.as_i64(), step.as_i64()) {
        (Some(count), Some(step)) => count.checked_add(step).map(Into::into),
        _ => count
            .as_f64()
            .zip(step.as_f64())
            .and_then(|(count, step)| serde_json::Number::from_f64(count + step)),
    };
    total.map(Value::Number).ok_or("the sum is too large")
}
