//! A question about one call.

use std::fmt;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ApprovalError, Remember};
use crate::event::json::{self, Data, Node};
use crate::event::{Phase, Tool};
use crate::time::Time;

/// One rule's request for approval.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ask {
    policy: Option<String>,
    rule: Option<String>,
    reason: String,
}

impl Ask {
    /// An empty `policy` stands for the folder's default.
    pub(crate) fn new(policy: &str, rule: Option<String>, reason: String) -> Self {
        let policy = match policy {
            "" => None,
            name => Some(name.to_owned()),
        };
        Self {
            policy,
            rule,
            reason,
        }
    }

    pub(super) fn with_reason(self, reason: String) -> Self {
        Self { reason, ..self }
    }

    /// The policy that asked, or `None` for the folder's default.
    pub fn policy(&self) -> Option<&str> {
        self.policy.as_deref()
    }

    /// The rule that asked, with secrets masked, or `None` if the policy named no rule.
    pub fn rule(&self) -> Option<&str> {
        self.rule.as_deref()
    }

    /// Why it asked, in words for the person who is to answer.
    pub fn reason(&self) -> &str {
        &self.reason
    }
}

/// Shows `policy:rule`, the policy alone, or `default`.
impl fmt::Display for Ask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.policy().unwrap_or("default"))?;
        if let Some(rule) = self.rule() {
            write!(f, ":{rule}")?;
        }
        Ok(())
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

/// A question about one call, with all that a person needs to answer it.
///
/// Secrets are masked, and nothing is cut. An approval is a copy of what the store held when it was
/// read, and does not change when someone answers it.
///
/// # Examples
///
/// ```
/// use callward::{Answer, ApprovalStatus, Store};
///
/// # let store = Store::memory();
/// for approval in store.approvals()? {
///     if approval.status() == ApprovalStatus::Pending && approval.session() == "nightly" {
///         store.answer(approval.id(), &Answer::reject().message("Nobody is watching."))?;
///     }
/// }
/// # Ok::<(), anyhow::Error>(())
/// ```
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
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(super) workspace: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(super) harness: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(super) namespace: String,
    #[serde(deserialize_with = "json::stored_data")]
    pub(super) data: Data,
    #[serde(default, deserialize_with = "json::stored_data_if_any")]
    pub(super) request_data: Option<Data>,
    pub(super) facts: Value,
    pub(super) answered_by: Option<String>,
    pub(super) message: Option<String>,
}

impl Approval {
    /// Its id, which [`Store::answer`](crate::Store::answer) takes.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Where it stood when it was read.
    pub fn status(&self) -> ApprovalStatus {
        self.status
    }

    /// When it was asked.
    pub fn created_at(&self) -> SystemTime {
        self.created_at.into()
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

    /// The tool, or `None` outside the two tool phases.
    pub fn tool(&self) -> Option<&Tool> {
        self.tool.as_ref()
    }

    /// The runtime's id for the call, if it gave one.
    pub fn call_id(&self) -> Option<&str> {
        self.call_id.as_deref()
    }

    /// The session, or an empty string if the call has none.
    pub fn session(&self) -> &str {
        &self.session
    }

    /// On whose behalf the agent acts, or an empty string if that is not known.
    pub fn actor(&self) -> &str {
        &self.actor
    }

    /// The chain of agents, from the root to the one that made the call.
    pub fn agents(&self) -> &[String] {
        &self.agents
    }

    /// The working directory of the call, or an empty string if that is not known.
    pub fn cwd(&self) -> &str {
        &self.cwd
    }

    /// The folder of the agent's project, or an empty string if that is not known.
    pub fn workspace(&self) -> &str {
        &self.workspace
    }

    /// The runtime that runs the agent, such as `codex`, or an empty string if that is not known.
    pub fn harness(&self) -> &str {
        &self.harness
    }

    /// The namespace of the folder that asked. The default one is empty.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// The payload that would go ahead.
    pub fn data(&self) -> &Value {
        self.data.value()
    }

    /// The event's `request_data`, if it has one. For a tool's result, that is the call.
    pub fn request_data(&self) -> Option<&Value> {
        self.request_data.as_ref().map(Data::value)
    }

    /// The commands, paths and URLs in the payload, in the form of `event.facts`.
    pub fn facts(&self) -> &Value {
        &self.facts
    }

    /// Who answered, or `None` if nobody has, or the answer gave no name.
    pub fn answered_by(&self) -> Option<&str> {
        self.answered_by.as_deref()
    }

    /// The answer's message for the agent, or `None` if there is no answer, or it had no message.
    pub fn message(&self) -> Option<&str> {
        self.message.as_deref()
    }

    /// Says in a sentence which calls an answer would cover if it were remembered for `scope`.
    ///
    /// # Errors
    ///
    /// Returns [`ApprovalError::CannotRemember`] if the call has no session, or if `scope` is
    /// [`Remember::Tool`] and the approval is not about a tool.
    pub fn would_cover(&self, scope: Remember) -> Result<String, ApprovalError> {
        self.check_remembering(scope, false)?;
        Ok(self.coverage(scope))
    }

    /// Checks that the call names all that a remembered answer would be looked up by.
    pub(super) fn check_remembering(
        &self,
        scope: Remember,
        all_sessions: bool,
    ) -> Result<(), ApprovalError> {
        let has_tool = self.tool().is_some_and(|tool| !tool.name().is_empty());
        let why = if self.session.is_empty() {
            "the call has no session"
        } else if all_sessions && self.actor.is_empty() {
            "the call has no actor, so it cannot be widened to other sessions"
        } else if scope == Remember::Tool && !has_tool {
            "it is not about a tool"
        } else {
            return Ok(());
        };
        Err(ApprovalError::CannotRemember { why })
    }

    fn coverage(&self, scope: Remember) -> String {
        let calls = match &self.tool {
            Some(tool) => format!("{} of `{tool}`", self.phase),
            None => self.phase.to_string(),
        };
        let which = match scope {
            Remember::Arguments => "with exactly this payload, working directory and facts",
            Remember::Tool => {
                "whatever its arguments (a yes never covers one whose facts are unknown)"
            }
        };
        let session = match self.actor() {
            "" => format!("`{}`", self.session),
            actor => format!("`{}` for `{actor}`", self.session),
        };
        let rules: Vec<_> = self.asks.iter().map(|ask| format!("`{ask}`")).collect();
        let rules = rules.join(" and ");
        format!(
            "Each {calls} {which}, by any agent in session {session}, as far as {rules} would ask."
        )
    }

    /// Brings its status up to date: nothing writes to the store at the moment that it expires.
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

    /// Marks it as expired, and drops the payload, facts and reasons, which only an approver needs.
    pub(super) fn reduce_to_stub(&mut self) {
        self.status = ApprovalStatus::Expired;
        self.forget_payload();
        for ask in &mut self.asks {
            ask.reason.clear();
        }
    }

    /// Whether it can still get its first answer.
    pub(super) fn is_waiting(&self, now: Time) -> bool {
        self.status == ApprovalStatus::Pending && !self.has_expired(now)
    }

    pub(super) fn forget_payload(&mut self) {
        self.data = Data::copy_of(Node::NULL);
        self.request_data = None;
        self.facts = Value::Null;
    }
}
