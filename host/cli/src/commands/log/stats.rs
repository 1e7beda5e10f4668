//! `callward log stats`

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use anyhow::Result;
use callward::{RecordFilter, Store};
use serde::Serialize;

use super::each_record;
use crate::io::terminal::{self, Safe};
use crate::recorded::{AnswerRecord, DecisionRecord};

/// How many rows of each table are shown to a person. JSON has them all.
const MAX_ROWS: usize = 15;

/// How often each word occurred.
type Counts = BTreeMap<String, usize>;
/// The counts of each rule, or of each tool.
type Table = BTreeMap<String, Counts>;

#[derive(Default, Serialize)]
pub(super) struct Stats {
    decisions: usize,
    results: Counts,
    causes: Counts,
    /// The results of the decisions that each rule made.
    rules: Table,
    /// The results of the decisions about each tool.
    tools: Table,
    /// How often each policy changed a payload, as by masking it, in each phase.
    #[serde(skip_serializing_if = "Table::is_empty")]
    changed: Table,
    /// What each rule of a monitor said, or the cause of its fault.
    monitored: Table,
    /// How often people approved and rejected what each rule asked.
    answers: Table,
    /// The rules in `answers` that nobody has rejected.
    always_approved: Vec<String>,
}

/// A person's answer to one approval.
struct LastAnswer {
    action: String,
    asking_rules: Vec<String>,
}

impl Stats {
    /// Counts the records that match a filter.
    pub(super) fn collect(store: &Store, filter: &RecordFilter) -> Result<Self> {
        let mut stats = Self::default();
        // An answer can be reversed, so only the last one to each approval counts.
        let mut last_answers = HashMap::new();
        each_record(store, filter, 0, |record| {
            match DecisionRecord::of(record.json()) {
                Some(decision) => stats.add_decision(&decision),
                None => keep_last(&mut last_answers, AnswerRecord::read(record.json())),
            }
            Ok(())
        })?;
        stats.add_answers(last_answers.into_values());
        Ok(stats)
    }

    fn add_decision(&mut self, decision: &DecisionRecord) {
        self.decisions += 1;
        count(&mut self.results, decision.result);
        count(&mut self.causes, decision.cause);
        count_in_row(&mut self.rules, decision.rule_name(), decision.result);
        let tool = decision.tool();
        if !tool.is_empty() {
            count_in_row(&mut self.tools, tool, decision.result);
        }
        for policy in decision.changed_by() {
            count_in_row(&mut self.changed, policy.to_owned(), decision.phase);
        }
        for step in &decision.steps {
            if step.is_monitor() && !step.has_abstained() {
                let outcome = step.fault.unwrap_or(step.result);
                count_in_row(&mut self.monitored, step.rule_name(), outcome);
            }
        }
    }

    fn add_answers(&mut self, answers: impl Iterator<Item = LastAnswer>) {
        for answer in answers {
            for rule in answer.asking_rules {
                count_in_row(&mut self.answers, rule, &answer.action);
            }
        }
        for (rule, actions) in &self.answers {
            if !actions.contains_key("reject") {
                self.always_approved.push(rule.clone());
            }
        }
    }

    pub(super) fn write_text(self) -> io::Result<()> {
        let mut out = terminal::out();
        let decisions = terminal::count(self.decisions, "decision", "decisions");
        writeln!(out, "{decisions}: {}", Safe(list(&self.results)))?;
        writeln!(out, "Causes: {}", Safe(list(&self.causes)))?;
        let (always_approved, rejected) = self
            .answers
            .into_iter()
            .partition(|(rule, _)| self.always_approved.contains(rule));
        let tables = [
            ("By rule", self.rules),
            ("By tool", self.tools),
            ("Masked or otherwise changed", self.changed),
            ("What monitored policies would have done", self.monitored),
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
}

/// Keeps an approval or a rejection under its approval's id. Other records name no asking rules.
fn keep_last(last_answers: &mut HashMap<String, LastAnswer>, record: AnswerRecord) {
    if let Some(approval) = record.approval
        && let Some(asking_rules) = record.asking_rules
    {
        let answer = LastAnswer {
            action: record.action.to_owned(),
            asking_rules,
        };
        last_answers.insert(approval.to_owned(), answer);
    }
}

fn count(counts: &mut Counts, word: &str) {
    *counts.entry(word.to_owned()).or_default() += 1;
}

fn count_in_row(table: &mut Table, row: String, word: &str) {
    count(table.entry(row).or_default(), word);
}

fn total(counts: &Counts) -> usize {
    counts.values().sum()
}

/// Such as `2 ALLOW, 1 DENY`.
fn list(counts: &Counts) -> String {
    let items: Vec<_> = counts
        .iter()
        .map(|(word, count)| format!("{count} {word}"))
        .collect();
    items.join(", ")
}

/// Writes the rows with the highest totals.
fn write_table(out: &mut impl Write, title: &str, table: &Table) -> io::Result<()> {
    let mut rows: Vec<_> = table.iter().collect();
    rows.sort_by_key(|(_, counts)| Reverse(total(counts)));
    terminal::write_heading(out, title)?;
    for (name, counts) in rows.iter().take(MAX_ROWS) {
        let total = total(counts);
        writeln!(out, "{total:>8}  {}  ({})", Safe(name), Safe(list(counts)))?;
    }
    if rows.len() > MAX_ROWS {
        let more = rows.len() - MAX_ROWS;
        writeln!(out, "          and {more} more, which --json lists")?;
    }
    Ok(())
}
