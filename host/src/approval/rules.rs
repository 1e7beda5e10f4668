//! Says what the answers that people have given mean for an ASK. All are pure functions.
//!
//! Each rule that asks needs an answer. One to this very call comes before a remembered one, and
//! among several of a kind a no beats a yes. The call is rejected if any rule has a no, and
//! approved only if every rule has a yes.

use super::stored::{StoredAnswer, StoredApproval};
use super::{Approval, ApprovalStatus, Ask, Asked, RuleId};
use crate::time::Time;

/// The call that is being asked about.
pub(super) struct Question<'a> {
    pub(super) asks: &'a [Asked],
    /// The digest of its arguments: see [`Binding`](super::binding::Binding).
    pub(super) arguments: &'a str,
    pub(super) now: Time,
}

/// Who gave an answer, in which words, and to which approval.
#[derive(Clone, Debug)]
pub(crate) struct AnswerSource {
    pub(crate) approval: String,
    pub(crate) by: Option<String>,
    pub(crate) message: Option<String>,
}

/// What the answers add up to. `ask` is the rule that the decision names.
#[derive(Debug)]
pub(crate) enum Resolution {
    /// Every rule has a yes.
    Approved { ask: Ask, answer: AnswerSource },
    /// Some rule has a no.
    Rejected { ask: Ask, answer: AnswerSource },
    /// Some rule has no answer, and the time for one has passed.
    Expired { ask: Ask },
    /// Some rule has no answer. `pending` is the approval that asks for it already, if any does.
    Open {
        ask: Ask,
        pending: Option<Box<Approval>>,
    },
}

/// Where one rule that asks stands.
enum Standing {
    No(AnswerSource),
    Unanswered,
    Yes(AnswerSource),
}

impl Standing {
    fn is_like(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }

    /// The lowest of these decides for the call.
    fn rank(&self) -> u8 {
        match self {
            Self::No(_) => 0,
            Self::Unanswered => 1,
            Self::Yes(_) => 2,
        }
    }
}

/// `own` are the approvals of this very call, and `remembered` the answers about its tool.
pub(super) fn resolve(
    question: &Question,
    own: &[&StoredApproval],
    remembered: &[StoredAnswer],
) -> Resolution {
    let mut standings = Vec::new();
    for asked in question.asks {
        let standing = own_answer(question, &asked.id, own)
            .or_else(|| remembered_answer(question, asked, remembered))
            .unwrap_or(Standing::Unanswered);
        standings.push((asked, standing));
    }

    let Some((asked, deciding)) = standings.iter().min_by_key(|(_, standing)| standing.rank())
    else {
        // Only a damaged approval has no rules. That must not count as a yes to all of them.
        return unanswered(question, Ask::new("", None, String::new()), &[], own);
    };
    let ask = words_for(asked, deciding, &standings).clone();

    match deciding {
        Standing::No(source) => Resolution::Rejected {
            ask,
            answer: source.clone(),
        },
        Standing::Yes(source) => Resolution::Approved {
            ask,
            answer: source.clone(),
        },
        Standing::Unanswered => {
            let open: Vec<_> = standings
                .iter()
                .filter(|(_, standing)| matches!(standing, Standing::Unanswered))
                .map(|(asked, _)| *asked)
                .collect();
            let open_rules: Vec<_> = open.iter().map(|asked| &asked.id).collect();
            let ask = ask.with_reason(reasons(&open, question.asks));
            unanswered(question, ask, &open_rules, own)
        }
    }
}

/// A verdict is named whole if its rules all stand alike, and otherwise by the rule that decides.
fn words_for<'a>(asked: &'a Asked, deciding: &Standing, all: &[(&Asked, Standing)]) -> &'a Ask {
    let stand_alike = all
        .iter()
        .filter(|(other, _)| other.verdict == asked.verdict)
        .all(|(_, standing)| standing.is_like(deciding));
    if stand_alike {
        &asked.verdict
    } else {
        &asked.shown
    }
}

/// One yes answers every open rule, so the question gives each policy's reason. That is one rule's
/// own if the policy's other rules have their answers.
fn reasons(open: &[&Asked], all: &[Asked]) -> String {
    let mut reasons = Vec::new();
    for of_verdict in open.chunk_by(|a, b| a.verdict == b.verdict) {
        let has_siblings = |one: &Asked| {
            all.iter()
                .filter(|other| other.verdict == one.verdict)
                .count()
                > 1
        };
        let reason = match of_verdict {
            [only] if has_siblings(only) => only.shown.reason(),
            [first, ..] => first.verdict.reason(),
            [] => continue,
        };
        if !reasons.contains(&reason) {
            reasons.push(reason);
        }
    }
    reasons.join(" ")
}

/// The resolution of a call whose `open_rules` have no answer.
fn unanswered(
    question: &Question,
    ask: Ask,
    open_rules: &[&RuleId],
    own: &[&StoredApproval],
) -> Resolution {
    let has_expired = |stored: &StoredApproval| stored.approval.has_expired(question.now);
    let pending = own.iter().find(|stored| {
        stored.approval.is_waiting(question.now)
            && open_rules.iter().all(|rule| stored.is_about(rule))
    });
    if pending.is_none() && own.iter().any(|stored| has_expired(stored)) {
        return Resolution::Expired { ask };
    }
    Resolution::Open {
        ask,
        pending: pending.map(|stored| Box::new(stored.approval.clone())),
    }
}

/// The answer to a rule that was given about this very call.
fn own_answer(question: &Question, rule: &RuleId, own: &[&StoredApproval]) -> Option<Standing> {
    let answers = own.iter().filter_map(|stored| {
        let approval = &stored.approval;
        if !stored.is_about(rule) || approval.has_expired(question.now) {
            return None;
        }
        let source = AnswerSource {
            approval: approval.id.clone(),
            by: approval.answered_by.clone(),
            message: approval.message.clone(),
        };
        match approval.status {
            ApprovalStatus::Approved => Some(Standing::Yes(source)),
            ApprovalStatus::Rejected => Some(Standing::No(source)),
            ApprovalStatus::Pending | ApprovalStatus::Expired => None,
        }
    });
    answers.min_by_key(Standing::rank)
}

/// The remembered answer to a rule, in any scope that covers this call.
fn remembered_answer(
    question: &Question,
    asked: &Asked,
    remembered: &[StoredAnswer],
) -> Option<Standing> {
    let answers = remembered.iter().filter_map(|stored| {
        let answer = &stored.answer;
        let is_about_it = covers_call(stored, question, asked) && stored.is_about(&asked.id);
        if !is_about_it || !answer.holds(question.now) {
            return None;
        }
        let source = AnswerSource {
            approval: answer.id.clone(),
            by: answer.answered_by.clone(),
            message: answer.message.clone(),
        };
        if answer.approved {
            Some(Standing::Yes(source))
        } else {
            Some(Standing::No(source))
        }
    });
    answers.min_by_key(Standing::rank)
}

fn covers_call(stored: &StoredAnswer, question: &Question, asked: &Asked) -> bool {
    match &stored.arguments {
        Some(arguments) => arguments == question.arguments,
        // A yes to a whole tool does not cover a call whose effects callward cannot tell.
        None => !(stored.answer.approved && asked.has_unknown_facts),
    }
}
