//! What became of a question, in words.

use callward::{Approval, ApprovalStatus, StoreError};

use crate::console::Console;

pub(crate) struct Outcome {
    pub(crate) tone: &'static str,
    pub(crate) title: String,
    pub(crate) detail: String,
}

impl Outcome {
    pub(crate) fn new(tone: &'static str, title: impl Into<String>, detail: &str) -> Self {
        Self {
            tone,
            title: title.into(),
            detail: detail.to_owned(),
        }
    }

    /// Of an approval that is still in the store, and no longer waits.
    pub(crate) fn of(approval: &Approval) -> Self {
        let by = approval.answered_by();
        let mut outcome = match approval.status() {
            ApprovalStatus::Approved => Self::new(
                "allow",
                done("Approved", by),
                "The call can go ahead. If the agent has stopped, tell it to try again.",
            ),
            ApprovalStatus::Rejected => Self::new(
                "deny",
                done("Rejected", by),
                "The call is denied, however often it is tried.",
            ),
            _ => {
                let detail = "The call is denied once, and after that it asks again.";
                return Self::new("plain", "Expired.", detail);
            }
        };
        if let Some(message) = approval.message() {
            outcome.detail += &format!(" The agent is told: {message}");
        }
        outcome
    }

    /// Of any approval that no longer waits. One that has been used is known only from the log.
    pub(crate) fn find(console: &Console, id: &str) -> Result<Self, StoreError> {
        if let Some(approval) = console.store.approval(id)? {
            return Ok(Self::of(&approval));
        }
        let rows = console.index.current()?;
        let answer = rows.last_answer(id);
        let by = answer.and_then(|answer| answer.by.as_deref());
        Ok(match answer.map(|answer| answer.action.as_str()) {
            Some("approve") => Self::new("allow", done("Approved", by), "It is no longer waiting."),
            Some("reject") => Self::new("deny", done("Rejected", by), "It is no longer waiting."),
            Some("revoke") => Self::revoked(by),
            _ => Self::new(
                "plain",
                "It is not waiting.",
                "It has expired, its session has ended, or its call was decided in another way.",
            ),
        })
    }

    pub(crate) fn revoked(by: Option<&str>) -> Self {
        Self::new("plain", done("Revoked", by), "Such calls will ask again.")
    }
}

fn done(verb: &str, by: Option<&str>) -> String {
    match by {
        Some(name) => format!("{verb} by {name}."),
        None => format!("{verb}."),
    }
}
