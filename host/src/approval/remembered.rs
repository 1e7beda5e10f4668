//! An answer that also settles later calls.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Ask, Remember, RuleId};
use crate::event::{Phase, Tool, json};
use crate::store::Tenant;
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

/// A remembered answer as it is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct StoredAnswer {
    pub(super) answer: Remembered,
    /// The identity of each of the answer's `asks`.
    #[serde(default)]
    pub(super) rules: Vec<RuleId>,
    /// The digest of the arguments that it covers. `None` is the whole tool.
    pub(super) arguments: Option<String>,
    /// The owner of the actor's entries, for widening.
    pub(super) actor: String,
    /// Of the folder that asked, for the records of widening and revoking.
    #[serde(default)]
    pub(super) tenant: Tenant,
}

/// Adds an answer to those about one tool. For its rules, it takes the place of an earlier one of the same scope.
pub(super) fn keep(all: &mut Vec<StoredAnswer>, new: StoredAnswer, now: Time) {
    for earlier in all
        .iter_mut()
        .filter(|earlier| earlier.arguments == new.arguments)
    {
        let are_both_yes = earlier.answer.approved && new.answer.approved;
        let is_replaced = |rule: &RuleId| {
            new.rules
                .iter()
                .any(|new| rule.answers(new) && (!are_both_yes || rule.has_origin_of(new)))
        };
        let pairs = std::iter::zip(
            std::mem::take(&mut earlier.rules),
            std::mem::take(&mut earlier.answer.asks),
        );
        (earlier.rules, earlier.answer.asks) = pairs.filter(|(rule, _)| !is_replaced(rule)).unzip();
    }
    all.retain(|earlier| earlier.answer.holds(now) && !earlier.answer.asks.is_empty());
    all.push(new);
}
