//! What the agents, the policies and the people did over a period.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use askama::Template;
use axum::extract::Query;
use axum::http::StatusCode;
use rustc_hash::FxBuildHasher;
use serde::Deserialize;

use super::chart::{Bar, Chart};
use super::filters::MASKED_IN_LOG;
use crate::console::guard::Visit;
use crate::console::index::{Coverage, Rows};
use crate::console::problem::{Problem, Reply, render};
use crate::console::text;
use crate::console::views::frame::Frame;
use crate::io::terminal;
use crate::io::time::{DAY, HOUR};
use crate::recorded::outline::{DecisionOutline, Outline};
use crate::recorded::stats::{
    Counter, Counts, Stats, Table, count_in_row, in_words, ranked, total,
};

const MAX_ROWS: usize = 8;
const DEFAULT_PERIOD: &str = "7d";

struct Period {
    name: &'static str,
    label: &'static str,
    bars: u32,
    bar_seconds: u64,
}

const PERIODS: [Period; 4] = [
    Period {
        name: "24h",
        label: "24 hours",
        bars: 24,
        bar_seconds: HOUR,
    },
    Period {
        name: "7d",
        label: "7 days",
        bars: 28,
        bar_seconds: 6 * HOUR,
    },
    Period {
        name: "30d",
        label: "30 days",
        bars: 30,
        bar_seconds: DAY,
    },
    Period {
        name: "90d",
        label: "90 days",
        bars: 30,
        bar_seconds: 3 * DAY,
    },
];

#[derive(Deserialize)]
pub(crate) struct Chosen {
    period: Option<String>,
}

#[derive(Template)]
#[template(path = "overview.html")]
struct Page<'a> {
    frame: Frame<'a>,
    period: &'a Period,
    /// The start of the period, as the activity page takes it.
    since: String,
    searched: usize,
    coverage: Coverage,
    totals: Totals,
    scale: usize,
    bars: Vec<Bar>,
    rankings: Vec<Ranking>,
}

struct Totals {
    stats: Stats,
    /// How often each rule asked. A decision counts for every rule that asked in it.
    asking: Table,
    /// How many decisions had their payload changed, or a secret masked in their record.
    masked: usize,
    /// How often the host masked a secret in a record, in each phase.
    masked_records: Table,
    /// How often each policy, or the host, failed with each cause.
    faults: Table,
}

/// The top of one table.
struct Ranking {
    title: &'static str,
    explanation: &'static str,
    when_empty: &'static str,
    rows: Vec<Ranked>,
    more: usize,
}

struct Ranked {
    name: String,
    link: String,
    count: usize,
    /// In percent of the first row's count.
    share: usize,
    /// What the count is made of, such as `2 ASK, 1 DENY`.
    parts: String,
}

impl Totals {
    /// Counts the rows from the chart's start on, and fills the chart.
    fn of(rows: &Rows, chart: &mut Chart) -> Self {
        let mut counter = Counter::default();
        // Rows that are alike share their outline, so they are counted by its address first.
        let mut decisions: HashMap<*const Outline, (&Outline, usize), FxBuildHasher> =
            HashMap::default();
        let start = chart.start();
        for row in rows.iter().filter(|row| row.time >= start) {
            let Some(decision) = row.outline.decision() else {
                counter.add(&row.outline, 1);
                continue;
            };
            chart.add(row.time, &decision.result);
            let (_, times) = decisions
                .entry(Arc::as_ptr(&row.outline))
                .or_insert((&row.outline, 0));
            *times += 1;
        }
        let mut asking = Table::new();
        let mut masked = 0;
        let mut masked_records = Table::new();
        let mut faults = Table::new();
        for (outline, times) in decisions.into_values() {
            counter.add(outline, times);
            let Some(decision) = outline.decision() else {
                continue;
            };
            for rule in asking_rules(decision) {
                count_in_row(&mut asking, rule, "ASK", times);
            }
            if decision.is_masked || !decision.changed_by.is_empty() {
                masked += times;
            }
            if decision.is_masked {
                count_in_row(&mut masked_records, MASKED_IN_LOG, &decision.phase, times);
            }
            for (policy, cause) in &decision.faults {
                count_in_row(&mut faults, policy, cause, times);
            }
        }
        Self {
            stats: counter.finish(),
            asking,
            masked,
            masked_records,
            faults,
        }
    }

    fn with_result(&self, result: &str) -> usize {
        self.stats.results.get(result).copied().unwrap_or(0)
    }

    fn fault_count(&self) -> usize {
        self.faults.values().map(total).sum()
    }

    fn rankings(&self, since: &str) -> Vec<Ranking> {
        let stats = &self.stats;
        let top = |table: &Table, result: &str| top_rows(table, since, result);
        let mut always_approved = stats.answers.clone();
        always_approved.retain(|rule, _| stats.always_approved.binary_search(rule).is_ok());
        let mut changed = stats.changed.clone();
        changed.extend(self.masked_records.clone());
        vec![
            Ranking::new(
                "Rules that ask most",
                "Each time that a rule stopped a step until a person answered.",
                "No rule asked.",
                top(&self.asking, "ASK"),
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
                "A policy or the host failed. That denies, unless the policy is a monitor or fails open.",
                "Nothing failed.",
                top(&self.faults, ""),
            ),
        ]
    }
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

/// The rules that asked, if the result was ASK. With no such rule, it was the folder's default.
fn asking_rules(decision: &DecisionOutline) -> Vec<&String> {
    if decision.result != "ASK" {
        Vec::new()
    } else if decision.objections.is_empty() {
        vec![&decision.rule]
    } else {
        decision.objections.iter().map(|(rule, _)| rule).collect()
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

pub(crate) fn show(visit: &Visit, Query(chosen): Query<Chosen>) -> Reply {
    let name = chosen.period.as_deref().unwrap_or(DEFAULT_PERIOD);
    let Some(period) = PERIODS.iter().find(|period| period.name == name) else {
        return Err(Problem::not_found(
            "The period is one of 24h, 7d, 30d and 90d.",
        ));
    };
    let mut chart = Chart::new(period.bars, Duration::from_secs(period.bar_seconds));
    let since = terminal::time(chart.start()).to_string();
    let rows = visit.console.index.current()?;
    let totals = Totals::of(&rows, &mut chart);
    let page = Page {
        frame: Frame::new(visit, "Overview"),
        period,
        searched: rows.len(),
        coverage: rows.coverage,
        rankings: totals.rankings(&since),
        since,
        totals,
        scale: chart.scale(),
        bars: chart.bars(),
    };
    drop(rows);
    render(StatusCode::OK, &page)
}
