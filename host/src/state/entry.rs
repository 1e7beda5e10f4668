//! How a state, or a session's labels, lie in the store. This JSON is part of the stored format.

use callward_secrets::Personal;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::event::json::{self, Data};
use crate::store::{Expiry, Key, StoreError, Transaction};
use crate::time::Time;

/// It is stored as `[TERMS, VALUES]`, or as `VALUES` alone if it has no key and no expiry.
pub(super) struct Entry {
    pub(super) terms: Terms,
    pub(super) values: Map<String, Value>,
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

/// An entry that has been read, and is not to be changed.
pub(crate) struct Stored {
    pub(crate) terms: Terms,
    pub(crate) values: Data,
}

impl Default for Stored {
    fn default() -> Self {
        Self {
            terms: Terms::default(),
            values: Data::object([]),
        }
    }
}

impl Stored {
    /// Returns `None` if the text is damaged.
    pub(crate) fn parse(json: &str) -> Option<Self> {
        let whole = json::parse_stored(json).ok()?;
        let (terms, values) = match whole.node().as_list() {
            Some(parts) if parts.len() == 2 => {
                let terms = whole.part("/0")?.node().to_value();
                (
                    Terms::deserialize(terms.as_object()?).ok()?,
                    whole.part("/1")?,
                )
            }
            _ => (Terms::default(), whole),
        };
        values.node().as_object()?;
        Some(Self { terms, values })
    }

    fn get(transaction: &Transaction, key: &Key) -> Result<Option<Self>, StoreError> {
        let json = transaction.text(key)?;
        let parse = |json: &str| Self::parse(json).ok_or_else(|| transaction.damaged(key));
        json.as_deref().map(parse).transpose()
    }

    pub(crate) fn has_expired(&self, now: Time) -> bool {
        self.terms.expires_at.is_some_and(|end| end <= now)
    }

    /// Its values, unless it has expired by this time.
    pub(crate) fn values_at(&self, now: Time) -> Option<Data> {
        (!self.has_expired(now)).then(|| self.values.clone())
    }
}

impl Entry {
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
}

/// Reads a state or a session's labels. It is `None` if there is no such entry, or it has expired.
pub(crate) fn look(transaction: &Transaction, key: &Key) -> Result<Option<Data>, StoreError> {
    let stored = Stored::get(transaction, key)?;
    Ok(stored.and_then(|stored| stored.values_at(transaction.now)))
}

/// Like [`look`], for values that are to be changed. They are empty if there are none.
pub(crate) fn read(transaction: &Transaction, key: &Key) -> Result<Map<String, Value>, StoreError> {
    let values = look(transaction, key)?;
    let entries = values.iter().flat_map(Data::entries);
    Ok(entries
        .map(|(key, value)| (key.to_owned(), value.to_value()))
        .collect())
}

/// Removes a state that was due, unless a decision has changed it since.
pub(crate) fn expire(transaction: &Transaction, key: &Key) -> Result<(), StoreError> {
    match Stored::get(transaction, key)? {
        Some(stored) if !stored.has_expired(transaction.now) => {
            transaction.reschedule(key, Expiry::earliest(stored.terms.expires_at))
        }
        Some(_) => transaction.put::<()>(key, None, Expiry::Never),
        None => transaction.reschedule(key, Expiry::Never),
    }
}
