//! One record, as a line of the activity or a step of a session.

use callward::{Record, Verdict};

use crate::console::text;
use crate::io::gist::Gist;
use crate::io::terminal;
use crate::recorded::summary::Summary;
use crate::recorded::{self, AnswerRecord, DecisionRecord};

const MAX_NOTE_CHARS: usize = 240;

pub(crate) struct Entry {
    /// It is empty for a damaged record, which has no page.
    pub(crate) link: String,
    pub(crate) time: String,
    pub(crate) outcome: String,
    pub(crate) tone: &'static str,
    /// The tool, or the phase or the kind where there is none.
    pub(crate) subject: String,
    pub(crate) is_result: bool,
    pub(crate) detail: String,
    /// The rule that decided. It is empty for a record of another kind.
    pub(crate) rule: String,
    /// Why a step was stopped or changed, or an answer's message.
    pub(crate) note: String,
    pub(crate) session: String,
    pub(crate) actor: String,
}

impl Entry {
    pub(crate) fn of(record: &Record) -> Self {
        let summary = Summary::of(record);
        let subject = match (record.tool(), summary.phase) {
            (Some(tool), _) => tool.to_string(),
            (None, "") if record.kind() == "access" => "console".to_owned(),
            (None, "") => record.kind().to_owned(),
            (None, phase) => phase.to_owned(),
        };
        let decision = DecisionRecord::of(record.json());
        let note = match &decision {
            Some(decision) => note_on(decision),
            None => AnswerRecord::read(record.json())
                .message
                .unwrap_or("")
                .to_owned(),
        };
        Self {
            link: match record.id() {
                "" => String::new(),
                id => format!("/records/{id}"),
            },
            time: text::date_and_time(record.time()),
            outcome: summary.outcome.to_owned(),
            tone: text::tone(summary.outcome),
            subject,
            is_result: summary.phase == "tool_result",
            detail: decision
                .as_ref()
                .and_then(|decision| decision.data)
                .map_or(summary.detail, |data| Gist::of(data).telling()),
            rule: decision
                .map(|decision| decision.rule_name())
                .unwrap_or_default(),
            note: terminal::clip(&note, MAX_NOTE_CHARS),
            session: record.session().to_owned(),
            actor: recorded::actor(record.json()).to_owned(),
        }
    }
}

fn note_on(decision: &DecisionRecord) -> String {
    let changers: Vec<_> = decision.changed_by().collect();
    if !changers.is_empty() {
        format!("Changed by {}.", changers.join(" and "))
    } else if decision.policies_verdict() == Some(Verdict::Allow) {
        String::new()
    } else {
        decision.reason.to_owned()
    }
}
