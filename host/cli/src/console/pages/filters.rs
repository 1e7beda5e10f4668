//! The filters of the activity page, and which rows they match.

use std::time::SystemTime;

use callward::{Cause, Verdict};
use serde::Deserialize;

use crate::console::index::Row;
use crate::console::text;
use crate::io::time;
use crate::recorded::outline::{DecisionOutline, Outline, OutlineKind};

/// Stands where a policy's name would, for the secrets that the host keeps out of records.
pub(super) const MASKED_IN_LOG: &str = "(in the log only)";

/// The filters as they were typed. An empty one matches every record.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Filters {
    pub(super) since: String,
    pub(super) until: String,
    pub(super) result: String,
    pub(super) cause: String,
    pub(super) session: String,
    pub(super) actor: String,
    pub(super) tool: String,
    pub(super) rule: String,
    /// The page shows the records before this sequence number.
    pub(super) before: Option<u64>,
}

impl Filters {
    fn pairs(&self) -> Vec<(&str, &str)> {
        vec![
            ("since", &self.since),
            ("until", &self.until),
            ("result", &self.result),
            ("cause", &self.cause),
            ("session", &self.session),
            ("actor", &self.actor),
            ("tool", &self.tool),
            ("rule", &self.rule),
        ]
    }

    pub(super) fn is_empty(&self) -> bool {
        self.pairs().iter().all(|(_, value)| value.is_empty())
    }

    /// The address of the page before a sequence number, or of the first page if that is empty.
    pub(super) fn link(&self, before: &str) -> String {
        let mut pairs = self.pairs();
        pairs.push(("before", before));
        text::link("/activity", &pairs)
    }
}

/// The filters, read.
pub(super) struct Search<'a> {
    since: Option<SystemTime>,
    until: Option<SystemTime>,
    result: Option<Verdict>,
    cause: Option<Cause>,
    session: Option<&'a str>,
    actor: Option<&'a str>,
    tool: Option<&'a str>,
    rule: Option<&'a str>,
}

fn given(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.trim().is_empty())
}

/// A name is taken as it is, or without the blanks that pasting it may have added.
fn is_named(name: &str, wanted: &str) -> bool {
    name == wanted || name == wanted.trim()
}

impl<'a> Search<'a> {
    pub(super) fn of(filters: &'a Filters) -> Result<Self, String> {
        let time_in = |label: &str, text: &str| {
            let time = given(text.trim()).map(time::parse).transpose();
            time.map_err(|advice| format!("For “{label}”, {advice}."))
        };
        Ok(Self {
            since: time_in("From", &filters.since)?,
            until: time_in("Before", &filters.until)?,
            result: given(filters.result.trim()).map(str::parse).transpose()?,
            cause: given(filters.cause.trim()).map(str::parse).transpose()?,
            session: given(&filters.session),
            actor: given(&filters.actor),
            tool: given(filters.tool.trim()),
            rule: given(&filters.rule),
        })
    }

    pub(super) fn matches(&self, row: &Row) -> bool {
        let session = &row.source.session;
        self.since.is_none_or(|since| row.time >= since)
            && self.until.is_none_or(|until| row.time < until)
            && self.session.is_none_or(|wanted| is_named(session, wanted))
            && self.actor.is_none_or(|wanted| has_person(row, wanted))
            && self.tool.is_none_or(|tool| row.outline.is_about(tool))
            && self.rule.is_none_or(|rule| has_rule(&row.outline, rule))
            && self.matches_decision(row.outline.decision())
    }

    fn matches_decision(&self, decision: Option<&DecisionOutline>) -> bool {
        let Some(decision) = decision else {
            return self.result.is_none() && self.cause.is_none();
        };
        self.result
            .is_none_or(|result| decision.result == result.as_str())
            && self
                .cause
                .is_none_or(|cause| decision.cause == cause.as_str())
    }
}

/// Whether an agent acted for this person, or they gave this answer.
fn has_person(row: &Row, wanted: &str) -> bool {
    match &row.outline.kind {
        OutlineKind::Answer(answer) => answer.by.as_ref().is_some_and(|by| is_named(by, wanted)),
        _ => is_named(&row.source.actor, wanted),
    }
}

/// Whether this rule had a part in a decision, or was answered.
///
/// It is named as `policy:rule`, or by either half.
fn has_rule(outline: &Outline, wanted: &str) -> bool {
    let is_wanted = |name: &String| {
        let (policy, rule) = name.split_once(':').unwrap_or((name, name));
        [name, policy, rule]
            .iter()
            .any(|part| is_named(part, wanted))
    };
    match &outline.kind {
        OutlineKind::Decision(decision) => {
            let lists = [&decision.monitored, &decision.faults];
            is_wanted(&decision.rule)
                || decision.objections.iter().any(is_wanted)
                || decision.changed_by.iter().any(is_wanted)
                || lists.into_iter().flatten().any(|(name, _)| is_wanted(name))
                || (decision.is_masked && wanted == MASKED_IN_LOG)
        }
        OutlineKind::Answer(answer) => answer.asking_rules.iter().flatten().any(is_wanted),
        OutlineKind::Other => false,
    }
}
