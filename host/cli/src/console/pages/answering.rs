//! Gives and revokes answers, under the name that signed in.

use std::time::Duration;

use askama::Template;
use axum::Form;
use axum::extract::Path;
use axum::http::StatusCode;
use callward::{Answer, ApprovalError, ApprovalStatus, Remember};
use serde::Deserialize;

use super::whole_id;
use crate::console::guard::Visit;
use crate::console::problem::{Problem, Reply, render};
use crate::console::views::outcome::Outcome;
use crate::console::views::question;
use crate::io::time;

/// It takes the place of the form that was sent.
#[derive(Template)]
#[template(path = "answering.html")]
struct Fragment {
    outcome: Outcome,
}

#[derive(Deserialize)]
pub(crate) struct Given {
    verdict: Verdict,
    /// How many rules the page showed. Another host can add its own to a question.
    rules: usize,
    #[serde(default)]
    message: String,
    #[serde(default)]
    remember: Scope,
    /// How long to remember it. Zero is as long as the session.
    #[serde(default)]
    hours: u16,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Approve,
    Reject,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Scope {
    #[default]
    Once,
    Arguments,
    Tool,
}

impl Given {
    fn remembered_for(&self) -> Option<Remember> {
        match self.remember {
            Scope::Once => None,
            Scope::Arguments => Some(Remember::Arguments),
            Scope::Tool => Some(Remember::Tool),
        }
    }

    fn lasting(&self) -> Option<Duration> {
        (self.hours > 0).then(|| Duration::from_secs(u64::from(self.hours) * time::HOUR))
    }

    fn answer(&self, by: &str) -> Answer {
        let mut answer = match self.verdict {
            Verdict::Approve => Answer::approve(),
            Verdict::Reject => Answer::reject(),
        };
        if let Some(scope) = self.remembered_for() {
            answer = answer.remember(scope);
            if let Some(time) = self.lasting() {
                answer = answer.lasting(time);
            }
        }
        answer.by(by).message(self.message.trim()).unless_answered()
    }
}

pub(crate) fn answer(visit: &Visit, (Path(id), Form(given)): (Path<String>, Form<Given>)) -> Reply {
    visit.require_answering()?;
    let id = whole_id(&id)?;
    let console = &visit.console;
    let Some(approval) = console.store.approval(id)? else {
        return refusal(visit, id, ApprovalError::NotFound);
    };
    if approval.status() == ApprovalStatus::Pending && approval.asks().len() != given.rules {
        return refusal(visit, id, ApprovalError::Changed);
    }
    if matches!(given.verdict, Verdict::Approve) && !question::fits_on_a_page(&approval) {
        let advice = "Read and approve it with `callward approvals`.";
        return Err(Problem::new(
            StatusCode::FORBIDDEN,
            "This call is too long for a page",
            advice,
        ));
    }
    let answer = given.answer(visit.person.name()).unless_changed(&approval);
    let answered = console.store.answer(id, &answer);
    console.waiting.note_change();
    match answered {
        Ok(approval) => {
            let outcome = Outcome::of(&approval).with_remembered(given.remembered_for());
            render(StatusCode::OK, &Fragment { outcome })
        }
        Err(error) => refusal(visit, id, error),
    }
}

pub(crate) fn revoke(visit: &Visit, Path(id): Path<String>) -> Reply {
    visit.require_answering()?;
    let id = whole_id(&id)?;
    let by = Some(visit.person.name());
    let revoked = visit.console.store.revoke(id, by);
    visit.console.waiting.note_change();
    match revoked {
        Ok(()) => {
            let outcome = Outcome::revoked(by);
            render(StatusCode::OK, &Fragment { outcome })
        }
        Err(error) => refusal(visit, id, error),
    }
}

fn refusal(visit: &Visit, id: &str, error: ApprovalError) -> Reply {
    match error {
        ApprovalError::Store(error) => Err(error.into()),
        ApprovalError::Answered | ApprovalError::Expired | ApprovalError::NotFound => {
            let stored = visit.console.store.approval(id)?;
            let earlier = Outcome::find(&visit.console, id, stored.as_ref())?;
            let detail = format!("{} {}", earlier.title, earlier.detail);
            let outcome = Outcome::new("ask", "This came too late, and changed nothing.", &detail);
            render(StatusCode::CONFLICT, &Fragment { outcome })
        }
        ApprovalError::Changed => {
            let advice = format!("{error} Reload the page to see them.");
            Err(Problem::new(
                StatusCode::CONFLICT,
                "The question has changed",
                advice,
            ))
        }
        other => {
            let status = StatusCode::UNPROCESSABLE_ENTITY;
            Err(Problem::new(
                status,
                "Nothing was changed",
                other.to_string(),
            ))
        }
    }
}
