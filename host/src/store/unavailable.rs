//! Stands in for a store that could not be created, where the caller cannot be given an error.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Instant;

use super::backend::{Backend, Batch, Commit, Content, Pruning, RawRecord, Secret};
use super::{Key, RecordFilter, StoreError};
use crate::time::Time;

/// A back end that fails every call, so that every decision on it is denied.
pub(super) struct Unavailable {
    name: &'static str,
    error: StoreError,
}

impl Unavailable {
    pub(super) fn new(name: &'static str, why: impl Display) -> Self {
        let error = StoreError::unavailable(name, why);
        tracing::error!(%error, "the store could not be created");
        Self { name, error }
    }

    fn fail<T>(&self) -> Result<T, StoreError> {
        Err(self.error.clone())
    }
}

impl Backend for Unavailable {
    fn name(&self) -> &str {
        self.name
    }

    fn prepare(&self, _: Instant) -> Result<(), StoreError> {
        self.fail()
    }

    fn secret(&self) -> Option<&Secret> {
        None
    }

    fn get(&self, _: &Key, _: Instant) -> Result<Content, StoreError> {
        self.fail()
    }

    fn commit(&self, _: Batch, _: Instant) -> Result<Commit, StoreError> {
        self.fail()
    }

    fn scan(&self, _: &str, _: Instant) -> Result<Vec<(Key, Arc<str>)>, StoreError> {
        self.fail()
    }

    fn records(&self, _: &RecordFilter, _: Instant) -> Result<Vec<RawRecord>, StoreError> {
        self.fail()
    }

    fn due(&self, _: Time, _: u32, _: Instant) -> Result<Vec<Key>, StoreError> {
        self.fail()
    }

    fn prune(&self, _: Pruning, _: Instant) -> Result<u64, StoreError> {
        self.fail()
    }

    fn remove_owner(&self, _: &str, _: Instant) -> Result<(), StoreError> {
        self.fail()
    }

    fn remove_idle_sessions(&self, _: Time, _: Instant) -> Result<u64, StoreError> {
        self.fail()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::fault::injection::{Failure, PLAN, Plan};
    use crate::store::{Key, RecordFilter, Store, Tenant, Transaction, digest};

    fn memory_without_randomness() -> Store {
        PLAN.set(Some(Plan {
            passes: 0,
            failure: Failure::Error,
            failed: None,
        }));
        let store = Store::memory();
        assert_eq!(PLAN.take().unwrap().failed, Some("drawing random bytes"));
        store
    }

    #[test]
    fn a_store_in_memory_without_a_secret_fails_every_read_and_commit() {
        let store = memory_without_randomness();
        let tenant = Tenant::default();
        let transaction = Transaction::new(&store, &tenant);

        let error = transaction.prepare().unwrap_err();
        let start = "The store in memory is unavailable: the system gave no random bytes";
        assert!(error.to_string().starts_with(start), "{error}");
        let labels = Key::labels("s1", &tenant);
        assert_eq!(transaction.get::<Value>(&labels), Err(error.clone()));
        assert_eq!(transaction.commit(Some("s1")), Err(error.clone()));
        assert_eq!(store.records(&RecordFilter::default()), Err(error.clone()));
        assert_eq!(store.approvals(), Err(error));
    }

    #[test]
    fn a_digest_without_a_secret_says_nothing_about_its_value() {
        let transaction = Transaction::new(&memory_without_randomness(), &Tenant::default());
        assert_eq!(
            digest(&transaction, [&json!("one")]),
            digest(&transaction, [&json!("two")])
        );
    }
}
