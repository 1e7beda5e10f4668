//! Choosing records.

use std::time::SystemTime;

use super::Row;
use crate::mask::column;
use crate::time::Time;
use crate::verdict::{Cause, Verdict};

/// Which records [`Store::records`](crate::Store::records) returns. The default is all of them.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct RecordFilter {
    pub(crate) id: Option<String>,
    pub(crate) session: Option<String>,
    pub(crate) tool: Option<String>,
    pub(crate) result: Option<Verdict>,
    pub(crate) cause: Option<Cause>,
    pub(crate) since: Option<Time>,
    pub(crate) until: Option<Time>,
    pub(crate) after: u64,
    pub(crate) limit: Option<usize>,
    pub(crate) from_the_end: bool,
}

impl RecordFilter {
    /// Only the record with this id.
    pub fn id(self, id: &str) -> Self {
        Self {
            id: Some(id.to_owned()),
            ..self
        }
    }

    /// Only this session's.
    pub fn session(self, session: &str) -> Self {
        Self {
            session: Some(column(session).into_owned()),
            ..self
        }
    }

    /// Only this tool's: its name on any server, `server/name`, or `/name` for the runtime's own.
    pub fn tool(self, tool: &str) -> Self {
        Self {
            tool: Some(tool.to_owned()),
            ..self
        }
    }

    /// Only decisions with this result.
    pub fn result(self, result: Verdict) -> Self {
        Self {
            result: Some(result),
            ..self
        }
    }

    /// Only decisions with this cause.
    pub fn cause(self, cause: Cause) -> Self {
        Self {
            cause: Some(cause),
            ..self
        }
    }

    /// Only those from this time on.
    pub fn since(self, time: SystemTime) -> Self {
        Self {
            since: Some(time.into()),
            ..self
        }
    }

    /// Only those from before this time.
    pub fn until(self, time: SystemTime) -> Self {
        Self {
            until: Some(time.into()),
            ..self
        }
    }

    /// Only those after the record with this [sequence](crate::Record::sequence), to page through the log or follow it.
    pub fn after(self, sequence: u64) -> Self {
        Self {
            after: sequence,
            ..self
        }
    }

    /// Only the oldest `count` of those that match.
    pub fn first(self, count: usize) -> Self {
        Self {
            limit: Some(count),
            from_the_end: false,
            ..self
        }
    }

    /// Only the newest `count` of those that match.
    pub fn last(self, count: usize) -> Self {
        Self {
            limit: Some(count),
            from_the_end: true,
            ..self
        }
    }

    pub(crate) fn matches(&self, sequence: u64, row: &Row) -> bool {
        sequence > self.after
            && self.id.as_ref().is_none_or(|id| id == row.id.as_str())
            && self
                .session
                .as_ref()
                .is_none_or(|session| *session == row.session)
            && self.tool.as_ref().is_none_or(|tool| {
                *tool == row.tool || *tool == format!("{}/{}", row.server, row.tool)
            })
            && self.result.is_none_or(|result| Some(result) == row.result)
            && self.cause.is_none_or(|cause| Some(cause) == row.cause)
            && self.since.is_none_or(|since| row.time >= since)
            && self.until.is_none_or(|until| row.time < until)
    }
}
