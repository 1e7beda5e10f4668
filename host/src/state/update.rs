//! One update to one key of a policy's state.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Number, Value};

use crate::event::json;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Update {
    pub(crate) key: String,
    pub(crate) action: Action,
    #[serde(deserialize_with = "json::stored")]
    pub(crate) value: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Action {
    Set,
    /// Adds the value to a number. A missing key counts as 0.
    Increment,
    Delete,
    /// Adds the value to the end of a list. A missing key counts as an empty list.
    Append,
}

impl Update {
    /// Whether it discards what its key holds, and does not build on it.
    pub(crate) fn overwrites(&self) -> bool {
        matches!(self.action, Action::Set | Action::Delete)
    }

    /// Makes the update, or says why it cannot be made. After an error the key may have changed.
    pub(super) fn apply(&self, state: &mut Map<String, Value>) -> Result<(), &'static str> {
        match self.action {
            Action::Set => {
                state.insert(self.key.clone(), self.value.clone());
            }
            Action::Delete => {
                state.remove(&self.key);
            }
            Action::Append => {
                let held = state.entry(&self.key).or_insert(Value::Array(Vec::new()));
                let list = held.as_array_mut().ok_or("it does not hold a list")?;
                list.push(self.value.clone());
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
    let total = checked_add(count, step).ok_or("the sum is too large")?;
    Ok(Value::Number(total))
}

/// Two signed 64-bit integers are added exactly, and any other numbers as floats.
fn checked_add(left: &Number, right: &Number) -> Option<Number> {
    if let Some(left) = left.as_i64()
        && let Some(right) = right.as_i64()
    {
        return left.checked_add(right).map(Number::from);
    }
    Number::from_f64(left.as_f64()? + right.as_f64()?)
}
