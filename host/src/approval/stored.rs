//! Approvals and remembered answers as the store holds them.
//!
//! Their JSON is part of the stored format. Version 1 did not write the fields that have a default.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::binding::Binding;
use super::{Approval, ApprovalStatus, Ask, Remembered, RuleId};
use crate::store::Tenant;
use crate::time::Time;

/// How long an expired approval still denies its call once. Only a stub of it is kept meanwhile.
const STUB_LIFETIME: Duration = Duration::from_secs(24 * 3600);

/// An approval, with the digests that match it to calls.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct StoredApproval {
    pub(super) approval: Approval,
    pub(super) binding: Binding,
    /// The identity of each of the approval's `asks`.
    #[serde(default)]
    pub(super) rules: Vec<RuleId>,
    /// The actor, who owns widened answers. The approval's own `actor` is masked.
    pub(super) actor: String,
    /// The tenant of the folder that asked, for the records of its answers.
    #[serde(default)]
    pub(super) tenant: Tenant,
    /// The number of the store's copy in which it was answered.
    #[serde(default)]
    pub(super) answered_in: u64,
    /// Whether any folder that asks has unknown facts. The approval shows only the first's facts.
    #[serde(default)]
    pub(super) has_unknown_facts: bool,
    /// The digest of the attempt that it was made for, if that had an id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) attempt: Option<String>,
}

impl StoredApproval {
    /// Makes it pending again if it was approved in another copy of the store.
    ///
    /// `fork` copies a store in memory. A yes is for one use, and that use is the parent's.
    pub(super) fn forget_inherited_yes(&mut self, copy_number: u64) {
        if self.approval.status == ApprovalStatus::Approved && self.answered_in != copy_number {
            self.approval.status = ApprovalStatus::Pending;
            self.approval.answered_by = None;
            self.approval.message = None;
        }
    }

    /// When it becomes a stub or, if it is one, when it goes. A rejection stays.
    pub(super) fn next_change(&self) -> Option<Time> {
        let expires_at = self.approval.expires_at;
        match self.approval.status {
            ApprovalStatus::Pending | ApprovalStatus::Approved => Some(expires_at),
            ApprovalStatus::Expired => Some(expires_at.after(STUB_LIFETIME)),
            ApprovalStatus::Rejected => None,
        }
    }

    /// Whether this rule is one of those that it asks for.
    pub(super) fn is_about(&self, rule: &RuleId) -> bool {
        self.rules.iter().any(|own| own.answers(rule))
    }

    /// Makes it ask for this rule too.
    pub(super) fn add_rule(&mut self, rule: &RuleId, shown: &Ask) {
        if !self.is_about(rule) {
            self.rules.push(rule.clone());
            self.approval.asks.push(shown.clone());
        }
    }
}

/// A remembered answer, with the digests that match it to calls.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct StoredAnswer {
    pub(super) answer: Remembered,
    /// The identity of each of the answer's `asks`.
    #[serde(default)]
    pub(super) rules: Vec<RuleId>,
    /// The digest of the arguments that it covers. `None` is the whole tool.
    pub(super) arguments: Option<String>,
    /// The actor, who owns it once it is widened.
    pub(super) actor: String,
    /// The tenant of the folder that asked, for the records of widening and revoking.
    #[serde(default)]
    pub(super) tenant: Tenant,
}

impl StoredAnswer {
    /// Whether it answers this rule. A no holds for any rule of that name, wherever it comes from.
    pub(super) fn is_about(&self, rule: &RuleId) -> bool {
        let is_no = !self.answer.approved;
        let mut rules = self.rules.iter();
        rules.any(|own| own.answers(rule) && (is_no || own.has_origin_of(rule)))
    }

    /// Stops answering the rules that a newer answer of the same scope answers.
    pub(super) fn give_way_to(&mut self, newer: &Self) {
        if self.arguments != newer.arguments {
            return;
        }
        // Two yeses to rules of one name stand side by side, if the rules come from two folders.
        let are_both_yes = self.answer.approved && newer.answer.approved;
        let is_replaced = |own: &RuleId| {
            let mut rules = newer.rules.iter();
            rules.any(|new| own.answers(new) && (!are_both_yes || own.has_origin_of(new)))
        };
        let rules = std::mem::take(&mut self.rules);
        let asks = std::mem::take(&mut self.answer.asks);
        for (rule, ask) in rules.into_iter().zip(asks) {
            if !is_replaced(&rule) {
                self.rules.push(rule);
                self.answer.asks.push(ask);
            }
        }
    }
}
