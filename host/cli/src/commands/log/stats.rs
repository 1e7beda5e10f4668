//! `callward log stats`

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};

use serde::Serialize;
use serde_json::Value;

use crate::io::terminal::{self, BOLD, Safe};
use crate::recorded::{Recorded, rule_name};

const SHOWN: usize = 15;

type Counts = BTreeMap<String, usize>;

#[derive(Default, Serialize)]
pub(super) struct Stats {
    decisions: usize,
    results: Counts,
    causes: Counts,
    /// These three have a count for each result.
    rules: BTreeMap<String, Counts>,
    tools: BTreeMap<String, Counts>,
    monitored: BTreeMap<String, Counts>,
    /// How often people approved and rejected what each rule asked.
    answers: BTreeMap<String, Counts>,
    always_approved: Vec<String>,
    /// Each approval's last answer, since one can be reversed, and the rules that asked.
    #[serde(skip)]
    answered: HashMap<String, (String, Vec<String>)>,
}

fn count(counts: &mut Counts, key: &str) {
    *counts.entry(key.to_owned()).or_default() += 1;
}

impl Stats {
    pub(super) fn add(&mut self, record: &Value) {
        let Some(decision) = Recorded::of(record) else {
            return self.add_answer(record);
        };
        let result = decision.text("result");
        self.decisions += 1;
        count(&mut self.results, result);
        count(&mut self.causes, decision.text("cause"));
        count(self.rules.entry(decision.rule()).or_default(), result);
        if !decision.tool().is_empty() {
            count(self.tools.entry(decision.tool()).or_default(), result);
        }
        for step in decision
            .steps()
            .filter(|step| step.text("pass") == "monitor" && step.text("result") != "ABSTAIN")
        {
            count(
                self.monitored.entry(step.rule()).or_default(),
                step.get("fault").as_str().unwrap_or(step.text("result")),
            );
        }
    }

    fn add_answer(&mut self, record: &Value) {
        let text = |value: &Value, key| value.get(key).and_then(Value::as_str).map(str::to_owned);
        let rule = |ask: &Value| {
            rule_name(
                text(ask, "policy").as_deref(),
                text(ask, "rule").as_deref(),
                "default",
            )
        };
        if let Some((id, asks)) =
            text(record, "approval").zip(record.get("asks").and_then(Value::as_array))
        {
            self.answered.insert(
                id,
                (
                    text(record, "action").unwrap_or_default(),
                    asks.iter().map(rule).collect(),
                ),
            );
        }
    }

    pub(super) fn write(mut self, as_json: bool) -> io::Result<()> {
        for (action, rules) in self.answered.values() {
            rules
                .iter()
                .for_each(|rule| count(self.answers.entry(rule.clone()).or_default(), action));
        }
        self.always_approved = self
            .answers
            .iter()
            .filter(|(_, counts)| !counts.contains_key("reject"))
            .map(|(rule, _)| rule.clone())
            .collect();
        if as_json {
            return terminal::write_json(&self);
        }
        let mut out = terminal::out();
        writeln!(
            out,
            "{}: {}",
            terminal::count(self.decisions, "decision", "decisions"),
            Safe(line(&self.results))
        )?;
        writeln!(out, "Causes: {}", Safe(line(&self.causes)))?;
        let (always, others) = self
            .answers
            .into_iter()
            .partition(|(rule, _)| self.always_approved.contains(rule));
        let tables = [
            ("By rule", self.rules),
            ("By tool", self.tools),
            ("What monitored policies would have done", self.monitored),
            ("Asks that people always approve", always),
            ("Asks that people have rejected", others),
        ];
        tables
            .iter()
            .filter(|(_, table)| !table.is_empty())
            .try_for_each(|(title, table)| write_table(&mut out, title, table))
    }
}

fn line(counts: &Counts) -> String {
    counts
        .iter()
        .map(|(key, count)| format!("{count} {key}"))
        .collect::<Vec<_>>()
        .join(", ")
}

fn write_table(
    out: &mut impl Write,
    title: &str,
    table: &BTreeMap<String, Counts>,
) -> io::Result<()> {
    let mut rows: Vec<_> = table
        .iter()
        .map(|(name, counts)| (counts.values().sum::<usize>(), name, counts))
        .collect();
    rows.sort_by_key(|(total, ..)| std::cmp::Reverse(*total));
    writeln!(out, "\n{BOLD}{title}{BOLD:#}")?;
    for (total, name, counts) in rows.iter().take(SHOWN) {
        writeln!(out, "{total:>8}  {}  ({})", Safe(name), Safe(line(counts)))?;
    }
    if rows.len() > SHOWN {
        writeln!(
            out,
            "          and {} more, which --json lists",
            rows.len() - SHOWN
        )
    } else {
        Ok(())
    }
}
