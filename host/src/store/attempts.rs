//! Repeats a transaction after a conflict, in turn with the others that lost one.

use std::hash::{BuildHasher, RandomState};
use std::time::Instant;

use parking_lot::{Mutex, MutexGuard};

use super::backend::Handle;
use super::{Key, Store, StoreError, Tenant, Transaction};
use crate::deadline::Deadline;
use crate::fork;

/// Owners are spread over this many queues. Two that share one only wait a little longer.
const QUEUE_COUNT: usize = 64;

/// Where this process's threads wait after a conflict, so that they do not all run again at once.
pub(super) struct Queues {
    locks: [Mutex<()>; QUEUE_COUNT],
    hasher: RandomState,
}

impl Queues {
    pub(super) fn new() -> Self {
        Self {
            locks: [const { Mutex::new(()) }; QUEUE_COUNT],
            hasher: RandomState::new(),
        }
    }

    /// Waits for a turn in the queue of this key's owner. Returns `None` at the deadline.
    fn join(&self, key: &Key, deadline: Instant) -> Option<MutexGuard<'_, ()>> {
        let index = self.hasher.hash_one(&key.owner) as usize % QUEUE_COUNT;
        self.locks.get(index)?.try_lock_until(deadline)
    }
}

/// Hands out the transactions of one atomic step: the first, and one more after each conflict.
pub(crate) struct Attempts<'a> {
    store: &'a Store,
    tenant: &'a Tenant,
    deadline: Deadline,
    /// The lock of this step's queue, which it keeps from its first conflict until it ends.
    queue_lock: Option<MutexGuard<'a, ()>>,
    /// A child that was forked meanwhile would find the queue locked for ever.
    _delay: fork::Delay,
}

impl<'a> Attempts<'a> {
    pub(crate) fn new(store: &'a Store, tenant: &'a Tenant, deadline: Deadline) -> Self {
        Self {
            store,
            tenant,
            deadline,
            queue_lock: None,
            _delay: fork::delay(),
        }
    }

    /// Starts an attempt, without waiting for anyone.
    pub(crate) fn begin(&self) -> Transaction {
        Transaction::until(self.store, self.tenant, self.deadline.clone())
    }

    /// Starts another attempt, after another writer changed an entry that the last one had read.
    ///
    /// It waits for its turn, first among this process's threads and then among processes.
    pub(crate) fn after_conflict(&mut self, changed: &Key) -> Result<Transaction, StoreError> {
        let deadline = self.deadline.in_real_time();
        let backend = self.store.backend.enter();
        if self.queue_lock.is_none() {
            self.queue_lock = self.store.queues.join(changed, deadline);
        }
        if Instant::now() >= deadline {
            let detail = "other writers kept changing what this one had read";
            return Err(StoreError::unavailable(backend.name(), detail));
        }
        let backend_with_turn = backend.queue_for(changed, deadline)?;
        let mut transaction = self.begin();
        if let Some(backend) = backend_with_turn {
            transaction.backend = Handle(backend);
        }
        Ok(transaction)
    }
}
