//! An answer that also applies to later calls.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Ask, Remember};
use crate::event::{Phase, Tool, json};
use crate::time::Time;

/// An answer that also applies when the same rules ask about later calls.
///
/// [`Answer::remember`](crate::Answer::remember) makes one.
///
/// # Examples
///
/// Withdraw every remembered yes that has no end:
///
/// ```
/// # let store = callward::Store::memory();
/// for answer in store.remembered()? {
///     if answer.is_approved() && answer.expires_at().is_none() {
///         store.revoke(answer.id(), Some("security team"))?;
///     }
/// }
/// # Ok::<(), anyhow::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remembered {
    pub(super) id: String,
    pub(super) approved: bool,
    pub(super) remember: Remember,
    pub(super) asks: Vec<Ask>,
    #[serde(rename = "type")]
    pub(super) phase: Phase,
    pub(super) tool: Option<Tool>,
    /// `None` means all of the actor's sessions.
    pub(super) session: Option<String>,
    pub(super) actor: String,
    /// The payload that it covers, or an excerpt of that. Null for a whole tool.
    #[serde(deserialize_with = "json::stored")]
    pub(super) data: Value,
    pub(super) answered_by: Option<String>,
    pub(super) message: Option<String>,
    pub(super) created_at: Time,
    pub(super) expires_at: Option<Time>,
}

impl Remembered {
    /// The id of the approval that it was given to. [`Store::revoke`](crate::Store::revoke) takes
    /// this id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Whether it approves the calls that it covers. If not, it rejects them.
    pub fn is_approved(&self) -> bool {
        self.approved
    }

    /// Whether it covers one payload, or every call of the tool.
    pub fn scope(&self) -> Remember {
        self.remember
    }

    /// The rules whose questions it answers.
    pub fn asks(&self) -> &[Ask] {
        &self.asks
    }

    /// The phase of the events that it covers.
    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// The tool, or `None` outside the two tool phases.
    pub fn tool(&self) -> Option<&Tool> {
        self.tool.as_ref()
    }

    /// Its session, or `None` if it holds in all of its actor's sessions.
    pub fn session(&self) -> Option<&str> {
        self.session.as_deref()
    }

    /// On whose behalf the agent acted, or an empty string if that is not known.
    pub fn actor(&self) -> &str {
        &self.actor
    }

    /// The payload that it covers, or `None` if it covers every call of the tool.
    ///
    /// This is for people to read: secrets are masked, and a long payload is cut to an excerpt.
    pub fn data(&self) -> Option<&Value> {
        match &self.data {
            Value::Null => None,
            data => Some(data),
        }
    }

    /// Who gave it, or `None` if the answer gave no name.
    pub fn answered_by(&self) -> Option<&str> {
        self.answered_by.as_deref()
    }

    /// Its message for the agent, if it has one.
    pub fn message(&self) -> Option<&str> {
        self.message.as_deref()
    }

    /// When it was given.
    pub fn created_at(&self) -> SystemTime {
        self.created_at.into()
    }

    /// When it stops holding, or `None` if it has no time limit.
    pub fn expires_at(&self) -> Option<SystemTime> {
        self.expires_at.map(Into::into)
    }

    pub(super) fn holds(&self, now: Time) -> bool {
        self.expires_at.is_none_or(|end| now < end)
    }
}
