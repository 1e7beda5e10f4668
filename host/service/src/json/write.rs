//! Turns replies and errors into JSON.

use callward::{Decision, Guarded, Record, Step};
use serde::Serialize;
use serde_json::{Value, json};

use crate::caller::{Message, Promise};
use crate::error::Error;
use crate::reply::Reply;

/// Returns the JSON of a reply. An operation that has no result gives `null`.
pub fn write_reply(reply: &Reply) -> Value {
    match reply {
        Reply::Done => Value::Null,
        Reply::Explained(decision) => json!(ExplainedDecision::new(decision)),
        Reply::Confirmed(had_updates) => json!(had_updates),
        Reply::DryRun { run, state } => json!({
            "decision": ExplainedDecision::new(&run.decision),
            "updates": run.updates,
            "state": state,
            "pending": run.pending,
            "approval_prefix": run.approval_prefix,
        }),
        Reply::Policies(policies) => json!(policies),
        Reply::Status(status) => json!(status),
        Reply::Approvals(approvals) => json!(approvals),
        Reply::Approval(approval) => json!(approval),
        Reply::Remembered(answers) => json!(answers),
        Reply::Records(records) => {
            let numbered: Vec<_> = records.iter().map(NumberedRecord::new).collect();
            json!(numbered)
        }
        Reply::Removed(count) => json!(count),
    }
}

/// Returns the JSON of an error, which is `{"kind", "message"}`.
pub fn write_error(error: &Error) -> Value {
    json!({"kind": error.kind().as_str(), "message": error.to_string()})
}

/// Returns a message as its name, its JSON and the promise that it brings.
///
/// The names are `ask`, `run_tool`, `done`, `cancelled` and `failed`.
pub fn write_message(message: Message) -> (&'static str, String, Option<Promise>) {
    match message {
        Message::Ask(approval, promise) => ("ask", approval, Some(promise)),
        Message::RunTool(arguments, promise) => ("run_tool", arguments, Some(promise)),
        Message::Done(outcome) => ("done", outcome, None),
        Message::Cancelled => ("cancelled", Value::Null.to_string(), None),
        Message::Failed(error) => ("failed", write_error(&error).to_string(), None),
    }
}

/// Returns the JSON of how a guarded call ended, which is `{"outcome", "value"}`.
///
/// | `outcome` | `value` |
/// |---|---|
/// | `success` | The tool's result, as the policies left it |
/// | `error` | The tool's message, as the policies left it |
/// | `blocked` | The decision that kept the tool from running |
/// | `withheld` | The decision that keeps the agent from seeing the result |
/// | `paused` | Null |
pub fn write_guarded(guarded: Option<&Guarded>) -> Value {
    let Some(guarded) = guarded else {
        return json!({"outcome": "paused", "value": null});
    };
    match guarded {
        Guarded::Success(result) => json!({"outcome": "success", "value": result}),
        Guarded::Error(message) => json!({"outcome": "error", "value": message}),
        Guarded::Blocked(decision) => json!({"outcome": "blocked", "value": decision}),
        Guarded::Withheld { decision, .. } => json!({"outcome": "withheld", "value": decision}),
        _ => json!({"outcome": "error", "value": "The call ended in a way that is not known."}),
    }
}

/// A decision, with what each policy said.
#[derive(Serialize)]
struct ExplainedDecision<'a> {
    #[serde(flatten)]
    decision: &'a Decision,
    policies: Vec<ExplainedStep<'a>>,
}

impl<'a> ExplainedDecision<'a> {
    fn new(decision: &'a Decision) -> Self {
        Self {
            decision,
            policies: decision.steps().iter().map(ExplainedStep::new).collect(),
        }
    }
}

/// What one policy said, with what it printed.
#[derive(Serialize)]
struct ExplainedStep<'a> {
    #[serde(flatten)]
    step: &'a Step,
    output: &'a str,
}

impl<'a> ExplainedStep<'a> {
    fn new(step: &'a Step) -> Self {
        Self {
            step,
            output: step.output(),
        }
    }
}

/// A record, with the number that the `after` filter takes.
#[derive(Serialize)]
struct NumberedRecord<'a> {
    #[serde(flatten)]
    record: &'a Record,
    sequence: u64,
}

impl<'a> NumberedRecord<'a> {
    fn new(record: &'a Record) -> Self {
        Self {
            record,
            sequence: record.sequence(),
        }
    }
}
