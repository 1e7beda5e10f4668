//! An answer that also settles later calls.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Ask, Remember};
use crate::event::{Phase, Tool, json};
use crate::time::Time;

/// An answer that settles what the same rules would ask about later calls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remembered {
    pub(super) id: String,
    pub(super) approved: bool,
    pub(super) remember: Remember,
    pub(super) asks: Vec<Ask>,
    #[serde(rename = "type")]
    pub(super) phase: Phase,
    pub(super) tool: Option<Tool>,
    /// `None` is all of the actor's sessions.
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
    /// The id of the approval that it was given to. Revoke it by this.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Whether it is a yes.
    pub fn is_approved(&self) -> bool {
        self.approved
    }

    /// How much it covers.
    pub fn scope(&self) -> Remember {
        self.remember
    }

    /// The rules whose questions it answers.
    pub fn asks(&self) -> &[Ask] {
        &self.asks
    }

    /// The tool, in the two tool phases.
    pub fn tool(&self) -> Option<&Tool> {
        self.tool.as_ref()
    }

    /// Its session, or `None` if it holds in all of its actor's.
    pub fn session(&self) -> Option<&str> {
        self.session.as_deref()
    }

    /// When it stops holding, if it does.
    pub fn expires_at(&self) -> Option<SystemTime> {
        self.expires_at.map(Into::into)
    }

    pub(super) fn holds(&self, now: Time) -> bool {
        self.expires_at.is_none_or(|end| now < end)
    }
}
