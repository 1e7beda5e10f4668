//! One record. A decision is shown with what each policy said.

use askama::Template;
use axum::extract::Path;
use axum::http::StatusCode;
use callward::RecordFilter;

use super::whole_id;
use crate::console::guard::Visit;
use crate::console::problem::{Problem, Reply, render};
use crate::console::text;
use crate::console::views::entry::Entry;
use crate::console::views::explanation::Explanation;
use crate::console::views::frame::Frame;
use crate::console::views::payload::Body;
use crate::io::question;
use crate::recorded;

#[derive(Template)]
#[template(path = "record.html")]
struct Page<'a> {
    frame: Frame<'a>,
    id: &'a str,
    entry: Entry,
    project: &'a str,
    agent: String,
    /// `None` for a record of another kind than a decision.
    explanation: Option<Explanation<'a>>,
    json: String,
}

pub(crate) fn show(visit: &Visit, Path(id): Path<String>) -> Reply {
    let filter = RecordFilter::default().id(whole_id(&id)?).last(1);
    let Some(record) = visit.console.store.records(&filter)?.pop() else {
        return Err(Problem::not_found(
            "No record has this id. It may have been pruned.",
        ));
    };
    let json = record.json();
    let page = Page {
        frame: Frame::new(visit, "Activity"),
        id: &id,
        entry: Entry::of(&record),
        project: recorded::context_text(json, "workspace"),
        agent: question::agent(
            recorded::context_text(json, "harness"),
            &recorded::agents(json),
        ),
        explanation: (record.kind() == "decision").then(|| Explanation::of(json)),
        json: format!("{json:#}"),
    };
    render(StatusCode::OK, &page)
}
