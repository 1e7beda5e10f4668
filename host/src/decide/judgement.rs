//! What one policy made of one payload, in the policy's own words.
//!
//! Those words may hold secrets, so a judgement never leaves `decide`. Callers get its masked
//! form, a [`Step`](super::Step).

use std::time::Duration;

use serde::Serialize;

use crate::fault::Fault;
use crate::folder::Policy;
use crate::mask::Masker;
use crate::sandbox::NamedRule;
use crate::state::Changes;
use crate::verdict::{Cause, Verdict};

/// A longer reason is shortened.
pub(super) const MAX_REASON_BYTES: usize = 4 << 10;

/// Why a policy is run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Pass {
    #[default]
    First,
    /// To judge the final payload, after a later policy replaced the one that it saw first.
    Second,
    /// Only to record what it would say.
    Monitor,
}

/// What one run of a policy used.
#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    pub(super) fuel: u64,
    pub(super) fuel_budget: u64,
    pub(super) time: Duration,
}

pub(super) struct Judgement<'a> {
    pub(super) policy: &'a Policy,
    pub(super) pass: Pass,
    /// `None` if the policy abstained.
    pub(super) verdict: Option<Verdict>,
    /// The rule that decided, or a summary of `named_rules`.
    pub(super) rule: Option<String>,
    pub(super) reason: Option<String>,
    /// Each rule that the verdict rests on, if the policy named them one by one.
    pub(super) named_rules: Vec<NamedRule>,
    /// The updates to state and labels that the policy asked for.
    pub(super) changes: Option<Changes>,
    pub(super) has_replaced: bool,
    pub(super) fault: Option<Cause>,
    /// Whether a later policy replaced the payload that was judged here.
    pub(super) is_superseded: bool,
    /// Whether the policy abstained, and the ASK is only the host's, for lack of facts.
    pub(super) stands_for_abstention: bool,
    /// Whether it read the facts of a tool that the catalogue does not describe.
    pub(super) has_lacked_facts: bool,
    pub(super) cost: Cost,
    /// What the policy logged or printed.
    pub(super) output: String,
}

impl<'a> Judgement<'a> {
    pub(super) fn abstention(policy: &'a Policy, pass: Pass, cost: Cost, output: String) -> Self {
        Self {
            policy,
            pass,
            verdict: None,
            rule: None,
            reason: None,
            named_rules: Vec::new(),
            changes: None,
            has_replaced: false,
            fault: None,
            is_superseded: false,
            stands_for_abstention: false,
            has_lacked_facts: false,
            cost,
            output,
        }
    }

    pub(super) fn policy_name(&self) -> &'a str {
        &self.policy.owner.policy
    }

    /// Denies, because the policy failed.
    pub(super) fn fail_closed(&mut self, fault: &Fault) {
        self.fault = Some(fault.cause);
        self.overrule(Some(Verdict::Deny), None, self.reason_for(fault));
    }

    /// Denies, because the policy could not be run on this event. `fail_open` does not cover that.
    pub(super) fn refuse_event(&mut self, fault: &Fault) {
        self.fault = Some(fault.cause);
        let policy = self.policy_name();
        let reason = format!("The policy `{policy}` cannot judge this: {fault}.");
        self.overrule(Some(Verdict::Deny), None, reason);
    }

    /// Abstains, because the policy failed and may fail open. An ASK or DENY that it reached stays.
    pub(super) fn fail_open(&mut self, fault: &Fault) {
        self.fault = Some(fault.cause);
        if !self.is_objection() {
            self.overrule(None, None, self.reason_for(fault));
        }
    }

    /// Asks, because the policy saw only a part of the facts. An ASK or DENY that it reached stays.
    pub(super) fn ask_for_lack_of_facts(&mut self) {
        if self.is_objection() {
            return;
        }
        self.stands_for_abstention = self.verdict.is_none();
        let reason = format!(
            "This call is too large or complex for the policy `{}` to check it whole.",
            self.policy_name()
        );
        self.overrule(Some(Verdict::Ask), Some("too much to check"), reason);
    }

    /// A rule's name as people are shown it.
    pub(super) fn masked_rule(&self, rule: &str, masker: &Masker) -> String {
        masker.rule_name(rule, self.policy).into_owned()
    }

    /// A reason as people are shown it.
    pub(super) fn masked_reason(&self, reason: &str, masker: &Masker) -> String {
        let masked = masker.policy_text(reason, self.policy, MAX_REASON_BYTES);
        masked.into_owned()
    }

    /// The reason for a verdict that gives none. `does` is such as "denies this".
    pub(super) fn default_reason(&self, masked_rule: Option<&str>, does: &str) -> String {
        let policy = self.policy_name();
        match masked_rule {
            Some(rule) => format!("The rule `{rule}` of the policy `{policy}` {does}."),
            None => format!("The policy `{policy}` {does}."),
        }
    }

    fn is_objection(&self) -> bool {
        matches!(self.verdict, Some(Verdict::Ask | Verdict::Deny))
    }

    /// Puts the host's verdict and words in the place of the policy's.
    fn overrule(&mut self, verdict: Option<Verdict>, rule: Option<&str>, reason: String) {
        self.verdict = verdict;
        self.rule = rule.map(str::to_owned);
        self.reason = Some(reason);
        self.named_rules.clear();
    }

    fn reason_for(&self, fault: &Fault) -> String {
        format!("The policy `{}` failed: {fault}", self.policy_name())
    }
}
