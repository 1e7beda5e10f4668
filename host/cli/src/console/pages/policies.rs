//! What is loaded, and a box to try a command or an event. Nothing here edits a policy.

use askama::Template;
use axum::Form;
use axum::http::StatusCode;
use callward::{Event, Host, PolicyInfo, Status};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::authoring::trial;
use crate::console::guard::Visit;
use crate::console::problem::{Problem, Reply, render};
use crate::console::text;
use crate::console::views::explanation::Explanation;
use crate::console::views::frame::Frame;
use crate::console::views::payload::Body;

#[derive(Template)]
#[template(path = "policies.html")]
struct Page<'a> {
    frame: Frame<'a>,
    folders: &'a str,
    status: Status,
    policies: Vec<PolicyInfo>,
}

pub(crate) fn show(visit: &Visit, (): ()) -> Reply {
    let page = Page {
        frame: Frame::new(visit, "Policies"),
        folders: &visit.console.folder_names,
        status: visit.console.host.status(),
        policies: visit.console.host.policies(),
    };
    render(StatusCode::OK, &page)
}

#[derive(Deserialize)]
pub(crate) struct Trial {
    kind: Kind,
    text: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    Command,
    Event,
}

#[derive(Template)]
#[template(path = "trial.html")]
struct Fragment<'a> {
    explanation: Explanation<'a>,
}

/// A reader may not try: the facts of a wildcard name the files on the console's machine.
pub(crate) fn try_out(visit: &Visit, Form(given): Form<Trial>) -> Reply {
    visit.require_answering()?;
    let event = match given.kind {
        Kind::Command => trial::shell_call(&given.text).map_err(Problem::internal)?,
        Kind::Event => Event::from_json(&given.text),
    };
    let record = dry_run(&visit.console.host, &event);
    let explanation = Explanation::of(&record);
    render(StatusCode::OK, &Fragment { explanation })
}

/// Judges an event, and returns the decision in the shape of a record.
fn dry_run(host: &Host, event: &Event) -> Value {
    let decision = host.dry_run(event).decision;
    let judged = event.as_judged(&decision);
    json!({
        "result": decision.result(),
        "cause": decision.cause(),
        "policy": decision.policy(),
        "rule": decision.rule(),
        "reason": decision.reason(),
        "policies": decision.steps(),
        "data": judged.masked_data(),
        "facts": host.facts(&judged),
    })
}
