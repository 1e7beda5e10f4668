//! The questions that are waiting, and the page of one question.

use askama::Template;
use axum::Json;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use callward::{Approval, ApprovalStatus};
use serde::Deserialize;

use super::whole_id;
use crate::console::guard::Visit;
use crate::console::problem::{Reply, render};
use crate::console::text;
use crate::console::views::frame::Frame;
use crate::console::views::outcome::Outcome;
use crate::console::views::payload::Body;
use crate::console::views::question::{Question, Room};

const PAGE_SIZE: usize = 50;

#[derive(Template)]
#[template(path = "inbox.html")]
struct Inbox<'a> {
    frame: Frame<'a>,
    questions: Vec<Question<'a>>,
    /// How many older questions are left out.
    skipped: usize,
    /// How many newer ones are.
    remaining: usize,
}

#[derive(Deserialize)]
pub(crate) struct Paging {
    #[serde(default)]
    pub(super) skip: usize,
}

/// The oldest is first, so that a new question moves no button.
pub(crate) fn show(visit: &Visit, Query(paging): Query<Paging>) -> Reply {
    let approvals = visit.console.waiting.read()?;
    let count = approvals.pending().count();
    let shown = approvals.pending().skip(paging.skip).take(PAGE_SIZE);
    let questions: Vec<_> = shown
        .map(|approval| Question::new(approval, Room::IN_INBOX))
        .collect();
    let skipped = paging.skip.min(count);
    let page = Inbox {
        frame: Frame::new(visit, "Inbox"),
        skipped,
        remaining: count - skipped - questions.len(),
        questions,
    };
    render(StatusCode::OK, &page)
}

/// What each open page polls, to learn that a question has come or gone.
pub(crate) fn waiting_ids(visit: &Visit, (): ()) -> Reply {
    let approvals = visit.console.waiting.read()?;
    let ids: Vec<_> = approvals.pending().map(Approval::id).collect();
    Ok(Json(ids).into_response())
}

#[derive(Template)]
#[template(path = "question.html")]
struct QuestionPage<'a> {
    frame: Frame<'a>,
    question: Question<'a>,
}

#[derive(Template)]
#[template(path = "question_gone.html")]
struct GonePage<'a> {
    frame: Frame<'a>,
    outcome: Outcome,
}

pub(crate) fn show_one(visit: &Visit, Path(id): Path<String>) -> Reply {
    let id = whole_id(&id)?;
    let console = &visit.console;
    let frame = Frame::new(visit, "Inbox");
    let Some(approval) = console.store.approval(id)? else {
        let outcome = Outcome::find(console, id, None)?;
        return render(StatusCode::OK, &GonePage { frame, outcome });
    };
    let mut question = Question::new(&approval, Room::ON_OWN_PAGE);
    if approval.status() != ApprovalStatus::Pending {
        question.outcome = Some(Outcome::find(console, id, Some(&approval))?);
    }
    render(StatusCode::OK, &QuestionPage { frame, question })
}
