//! Counts the index's rows for the overview.

use std::collections::HashMap;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

use super::chart::Chart;
use super::filters::MASKED_IN_LOG;
use crate::console::index::Rows;
use crate::recorded::outline::{DecisionOutline, Outline};
use crate::recorded::stats::{Counter, Stats, Table, count_in_row, total};

pub(super) struct Totals {
    pub(super) stats: Stats,
    /// How often each rule asked. A decision counts for every rule that asked in it.
    pub(super) asking: Table,
    /// How many decisions had their payload changed, or a secret masked in their record.
    pub(super) masked: usize,
    /// How often the host masked a secret in a record, in each phase.
    pub(super) masked_records: Table,
    /// How often each policy, or the host, failed with each cause.
    pub(super) faults: Table,
}

impl Totals {
    /// Counts the rows from the chart's start on, and fills the chart.
    pub(super) fn of(rows: &Rows, chart: &mut Chart) -> Self {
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

    pub(super) fn with_result(&self, result: &str) -> usize {
        self.stats.results.get(result).copied().unwrap_or(0)
    }

    pub(super) fn fault_count(&self) -> usize {
        self.faults.values().map(total).sum()
    }
}

/// The rules that asked, if the result was ASK. With no such rule, it was the folder's default.
fn asking_rules(decision: &DecisionOutline) -> &[String] {
    if decision.result != "ASK" {
        &[]
    } else if decision.objections.is_empty() {
        std::slice::from_ref(&decision.rule)
    } else {
        &decision.objections
    }
}
