//! Keeps a store small: removes what has expired, and the records that are past their retention.
//!
//! A hook lives for one decision, so there is no thread for this. Decisions do it, a little at a
//! time.

use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant, SystemTime};

use crate::approval::expiry;
use crate::deadline::Deadline;
use crate::folder::HostSettings;
use crate::store::{
    Commit, Expiry, Key, Pruning, STORE_TIMEOUT, Store, StoreError, Tenant, Transaction,
    default_deadline,
};

/// A host does a round of upkeep this often at most, unless expired entries are left.
const INTERVAL_MILLIS: u64 = 1000;
/// One round starts no more work after this long.
const ROUND_TIME: Duration = Duration::from_millis(20);
/// How long one step of a round waits for a store that is busy.
const STEP_TIMEOUT: Duration = Duration::from_millis(250);
const ENTRIES_PER_STEP: u32 = 64;
const RECORDS_PER_STEP: u32 = 500;
/// The least pause between the steps of a long prune, so that other processes get the store.
const MIN_PAUSE: Duration = Duration::from_millis(5);

/// Knows when one host's next round of upkeep is due.
#[derive(Default)]
pub(super) struct Upkeep {
    /// In milliseconds on the store's clock. Zero makes the next decision do a round.
    last_round: AtomicI64,
}

/// Whether a step left work that could be done at once.
#[derive(PartialEq)]
enum Remaining {
    Nothing,
    More,
}

impl Remaining {
    fn more_if(is_more: bool) -> Self {
        if is_more { Self::More } else { Self::Nothing }
    }
}

impl Upkeep {
    /// Does a round, if one is due.
    ///
    /// A failure is only logged. The decision that follows finds out whether the store works.
    pub(super) fn run_if_due(&self, store: &Store, settings: &HostSettings) {
        if !self.claim_round(store.now().millis()) {
            return;
        }
        match round(store, settings) {
            Ok(Remaining::Nothing) => {}
            Ok(Remaining::More) => self.last_round.store(0, Ordering::Relaxed),
            Err(error) => tracing::warn!(%error, "the store's upkeep was put off"),
        }
    }

    /// Whether a round is due, and this thread is the one to do it.
    fn claim_round(&self, now: i64) -> bool {
        let last = self.last_round.load(Ordering::Relaxed);
        // The clock may have been set back, so the distance counts in both directions.
        if now.abs_diff(last) < INTERVAL_MILLIS {
            return false;
        }
        self.last_round
            .compare_exchange(last, now, Ordering::Relaxed, Ordering::Relaxed)
            .is_ok()
    }
}

/// Returns whether expired entries are left. Old records can wait, since they cannot fill a store.
fn round(store: &Store, settings: &HostSettings) -> Result<Remaining, StoreError> {
    let end = Instant::now() + ROUND_TIME;
    let remaining = expire_entries(store, end, STEP_TIMEOUT)?;
    let Some(retention) = settings.retention else {
        return Ok(remaining);
    };
    let pruning = Pruning {
        before: store.now().before(retention),
        namespace: Some(settings.tenant.namespace.clone()),
        limit: RECORDS_PER_STEP,
    };
    loop {
        let deadline = Instant::now() + STEP_TIMEOUT;
        let removed = store.backend.enter().prune(pruning.clone(), deadline)?;
        if removed < u64::from(RECORDS_PER_STEP) || Instant::now() >= end {
            return Ok(remaining);
        }
    }
}

/// Goes on until `end`, but always deals with at least one entry that is due.
fn expire_entries(store: &Store, end: Instant, timeout: Duration) -> Result<Remaining, StoreError> {
    let deadline = Instant::now() + timeout;
    let due = store
        .backend
        .enter()
        .due(store.now(), ENTRIES_PER_STEP, deadline)?;
    if due.is_empty() {
        return Ok(Remaining::Nothing);
    }
    let transaction = Transaction::until(store, &Tenant::default(), Deadline::after(timeout));
    let mut done = 0;
    for key in &due {
        expire_entry(&transaction, key)?;
        done += 1;
        if Instant::now() >= end {
            break;
        }
    }
    match transaction.commit_upkeep()? {
        Commit::Done => {
            let was_full_step = due.len() >= ENTRIES_PER_STEP as usize;
            Ok(Remaining::more_if(done < due.len() || was_full_step))
        }
        // The entries are still due, and a later round takes them.
        Commit::Conflict(_) => Ok(Remaining::Nothing),
    }
}

fn expire_entry(transaction: &Transaction, key: &Key) -> Result<(), StoreError> {
    match expiry::expire(transaction, key) {
        // The entry is left as it is, but it must not be the first that is due for ever.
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
    /// It also removes all that has expired, and lets the store shrink. It works in short steps,
    /// with pauses for the decisions of other hosts.
    ///
    /// # Errors
    ///
    /// Fails if the store cannot be written. What was removed by then stays removed.
    pub fn prune_records(&self, before: SystemTime) -> Result<u64, StoreError> {
        let pruning = Pruning {
            before: before.into(),
            namespace: None,
            limit: RECORDS_PER_STEP,
        };
        let mut total = 0;
        in_steps(|| {
            let backend = self.backend.enter();
            let removed = backend.prune(pruning.clone(), default_deadline())?;
            total += removed;
            Ok(Remaining::more_if(removed > 0))
        })?;
        in_steps(|| expire_entries(self, Instant::now() + ROUND_TIME, STORE_TIMEOUT))?;
        in_steps(|| {
            let can_shrink_more = self.backend.enter().shrink(default_deadline())?;
            Ok(Remaining::more_if(can_shrink_more))
        })?;
        Ok(total)
    }
}

/// Repeats a step while it leaves more to do, and leaves the store free for half of the time.
fn in_steps(mut step: impl FnMut() -> Result<Remaining, StoreError>) -> Result<(), StoreError> {
    loop {
        let start = Instant::now();
        if step()? == Remaining::Nothing {
            return Ok(());
        }
        std::thread::sleep(start.elapsed().max(MIN_PAUSE));
    }
}
