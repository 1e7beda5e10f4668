//! `callward log stats`

use std::io::{self, Write};

use anyhow::Result;
use callward::{RecordFilter, Store};

use super::each_record;
use crate::io::terminal::{self, Safe};
use crate::recorded::outline::Outline;
use crate::recorded::stats::{Counter, Stats, Table, in_words, ranked, total};

/// How many rows of each table are shown to a person. JSON has them all.
const MAX_ROWS: usize = 15;

/// Counts the records that match a filter.
pub(super) fn collect(store: &Store, filter: &RecordFilter) -> Result<Stats> {
    let mut counter = Counter::default();
    each_record(store, filter, 0, |record| {
        counter.add(&Outline::of(record), 1);
        Ok(())
    })?;
    Ok(counter.finish())
}

pub(super) fn write_text(stats: Stats) -> io::Result<()> {
    let mut out = terminal::out();
    let decisions = terminal::count(stats.decisions, "decision", "decisions");
    writeln!(out, "{decisions}: {}", Safe(in_words(&stats.results)))?;
    writeln!(out, "Causes: {}", Safe(in_words(&stats.causes)))?;
    let (always_approved, rejected) = stats
        .answers
        .into_iter()
        .partition(|(rule, _)| stats.always_approved.contains(rule));
    let tables = [
        ("By rule", stats.rules),
        ("By tool", stats.tools),
        ("Masked or otherwise changed", stats.changed),
        ("What monitored policies would have done", stats.monitored),
        ("Asks that people always approve", always_approved),
        ("Asks that people have rejected", rejected),
    ];
    for (title, table) in &tables {
        if !table.is_empty() {
            write_table(&mut out, title, table)?;
        }
    }
    Ok(())
}

/// Writes the rows with the highest totals.
fn write_table(out: &mut impl Write, title: &str, table: &Table) -> io::Result<()> {
    let rows = ranked(table);
    terminal::write_heading(out, title)?;
    for (name, counts) in rows.iter().take(MAX_ROWS) {
        let total = total(counts);
        writeln!(
            out,
            "{total:>8}  {}  ({})",
            Safe(name),
            Safe(in_words(counts))
        )?;
    }
    if rows.len() > MAX_ROWS {
        let more = rows.len() - MAX_ROWS;
        writeln!(out, "          and {more} more, which --json lists")?;
    }
    Ok(())
}
