//! The result of a decision with its grounds, and the words for each way of reaching one.

use std::sync::Arc;

use smol_str::SmolStr;

use super::judgement::Judgement;
use crate::approval::{AnswerSource, Approval, Ask};
use crate::fault::Fault;
use crate::mask::{Masker, masked};
use crate::state::Layer;
use crate::verdict::{Cause, Verdict};

/// What was decided, and why. All its text is masked.
#[derive(Clone, Debug)]
pub(super) struct Outcome {
    pub(super) result: Verdict,
    pub(super) cause: Cause,
    pub(super) policy: Option<SmolStr>,
    pub(super) rule: Option<String>,
    pub(super) reason: Option<String>,
    /// The pending approval of an ASK.
    pub(super) approval: Option<Arc<Approval>>,
    /// The id of the approval whose answer decided.
    pub(super) answered: Option<String>,
    /// See [`DryRun::approval_prefix`](super::DryRun::approval_prefix).
    pub(super) approval_prefix: Option<String>,
}

impl Outcome {
    fn new(result: Verdict, cause: Cause) -> Self {
        Self {
            result,
            cause,
            policy: None,
            rule: None,
            reason: None,
            approval: None,
            answered: None,
            approval_prefix: None,
        }
    }

    /// The one place where a fault outside any policy becomes a verdict.
    pub(super) fn of_fault(fault: &Fault) -> Self {
        Self {
            reason: Some(masked(&fault.message)),
            ..Self::new(Verdict::Deny, fault.cause)
        }
    }

    pub(super) fn allowed_by_default() -> Self {
        Self::new(Verdict::Allow, Cause::Default)
    }

    pub(super) fn denied_by_default(layer: Layer) -> Self {
        Self {
            reason: Some(reason_of_default(layer, "deny")),
            ..Self::new(Verdict::Deny, Cause::Default)
        }
    }

    /// A policy's ALLOW or DENY.
    pub(super) fn of_policy(result: Verdict, judgement: &Judgement, masker: &Masker) -> Self {
        let rule = judgement.rule.as_deref();
        let rule = rule.map(|rule| judgement.masked_rule(rule, masker));
        let reason = match &judgement.reason {
            Some(reason) => Some(judgement.masked_reason(reason, masker)),
            None if result == Verdict::Allow => None,
            None => Some(judgement.default_reason(rule.as_deref(), "denies this")),
        };
        Self {
            policy: Some(judgement.policy.owner.policy.clone()),
            rule,
            reason,
            ..Self::new(result, judgement.fault.unwrap_or(Cause::Policy))
        }
    }

    /// An ASK that nobody has answered yet.
    pub(super) fn asking(ask: &Ask) -> Self {
        let cause = match ask.policy() {
            Some(_) => Cause::Policy,
            None => Cause::Default,
        };
        Self::about(ask, Verdict::Ask, cause, ask.reason().to_owned())
    }

    pub(super) fn approved(ask: &Ask, answer: AnswerSource) -> Self {
        let reason = match answer.message {
            Some(message) => message,
            None => format!("Approved{}.", by(answer.by.as_deref())),
        };
        Self {
            answered: Some(answer.approval),
            ..Self::about(ask, Verdict::Allow, Cause::Approved, reason)
        }
    }

    pub(super) fn rejected(ask: &Ask, answer: AnswerSource) -> Self {
        let reason = match answer.message {
            Some(message) => message,
            None => format!("Rejected{}: {}", by(answer.by.as_deref()), ask.reason()),
        };
        Self {
            answered: Some(answer.approval),
            ..Self::about(ask, Verdict::Deny, Cause::Rejected, reason)
        }
    }

    pub(super) fn expired(ask: &Ask) -> Self {
        let reason = format!("The approval has expired: {}", ask.reason());
        Self::unanswered(ask, Cause::ApprovalExpired, reason)
    }

    pub(super) fn unattended(ask: &Ask) -> Self {
        let reason = format!(
            "This needs approval, and nobody can give it in an unattended turn: {}",
            ask.reason()
        );
        Self::unanswered(ask, Cause::NoApprover, reason)
    }

    /// The DENY of an ASK that will get no answer.
    pub(super) fn unanswered(ask: &Ask, cause: Cause, reason: String) -> Self {
        Self::about(ask, Verdict::Deny, cause, reason)
    }

    fn about(ask: &Ask, result: Verdict, cause: Cause, reason: String) -> Self {
        Self {
            policy: ask.policy().map(SmolStr::new),
            rule: ask.rule().map(str::to_owned),
            reason: Some(reason),
            ..Self::new(result, cause)
        }
    }
}

/// The reason for a verdict that is the folder's default. `verb` is "ask" or "deny".
pub(super) fn reason_of_default(layer: Layer, verb: &str) -> String {
    if layer.is_first() {
        return format!("No policy decides on this call, and the default is to {verb}.");
    }
    let number = layer.number();
    format!("No policy of folder {number} decides on this call, and its default is to {verb}.")
}

fn by(name: Option<&str>) -> String {
    match name {
        Some(name) => format!(" by {name}"),
        None => String::new(),
    }
}
