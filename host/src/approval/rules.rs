//! Which answers settle an ASK. A pure function.

use super::remembered::Kept;
use super::{Approval, ApprovalStatus, Ask};
use crate::time::Time;

/// The call that is being asked about.
pub(super) struct Question<'a> {
    pub(super) asks: &'a [Ask],
    pub(super) arguments: &'a str,
    pub(super) has_unknown_facts: bool,
    pub(super) now: Time,
}

/// Who said what, and about which approval.
#[derive(Clone, Debug)]
pub(crate) struct Said {
    pub(crate) approval: String,
    pub(crate) by: Option<String>,
    pub(crate) message: Option<String>,
}

/// `ask` is the rule that the decision names.
#[derive(Debug)]
pub(crate) enum Settlement {
    Approved {
        ask: Ask,
        answer: Said,
    },
    Rejected {
        ask: Ask,
        answer: Said,
    },
    Expired {
        ask: Ask,
    },
    /// Some rule has no answer. `pending` is the approval that asks for it already.
    Open {
        ask: Ask,
        pending: Option<Box<Approval>>,
    },
}

/// `own` are the approvals of this very call, and `remembered` the answers about its tool.
pub(super) fn settle(question: &Question, own: &[&Approval], remembered: &[Kept]) -> Settlement {
    let (mut first_yes, mut open) = (None, Vec::new());
    for ask in question.asks {
        match own_answer(question, ask, own).or_else(|| remembered_answer(question, ask, remembered)) {
            Some((false, answer)) => return Settlement::Rejected { ask: ask.clone(), answer },
            Some((true, answer)) => first_yes = first_yes.or(Some((ask.clone(), answer))),
            None => open.push(ask),
        }
    }
    let ask = match (open.first(), first_yes) {
        (None, Some((ask, answer))) => return Settlement::Approved { ask, answer },
        (first, _) => first.map_or_else(|| Ask::new("", None, String::new()), |&ask| ask.clone()),
    };
    let pending = own.iter().find(|approval| {
        approval.status == ApprovalStatus::Pending
            && !approval.has_expired(question.now)
            && open.iter().all(|ask| ask.is_among(&approval.asks))
    });
    if pending.is_none() && own.iter().any(|approval| approval.has_expired(question.now)) {
        return Settlement::Expired { ask };
    }
    Settlement::Open { ask, pending: pending.map(|&approval| Box::new(approval.clone())) }
}

/// A no beats a yes.
fn own_answer(question: &Question, ask: &Ask, own: &[&Approval]) -> Option<(bool, Said)> {
    let answered = own.iter().filter(|approval| {
        approval.status != ApprovalStatus::Pending
            && !approval.has_expired(question.now)
            && ask.is_among(&approval.asks)
    });
    let is_yes = |approval: &Approval| approval.status == ApprovalStatus::Approved;
    let found = answered.min_by_key(|approval| is_yes(approval))?;
    Some((
        is_yes(found),
        Said { approval: found.id.clone(), by: found.answered_by.clone(), message: found.message.clone() },
    ))
}

/// Across scopes, a no beats a yes.
fn remembered_answer(question: &Question, ask: &Ask, remembered: &[Kept]) -> Option<(bool, Said)> {
    let covers = |kept: &&Kept| match &kept.arguments {
        Some(arguments) => arguments == question.arguments,
        None => !(kept.answer.approved && question.has_unknown_facts),
    };
    let answers = remembered.iter().filter(covers).map(|kept| &kept.answer);
    let found = answers
        .filter(|answer| answer.holds(question.now) && ask.is_among(&answer.asks))
        .min_by_key(|answer| answer.approved)?;
    Some((
        found.approved,
        Said { approval: found.id.clone(), by: found.answered_by.clone(), message: found.message.clone() },
    ))
}
