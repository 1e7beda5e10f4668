//! Which answers settle an ASK. A pure function.

use super::stored::StoredAnswer;
use super::stored::StoredApproval;
use super::{Approval, ApprovalStatus, Ask, Asked, RuleId};
use crate::time::Time;

/// The call that is being asked about.
pub(super) struct Question<'a> {
    pub(super) asks: &'a [Asked],
    pub(super) arguments: &'a str,
    pub(super) has_unknown_facts: bool,
    pub(super) now: Time,
}

/// Who said what, and about which approval.
#[derive(Clone, Debug)]
pub(crate) struct AnswerSource {
    pub(crate) approval: String,
    pub(crate) by: Option<String>,
    pub(crate) message: Option<String>,
}

/// `ask` is the rule that the decision names.
#[derive(Debug)]
pub(crate) enum Settlement {
    Approved {
        ask: Ask,
        answer: AnswerSource,
    },
    Rejected {
        ask: Ask,
        answer: AnswerSource,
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
pub(super) fn settle(
    question: &Question,
    own: &[&StoredApproval],
    remembered: &[StoredAnswer],
) -> Settlement {
    let answer_to = |rule| {
        own_answer(question, rule, own).or_else(|| remembered_answer(question, rule, remembered))
    };
    let answers: Vec<_> = question
        .asks
        .iter()
        .map(|asked| (asked, answer_to(&asked.id)))
        .collect();
    let state = |answer: &Option<(bool, AnswerSource)>| answer.as_ref().map(|(is_yes, _)| *is_yes);
    // A verdict is named whole if its rules all stand alike, and otherwise by the rule that matters.
    let first_with = |wanted: Option<bool>| {
        let (asked, answer) = answers.iter().find(|(_, answer)| state(answer) == wanted)?;
        let mut siblings = answers
            .iter()
            .filter(|(other, _)| other.verdict == asked.verdict);
        let ask = if siblings.all(|(_, answer)| state(answer) == wanted) {
            &asked.verdict
        } else {
            &asked.shown
        };
        Some((ask.clone(), answer.clone()))
    };
    let ask = match (
        first_with(Some(false)),
        first_with(None),
        first_with(Some(true)),
    ) {
        (Some((ask, Some((_, answer)))), ..) => return Settlement::Rejected { ask, answer },
        (_, Some((ask, _)), _) => ask,
        (_, None, Some((ask, Some((_, answer))))) => return Settlement::Approved { ask, answer },
        _ => Ask::new("", None, String::new()),
    };

    let open = answers
        .iter()
        .filter(|(_, answer)| answer.is_none())
        .map(|(asked, _)| &asked.id);
    let pending = own.iter().find(|stored| {
        stored.approval.status == ApprovalStatus::Pending
            && !stored.approval.has_expired(question.now)
            && open.clone().all(|rule| is_about(stored, rule))
    });
    if pending.is_none()
        && own
            .iter()
            .any(|stored| stored.approval.has_expired(question.now))
    {
        return Settlement::Expired { ask };
    }
    Settlement::Open {
        ask,
        pending: pending.map(|stored| Box::new(stored.approval.clone())),
    }
}

fn is_about(stored: &StoredApproval, rule: &RuleId) -> bool {
    stored.rules.iter().any(|answered| answered.answers(rule))
}

/// A no beats a yes.
fn own_answer(
    question: &Question,
    rule: &RuleId,
    own: &[&StoredApproval],
) -> Option<(bool, AnswerSource)> {
    let about_it = own
        .iter()
        .filter(|stored| is_about(stored, rule))
        .map(|stored| &stored.approval);
    let answered = about_it.filter(|approval| {
        approval.status != ApprovalStatus::Pending && !approval.has_expired(question.now)
    });
    let is_yes = |approval: &Approval| approval.status == ApprovalStatus::Approved;
    let found = answered.min_by_key(|approval| is_yes(approval))?;
    Some((
        is_yes(found),
        AnswerSource {
            approval: found.id.clone(),
            by: found.answered_by.clone(),
            message: found.message.clone(),
        },
    ))
}

/// Across scopes, a no beats a yes.
fn remembered_answer(
    question: &Question,
    rule: &RuleId,
    remembered: &[StoredAnswer],
) -> Option<(bool, AnswerSource)> {
    let covers_call = |stored: &&StoredAnswer| match &stored.arguments {
        Some(arguments) => arguments == question.arguments,
        None => !(stored.answer.approved && question.has_unknown_facts),
    };
    let covers_rule = |stored: &&StoredAnswer| {
        stored.rules.iter().any(|answered| {
            answered.answers(rule) && (!stored.answer.approved || answered.has_origin_of(rule))
        })
    };
    let answers = remembered
        .iter()
        .filter(covers_call)
        .filter(covers_rule)
        .map(|stored| &stored.answer);
    let found = answers
        .filter(|answer| answer.holds(question.now))
        .min_by_key(|answer| answer.approved)?;
    Some((
        found.approved,
        AnswerSource {
            approval: found.id.clone(),
            by: found.answered_by.clone(),
            message: found.message.clone(),
        },
    ))
}
