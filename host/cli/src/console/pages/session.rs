//! One session as a timeline, with each call beside its result.

use askama::Template;
use axum::extract::Query;
use axum::http::StatusCode;
use callward::{Record, RecordFilter};
use serde::Deserialize;

use super::timeline::{self, Step};
use crate::console::guard::Visit;
use crate::console::problem::{Problem, Reply, render};
use crate::console::text;
use crate::console::views::frame::Frame;
use crate::io::question;
use crate::recorded;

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
        steps: timeline::steps(&records),
        earlier_link: has_earlier.then(|| text::link("/session", &parameters)),
        is_latest: chosen.before.is_none(),
    };
    render(StatusCode::OK, &page)
}
