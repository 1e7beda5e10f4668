//! Combines the policies' verdicts, and chooses whose updates commit. All are pure functions.

use super::judgement::{Judgement, Pass};
use crate::event::Phase;
use crate::state::Updates;
use crate::verdict::Verdict;

/// The policies' verdict together, before any person's answer is looked for.
pub(super) enum Combined<'a> {
    /// The strictest verdict, and the first judgement that has it.
    Policy(Verdict, &'a Judgement<'a>),
    /// No policy decided, so the default does.
    Default(Verdict),
}

impl Combined<'_> {
    pub(super) fn verdict(&self) -> Verdict {
        match self {
            Self::Policy(verdict, _) | Self::Default(verdict) => *verdict,
        }
    }
}

/// `default` is the folder's setting. It is for tool calls: other phases are allowed by default.
pub(super) fn combine<'a>(
    judgements: &'a [Judgement<'a>],
    phase: Phase,
    default: Verdict,
) -> Combined<'a> {
    let default = match phase {
        Phase::ToolCall => default,
        _ => Verdict::Allow,
    };
    // A call that would be denied by default must not become one that a person can approve, just
    // by being too large to check.
    let abstains = |each: &Judgement| each.verdict.is_none() || each.stands_for_abstention;
    if default == Verdict::Deny && counting(judgements).all(abstains) {
        return Combined::Default(Verdict::Deny);
    }
    if let Some(verdict) = strictest(judgements)
        && let Some(first) = counting(judgements).find(|each| each.verdict == Some(verdict))
    {
        return Combined::Policy(verdict, first);
    }
    Combined::Default(default)
}

/// The strictest verdict that counts, or `None` if every policy abstained.
pub(super) fn strictest(judgements: &[Judgement]) -> Option<Verdict> {
    counting(judgements).filter_map(|each| each.verdict).max()
}

/// The judgements whose verdicts count.
///
/// A monitor's never does. An ASK or DENY on a replaced payload still counts. An ALLOW does not,
/// because that payload will not run.
pub(super) fn counting<'a>(
    judgements: &'a [Judgement<'a>],
) -> impl Iterator<Item = &'a Judgement<'a>> {
    judgements.iter().filter(|each| {
        let is_outdated_allow = each.is_superseded && each.verdict == Some(Verdict::Allow);
        each.pass != Pass::Monitor && !is_outdated_allow
    })
}

/// The updates that go with this result. For an ASK, they are those that wait for a yes.
///
/// A step that is denied before its effect never happens, so no policy may count it. Only a policy
/// that denied it keeps its updates then, which lets it count the attempt.
pub(super) fn updates(judgements: &[Judgement], result: Verdict, phase: Phase) -> Updates {
    let is_prevented = result == Verdict::Deny && phase.is_before_the_effect();
    let has_denied = |policy: &str| {
        let mut own = judgements
            .iter()
            .filter(|each| each.policy_name() == policy);
        own.any(|each| each.verdict == Some(Verdict::Deny))
    };
    let mut updates = Vec::new();
    for judgement in judgements {
        if let Some(changes) = &judgement.changes
            && !judgement.is_superseded
            && (!is_prevented || has_denied(judgement.policy_name()))
        {
            updates.push(changes.clone());
        }
    }
    Updates(updates)
}
