//! Spans and metrics.
//!
//! Labels come from fixed sets and from the names of policies, never from an event.

use std::time::Duration;

use metrics::{counter, gauge, histogram};
use tracing::Span;
use tracing::field::Empty;

use super::Status;
use crate::decide::{Decision, Step};
use crate::event::Event;
use crate::verdict::Verdict;

/// The span of one decision. [`decided`] fills in its empty fields.
pub(super) fn decision_span(event: &Event) -> Span {
    tracing::info_span!(
        "decide",
        phase = phase(event),
        id = Empty,
        result = Empty,
        cause = Empty,
        policy = Empty
    )
}

pub(super) fn decided(span: &Span, event: &Event, decision: &Decision, time: Duration) {
    let phase = phase(event);
    let result = decision.result().as_str();
    let cause = decision.cause().as_str();
    span.record("id", decision.id())
        .record("result", result)
        .record("cause", cause)
        .record("policy", decision.policy());
    counter!("callward_decisions_total", "phase" => phase, "result" => result, "cause" => cause)
        .increment(1);
    histogram!("callward_decision_seconds", "phase" => phase).record(time);
    for step in decision.steps() {
        policy_ran(step);
    }
}

fn policy_ran(step: &Step) {
    let policy = || step.policy().to_owned();
    let outcome = match step.fault() {
        Some(cause) => cause.as_str(),
        None => Verdict::name_or_abstain(step.result()),
    };
    counter!("callward_policy_evaluations_total", "policy" => policy(), "outcome" => outcome)
        .increment(1);
    histogram!("callward_policy_seconds", "policy" => policy()).record(step.time());
    histogram!("callward_policy_fuel", "policy" => policy()).record(step.fuel() as f64);
}

pub(super) fn reloaded(status: &Status) {
    let revision = status.revision();
    let outcome = match status.error() {
        Some(error) => {
            tracing::warn!(revision, problems = ?error.problems(), "the folder did not load");
            "failed"
        }
        None => {
            tracing::info!(revision, "the folder was loaded again");
            "loaded"
        }
    };
    for warning in status.warnings() {
        tracing::warn!(%warning, "the folder may have a mistake");
    }
    counter!("callward_reloads_total", "outcome" => outcome).increment(1);
    gauge!("callward_folder_stale").set(u8::from(status.error().is_some()));
}

fn phase(event: &Event) -> &'static str {
    event.phase().map_or("unreadable", |phase| phase.as_str())
}
