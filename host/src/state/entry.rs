//! How a state, or a session's labels, lie in the store. This JSON is part of the stored format.

use callward_secrets::Personal;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::event::json::Stored;
use crate::store::{Expiry, Key, StoreError, Transaction};
use crate::time::Time;

/// It is stored as `[TERMS, VALUES]`, or as `VALUES` alone if it has no key and no expiry.
#[derive(Default)]
pub(crate) struct Entry {
    pub(crate) terms: Terms,
    pub(crate) values: Map<String, Value>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Terms {
    /// Its key, masked, for people. The entry's name has the digest that it is found by.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) key: Option<String>,
    /// The kinds of personal data that are masked where a record has the key.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) personal: Vec<Personal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) expires_at: Option<Time>,
}

impl Entry {
    /// Returns `None` if the text is damaged.
    pub(crate) fn parse(json: &str) -> Option<Self> {
        let Stored(value) = serde_json::from_str(json).ok()?;
        Self::of(value)
    }

    pub(crate) fn has_expired(&self, now: Time) -> bool {
        self.terms.expires_at.is_some_and(|end| end <= now)
    }

    /// An empty state is stored as no entry.
    pub(super) fn put(&self, transaction: &Transaction, key: &Key) -> Result<(), StoreError> {
        let expiry = Expiry::earliest(self.terms.expires_at);
        if self.values.is_empty() {
            transaction.put::<()>(key, None, Expiry::Never)
        } else if self.terms == Terms::default() {
            transaction.put(key, Some(&self.values), expiry)
        } else {
            transaction.put(key, Some(&(&self.terms, &self.values)), expiry)
        }
    }

    fn get(transaction: &Transaction, key: &Key) -> Result<Self, StoreError> {
        match transaction.get(key)? {
            Some(Stored(value)) => Self::of(value).ok_or_else(|| transaction.damaged(key)),
            None => Ok(Self::default()),
        }
    }

    fn of(value: Value) -> Option<Self> {
        let (terms, values) = match value {
            Value::Array(parts) => {
                let [terms, values] = parts.try_into().ok()?;
                (Terms::deserialize(terms.as_object()?).ok()?, values)
            }
            values => (Terms::default(), values),
        };
        match values {
            Value::Object(values) => Some(Self { terms, values }),
            _ => None,
        }
    }
}

/// Reads a state or a session's labels. They are empty if there is no such entry, or it has expired.
pub(crate) fn read(transaction: &Transaction, key: &Key) -> Result<Map<String, Value>, StoreError> {
    let entry = Entry::get(transaction, key)?;
    if entry.has_expired(transaction.now) {
        return Ok(Map::new());
    }
    Ok(entry.values)
}

/// Removes a state that was due, unless a decision has changed it since.
pub(crate) fn expire(transaction: &Transaction, key: &Key) -> Result<(), StoreError> {
    let entry = Entry::get(transaction, key)?;
    if entry.has_expired(transaction.now) {
        return transaction.put::<()>(key, None, Expiry::Never);
    }
    transaction.reschedule(key, Expiry::earliest(entry.terms.expires_at))
}
