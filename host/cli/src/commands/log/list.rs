//! `callward log`, with no subcommand: one line for each record.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::Result;
use callward::{Record, RecordFilter, Store, StoreError};

use super::each_record;
use crate::io::terminal::{self, BOLD, DIM, Format, Safe, colour};
use crate::recorded::summary::Summary;

/// How often `--follow` looks for new records.
const POLL_INTERVAL: Duration = Duration::from_millis(200);

/// Writes the records that match a filter, and remembers how far it has got.
pub(super) struct Listing<'a> {
    store: &'a Store,
    filter: RecordFilter,
    format: &'a Format,
    /// The sequence number of the last record that has been written or passed over.
    after: u64,
}

impl<'a> Listing<'a> {
    /// A listing that starts at the beginning of the log.
    pub(super) fn new(store: &'a Store, filter: RecordFilter, format: &'a Format) -> Self {
        Self {
            store,
            filter,
            format,
            after: 0,
        }
    }

    /// Passes over all but the newest `count` records that match.
    pub(super) fn skip_to_last(&mut self, count: usize) -> Result<()> {
        // One more is fetched, to find the record that the listing starts after.
        let one_more = self.filter.clone().last(count.saturating_add(1));
        let newest = self.store.records(&one_more)?;
        if newest.len() > count
            && let Some(before) = newest.first()
        {
            self.after = before.sequence();
        }
        Ok(())
    }

    /// Writes the records that match and have not been written yet.
    pub(super) fn write_new(&mut self) -> Result<()> {
        let unseen = RecordFilter::default().after(self.after);
        let Some(newest) = self.store.records(&unseen.last(1))?.pop() else {
            return Ok(());
        };
        each_record(self.store, &self.filter, self.after, |record| {
            self.after = record.sequence();
            if self.format.is_json() {
                terminal::write_json(record)?;
            } else {
                write_line(record)?;
            }
            Ok(())
        })?;
        // The records that did not match need not be searched again.
        self.after = self.after.max(newest.sequence());
        Ok(())
    }

    /// Writes records as they come, until an error. A store that is out of reach is waited for.
    pub(super) fn follow(&mut self) -> Result<()> {
        let mut is_waiting = false;
        loop {
            if let Err(error) = self.write_new() {
                let Some(outage @ StoreError::Unavailable { .. }) = error.downcast_ref() else {
                    return Err(error);
                };
                if !is_waiting {
                    terminal::note(format_args!("{} Waiting for it.", Safe(outage)));
                }
                is_waiting = true;
            } else {
                is_waiting = false;
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }
}

fn write_line(record: &Record) -> io::Result<()> {
    let summary = Summary::of(record);
    let subject = match (summary.phase, record.tool()) {
        (phase, None) => phase.to_owned(),
        ("", Some(tool)) => tool.to_string(),
        (phase, Some(tool)) => format!("{phase} {tool}"),
    };
    let style = colour(record.result());
    writeln!(
        terminal::out(),
        "{DIM}{} {}{DIM:#}  {style}{:<7}{style:#}  {}  {BOLD}{}{BOLD:#}  {}  {DIM}{}{DIM:#}",
        terminal::time(record.time()),
        Safe(record.id()),
        Safe(summary.outcome),
        Safe(record.session()),
        Safe(subject),
        Safe(summary.detail),
        Safe(summary.why),
    )
}
