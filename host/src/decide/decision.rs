//! The answer to an event.

use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::Step;
use super::outcome::Outcome;
use crate::approval::{Approval, Ask};
use crate::event::json::Data;
use crate::event::{Event, Payload};
use crate::fault::Fault;
use crate::id::{RecordId, Revision};
use crate::state::Updates;
use crate::time::Time;
use crate::verdict::{Cause, Verdict};

/// The answer to an event: ALLOW, ASK or DENY, and why.
///
/// It serialises as the JSON that `callward eval` prints.
///
/// ```
/// use callward::{Cause, Event, Host, Turn, Verdict};
/// use serde_json::json;
///
/// # let folder = tempfile::tempdir()?;
/// # let policy = r#"{"result": "DENY", "reason": "Payments are off."}"#;
/// # std::fs::write(folder.path().join("payments.cel"), policy)?;
/// # let host = Host::load(&folder)?;
/// let decision = host.evaluate(&Event::tool_call(&Turn::interactive("s1"), "pay", json!({})));
/// assert_eq!(decision.result(), Verdict::Deny);
/// assert_eq!(decision.cause(), Cause::Policy);
/// assert_eq!(decision.policy(), Some("payments"));
/// assert_eq!(decision.reason(), Some("Payments are off."));
/// # Ok::<(), anyhow::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use = "nothing may go ahead unless the decision allows it"]
pub struct Decision {
    pub(super) id: RecordId,
    pub(super) revision: Revision,
    pub(super) outcome: Outcome,
    /// The final payload, if it differs from the event's.
    pub(super) payload: Option<Arc<Payload>>,
    pub(super) steps: Vec<Step>,
}

impl Decision {
    /// The DENY for a fault outside any policy.
    pub(super) fn of_fault(fault: Fault, revision: Revision) -> Self {
        Self {
            // The fault may be that there are no random bytes, and the DENY must still be given.
            id: RecordId::random().unwrap_or(RecordId::ZERO),
            revision,
            outcome: Outcome::of_fault(&fault),
            payload: None,
            steps: Vec::new(),
        }
    }

    /// The id of the approval that it waits for, or whose answer it rests on.
    pub(super) fn approval_id(&self) -> Option<&str> {
        let pending = self.approval().map(Approval::id);
        pending.or(self.outcome.answered.as_deref())
    }

    /// Returns ALLOW, ASK or DENY.
    pub fn result(&self) -> Verdict {
        self.outcome.result
    }

    /// Returns whether the step may go ahead. If there is [`data`](Self::data), it must use that.
    pub fn is_allowed(&self) -> bool {
        self.result() == Verdict::Allow
    }

    /// Returns what the result rests on: a policy, the default, a person's answer or a fault.
    pub fn cause(&self) -> Cause {
        self.outcome.cause
    }

    /// Returns the name of the first policy with the strictest verdict.
    ///
    /// It is `None` if the default decided, or a fault outside any policy did.
    pub fn policy(&self) -> Option<&str> {
        self.outcome.policy.as_deref()
    }

    /// Returns that policy's rule, if it named one.
    pub fn rule(&self) -> Option<&str> {
        self.outcome.rule.as_deref()
    }

    /// Returns the reason, with secrets masked. An ASK or a DENY always has one.
    pub fn reason(&self) -> Option<&str> {
        self.outcome.reason.as_deref()
    }

    /// Returns the payload that was judged, if that is not the event's own.
    ///
    /// A policy may have replaced it, or its arguments may have been made canonical. Go ahead
    /// with this payload or not at all: the event's own was not what the policies allowed.
    pub fn data(&self) -> Option<&Value> {
        Some(self.payload.as_ref()?.data.value())
    }

    /// Returns the pending approval of an ASK.
    ///
    /// There is none in a dry run, or where [the runtime asks](crate::Host::with_runtime_asking).
    pub fn approval(&self) -> Option<&Approval> {
        self.outcome.approval.as_deref()
    }

    /// Returns the id of this decision's record in the audit log.
    pub fn id(&self) -> &str {
        self.id.as_str()
    }

    /// Returns the digest of the folder that decided.
    pub fn revision(&self) -> &str {
        self.revision.as_str()
    }

    /// Returns what each policy said and what that cost, in name order with the monitors last.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }
}

impl Event {
    /// Returns this event with the payload that a decision about it judged.
    ///
    /// That is the same event unless the decision has [`data`](Decision::data).
    #[must_use]
    pub fn as_judged(&self, decision: &Decision) -> Self {
        let mut judged = self.clone();
        if let Some(payload) = &decision.payload {
            judged.payload = Ok(Arc::clone(payload));
        }
        judged
    }
}

#[derive(Serialize)]
struct DecisionJson<'a> {
    result: Verdict,
    cause: Cause,
    #[serde(skip_serializing_if = "Option::is_none")]
    policy: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<&'a Data>,
    #[serde(skip_serializing_if = "Option::is_none")]
    approval: Option<ApprovalJson<'a>>,
    id: &'a str,
    revision: &'a str,
}

#[derive(Serialize)]
struct ApprovalJson<'a> {
    asks: Vec<String>,
    expires_at: Time,
    id: &'a str,
}

impl Serialize for Decision {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let approval = self.approval().map(|approval| ApprovalJson {
            asks: approval.asks().iter().map(Ask::to_string).collect(),
            expires_at: approval.expires_at,
            id: approval.id(),
        });
        let json = DecisionJson {
            result: self.result(),
            cause: self.cause(),
            policy: self.policy(),
            rule: self.rule(),
            reason: self.reason(),
            data: self.payload.as_ref().map(|payload| &payload.data),
            approval,
            id: self.id(),
            revision: self.revision(),
        };
        json.serialize(serializer)
    }
}

/// What a decision would be, and what it would change. See [`Host::dry_run`](crate::Host::dry_run).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DryRun {
    /// The decision. It is not recorded, and an ASK has no pending approval.
    pub decision: Decision,
    /// What would be committed. For an ASK, what would be if a person approved.
    pub updates: Updates,
    /// The id of the approval that an earlier ASK about this very call left, if that still waits.
    pub pending: Option<String>,
    /// If a rule asks, what the id of each approval of this very step starts with. It finds the
    /// step's earlier answers in the audit log, whose payloads are masked.
    pub approval_prefix: Option<String>,
}
