//! Combines the policies' verdicts, and chooses whose updates commit. Both are pure functions.

use super::Outcome;
use super::step::Step;
use crate::event::Phase;
use crate::state::Updates;
use crate::verdict::{Cause, Verdict};

/// The steps whose verdicts count.
///
/// An ASK or DENY on a replaced payload still counts. An ALLOW does not, because that payload will not run.
pub(super) fn counting(steps: &[Step]) -> impl Iterator<Item = &Step> {
    steps.iter().filter(|step| {
        !(step.is_monitor() || (step.superseded && step.verdict == Some(Verdict::Allow)))
    })
}

/// `None` if every policy abstained.
pub(super) fn strictest(steps: &[Step]) -> Option<Verdict> {
    counting(steps).filter_map(|step| step.verdict).max()
}

/// The policies' verdict together. `None` is an ASK, which people's answers have yet to bear on.
pub(super) fn combine(steps: &[Step], phase: Phase, default: Verdict) -> Option<Outcome> {
    let default = if phase == Phase::ToolCall {
        default
    } else {
        Verdict::Allow
    };
    // A call that would be denied by default must not become one to approve by being too large to check.
    let is_denied_by_default = default == Verdict::Deny
        && counting(steps).all(|step| step.verdict.is_none() || step.stands_for_abstention);
    let Some(strictest) = strictest(steps).filter(|_| !is_denied_by_default) else {
        return match default {
            Verdict::Allow => Some(Outcome::new(Verdict::Allow, Cause::Default)),
            Verdict::Ask => None,
            Verdict::Deny => Some(Outcome {
                reason: Some(default_reason("deny")),
                ..Outcome::new(Verdict::Deny, Cause::Default)
            }),
        };
    };
    let first = counting(steps)
        .find(|step| step.verdict == Some(strictest))
        .filter(|_| strictest != Verdict::Ask)?;
    let usual = || {
        (strictest == Verdict::Deny)
            .then(|| usual_reason(&first.policy, first.rule.as_deref(), "denies this"))
    };
    Some(Outcome {
        policy: Some(first.policy.clone()),
        rule: first.rule.clone(),
        reason: first.reason.clone().or_else(usual),
        ..Outcome::new(strictest, first.fault.unwrap_or(Cause::Policy))
    })
}

pub(super) fn default_reason(verb: &str) -> String {
    format!("No policy decides on this call, and the default is to {verb}.")
}

/// For a verdict that gives no reason.
pub(super) fn usual_reason(policy: &str, rule: Option<&str>, does: &str) -> String {
    match rule {
        Some(rule) => format!("The rule `{rule}` of the policy `{policy}` {does}."),
        None => format!("The policy `{policy}` {does}."),
    }
}

/// The updates that commit with this result.
pub(super) fn updates(steps: &[Step], result: Verdict, phase: Phase) -> Updates {
    let denied = |step: &Step| {
        steps
            .iter()
            .any(|other| other.policy == step.policy && other.verdict == Some(Verdict::Deny))
    };
    let commits = |step: &&Step| match result {
        Verdict::Allow => true,
        Verdict::Ask => false,
        Verdict::Deny => !phase.is_before_the_effect() || denied(step),
    };
    Updates(
        steps
            .iter()
            .filter(|step| !step.superseded)
            .filter(commits)
            .filter_map(|step| step.changes.clone())
            .collect(),
    )
}
