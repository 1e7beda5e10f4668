//! `callward log`

mod filter;
mod list;
mod scenario;
mod show;
mod stats;

use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use callward::{Record, RecordFilter, Store};
use clap::{Args, Subcommand};

use crate::io::terminal::{self, Format};
use crate::io::time;
use crate::open::StoreOption;
pub(super) use filter::Filter;
use list::Listing;

/// How many records are fetched from the store at once.
const PAGE_SIZE: usize = 1000;

#[derive(Args)]
#[command(after_help = "\
Examples:
  callward log --result deny --since 2h
  callward log --session s1 --follow
  callward log --json > export.jsonl
  callward log prune --before 90d")]
pub(crate) struct Log {
    #[command(flatten)]
    store: StoreOption,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    filter: Filter,
    /// Only the newest N that match
    #[arg(long, short = 'n', value_name = "N")]
    last: Option<usize>,
    /// Keep running, and write new records as they come
    #[arg(long, short)]
    follow: bool,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Explain one decision
    Show { id: String },
    /// Write one decision as a scenario, to add to a NAME.test.toml file
    Scenario { id: String },
    /// Count decisions by result, cause, rule and tool
    Stats,
    /// Remove old records, and approvals that have expired. State stays
    Prune {
        /// A time such as 2026-01-31 or 2026-01-31T09:00:00Z, or an age such as 90d
        #[arg(long, value_name = "TIME", value_parser = time::parse)]
        before: SystemTime,
    },
}

impl Log {
    pub(super) fn run(self) -> Result<()> {
        let store = self.store.existing()?;
        match &self.action {
            None => self.list(&store),
            Some(Action::Show { id }) => self.show(&find_record(&store, id)?),
            Some(Action::Scenario { id }) => scenario::write(&find_record(&store, id)?),
            Some(Action::Stats) => self.stats(&store),
            Some(Action::Prune { before }) => self.prune(&store, *before),
        }
    }

    fn list(&self, store: &Store) -> Result<()> {
        let mut listing = Listing::new(store, self.filter.records(), &self.format);
        if let Some(count) = self.last {
            listing.skip_to_last(count)?;
        }
        if self.follow {
            listing.follow()
        } else {
            listing.write_new()
        }
    }

    fn show(&self, record: &Record) -> Result<()> {
        if self.format.is_json() {
            terminal::write_json(record)?;
        } else {
            show::write(record)?;
        }
        Ok(())
    }

    fn stats(&self, store: &Store) -> Result<()> {
        let stats = stats::collect(store, &self.filter.records())?;
        if self.format.is_json() {
            terminal::write_json(&stats)?;
        } else {
            stats::write_text(stats)?;
        }
        Ok(())
    }

    fn prune(&self, store: &Store, before: SystemTime) -> Result<()> {
        // A filter that was ignored here would remove far more than the person meant to.
        ensure!(
            self.filter.is_empty(),
            "Pruning goes by --before alone, and takes no other filter."
        );
        let removed = store.prune_records(before)?;
        let removed = terminal::count(removed as usize, "record", "records");
        terminal::note(format_args!("Removed {removed}."));
        Ok(())
    }
}

fn find_record(store: &Store, id: &str) -> Result<Record> {
    let mut records = store.records(&RecordFilter::default().id(id))?;
    records.pop().context("There is no record with that id.")
}

/// Visits the records that match a filter and come after a sequence number, oldest first.
///
/// They are fetched a page at a time, since the log may not fit in memory.
pub(super) fn each_record(
    store: &Store,
    filter: &RecordFilter,
    mut after: u64,
    mut visit: impl FnMut(&Record) -> Result<()>,
) -> Result<()> {
    loop {
        let page = store.records(&filter.clone().after(after).first(PAGE_SIZE))?;
        for record in &page {
            visit(record)?;
            after = record.sequence();
        }
        if page.len() < PAGE_SIZE {
            return Ok(());
        }
    }
}
