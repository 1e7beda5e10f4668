//! Spans and metrics. Labels come from fixed sets and from the names of policies, never from an event.

use std::time::Duration;

use metrics::{counter, gauge, histogram};
use tracing::Span;
use tracing::field::Empty;

use crate::{Decision, Event, Status};

fn phase(event: &Event) -> &'static str {
    event.phase().map_or("unreadable", |phase| phase.as_str())
}

pub(crate) fn decision_span(event: &Event) -> Span {
    tracing::info_span!("decide", phase = phase(event), id = Empty, result = Empty, cause = Empty, policy = Empty)
}

pub(crate) fn decided(span: &Span, event: &Event, decision: &Decision, time: Duration) {
    let (result, cause) = (decision.result().as_str(), decision.cause().as_str());
    span.record("id", decision.id())
        .record("result", result)
        .record("cause", cause)
        .record("policy", decision.policy());
    counter!("callward_decisions_total", "phase" => phase(event), "result" => result, "cause" => cause).increment(1);
    histogram!("callward_decision_seconds", "phase" => phase(event)).record(time);
    for step in decision.steps() {
        let verdict = step.result().map_or("ABSTAIN", |result| result.as_str());
        let outcome = step.fault().map_or(verdict, |cause| cause.as_str());
        counter!("callward_policy_evaluations_total", "policy" => step.shared_name(), "outcome" => outcome)
            .increment(1);
        histogram!("callward_policy_seconds", "policy" => step.shared_name()).record(step.time());
        histogram!("callward_policy_fuel", "policy" => step.shared_name()).record(step.fuel() as f64);
    }
}

pub(crate) fn reloaded(status: &Status) {
    match status.error() {
        Some(error) => {
            tracing::warn!(revision = status.revision(), problems = ?error.problems(), "the folder did not load")
        }
        None => tracing::info!(revision = status.revision(), "the folder was loaded again"),
    }
    counter!("callward_reloads_total", "outcome" => if status.error().is_some() { "failed" } else { "loaded" })
        .increment(1);
    gauge!("callward_folder_stale").set(u8::from(status.error().is_some()));
}
