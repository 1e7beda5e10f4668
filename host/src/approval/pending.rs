//! A question about one call.

use std::fmt;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ApprovalError, Remember};
use crate::event::{Phase, Tool, json};
use crate::time::Time;

/// One rule's request for approval.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ask {
    policy: Option<String>,
    rule: Option<String>,
    reason: String,
}

impl Ask {
    pub(crate) fn new(policy: &str, rule: Option<String>, reason: String) -> Self {
        Self {
            policy: (!policy.is_empty()).then(|| policy.to_owned()),
            rule,
            reason,
        }
    }

    /// The policy that asked, or `None` for the folder's default.
    pub fn policy(&self) -> Option<&str> {
        self.policy.as_deref()
    }

    /// Its rule, with secrets masked.
    pub fn rule(&self) -> Option<&str> {
        self.rule.as_deref()
    }

    /// Why it asked.
    pub fn reason(&self) -> &str {
        &self.reason
    }
}

/// Shows `policy:rule`, the policy alone, or `default`.
impl fmt::Display for Ask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.policy().unwrap_or("default"))?;
        self.rule().map_or(Ok(()), |rule| write!(f, ":{rule}"))
    }
}

/// Where an approval stands. One that has been used is gone, and only the audit log tells of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ApprovalStatus {
    /// Nobody has answered.
    Pending,
    /// The call may go ahead once, before the approval expires.
    Approved,
    /// The call is denied, however often it is tried.
    Rejected,
    /// It was not answered and used in time.
    Expired,
}

/// A question about one call, with all that a person needs to answer it. Secrets are masked, and nothing is cut.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Approval {
    pub(super) id: String,
    pub(super) status: ApprovalStatus,
    pub(super) created_at: Time,
    pub(crate) expires_at: Time,
    pub(super) asks: Vec<Ask>,
    #[serde(rename = "type")]
    pub(super) phase: Phase,
    pub(super) tool: Option<Tool>,
    pub(super) call_id: Option<String>,
    pub(super) session: String,
    pub(super) actor: String,
    pub(super) agents: Vec<String>,
    pub(super) cwd: String,
    #[serde(deserialize_with = "json::stored")]
    pub(super) data: Value,
    #[serde(default, deserialize_with = "json::stored_if_any")]
    pub(super) request_data: Option<Value>,
    pub(super) facts: Value,
    pub(super) answered_by: Option<String>,
    pub(super) message: Option<String>,
}

impl Approval {
    /// What to answer it by.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Where it stood when it was read.
    pub fn status(&self) -> ApprovalStatus {
        self.status
    }

    /// When it can no longer be answered or used. A rejection does not expire.
    pub fn expires_at(&self) -> SystemTime {
        self.expires_at.into()
    }

    /// Every rule that asked.
    pub fn asks(&self) -> &[Ask] {
        &self.asks
    }

    /// The phase of the event.
    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// The tool, in the two tool phases.
    pub fn tool(&self) -> Option<&Tool> {
        self.tool.as_ref()
    }

    /// The runtime's id for the call.
    pub fn call_id(&self) -> Option<&str> {
        self.call_id.as_deref()
    }

    /// The session, or empty.
    pub fn session(&self) -> &str {
        &self.session
    }

    /// On whose behalf the agent acts, or empty.
    pub fn actor(&self) -> &str {
        &self.actor
    }

    /// The payload that would go ahead.
    pub fn data(&self) -> &Value {
        &self.data
    }

    /// The commands, paths and URLs in it, in the form of `event.facts`.
    pub fn facts(&self) -> &Value {
        &self.facts
    }

    /// Says in a sentence what remembering an answer would cover, or why it cannot be remembered.
    pub fn would_cover(&self, scope: Remember) -> Result<String, ApprovalError> {
        self.check_remembering(scope, false)?;
        Ok(self.coverage(scope))
    }

    pub(super) fn check_remembering(
        &self,
        scope: Remember,
        all_sessions: bool,
    ) -> Result<(), ApprovalError> {
        let why = match scope {
            _ if self.session.is_empty() => "the call has no session",
            _ if all_sessions && self.actor.is_empty() => {
                "the call has no actor, so it cannot be widened to other sessions"
            }
            Remember::Tool if self.tool.as_ref().is_none_or(|tool| tool.name().is_empty()) => {
                "it is not about a tool"
            }
            _ => return Ok(()),
        };
        Err(ApprovalError::CannotRemember { why })
    }

    fn coverage(&self, scope: Remember) -> String {
        let tool = self
            .tool
            .as_ref()
            .map(|tool| format!(" of `{tool}`"))
            .unwrap_or_default();
        let which = match scope {
            Remember::Arguments => "with exactly this payload, working directory and facts",
            Remember::Tool => {
                "whatever its arguments (a yes never covers one whose facts are unknown)"
            }
        };
        let actor = if self.actor.is_empty() {
            String::new()
        } else {
            format!(" for `{}`", self.actor)
        };
        let rules: Vec<_> = self.asks.iter().map(|ask| format!("`{ask}`")).collect();
        format!(
            "Each {}{tool} {which}, by any agent in session `{}`{actor}, as far as {} would ask.",
            self.phase,
            self.session,
            rules.join(" and ")
        )
    }

    /// The same, with its status as of now.
    pub(super) fn at(mut self, now: Time) -> Self {
        if self.has_expired(now) {
            self.status = ApprovalStatus::Expired;
        }
        self
    }

    pub(super) fn has_expired(&self, now: Time) -> bool {
        match self.status {
            ApprovalStatus::Pending | ApprovalStatus::Approved => now >= self.expires_at,
            ApprovalStatus::Rejected => false,
            ApprovalStatus::Expired => true,
        }
    }

    /// Drops all that only a person who could still answer would need.
    pub(super) fn reduce_to_stub(&mut self) {
        self.status = ApprovalStatus::Expired;
        self.data = Value::Null;
        self.request_data = None;
        self.facts = Value::Null;
        for ask in &mut self.asks {
            ask.reason.clear();
        }
    }
}
