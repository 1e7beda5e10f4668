//! Chooses records from the log.

use std::time::SystemTime;

use super::Row;
use crate::mask::column;
use crate::time::Time;
use crate::verdict::{Cause, Verdict};

/// Says which records [`Store::records`](crate::Store::records) returns.
///
/// The default matches every record. Each method adds a condition, and a record must meet them
/// all. Calling a method again replaces its condition.
///
/// # Examples
///
/// The last ten denials of one tool:
///
/// ```
/// use callward::{RecordFilter, Store, Verdict};
///
/// # let store = Store::memory();
/// let filter = RecordFilter::default().tool("Bash").result(Verdict::Deny).last(10);
/// let denials = store.records(&filter)?;
/// # Ok::<(), callward::StoreError>(())
/// ```
///
/// The whole log, a page at a time:
///
/// ```
/// use callward::{RecordFilter, Store};
///
/// # let store = Store::memory();
/// let mut filter = RecordFilter::default().first(1000);
/// loop {
///     let page = store.records(&filter)?;
///     let Some(last) = page.last() else { break };
///     filter = filter.after(last.sequence());
///     println!("{} more records", page.len());
/// }
/// # Ok::<(), callward::StoreError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct RecordFilter {
    pub(super) id: Option<String>,
    pub(super) session: Option<String>,
    pub(super) tool: Option<String>,
    pub(super) result: Option<Verdict>,
    pub(super) cause: Option<Cause>,
    pub(super) since: Option<Time>,
    pub(super) until: Option<Time>,
    pub(super) after: u64,
    pub(super) before: Option<u64>,
    pub(super) sequences: Option<Vec<u64>>,
    pub(super) limit: Option<usize>,
    /// Whether `limit` keeps the newest of the matches, and not the oldest.
    pub(super) from_the_end: bool,
}

impl RecordFilter {
    /// Matches only the record with this [id](crate::Record::id).
    pub fn id(mut self, id: &str) -> Self {
        self.id = Some(id.to_owned());
        self
    }

    /// Matches only the records of this session.
    pub fn session(mut self, session: &str) -> Self {
        // The log holds the session's name masked and shortened, so that is what to look for.
        self.session = Some(column(session).into_owned());
        self
    }

    /// Matches only the records about this tool.
    ///
    /// `name` means a tool of that name on any server, `server/name` the one on that server, and
    /// `/name` the runtime's own. There are no wildcards.
    pub fn tool(mut self, tool: &str) -> Self {
        self.tool = Some(tool.to_owned());
        self
    }

    /// Matches only decisions with this result.
    pub fn result(mut self, result: Verdict) -> Self {
        self.result = Some(result);
        self
    }

    /// Matches only decisions with this cause.
    pub fn cause(mut self, cause: Cause) -> Self {
        self.cause = Some(cause);
        self
    }

    /// Matches only records that were made at or after this time, to the millisecond.
    pub fn since(mut self, time: SystemTime) -> Self {
        self.since = Some(time.into());
        self
    }

    /// Matches only records that were made before this time, to the millisecond.
    pub fn until(mut self, time: SystemTime) -> Self {
        self.until = Some(time.into());
        self
    }

    /// Matches only records after the one with this [sequence number](crate::Record::sequence).
    ///
    /// Use it to page through the log, or to follow it. The default, 0, is before every record.
    pub fn after(mut self, sequence: u64) -> Self {
        self.after = sequence;
        self
    }

    /// Matches only records before the one with this sequence number.
    ///
    /// With [`last`](Self::last), it pages through the log from its end.
    pub fn before(mut self, sequence: u64) -> Self {
        self.before = Some(sequence);
        self
    }

    /// Matches only the records that have one of these sequence numbers.
    pub fn sequences(mut self, sequences: impl IntoIterator<Item = u64>) -> Self {
        self.sequences = Some(sequences.into_iter().collect());
        self
    }

    /// Keeps only the oldest `count` of the matches. By default there is no limit.
    ///
    /// It replaces an earlier [`last`](Self::last).
    pub fn first(mut self, count: usize) -> Self {
        self.limit = Some(count);
        self.from_the_end = false;
        self
    }

    /// Keeps only the newest `count` of the matches. They are still returned oldest first.
    ///
    /// It replaces an earlier [`first`](Self::first).
    pub fn last(mut self, count: usize) -> Self {
        self.limit = Some(count);
        self.from_the_end = true;
        self
    }

    /// Whether a record meets every condition. The limit is applied afterwards.
    pub(super) fn matches(&self, sequence: u64, row: &Row) -> bool {
        let is_id = |id: &String| id == row.id.as_str();
        let is_session = |session: &String| *session == row.session;
        let is_tool = |tool: &String| {
            let with_server = || format!("{}/{}", row.server, row.tool);
            *tool == row.tool || *tool == with_server()
        };
        let is_listed = |sequences: &Vec<u64>| sequences.contains(&sequence);
        sequence > self.after
            && self.before.is_none_or(|before| sequence < before)
            && self.sequences.as_ref().is_none_or(is_listed)
            && self.id.as_ref().is_none_or(is_id)
            && self.session.as_ref().is_none_or(is_session)
            && self.tool.as_ref().is_none_or(is_tool)
            && self.result.is_none_or(|result| Some(result) == row.result)
            && self.cause.is_none_or(|cause| Some(cause) == row.cause)
            && self.since.is_none_or(|since| row.time >= since)
            && self.until.is_none_or(|until| row.time < until)
    }
}
