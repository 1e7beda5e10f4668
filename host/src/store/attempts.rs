//! Makes a transaction again after a conflict, in turn with the others that lost one over the same owner.

use std::hash::{BuildHasher, RandomState};
use std::time::Instant;

use parking_lot::{Mutex, MutexGuard};

use super::backend::Handle;
use super::{Key, Store, StoreError, Tenant, Transaction};
use crate::deadline::Deadline;
use crate::fork;

const QUEUES: usize = 64;

/// Where this process's losers wait, so that they do not all run again at once.
pub(super) struct Queues {
    locks: [Mutex<()>; QUEUES],
    spread: RandomState,
}

impl Queues {
    pub(super) fn new() -> Self {
        Self {
            locks: [const { Mutex::new(()) }; QUEUES],
            spread: RandomState::new(),
        }
    }

    fn join(&self, key: &Key, deadline: Instant) -> Option<MutexGuard<'_, ()>> {
        self.locks
            .get(self.spread.hash_one(&key.owner) as usize % QUEUES)?
            .try_lock_until(deadline)
    }
}

/// The transactions of one atomic step.
pub(crate) struct Attempts<'a> {
    store: &'a Store,
    tenant: &'a Tenant,
    deadline: Deadline,
    turn: Option<MutexGuard<'a, ()>>,
    _delay: fork::Delay,
}

impl<'a> Attempts<'a> {
    pub(crate) fn new(store: &'a Store, tenant: &'a Tenant, deadline: Deadline) -> Self {
        Self {
            store,
            tenant,
            deadline,
            turn: None,
            _delay: fork::delay(),
        }
    }

    pub(crate) fn first(&self) -> Transaction {
        Transaction::until(self.store, self.tenant, self.deadline.clone())
    }

    /// Waits for this step's turn, after another writer changed an entry that it had read.
    pub(crate) fn after_conflict(&mut self, changed: &Key) -> Result<Transaction, StoreError> {
        let deadline = self.deadline.in_real_time();
        let backend = self.store.backend.open();
        if self.turn.is_none() {
            self.turn = self.store.queues.join(changed, deadline);
        }
        if Instant::now() >= deadline {
            return Err(backend.unavailable(&"other writers kept changing what this one had read"));
        }
        let queued = backend.queue_for(changed, deadline)?;
        let mut transaction = self.first();
        if let Some(queued) = queued {
            transaction.backend = Handle(queued);
        }
        Ok(transaction)
    }
}
