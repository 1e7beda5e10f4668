//! What is counted and searched in a record. Many records have the same outline.

use callward::{Cause, Record};

use super::{AnswerRecord, DecisionRecord, Fields, StepRecord};
use crate::io::terminal;

/// Stands for the host where a policy's name would.
const HOST: &str = "(host)";

#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Outline {
    tool_server: String,
    tool_name: String,
    pub(crate) kind: OutlineKind,
}

#[derive(PartialEq, Eq, Hash)]
pub(crate) enum OutlineKind {
    Decision(DecisionOutline),
    Answer(AnswerOutline),
    Other,
}

#[derive(PartialEq, Eq, Hash)]
pub(crate) struct DecisionOutline {
    pub(crate) phase: String,
    pub(crate) result: String,
    pub(crate) cause: String,
    /// The rule that decided, as [`rule_name`](super::rule_name) names it.
    pub(crate) rule: String,
    /// Each enforced rule that asked or denied.
    pub(crate) objections: Vec<String>,
    /// The policies whose changes to the payload went ahead.
    pub(crate) changed_by: Vec<String>,
    /// Each rule of a monitor that did not abstain, with what it said or the cause of its fault.
    pub(crate) monitored: Vec<(String, String)>,
    /// Each policy that failed, with the cause. A failure of the host is under `(host)`.
    pub(crate) faults: Vec<(String, String)>,
    /// Whether the host masked a secret in the record.
    pub(crate) is_masked: bool,
}

/// A person's answer to one approval, or a change to that answer.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct AnswerOutline {
    pub(crate) approval: String,
    pub(crate) action: String,
    pub(crate) by: Option<String>,
    /// The rules that had asked, if the action is `approve` or `reject`.
    pub(crate) asking_rules: Option<Vec<String>>,
}

impl Outline {
    pub(crate) fn of(record: &Record) -> Self {
        let json = record.json();
        let kind = match record.kind() {
            "decision" => OutlineKind::Decision(DecisionOutline::of(&DecisionRecord::read(json))),
            "answer" => AnswerOutline::of(AnswerRecord::read(json))
                .map_or(OutlineKind::Other, OutlineKind::Answer),
            _ => OutlineKind::Other,
        };
        let tool = Fields(Fields(json).value("tool"));
        Self {
            tool_server: tool.text("server").to_owned(),
            tool_name: tool.text("name").to_owned(),
            kind,
        }
    }

    /// `server/name`, or the name alone. It is empty outside the tool phases.
    pub(crate) fn tool(&self) -> String {
        terminal::join_present(&[&self.tool_server, &self.tool_name], "/")
    }

    /// Whether it is about this tool, which is named as for [`callward::RecordFilter::tool`].
    pub(crate) fn is_about(&self, tool: &str) -> bool {
        match tool.strip_suffix(&self.tool_name) {
            Some("") => true,
            Some(start) => start.strip_suffix('/') == Some(&self.tool_server),
            None => false,
        }
    }

    pub(crate) fn decision(&self) -> Option<&DecisionOutline> {
        match &self.kind {
            OutlineKind::Decision(decision) => Some(decision),
            OutlineKind::Answer(_) | OutlineKind::Other => None,
        }
    }
}

impl DecisionOutline {
    fn of(decision: &DecisionRecord) -> Self {
        let mut objections = Vec::new();
        let mut monitored = Vec::new();
        let mut faults = Vec::new();
        for step in &decision.steps {
            if step.is_monitor() && !step.has_abstained() {
                let outcome = step.fault.unwrap_or(step.result);
                monitored.push((step.rule_name(), outcome.to_owned()));
            }
            if !step.is_monitor() && matches!(step.result, "ASK" | "DENY") {
                objections.extend(rules_of(step));
            }
            if let Some(cause) = step.fault {
                faults.push((step.policy.to_owned(), cause.to_owned()));
            }
        }
        // A policy that ran twice counts once.
        objections.sort_unstable();
        objections.dedup();
        let is_a_policys = faults.iter().any(|(_, cause)| cause == decision.cause);
        if is_fault(decision.cause) && !is_a_policys {
            faults.push((HOST.to_owned(), decision.cause.to_owned()));
        }
        Self {
            phase: decision.phase.to_owned(),
            result: decision.result.to_owned(),
            cause: decision.cause.to_owned(),
            rule: decision.rule_name(),
            objections,
            changed_by: decision.changed_by().map(str::to_owned).collect(),
            monitored,
            faults,
            is_masked: decision.is_masked,
        }
    }
}

/// The rules that a step names. A built-in joins the names of several with ` + `.
fn rules_of(step: &StepRecord) -> impl Iterator<Item = String> {
    let rules = step.rule.unwrap_or("").split(" + ");
    rules.map(|rule| terminal::join_present(&[step.policy, rule], ":"))
}

/// Whether a cause is a failure, and not a verdict, an answer or the lack of an answer.
fn is_fault(cause: &str) -> bool {
    !matches!(
        cause.parse(),
        Ok(Cause::Policy
            | Cause::Default
            | Cause::Approved
            | Cause::Rejected
            | Cause::NoApprover
            | Cause::ApprovalExpired)
    )
}

impl AnswerOutline {
    /// Returns `None` for a runtime's own question, which has no approval.
    fn of(answer: AnswerRecord) -> Option<Self> {
        Some(Self {
            approval: answer.approval?.to_owned(),
            action: answer.action.to_owned(),
            by: answer.by.map(str::to_owned),
            asking_rules: answer.asking_rules,
        })
    }
}
