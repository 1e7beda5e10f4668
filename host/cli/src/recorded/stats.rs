//! Counts decisions and answers, for `log stats` and the console's overview.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::outline::{AnswerOutline, DecisionOutline, Outline, OutlineKind};

/// How often each word occurred.
pub(crate) type Counts = BTreeMap<String, usize>;
/// The counts of each rule, or of each tool.
pub(crate) type Table = BTreeMap<String, Counts>;

#[derive(Default, Serialize)]
pub(crate) struct Stats {
    pub(crate) decisions: usize,
    pub(crate) results: Counts,
    pub(crate) causes: Counts,
    /// The results of the decisions that each rule made.
    pub(crate) rules: Table,
    /// The results of the decisions about each tool.
    pub(crate) tools: Table,
    /// How often each policy changed a payload, as by masking it, in each phase.
    #[serde(skip_serializing_if = "Table::is_empty")]
    pub(crate) changed: Table,
    /// What each rule of a monitor said, or the cause of its fault.
    pub(crate) monitored: Table,
    /// How often people approved and rejected what each rule asked.
    pub(crate) answers: Table,
    /// The rules in `answers` that nobody has rejected.
    pub(crate) always_approved: Vec<String>,
}

/// Makes [`Stats`]. It must be given the answers in the order of the log.
#[derive(Default)]
pub(crate) struct Counter {
    stats: Stats,
    /// An answer can be reversed, so only the last one to each approval counts.
    last_answers: HashMap<String, AnswerOutline>,
}

impl Counter {
    /// Counts this many records that have this outline.
    pub(crate) fn add(&mut self, outline: &Outline, times: usize) {
        match &outline.kind {
            OutlineKind::Decision(decision) => self.add_decision(decision, &outline.tool(), times),
            OutlineKind::Answer(answer) if answer.asking_rules.is_some() => {
                let approval = answer.approval.clone();
                self.last_answers.insert(approval, answer.clone());
            }
            OutlineKind::Answer(_) | OutlineKind::Other => {}
        }
    }

    fn add_decision(&mut self, decision: &DecisionOutline, tool: &str, times: usize) {
        let stats = &mut self.stats;
        stats.decisions += times;
        count(&mut stats.results, &decision.result, times);
        count(&mut stats.causes, &decision.cause, times);
        count_in_row(&mut stats.rules, &decision.rule, &decision.result, times);
        if !tool.is_empty() {
            count_in_row(&mut stats.tools, tool, &decision.result, times);
        }
        for policy in &decision.changed_by {
            count_in_row(&mut stats.changed, policy, &decision.phase, times);
        }
        for (rule, outcome) in &decision.monitored {
            count_in_row(&mut stats.monitored, rule, outcome, times);
        }
    }

    pub(crate) fn finish(self) -> Stats {
        let mut stats = self.stats;
        for answer in self.last_answers.values() {
            for rule in answer.asking_rules.iter().flatten() {
                count_in_row(&mut stats.answers, rule, &answer.action, 1);
            }
        }
        for (rule, actions) in &stats.answers {
            if !actions.contains_key("reject") {
                stats.always_approved.push(rule.clone());
            }
        }
        stats
    }
}

fn count(counts: &mut Counts, word: &str, times: usize) {
    *counts.entry(word.to_owned()).or_default() += times;
}

pub(crate) fn count_in_row(table: &mut Table, row: &str, word: &str, times: usize) {
    count(table.entry(row.to_owned()).or_default(), word, times);
}

pub(crate) fn total(counts: &Counts) -> usize {
    counts.values().sum()
}

/// A table's rows, with the highest total first.
pub(crate) fn ranked(table: &Table) -> Vec<(&String, &Counts)> {
    let mut rows: Vec<_> = table.iter().collect();
    rows.sort_by_key(|(_, counts)| Reverse(total(counts)));
    rows
}

/// Such as `2 ALLOW, 1 DENY`.
pub(crate) fn in_words(counts: &Counts) -> String {
    let items: Vec<_> = counts
        .iter()
        .map(|(word, count)| format!("{count} {word}"))
        .collect();
    items.join(", ")
}
