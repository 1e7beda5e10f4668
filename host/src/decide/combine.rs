//! Combines the policies' verdicts, and chooses whose updates commit. Both are pure functions.

use super::step::Step;
use super::{Cause, Outcome, Verdict};
use crate::{Ask, Phase, Updates};

/// The policies' verdict together, before any person's answer.
#[derive(Debug)]
pub(super) enum Combined {
    Final(Outcome),
    /// Every rule that asked, in order. There is at least one.
    Asks(Vec<Ask>),
}

pub(super) fn combine(steps: &[Step], phase: Phase, default: Verdict) -> Combined {
    // An objection to an earlier payload stands. Leave for one does not, because that payload will not run.
    let counting = || {
        steps.iter().filter(|step| !(step.is_monitor() || (step.superseded && step.verdict == Some(Verdict::Allow))))
    };
    let Some(strictest) = counting().filter_map(|step| step.verdict).max() else {
        return by_default(if phase == Phase::ToolCall { default } else { Verdict::Allow });
    };
    let mut deciding = counting().filter(|step| step.verdict == Some(strictest));
    if strictest == Verdict::Ask {
        let mut asks = Vec::<Ask>::new();
        for ask in
            deciding.map(|step| Ask::new(&step.policy, step.rule.clone(), reason(step, "needs approval for this")))
        {
            match asks.iter_mut().find(|earlier| earlier.is_same_rule(&ask)) {
                Some(earlier) => *earlier = ask,
                None => asks.push(ask),
            }
        }
        return Combined::Asks(asks);
    }
    let first = deciding.next();
    Combined::Final(Outcome {
        policy: first.map(|step| step.policy.clone()),
        rule: first.and_then(|step| step.rule.clone()),
        reason: first.and_then(|step| {
            if strictest == Verdict::Deny { Some(reason(step, "denies this")) } else { step.reason.clone() }
        }),
        ..Outcome::new(strictest, first.and_then(|step| step.fault).unwrap_or(Cause::Policy))
    })
}

fn by_default(default: Verdict) -> Combined {
    let reason = |verb| format!("No policy decides on this call, and the default is to {verb}.");
    match default {
        Verdict::Allow => Combined::Final(Outcome::new(default, Cause::Default)),
        Verdict::Ask => Combined::Asks(vec![Ask::new("", None, reason("ask"))]),
        Verdict::Deny => {
            Combined::Final(Outcome { reason: Some(reason("deny")), ..Outcome::new(default, Cause::Default) })
        }
    }
}

fn reason(step: &Step, otherwise: &str) -> String {
    step.reason.clone().unwrap_or_else(|| match &step.rule {
        Some(rule) => format!("The rule `{rule}` of the policy `{}` {otherwise}.", step.policy),
        None => format!("The policy `{}` {otherwise}.", step.policy),
    })
}

/// The updates that commit with this result.
pub(super) fn updates(steps: &[Step], result: Verdict, phase: Phase) -> Updates {
    let denied =
        |step: &Step| steps.iter().any(|other| other.policy == step.policy && other.verdict == Some(Verdict::Deny));
    let commits = |step: &&Step| match result {
        Verdict::Allow => true,
        Verdict::Ask => false,
        Verdict::Deny => !phase.is_before_the_effect() || denied(step),
    };
    Updates(
        steps.iter().filter(|step| !step.superseded).filter(commits).filter_map(|step| step.changes.clone()).collect(),
    )
}
