//! The index's rows. Each is a few words, and shares its texts with the rows that are like it.

use std::collections::{HashMap, HashSet, VecDeque};
use std::hash::Hash;
use std::sync::Arc;
use std::time::SystemTime;

use callward::Record;

use crate::recorded;
use crate::recorded::outline::{AnswerOutline, Outline, OutlineKind};

const MAX_ROWS: usize = 5_000_000;
/// The most sources and outlines that differ, which is what takes memory besides the rows.
const MAX_DISTINCT: usize = 500_000;

pub(crate) struct Row {
    pub(crate) sequence: u64,
    pub(crate) time: SystemTime,
    pub(crate) source: Arc<Source>,
    pub(crate) outline: Arc<Outline>,
}

/// Whose record it is.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Source {
    namespace: String,
    pub(crate) session: String,
    pub(crate) actor: String,
}

/// How much of the log the rows stand for.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Coverage {
    #[default]
    Whole,
    /// Older records are still being read.
    Growing,
    /// The log is past the index's limits, so its oldest records are left out.
    Newest,
}

#[derive(Default)]
pub(crate) struct Rows {
    /// The oldest first.
    rows: VecDeque<Row>,
    sources: HashSet<Arc<Source>>,
    outlines: HashSet<Arc<Outline>>,
    pub(crate) coverage: Coverage,
}

impl Rows {
    /// The oldest first.
    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = &Row> {
        self.rows.iter()
    }

    pub(crate) fn len(&self) -> usize {
        self.rows.len()
    }

    /// Each outline, with about how many rows have it.
    pub(crate) fn outlines(&self) -> impl Iterator<Item = (&Outline, usize)> {
        let outlines = self.outlines.iter();
        outlines.map(|outline| (&**outline, Arc::strong_count(outline)))
    }

    /// What was last done about an approval.
    pub(crate) fn last_answer(&self, approval: &str) -> Option<(&Row, &AnswerOutline)> {
        self.iter().rev().find_map(|row| match &row.outline.kind {
            OutlineKind::Answer(answer) if answer.approval == approval => Some((row, answer)),
            _ => None,
        })
    }

    /// The sequence number before which there are records still to be read.
    pub(super) fn unread_before(&self) -> Option<u64> {
        let oldest = self.rows.front().map_or(0, |row| row.sequence);
        (self.coverage == Coverage::Growing).then_some(oldest)
    }

    pub(super) fn append(&mut self, records: &[Record]) {
        for record in records {
            let row = self.row_of(record);
            self.rows.push_back(row);
        }
        // A tenth goes at once, so that this is seldom done.
        while self.is_full() {
            self.rows.drain(..self.rows.len().div_ceil(10));
            self.drop_unused_texts();
            self.coverage = Coverage::Newest;
        }
    }

    /// Adds the records before the oldest row. None means that the log's start has been reached.
    pub(super) fn prepend(&mut self, records: &[Record]) {
        if self.coverage != Coverage::Growing {
            return;
        }
        for record in records.iter().rev() {
            let row = self.row_of(record);
            self.rows.push_front(row);
        }
        if records.is_empty() {
            self.coverage = Coverage::Whole;
        } else if self.is_full() {
            self.coverage = Coverage::Newest;
        }
    }

    /// The sequence numbers of each namespace's rows, in order.
    pub(super) fn sequences_by_namespace(&self) -> Vec<(String, Vec<u64>)> {
        let mut namespaces: HashMap<&str, Vec<u64>> = HashMap::new();
        for row in &self.rows {
            let sequences = namespaces.entry(&row.source.namespace).or_default();
            sequences.push(row.sequence);
        }
        let owned = |(name, sequences): (&str, _)| (name.to_owned(), sequences);
        namespaces.into_iter().map(owned).collect()
    }

    pub(super) fn drop_up_to(&mut self, namespace: &str, last: u64) {
        self.rows
            .retain(|row| row.sequence > last || row.source.namespace != namespace);
        self.drop_unused_texts();
    }

    fn row_of(&mut self, record: &Record) -> Row {
        let source = Source {
            namespace: recorded::namespace(record.json()).to_owned(),
            session: record.session().to_owned(),
            actor: recorded::actor(record.json()).to_owned(),
        };
        Row {
            sequence: record.sequence(),
            time: record.time(),
            source: share(&mut self.sources, source),
            outline: share(&mut self.outlines, Outline::of(record)),
        }
    }

    fn is_full(&self) -> bool {
        self.rows.len() > MAX_ROWS || self.sources.len() + self.outlines.len() > MAX_DISTINCT
    }

    fn drop_unused_texts(&mut self) {
        self.sources.retain(|source| Arc::strong_count(source) > 1);
        self.outlines
            .retain(|outline| Arc::strong_count(outline) > 1);
    }
}

/// The one copy of a value that the set holds.
fn share<T: Eq + Hash>(set: &mut HashSet<Arc<T>>, value: T) -> Arc<T> {
    if let Some(shared) = set.get(&value) {
        return Arc::clone(shared);
    }
    let shared = Arc::new(value);
    set.insert(Arc::clone(&shared));
    shared
}
