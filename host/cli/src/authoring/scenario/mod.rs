//! Scenarios: events, answers to approvals, and the decisions that are expected.
//!
//! `file` and `step` read and check `NAME.test.toml` files into the types here. `runner` carries a
//! scenario out, and `compare` says how a decision differs from what was expected.

mod compare;
mod file;
mod runner;
mod step;

use std::time::{Duration, SystemTime};

use callward::{Answer, Cause, State, Verdict};
use serde_json::{Map, Value};

pub(crate) use file::{File, read_folder};
pub(crate) use runner::{Failure, Reached, run};

/// A scenario that has been checked, and is ready to run.
pub(crate) struct Scenario {
    pub(crate) name: String,
    /// Its clock stands at this time, and only [`Action::Wait`] moves it.
    start: SystemTime,
    /// The context that all its events start from.
    context: Map<String, Value>,
    steps: Vec<CheckedStep>,
}

struct CheckedStep {
    /// Where the step starts in its file, in bytes.
    offset: usize,
    action: Action,
}

/// What one step does. A `call_id` chooses the ASK to answer, and `None` is the latest.
enum Action {
    Judge(Box<Trial>),
    Answer {
        call_id: Option<String>,
        answer: Answer,
    },
    Revoke {
        call_id: Option<String>,
    },
    Wait(Duration),
}

/// An event to judge, and what its decision must be.
struct Trial {
    /// The event's JSON, without its `context`.
    event: Map<String, Value>,
    /// What the step adds to its scenario's context.
    context: Map<String, Value>,
    /// If this is set, the step is a dry run on this state.
    state: Option<State>,
    times: u16,
    expected: Expected,
}

/// What a decision must be. A field that is `None` is not checked.
struct Expected {
    result: Verdict,
    cause: Option<Cause>,
    policy: Option<String>,
    rule: Option<String>,
    /// A part of the reason.
    reason: Option<String>,
    /// The payload that would go ahead.
    data: Option<Value>,
}
