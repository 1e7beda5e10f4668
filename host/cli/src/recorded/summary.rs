//! A record of any kind in a few words, for one line of a list.

use callward::Record;

use super::{AnswerRecord, CallRecord, DecisionRecord, describe_access, describe_reset};

/// The parts of a record's line that depend on its kind.
#[derive(Default)]
pub(crate) struct Summary<'a> {
    /// A decision's result, an answer's action, or a call's outcome.
    pub(crate) outcome: &'a str,
    pub(crate) phase: &'a str,
    pub(crate) detail: String,
    /// A decision's cause, policy and rule.
    pub(crate) why: String,
}

impl<'a> Summary<'a> {
    pub(crate) fn of(record: &'a Record) -> Self {
        match record.kind() {
            "answer" => Self::of_answer(&AnswerRecord::read(record.json())),
            "call" => Self::of_call(&CallRecord::read(record.json())),
            "reset" => Self {
                outcome: "reset",
                detail: describe_reset(record.json()),
                ..Self::default()
            },
            "access" => Self {
                outcome: "access",
                detail: describe_access(record.json()),
                ..Self::default()
            },
            "unreadable" => Self::of_damage(record.sequence()),
            _ => Self::of_decision(&DecisionRecord::read(record.json())),
        }
    }

    fn of_decision(decision: &DecisionRecord<'a>) -> Self {
        let mut why = vec![decision.cause];
        why.extend(decision.policy);
        why.extend(decision.rule);
        for policy in decision.changed_by() {
            why.extend(["changed by", policy]);
        }
        Self {
            outcome: decision.result,
            phase: decision.phase,
            detail: decision.payload_gist(),
            why: why.join(" "),
        }
    }

    fn of_answer(answer: &AnswerRecord<'a>) -> Self {
        let mut words = Vec::from_iter(answer.approval);
        if let Some(name) = answer.by {
            words.extend(["by", name]);
        }
        if let Some(scope) = answer.remember {
            words.extend(["and remembered for the", scope]);
        }
        Self {
            outcome: answer.action,
            detail: words.join(" "),
            ..Self::default()
        }
    }

    fn of_call(call: &CallRecord<'a>) -> Self {
        let detail = if call.has_run {
            "the tool ran"
        } else {
            "the tool did not run"
        };
        Self {
            outcome: call.outcome,
            detail: detail.to_owned(),
            ..Self::default()
        }
    }

    fn of_damage(sequence: u64) -> Self {
        Self {
            detail: format!("record number {sequence} is damaged, and cannot be read"),
            ..Self::default()
        }
    }
}
