//! The overview's tables: the rules and policies with the highest counts.

use super::totals::Totals;
use crate::console::text;
use crate::recorded::stats::{Counts, Table, in_words, ranked, total};

const MAX_ROWS: usize = 8;

/// The top of one table.
pub(super) struct Ranking {
    pub(super) title: &'static str,
    pub(super) explanation: &'static str,
    pub(super) when_empty: &'static str,
    pub(super) rows: Vec<Ranked>,
    pub(super) more: usize,
}

pub(super) struct Ranked {
    pub(super) name: String,
    pub(super) link: String,
    pub(super) count: usize,
    /// In percent of the first row's count.
    pub(super) share: usize,
    /// What the count is made of, such as `2 ASK, 1 DENY`.
    pub(super) parts: String,
}

/// `since` is the start of the period, for the links to the records.
pub(super) fn of(totals: &Totals, since: &str) -> Vec<Ranking> {
    let stats = &totals.stats;
    let top = |table: &Table, result: &str| top_rows(table, since, result);
    let mut always_approved = stats.answers.clone();
    always_approved.retain(|rule, _| stats.always_approved.binary_search(rule).is_ok());
    let mut changed = stats.changed.clone();
    changed.extend(totals.masked_records.clone());
    vec![
        Ranking::new(
            "Rules that ask most",
            "Each time that a rule stopped a step until a person answered.",
            "No rule asked.",
            top(&totals.asking, "ASK"),
        ),
        Ranking::new(
            "Always approved",
            "Nobody has said no to these rules. They may ask too much.",
            "No rule has had only approvals.",
            top(&always_approved, ""),
        ),
        Ranking::new(
            "Rules that deny most",
            "With the calls that a person rejected, under the rule that asked.",
            "Nothing was denied.",
            top(&only(&stats.rules, |word| word == "DENY"), "DENY"),
        ),
        Ranking::new(
            "What monitors would have done",
            "A policy in monitor mode is recorded, and not enforced.",
            "No monitored policy would have stopped anything.",
            top(&only(&stats.monitored, |word| word != "ALLOW"), ""),
        ),
        Ranking::new(
            "Secrets masked, and other changes",
            "A policy changes what goes ahead. The log also hides secrets that went ahead.",
            "Nothing was masked or changed.",
            top(&changed, ""),
        ),
        Ranking::new(
            "Faults",
            "A policy or the host failed. That denies, unless it is a monitor or fails open.",
            "Nothing failed.",
            top(&totals.faults, ""),
        ),
    ]
}

impl Ranking {
    fn new(
        title: &'static str,
        explanation: &'static str,
        when_empty: &'static str,
        (rows, more): (Vec<Ranked>, usize),
    ) -> Self {
        Self {
            title,
            explanation,
            when_empty,
            rows,
            more,
        }
    }
}

/// A table with only some of its words, and without the rows that then have none.
fn only(table: &Table, is_kept: impl Fn(&str) -> bool) -> Table {
    let mut kept = table.clone();
    kept.retain(|_, counts| {
        counts.retain(|word, _| is_kept(word));
        !counts.is_empty()
    });
    kept
}

/// The rows with the highest totals, each with a link to its records, and how many more there are.
fn top_rows(table: &Table, since: &str, result: &str) -> (Vec<Ranked>, usize) {
    let rows = ranked(table);
    let highest = rows.first().map_or(1, |(_, counts)| total(counts));
    let to_row = |(name, counts): &(&String, &Counts)| Ranked {
        name: (*name).clone(),
        link: text::link(
            "/activity",
            &[("since", since), ("rule", name), ("result", result)],
        ),
        count: total(counts),
        share: (total(counts) * 100).div_ceil(highest),
        parts: parts_of(counts, result),
    };
    let top = rows.iter().take(MAX_ROWS).map(to_row).collect();
    (top, rows.len().saturating_sub(MAX_ROWS))
}

/// What a count is made of, unless the table's title says that.
fn parts_of(counts: &Counts, result: &str) -> String {
    match Vec::from_iter(counts.keys()).as_slice() {
        [word] if *word == result || *word == "approve" => String::new(),
        [word] => (*word).clone(),
        _ => in_words(counts),
    }
}
