//! An index of the log, in the console's memory, for searching and counting.
//!
//! Indexes in the store would make every decision pay for pages that few people open. This one
//! costs them nothing. It is read from the newest record back, so recent pages are right at once,
//! and it then follows the log.

mod rows;

use std::time::{Duration, Instant};

use callward::{RecordFilter, Store, StoreError};
use parking_lot::{Mutex, RwLock, RwLockReadGuard};

pub(super) use rows::{Coverage, Row, Rows};

/// How many records are fetched at once.
const BATCH_SIZE: usize = 1000;
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// How often it looks for records that have been pruned.
const PRUNING_INTERVAL: Duration = Duration::from_secs(30);

pub(super) struct Index {
    store: Store,
    rows: RwLock<Rows>,
    /// The sequence number of the newest record that has been read, or `None` before any read.
    /// Whoever reads on from there holds this lock.
    newest: Mutex<Option<u64>>,
}

impl Index {
    pub(super) fn new(store: &Store) -> Self {
        Self {
            store: store.clone(),
            rows: RwLock::default(),
            newest: Mutex::default(),
        }
    }

    /// The rows, with the records that have just been written.
    pub(super) fn current(&self) -> Result<RwLockReadGuard<'_, Rows>, StoreError> {
        self.read_newer()?;
        Ok(self.rows.read())
    }

    /// Reads the log, and then follows it for ever.
    pub(super) fn keep_up(&self) {
        let mut last_pruning = Instant::now();
        loop {
            // A failure is tried again. Each page that is opened meanwhile meets it and shows it.
            let has_more = self
                .read_newer()
                .and_then(|more| Ok(self.read_older()? || more));
            if last_pruning.elapsed() > PRUNING_INTERVAL {
                self.drop_pruned();
                last_pruning = Instant::now();
            }
            if has_more != Ok(true) {
                std::thread::sleep(POLL_INTERVAL);
            }
        }
    }

    /// Reads one batch from the end of the log, and returns whether there may be more.
    fn read_newer(&self) -> Result<bool, StoreError> {
        let mut newest = self.newest.lock();
        let filter = match *newest {
            Some(sequence) => RecordFilter::default().after(sequence).first(BATCH_SIZE),
            None => RecordFilter::default().last(BATCH_SIZE),
        };
        let records = self.store.records(&filter)?;
        let is_full_batch = records.len() == BATCH_SIZE;
        if let Some(last) = records.last() {
            let mut rows = self.rows.write();
            rows.append(&records);
            if newest.is_none() && is_full_batch {
                rows.coverage = Coverage::Growing;
            }
            *newest = Some(last.sequence());
        }
        Ok(is_full_batch)
    }

    /// Reads one batch from before the oldest row, and returns whether there may be more.
    fn read_older(&self) -> Result<bool, StoreError> {
        let Some(oldest) = self.rows.read().unread_before() else {
            return Ok(false);
        };
        let filter = RecordFilter::default().before(oldest).last(BATCH_SIZE);
        let records = self.store.records(&filter)?;
        self.rows.write().prepend(&records);
        Ok(true)
    }

    /// Drops the rows of records that have been pruned. Each namespace loses its oldest first.
    pub(super) fn drop_pruned(&self) {
        let namespaces = self.rows.read().sequences_by_namespace();
        for (namespace, sequences) in namespaces {
            // A record that cannot be looked up just now stays, until the next time.
            let is_gone = |sequence: &u64| {
                let filter = RecordFilter::default().sequences([*sequence]);
                self.store
                    .records(&filter)
                    .is_ok_and(|found| found.is_empty())
            };
            if !sequences.first().is_some_and(is_gone) {
                continue;
            }
            let gone = sequences.partition_point(is_gone);
            if let Some(last_gone) = sequences.iter().take(gone).next_back() {
                self.rows.write().drop_up_to(&namespace, *last_gone);
            }
        }
    }
}
