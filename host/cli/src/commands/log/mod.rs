//! `callward log`

mod filter;
mod show;
mod stats;

use std::io::{self, Write};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use callward::{Record, RecordFilter, Store, StoreError};
use clap::{Args, Subcommand};
use serde_json::Value;

use crate::io::terminal::{self, BOLD, DIM, Format, Safe, colour};
use crate::open::StoreOption;
pub(super) use filter::Filter;

const PAGE: usize = 1000;
const FOLLOW_EVERY: Duration = Duration::from_millis(200);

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
        #[arg(long, value_name = "TIME", value_parser = filter::time)]
        before: SystemTime,
    },
}

impl Log {
    pub(super) fn run(self) -> Result<()> {
        let store = self.store.existing()?;
        let record = |id| {
            store
                .records(&RecordFilter::default().id(id))?
                .pop()
                .context("There is no record with that id.")
        };
        match &self.action {
            None => self.list(&store),
            Some(Action::Show { id }) if self.format.is_json() => {
                Ok(terminal::write_json(&record(id)?)?)
            }
            Some(Action::Show { id }) => Ok(show::explain(&record(id)?)?),
            Some(Action::Scenario { id }) => show::scenario(&record(id)?),
            Some(Action::Stats) => {
                let mut stats = stats::Stats::default();
                each_record(&store, &self.filter.records(), 0, |record| {
                    stats.add(record.json());
                    Ok(())
                })?;
                Ok(stats.write(self.format.is_json())?)
            }
            Some(Action::Prune { before }) => {
                anyhow::ensure!(
                    self.filter.is_empty(),
                    "Pruning goes by --before alone, and takes no other filter."
                );
                let removed = store.prune_records(*before)? as usize;
                terminal::note(format_args!(
                    "Removed {}.",
                    terminal::count(removed, "record", "records")
                ));
                Ok(())
            }
        }
    }

    fn list(&self, store: &Store) -> Result<()> {
        let filter = self.filter.records();
        // With --last, start after the record before those.
        let window = self
            .last
            .map(|count| store.records(&filter.clone().last(count.saturating_add(1))))
            .transpose()?;
        let mut after = window
            .filter(|window| Some(window.len()) > self.last)
            .and_then(|window| Some(window.first()?.sequence()))
            .unwrap_or(0);
        let mut is_out_of_reach = false;
        loop {
            let outcome = self.write_new(store, &filter, &mut after);
            match outcome.as_ref().map_err(anyhow::Error::downcast_ref) {
                Ok(()) if self.follow => is_out_of_reach = false,
                Err(Some(error @ StoreError::Unavailable { .. })) if self.follow => {
                    if !std::mem::replace(&mut is_out_of_reach, true) {
                        terminal::note(format_args!("{} Waiting for it.", Safe(error)));
                    }
                }
                _ => return outcome,
            }
            std::thread::sleep(FOLLOW_EVERY);
        }
    }

    /// Writes the records that match from `after` on, and moves that past all that were searched.
    fn write_new(&self, store: &Store, filter: &RecordFilter, after: &mut u64) -> Result<()> {
        let newest = store.records(&RecordFilter::default().after(*after).last(1))?;
        let Some(end) = newest.last().map(Record::sequence) else {
            return Ok(());
        };
        each_record(store, filter, *after, |record| {
            *after = record.sequence();
            Ok(if self.format.is_json() {
                terminal::write_json(record)
            } else {
                write_line(record)
            }?)
        })?;
        *after = end.max(*after);
        Ok(())
    }
}

/// Visits the records after a sequence number, a page at a time.
pub(super) fn each_record(
    store: &Store,
    filter: &RecordFilter,
    mut after: u64,
    mut visit: impl FnMut(&Record) -> Result<()>,
) -> Result<()> {
    loop {
        let page = store.records(&filter.clone().after(after).first(PAGE))?;
        page.iter().try_for_each(&mut visit)?;
        after = page.last().map_or(after, Record::sequence);
        if page.len() < PAGE {
            return Ok(());
        }
    }
}

fn write_line(record: &Record) -> io::Result<()> {
    let text = |key| record.json().get(key).and_then(Value::as_str);
    let word = text("result")
        .or(text("action"))
        .or(text("outcome"))
        .unwrap_or_default();
    let tool = record.tool().map(|tool| tool.to_string());
    let what: Vec<_> = text("type").into_iter().chain(tool.as_deref()).collect();
    let detail = match record.kind() {
        "answer" => text("approval")
            .into_iter()
            .chain(text("by").into_iter().flat_map(|by| ["by", by]))
            .collect::<Vec<_>>()
            .join(" "),
        "call" if record.json().get("ran") == Some(&Value::Bool(true)) => "the tool ran".to_owned(),
        "call" => "the tool did not run".to_owned(),
        "unreadable" => format!(
            "record number {} is damaged, and cannot be read",
            record.sequence()
        ),
        _ => record
            .json()
            .get("data")
            .map(terminal::gist)
            .unwrap_or_default(),
    };
    let why: Vec<_> = ["cause", "policy", "rule"]
        .into_iter()
        .filter_map(text)
        .collect();
    let style = colour(record.result());
    writeln!(
        terminal::out(),
        "{DIM}{} {}{DIM:#}  {style}{:<7}{style:#}  {}  {BOLD}{}{BOLD:#}  {}  {DIM}{}{DIM:#}",
        terminal::time(record.time()),
        Safe(record.id()),
        Safe(word),
        Safe(record.session()),
        Safe(what.join(" ")),
        Safe(detail),
        Safe(why.join(" ")),
    )
}
