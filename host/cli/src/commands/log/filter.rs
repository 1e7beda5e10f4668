//! The options that choose records.

use std::time::SystemTime;

use callward::{Cause, RecordFilter, Verdict};
use clap::Args;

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
    /// Only from this time on: a time such as 2026-01-31T09:00:00Z, a day in UTC, or an age such as 2h
    #[arg(long, global = true, value_name = "TIME", value_parser = time)]
    since: Option<SystemTime>,
    /// Only from before this time
    #[arg(long, global = true, value_name = "TIME", value_parser = time)]
    until: Option<SystemTime>,
}

impl Filter {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(crate) fn records(&self) -> RecordFilter {
        let mut filter = RecordFilter::default();
        filter = self
            .session
            .as_deref()
            .into_iter()
            .fold(filter, RecordFilter::session);
        filter = self
            .tool
            .as_deref()
            .into_iter()
            .fold(filter, RecordFilter::tool);
        filter = self.result.into_iter().fold(filter, RecordFilter::result);
        filter = self.cause.into_iter().fold(filter, RecordFilter::cause);
        filter = self.since.into_iter().fold(filter, RecordFilter::since);
        self.until.into_iter().fold(filter, RecordFilter::until)
    }
}

pub(super) fn time(text: &str) -> Result<SystemTime, &'static str> {
    let age = || {
        Some(
            SystemTime::now()
                .checked_sub(humantime::parse_duration(text).ok()?)
                .unwrap_or(SystemTime::UNIX_EPOCH),
        )
    };
    let moment = [text, &format!("{text}T00:00:00Z")]
        .iter()
        .find_map(|text| humantime::parse_rfc3339_weak(text).ok());
    moment
        .or_else(age)
        .ok_or("write a time in UTC such as 2026-01-31T09:00:00Z, a day such as 2026-01-31, or an age such as 2h")
}
