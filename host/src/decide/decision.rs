//! The answer to an event.

use std::sync::Arc;
use std::time::Instant;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};
use smol_str::SmolStr;

use super::Step;
use crate::approval::{Approval, Ask};
use crate::event::{Event, Payload};
use crate::fault::Fault;
use crate::id::{RecordId, Revision};
use crate::state::Updates;
use crate::verdict::{Cause, Verdict};

/// What was decided, and why.
#[derive(Clone, Debug)]
pub(crate) struct Outcome {
    pub(crate) result: Verdict,
    pub(crate) cause: Cause,
    pub(crate) policy: Option<SmolStr>,
    pub(crate) rule: Option<String>,
    pub(crate) reason: Option<String>,
    pub(crate) approval: Option<Arc<Approval>>,
    /// The id of the approval whose answer settled it.
    pub(crate) answered: Option<String>,
}

impl Outcome {
    pub(super) fn new(result: Verdict, cause: Cause) -> Self {
        Self {
            result,
            cause,
            policy: None,
            rule: None,
            reason: None,
            approval: None,
            answered: None,
        }
    }

    /// The one place where a fault outside any policy becomes a verdict.
    pub(super) fn fault(fault: Fault) -> Self {
        Self {
            reason: Some(crate::mask::masked(&fault.message)),
            ..Self::new(Verdict::Deny, fault.cause)
        }
    }

    pub(super) fn of_ask(result: Verdict, cause: Cause, ask: &Ask, reason: String) -> Self {
        Self {
            policy: ask.policy().map(Into::into),
            rule: ask.rule().map(Into::into),
            reason: Some(reason),
            ..Self::new(result, cause)
        }
    }
}

/// The answer to an event. It serialises as the documented JSON.
#[derive(Clone, Debug)]
#[must_use = "nothing may go ahead unless the decision allows it"]
pub struct Decision {
    pub(crate) outcome: Outcome,
    /// The final payload, if it differs from the event's.
    pub(crate) payload: Option<Arc<Payload>>,
    pub(crate) id: RecordId,
    pub(super) revision: Revision,
    pub(super) steps: Vec<Step>,
}

impl Decision {
    pub(crate) fn refusal(fault: Fault, revision: Revision, steps: Vec<Step>) -> Self {
        Self {
            outcome: Outcome::fault(fault),
            payload: None,
            id: RecordId::new(Instant::now()),
            revision,
            steps,
        }
    }

    /// ALLOW, ASK or DENY.
    pub fn result(&self) -> Verdict {
        self.outcome.result
    }

    /// Whether the step may go ahead, with [`data`](Self::data) if there is any.
    pub fn is_allowed(&self) -> bool {
        self.result() == Verdict::Allow
    }

    /// What the result rests on.
    pub fn cause(&self) -> Cause {
        self.outcome.cause
    }

    /// The first policy with the strictest verdict.
    pub fn policy(&self) -> Option<&str> {
        self.outcome.policy.as_deref()
    }

    /// That policy's rule.
    pub fn rule(&self) -> Option<&str> {
        self.outcome.rule.as_deref()
    }

    /// Why, with secrets masked. An ASK or a DENY always has a reason.
    pub fn reason(&self) -> Option<&str> {
        self.outcome.reason.as_deref()
    }

    /// The payload that was judged, if it is not the event's own. Use it, or do not go ahead.
    pub fn data(&self) -> Option<&Value> {
        Some(&self.payload.as_ref()?.data)
    }

    /// The pending approval of an ASK. There is none in a dry run, or where the runtime asks by itself.
    pub fn approval(&self) -> Option<&Approval> {
        self.outcome.approval.as_deref()
    }

    /// Names this decision's record in the audit log.
    pub fn id(&self) -> &str {
        self.id.as_str()
    }

    /// The digest of the folder that decided.
    pub fn revision(&self) -> &str {
        self.revision.as_str()
    }

    /// What each policy said, and what that cost.
    pub fn steps(&self) -> &[Step] {
        &self.steps
    }
}

impl Event {
    /// This event with the payload that a decision about it judged: see [`Decision::data`].
    #[must_use]
    pub fn as_judged(&self, decision: &Decision) -> Self {
        let mut judged = self.clone();
        if let Some(payload) = &decision.payload {
            judged.payload = Ok(Arc::clone(payload));
        }
        judged
    }
}

impl Serialize for Decision {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("result", &self.result())?;
        map.serialize_entry("cause", &self.cause())?;
        for (key, text) in [
            ("policy", self.policy()),
            ("rule", self.rule()),
            ("reason", self.reason()),
        ] {
            text.map_or(Ok(()), |text| map.serialize_entry(key, text))?;
        }
        self.data()
            .map_or(Ok(()), |data| map.serialize_entry("data", data))?;
        if let Some(approval) = self.approval() {
            let asks: Vec<_> = approval.asks().iter().map(Ask::to_string).collect();
            map.serialize_entry(
                "approval",
                &json!({"id": approval.id(), "expires_at": approval.expires_at, "asks": asks}),
            )?;
        }
        map.serialize_entry("id", self.id())?;
        map.serialize_entry("revision", self.revision())?;
        map.end()
    }
}

/// What a decision would be, and what it would change.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DryRun {
    /// The decision. It is not recorded, and an ASK has no pending approval.
    pub decision: Decision,
    /// What would be committed. For an ASK, what would be if a person approved.
    pub updates: Updates,
}
