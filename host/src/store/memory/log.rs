//! The log in memory, which drops its oldest records to make room for new ones.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::OVERHEAD_BYTES;
use crate::store::backend::RawRecord;
use crate::store::{Pruning, RecordFilter, Row};

pub(super) struct Log {
    /// How many bytes the records may take. The newest is kept even if it alone takes more.
    capacity: usize,
    contents: Mutex<Contents>,
}

#[derive(Default)]
struct Contents {
    /// The oldest first.
    records: VecDeque<Logged>,
    bytes: usize,
    last_sequence: u64,
}

#[derive(Clone)]
struct Logged {
    sequence: u64,
    /// It is shared, so that a reader can search without holding the lock.
    row: Arc<Row>,
}

impl Log {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            capacity,
            contents: Mutex::default(),
        }
    }

    pub(super) fn append(&self, row: Row) {
        let row = Arc::new(row);
        let mut contents = self.contents.lock();
        contents.bytes += record_size(&row);
        while contents.bytes > self.capacity
            && let Some(oldest) = contents.records.pop_front()
        {
            contents.bytes -= record_size(&oldest.row);
        }
        contents.last_sequence += 1;
        let sequence = contents.last_sequence;
        contents.records.push_back(Logged { sequence, row });
    }

    /// The records that match, oldest first.
    pub(super) fn search(&self, filter: &RecordFilter) -> Vec<RawRecord> {
        let mut found = self.records_after(filter.after);
        found.retain(|logged| filter.matches(logged.sequence, &logged.row));
        if let Some(limit) = filter.limit {
            if filter.from_the_end {
                found.drain(..found.len().saturating_sub(limit));
            } else {
                found.truncate(limit);
            }
        }
        let to_raw = |Logged { sequence, row }| RawRecord {
            sequence,
            json: row.json.clone(),
        };
        found.into_iter().map(to_raw).collect()
    }

    /// Removes old records, and returns how many. The log is small, so all of it is searched.
    pub(super) fn prune(&self, pruning: &Pruning) -> u32 {
        let Contents { records, bytes, .. } = &mut *self.contents.lock();
        let mut removed = 0;
        records.retain(|Logged { row, .. }| {
            if removed == pruning.limit || !is_to_be_pruned(row, pruning) {
                return true;
            }
            *bytes -= record_size(row);
            removed += 1;
            false
        });
        removed
    }

    fn records_after(&self, sequence: u64) -> Vec<Logged> {
        let records = &self.contents.lock().records;
        let start = records.partition_point(|logged| logged.sequence <= sequence);
        records.range(start..).cloned().collect()
    }
}

fn is_to_be_pruned(row: &Row, pruning: &Pruning) -> bool {
    let namespace = pruning.namespace.as_ref();
    row.time < pruning.before && namespace.is_none_or(|namespace| *namespace == row.namespace)
}

fn record_size(row: &Row) -> usize {
    row.json.capacity() + row.session.len() + row.tool.len() + row.server.len() + OVERHEAD_BYTES
}
