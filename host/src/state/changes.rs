//! The updates and labels in one verdict, and their quotas.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Owner, labels_key, read};
use crate::Turn;
use crate::event::json;
use crate::fault::{Fault, shorten};
use crate::store::Transaction;

const MAX_STATE_BYTES: usize = 256 << 10;
const MAX_LABEL_BYTES: usize = 16 << 10;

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
}

impl Changes {
    /// Checks that they could be made, and makes them if `write` is set.
    pub(crate) fn stage(&self, transaction: &Transaction, turn: &Turn, write: bool) -> Result<(), Fault> {
        let mut changed = Vec::new();
        if !self.state_updates.is_empty() {
            let key = self.owner.key(turn);
            changed.push((self.updated_state(read(transaction, &key)?)?, key));
        }
        if !self.set_labels.is_empty() {
            let key = labels_key(turn);
            changed.push((self.updated_labels(read(transaction, &key)?)?, key));
        }
        for (value, key) in changed.into_iter().filter(|_| write) {
            transaction.put(key, Some(&value).filter(|value| !value.is_empty()))?;
        }
        Ok(())
    }

    pub(super) fn updated_state(&self, mut state: Map<String, Value>) -> Result<Map<String, Value>, Fault> {
        for update in &self.state_updates {
            update.apply(&mut state).map_err(|why| {
                Fault::policy_error(format!("it cannot update `{}`: {why}", shorten(update.key.clone(), 64)))
            })?;
        }
        within(state, MAX_STATE_BYTES, "its state")
    }

    pub(super) fn updated_labels(&self, mut labels: Map<String, Value>) -> Result<Map<String, Value>, Fault> {
        labels.extend(self.set_labels.iter().map(|(name, value)| (name.clone(), value.as_str().into())));
        within(labels, MAX_LABEL_BYTES, "the session's labels")
    }
}

fn within(map: Map<String, Value>, quota: usize, what: &str) -> Result<Map<String, Value>, Fault> {
    let size = map.iter().try_fold(0, |sum, (key, value)| json::measure(value, 2).map(|size| sum + key.len() + size));
    match size {
        Ok(size) if size <= quota => Ok(map),
        _ => Err(Fault::policy_error(format!("{what} would pass the quota of {} KiB and 62 levels", quota >> 10))),
    }
}

impl Update {
    fn apply(&self, state: &mut Map<String, Value>) -> Result<(), &'static str> {
        match self.action {
            Action::Set => drop(state.insert(self.key.clone(), self.value.clone())),
            Action::Delete => drop(state.remove(&self.key)),
            Action::Append => {
                let list = state.entry(&self.key).or_insert(Value::Array(Vec::new()));
                list.as_array_mut().ok_or("it does not hold a list")?.push(self.value.clone());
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
    let (Value::Number(count), Value::Number(step)) = (count, step) else { return Err("only numbers can be added") };
    let total = match (count.as_i64(), step.as_i64()) {
        (Some(count), Some(step)) => count.checked_add(step).map(Into::into),
        _ => count.as_f64().zip(step.as_f64()).and_then(|(count, step)| serde_json::Number::from_f64(count + step)),
    };
    total.map(Value::Number).ok_or("the sum is too large")
}
