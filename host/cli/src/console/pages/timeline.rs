//! Groups a session's records into steps, so that each call stands beside its result.

use callward::{Record, Tool};

use crate::console::views::entry::Entry;
use crate::recorded::{AnswerRecord, DecisionRecord};

/// A call with its answers, retries and result, or one record that is about no call.
#[derive(Default)]
pub(super) struct Step<'a> {
    /// The records up to the tool's start.
    before: Vec<Item<'a>>,
    /// The records from its result on.
    after: Vec<Item<'a>>,
}

struct Item<'a> {
    record: &'a Record,
    /// The runtime's id for its call, and the tool.
    call: (Option<&'a str>, Option<Tool>),
    decision: Option<DecisionRecord<'a>>,
}

impl<'a> Item<'a> {
    fn of(record: &'a Record) -> Self {
        Self {
            record,
            call: (record.call_id(), record.tool()),
            decision: DecisionRecord::of(record.json()),
        }
    }

    /// Whether it is about what came of a call.
    fn is_outcome(&self) -> bool {
        match &self.decision {
            Some(decision) => decision.phase == "tool_result",
            None => self.record.kind() == "call",
        }
    }
}

impl<'a> Step<'a> {
    pub(super) fn call_entries(&self) -> Vec<Entry> {
        self.before
            .iter()
            .map(|item| Entry::of(item.record))
            .collect()
    }

    pub(super) fn result_entries(&self) -> Vec<Entry> {
        self.after
            .iter()
            .map(|item| Entry::of(item.record))
            .collect()
    }

    /// Whether it is a tool's call or result, and not a request or the like.
    pub(super) fn is_about_a_tool(&self) -> bool {
        self.has_call() || !self.after.is_empty()
    }

    /// Whether it was stopped, and has not been let through since.
    pub(super) fn is_stopped(&self) -> bool {
        self.decisions()
            .last()
            .is_some_and(|decision| !decision.was_allowed())
    }

    fn decisions(&self) -> impl Iterator<Item = &DecisionRecord<'a>> {
        let items = self.before.iter().chain(&self.after);
        items.filter_map(|item| item.decision.as_ref())
    }

    fn has_call(&self) -> bool {
        self.decisions()
            .any(|decision| decision.phase == "tool_call")
    }

    fn has_approval(&self, id: &str) -> bool {
        !id.is_empty() && self.decisions().any(|decision| decision.approval == id)
    }

    /// Whether a later record belongs to this step.
    ///
    /// A retry may have a new id, and a runtime may give its calls no id or use one again.
    fn is_continued_by(&self, item: &Item) -> bool {
        let has_id = item.call.0.is_some();
        let is_same_call = self.before.iter().any(|own| own.call == item.call) && self.has_call();
        let Some(decision) = &item.decision else {
            return match AnswerRecord::read(item.record.json()).approval {
                Some(id) => self.has_approval(id),
                None => is_same_call && (has_id || item.is_outcome()),
            };
        };

        let is_repeated =
            |own: &DecisionRecord| own.phase == decision.phase && own.data == decision.data;
        let is_retry = ((is_same_call && has_id) || self.has_approval(decision.approval))
            && self.is_stopped()
            && self.decisions().any(is_repeated);

        let is_its_call = |own: &DecisionRecord| own.data == decision.request_data;
        let is_result = is_same_call
            && item.is_outcome()
            && self.after.is_empty()
            && (has_id || self.decisions().any(is_its_call));
        is_retry || is_result
    }

    fn add(&mut self, item: Item<'a>) {
        if item.is_outcome() || !self.after.is_empty() {
            self.after.push(item);
        } else {
            self.before.push(item);
        }
    }
}

/// The steps, in the order of their first records.
pub(super) fn steps(records: &[Record]) -> Vec<Step<'_>> {
    let mut steps: Vec<Step> = Vec::new();
    for item in records.iter().map(Item::of) {
        match steps.iter_mut().rfind(|step| step.is_continued_by(&item)) {
            Some(step) => step.add(item),
            None => steps.push_mut(Step::default()).add(item),
        }
    }
    steps
}
