//! The options that choose records.

use std::time::SystemTime;

use callward::{Cause, RecordFilter, Verdict};
use clap::Args;

use crate::io::time;

#[derive(Args, Default, PartialEq)]
pub(crate) struct Filter {
    /// Only this session's records
    #[arg(long, global = true)]
    session: Option<String>,
    /// Only this tool's: NAME or SERVER/NAME
    #[arg(long, global = true)]
    tool: Option<String>,
    /// Only decisions with this result: allow, ask or deny
    #[arg(long, global = true)]
    result: Option<Verdict>,
    /// Only decisions with this cause, such as policy, rejected or timeout
    #[arg(long, global = true)]
    cause: Option<Cause>,
    /// Only from this time on: a time such as 2026-01-31T09:00:00Z, a day in UTC, or an age such
    /// as 2h
    #[arg(long, global = true, value_name = "TIME", value_parser = time::parse)]
    since: Option<SystemTime>,
    /// Only from before this time
    #[arg(long, global = true, value_name = "TIME", value_parser = time::parse)]
    until: Option<SystemTime>,
}

impl Filter {
    /// Whether no option was given.
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The same choice, as the store takes it.
    pub(crate) fn records(&self) -> RecordFilter {
        let mut filter = RecordFilter::default();
        if let Some(session) = &self.session {
            filter = filter.session(session);
        }
        if let Some(tool) = &self.tool {
            filter = filter.tool(tool);
        }
        if let Some(result) = self.result {
            filter = filter.result(result);
        }
        if let Some(cause) = self.cause {
            filter = filter.cause(cause);
        }
        if let Some(time) = self.since {
            filter = filter.since(time);
        }
        if let Some(time) = self.until {
            filter = filter.until(time);
        }
        filter
    }
}
