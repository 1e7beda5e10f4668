//! Keeps a store small: removes what has expired, and the records that are past their retention.
//!
//! A hook lives for one decision, so there is no thread for this. Decisions do it, a little at a time.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant, SystemTime};

use crate::approval::expiry;
use crate::folder::HostSettings;
use crate::store::{
    Expiry, Key, Pruning, STORE_TIMEOUT, Store, StoreError, Tenant, Transaction, default_deadline,
};

/// A host does it this often at most, unless expired entries are left.
const INTERVAL_MILLIS: u64 = 1000;
/// One round starts no more work after this long.
const ROUND_TIME: Duration = Duration::from_millis(20);
/// How long one of its steps waits for a store that is busy.
const STEP_TIMEOUT: Duration = Duration::from_millis(250);
const ENTRIES_AT_ONCE: u32 = 64;
const RECORDS_AT_ONCE: u32 = 500;
/// Between the steps of a long prune, so that decisions in other processes get the store.
const MIN_PAUSE: Duration = Duration::from_millis(5);

/// When one host last did its store's upkeep, in milliseconds on the store's clock.
#[derive(Default)]
pub(crate) struct Upkeep(AtomicI64);

impl Upkeep {
    /// A failure is only logged. The decision that follows finds out for itself whether the store works.
    pub(crate) fn run_if_due(&self, store: &Store, settings: &HostSettings) {
        let (now, last) = (store.now().millis(), self.0.load(Ordering::Relaxed));
        let claim = || {
            self.0
                .compare_exchange(last, now, Ordering::Relaxed, Ordering::Relaxed)
                .is_ok()
        };
        if now.abs_diff(last) < INTERVAL_MILLIS || !claim() {
            return;
        }
        match round(store, settings) {
            Ok(Left::Nothing) => {}
            Ok(Left::More) => self.0.store(0, Ordering::Relaxed),
            Err(error) => tracing::warn!(%error, "the store's upkeep was put off"),
        }
    }
}

#[derive(PartialEq)]
enum Left {
    Nothing,
    More,
}

/// Says whether expired entries are left. Records can wait for the next round, since they cannot fill a store.
fn round(store: &Store, settings: &HostSettings) -> Result<Left, StoreError> {
    let end = Instant::now() + ROUND_TIME;
    let left = expire_entries(store, end, STEP_TIMEOUT)?;
    if let Some(retention) = settings.retention {
        let namespace = Some(settings.tenant.namespace.clone());
        let pruning = Pruning {
            before: store.now().before(retention),
            namespace,
            limit: RECORDS_AT_ONCE,
        };
        let prune = || {
            store
                .backend
                .open()
                .prune(pruning.clone(), Instant::now() + STEP_TIMEOUT)
        };
        while prune()? >= u64::from(RECORDS_AT_ONCE) && Instant::now() < end {}
    }
    Ok(left)
}

/// Goes on until `end`, but always deals with at least one entry that is due.
fn expire_entries(store: &Store, end: Instant, timeout: Duration) -> Result<Left, StoreError> {
    let due = store
        .backend
        .open()
        .due(store.now(), ENTRIES_AT_ONCE, Instant::now() + timeout)?;
    if due.is_empty() {
        return Ok(Left::Nothing);
    }
    let transaction = Transaction::new(store, &Tenant::default());
    transaction.set_deadline(Instant::now() + timeout);
    let mut done = 0;
    for key in &due {
        expire_entry(&transaction, key)?;
        done += 1;
        if Instant::now() >= end {
            break;
        }
    }
    // After a conflict the entries are still due, and a later round takes them.
    let is_committed = transaction.commit_upkeep()?.is_none();
    let is_all = done == due.len() && due.len() < ENTRIES_AT_ONCE as usize;
    Ok(if is_all || !is_committed {
        Left::Nothing
    } else {
        Left::More
    })
}

fn expire_entry(transaction: &Transaction, key: &Key) -> Result<(), StoreError> {
    match expiry::expire(transaction, key) {
        // It is left as it is, but must not stand at the head of the line for ever.
        Err(error @ StoreError::Damaged { .. }) => {
            tracing::error!(%error, "an entry cannot expire");
            transaction.reschedule(key, Expiry::Never)
        }
        outcome => outcome,
    }
}

impl Store {
    /// Removes the records from before a time, and returns how many there were.
    ///
    /// It also removes all that has expired, and lets the store shrink. It works in short steps, with pauses for
    /// the decisions of other hosts.
    pub fn prune_records(&self, before: SystemTime) -> Result<u64, StoreError> {
        let pruning = Pruning {
            before: before.into(),
            namespace: None,
            limit: RECORDS_AT_ONCE,
        };
        let mut removed = 0;
        in_steps(|| {
            let count = self
                .backend
                .open()
                .prune(pruning.clone(), default_deadline())?;
            removed += count;
            Ok(count > 0)
        })?;
        in_steps(|| {
            Ok(expire_entries(self, Instant::now() + ROUND_TIME, STORE_TIMEOUT)? == Left::More)
        })?;
        in_steps(|| self.backend.open().shrink(default_deadline()))?;
        Ok(removed)
    }
}

/// Repeats a step while it says that there is more, and leaves the store free for half of the time.
fn in_steps(mut step: impl FnMut() -> Result<bool, StoreError>) -> Result<(), StoreError> {
    loop {
        let start = Instant::now();
        if !step()? {
            return Ok(());
        }
        std::thread::sleep(start.elapsed().max(MIN_PAUSE));
    }
}
