//! The answers that still hold: those that are remembered, and those about one call.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::time::SystemTime;

use askama::Template;
use axum::extract::Query;
use axum::http::StatusCode;
use callward::{Approval, ApprovalStatus, Ask, Remembered};

use super::inbox::Paging;
use crate::console::guard::Visit;
use crate::console::problem::{Reply, render};
use crate::console::text;
use crate::console::views::frame::Frame;
use crate::io::gist::Gist;
use crate::io::question;

const PAGE_SIZE: usize = 100;

#[derive(Template)]
#[template(path = "answers.html")]
struct Page<'a> {
    frame: Frame<'a>,
    answers: Vec<Standing<'a>>,
    /// What to skip for the next page, if there is one.
    next: Option<usize>,
}

struct Standing<'a> {
    id: &'a str,
    is_remembered: bool,
    label: &'static str,
    tone: &'static str,
    subject: String,
    /// The payload in a few words, or `None` for every call of the tool.
    payload: Option<String>,
    asks: &'a [Ask],
    /// `None` means all of the actor's sessions.
    session: Option<&'a str>,
    actor: &'a str,
    by: Option<&'a str>,
    message: Option<&'a str>,
    created_at: SystemTime,
    until: String,
}

impl<'a> Standing<'a> {
    fn remembered(answer: &'a Remembered) -> Self {
        let (label, tone) = if answer.is_approved() {
            ("Remembered yes", "allow")
        } else {
            ("Remembered no", "deny")
        };
        Self {
            id: answer.id(),
            is_remembered: true,
            label,
            tone,
            subject: question::subject(answer.tool(), answer.phase()),
            payload: answer.data().map(|data| Gist::of(data).telling()),
            asks: answer.asks(),
            session: answer.session(),
            actor: answer.actor(),
            by: answer.answered_by(),
            message: answer.message(),
            created_at: answer.created_at(),
            until: until(answer.expires_at()),
        }
    }

    fn about_one_call(approval: &'a Approval) -> Self {
        let (label, tone, end) = match approval.status() {
            ApprovalStatus::Approved => ("Unused yes", "allow", Some(approval.expires_at())),
            _ => ("No", "deny", None),
        };
        Self {
            id: approval.id(),
            is_remembered: false,
            label,
            tone,
            subject: question::subject(approval.tool(), approval.phase()),
            payload: Some(Gist::of_approval(approval).telling()),
            asks: approval.asks(),
            session: Some(approval.session()),
            actor: approval.actor(),
            by: approval.answered_by(),
            message: approval.message(),
            created_at: approval.created_at(),
            until: until(end),
        }
    }
}

fn until(end: Option<SystemTime>) -> String {
    match end {
        Some(end) => format!("Until {}", text::date_and_time(end)),
        None => "No time limit".to_owned(),
    }
}

pub(crate) fn show(visit: &Visit, Query(paging): Query<Paging>) -> Reply {
    let remembered = visit.console.store.remembered()?;
    let approvals = visit.console.waiting.read()?;
    let mut all: Vec<_> = remembered.iter().map(Standing::remembered).collect();
    all.extend(approvals.answered().map(Standing::about_one_call));
    // A remembered answer says all that the same answer about its own call would.
    let mut listed = HashSet::new();
    all.retain(|answer| listed.insert((answer.id, answer.tone)) || answer.is_remembered);
    all.sort_by_key(|answer| Reverse((answer.is_remembered, answer.created_at)));

    let end = paging.skip.saturating_add(PAGE_SIZE);
    let page = Page {
        frame: Frame::new(visit, "Answers"),
        next: (all.len() > end).then_some(end),
        answers: all.into_iter().skip(paging.skip).take(PAGE_SIZE).collect(),
    };
    render(StatusCode::OK, &page)
}
