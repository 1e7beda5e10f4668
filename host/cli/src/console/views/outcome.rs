//! What became of a question, in words.

use callward::{Approval, ApprovalStatus, Remember, Remembered, StoreError};

use crate::console::Console;

pub(crate) struct Outcome {
    pub(crate) tone: &'static str,
    pub(crate) title: String,
    pub(crate) detail: String,
    /// The session whose timeline has the call, if only the log still tells of it.
    pub(crate) session: Option<String>,
}

impl Outcome {
    pub(crate) fn new(tone: &'static str, title: impl Into<String>, detail: &str) -> Self {
        Self {
            tone,
            title: title.into(),
            detail: detail.to_owned(),
            session: None,
        }
    }

    /// Of an approval that is still in the store, and no longer waits.
    pub(crate) fn of(approval: &Approval) -> Self {
        let by = approval.answered_by();
        match (approval.status(), approval.message()) {
            (ApprovalStatus::Approved, message) => {
                let mut detail = "If the agent has stopped, tell it to try again.".to_owned();
                if message.is_some() {
                    detail +=
                        " The message is on record, but an agent is sure to read only a no's.";
                }
                Self::new("allow", done("Approved", by), &detail)
            }
            (ApprovalStatus::Rejected, Some(message)) => {
                let detail = format!("Each time that it tries, the agent is told: {message}");
                Self::new("deny", done("Rejected", by), &detail)
            }
            (ApprovalStatus::Rejected, None) => {
                let detail = "The call is denied, however often it is tried.";
                Self::new("deny", done("Rejected", by), detail)
            }
            _ => {
                let detail = "The call is denied once, and after that it asks again.";
                Self::new("plain", "Expired.", detail)
            }
        }
    }

    pub(crate) fn with_remembered(mut self, scope: Option<Remember>) -> Self {
        self.title += match scope {
            None => "",
            Some(Remember::Tool) => " It is remembered for the whole tool.",
            Some(_) => " It is remembered for the same arguments.",
        };
        self
    }

    /// Of any approval that no longer waits. `stored` is what the store has under its id.
    pub(crate) fn find(
        console: &Console,
        id: &str,
        stored: Option<&Approval>,
    ) -> Result<Self, StoreError> {
        let outcome = match stored {
            Some(approval) => Self::of(approval),
            None => Self::from_log(console, id)?,
        };
        let remembered = console.store.remembered()?;
        let own = remembered.iter().find(|answer| answer.id() == id);
        Ok(outcome.with_remembered(own.map(Remembered::scope)))
    }

    /// An approval that has been used is known only from the log.
    fn from_log(console: &Console, id: &str) -> Result<Self, StoreError> {
        let rows = console.index.current()?;
        let (row, answer) = rows.last_answer(id).unzip();
        let by = answer.and_then(|answer| answer.by.as_deref());
        let outcome = match answer.map(|answer| answer.action.as_str()) {
            Some("approve") => Self::new("allow", done("Approved", by), "It no longer waits."),
            Some("reject") => Self::new("deny", done("Rejected", by), "It no longer waits."),
            Some("widen") => Self::new("plain", done("Widened", by), "It no longer waits."),
            Some("revoke") => Self::revoked(by),
            _ => Self::new(
                "plain",
                "It is not waiting.",
                "It has expired, its session has ended, or its call was decided in another way.",
            ),
        };
        Ok(Self {
            session: row.map(|row| row.source.session.clone()),
            ..outcome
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
