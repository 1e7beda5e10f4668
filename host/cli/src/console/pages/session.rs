//! One session as a timeline, with each call beside its result.

use askama::Template;
use axum::extract::Query;
use axum::http::StatusCode;
use callward::{Record, RecordFilter};
use serde::Deserialize;

use crate::console::guard::Visit;
use crate::console::problem::{Problem, Reply, render};
use crate::console::text;
use crate::console::views::entry::Entry;
use crate::console::views::frame::Frame;
use crate::io::question;
use crate::recorded::{self, AnswerRecord, DecisionRecord};

const PAGE_SIZE: usize = 200;

#[derive(Template)]
#[template(path = "session.html")]
struct Page<'a> {
    frame: Frame<'a>,
    name: &'a str,
    /// Who acted, in which project and with which agent, each after its label.
    about: Vec<(&'static str, String)>,
    steps: Vec<Step<'a>>,
    earlier_link: Option<String>,
    is_latest: bool,
}

#[derive(Deserialize)]
pub(crate) struct Chosen {
    name: String,
    /// The page shows the records before this sequence number.
    before: Option<u64>,
}

/// A call with its answers and its result, or one record that is about no call.
#[derive(Default)]
struct Step<'a> {
    before: Vec<&'a Record>,
    after: Vec<&'a Record>,
}

impl Step<'_> {
    fn call_entries(&self) -> Vec<Entry> {
        self.before.iter().copied().map(Entry::of).collect()
    }

    fn result_entries(&self) -> Vec<Entry> {
        self.after.iter().copied().map(Entry::of).collect()
    }

    fn decisions(&self) -> impl Iterator<Item = DecisionRecord<'_>> {
        let records = self.before.iter().chain(&self.after);
        records.filter_map(|record| DecisionRecord::of(record.json()))
    }

    fn is_call(&self) -> bool {
        self.decisions()
            .any(|decision| decision.phase == "tool_call")
    }

    /// Whether its call was stopped, and has not been let through since.
    fn is_stopped(&self) -> bool {
        self.decisions()
            .last()
            .is_some_and(|decision| !decision.was_allowed())
    }

    /// Whether a later record belongs to this step.
    fn is_continued_by(&self, record: &Record) -> bool {
        let has_approval =
            |id: &str| !id.is_empty() && self.decisions().any(|own| own.approval == id);
        let has_call_id = record.call_id().is_some();
        let is_same_call =
            |own: &&Record| own.call_id() == record.call_id() && own.tool() == record.tool();
        let shares_call = self.before.iter().any(is_same_call) && self.is_call();

        let Some(decision) = DecisionRecord::of(record.json()) else {
            return match AnswerRecord::read(record.json()).approval {
                Some(id) => has_approval(id),
                None => shares_call && (has_call_id || record.kind() == "call"),
            };
        };
        // A retry may have a new id, and a runtime may use one id for several calls.
        let is_retry =
            |own: DecisionRecord| own.phase == decision.phase && own.data == decision.data;
        if (shares_call && has_call_id || has_approval(decision.approval))
            && self.is_stopped()
            && self.decisions().any(is_retry)
        {
            return true;
        }
        let is_its_call = |own: DecisionRecord| own.data == decision.request_data;
        decision.phase == "tool_result"
            && shares_call
            && self.after.is_empty()
            && (has_call_id || self.decisions().any(is_its_call))
    }
}

/// Whether a record is about what came of a call.
fn is_outcome(record: &Record) -> bool {
    let decision = DecisionRecord::of(record.json());
    record.kind() == "call" || decision.is_some_and(|decision| decision.phase == "tool_result")
}

fn steps(records: &[Record]) -> Vec<Step<'_>> {
    let mut steps: Vec<Step> = Vec::new();
    for record in records {
        let index = steps.iter().rposition(|step| step.is_continued_by(record));
        let index = index.unwrap_or_else(|| {
            steps.push(Step::default());
            steps.len() - 1
        });
        if let Some(step) = steps.get_mut(index) {
            if is_outcome(record) || !step.after.is_empty() {
                step.after.push(record);
            } else {
                step.before.push(record);
            }
        }
    }
    steps
}

fn about(records: &[Record]) -> Vec<(&'static str, String)> {
    let Some(decision) = records.iter().find(|record| record.kind() == "decision") else {
        return Vec::new();
    };
    let json = decision.json();
    let harness = recorded::context_text(json, "harness");
    let mut about = vec![
        ("For", recorded::actor(json).to_owned()),
        (
            "Project",
            recorded::context_text(json, "workspace").to_owned(),
        ),
        ("Agent", question::agent(harness, &recorded::agents(json))),
    ];
    about.retain(|(_, text)| !text.is_empty());
    about
}

pub(crate) fn show(visit: &Visit, Query(chosen): Query<Chosen>) -> Reply {
    let mut filter = RecordFilter::default()
        .session(&chosen.name)
        .last(PAGE_SIZE);
    if let Some(sequence) = chosen.before {
        filter = filter.before(sequence);
    }
    let records = visit.console.store.records(&filter)?;
    let Some(first) = records.first() else {
        return Err(Problem::not_found(
            "The log has no such records of this session. They may have been pruned.",
        ));
    };
    let earlier = filter.before(first.sequence()).last(1);
    let has_earlier = !visit.console.store.records(&earlier)?.is_empty();
    let before = first.sequence().to_string();
    let parameters = [("name", chosen.name.as_str()), ("before", &before)];
    let page = Page {
        frame: Frame::new(visit, "Activity"),
        name: &chosen.name,
        about: about(&records),
        steps: steps(&records),
        earlier_link: has_earlier.then(|| text::link("/session", &parameters)),
        is_latest: chosen.before.is_none(),
    };
    render(StatusCode::OK, &page)
}
