//! Approvals and remembered answers as the store holds them. Their JSON is part of the stored format.

use serde::{Deserialize, Serialize};

use super::{Approval, ApprovalStatus, Remembered, RuleId};
use crate::store::Tenant;
use crate::time::Time;

/// An approval as it is stored: with the digests that match it to calls.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct StoredApproval {
    pub(super) approval: Approval,
    pub(super) binding: super::binding::Binding,
    /// The identity of each of the approval's `asks`.
    #[serde(default)]
    pub(super) rules: Vec<RuleId>,
    /// The owner of the actor's entries. The approval's own `actor` is masked.
    pub(super) actor: String,
    /// Of the folder that asked, for the records of its answers.
    #[serde(default)]
    pub(super) tenant: Tenant,
    /// The copy of the store in which it was answered.
    #[serde(default)]
    pub(super) answered_in: u64,
}

impl StoredApproval {
    /// A yes that a child inherits with a store in memory is its parent's to use, so here it has yet to be given.
    pub(super) fn in_copy(mut self, copy_number: u64) -> Self {
        if self.approval.status == ApprovalStatus::Approved && self.answered_in != copy_number {
            self.approval.status = ApprovalStatus::Pending;
            self.approval.answered_by = None;
            self.approval.message = None;
        }
        self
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
