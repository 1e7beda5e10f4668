//! Spans and metrics. Labels come from fixed sets and from the names of policies, never from an event.

use std::cell::RefCell;
use std::time::Duration;

use metrics::{Key, Label, Level, Metadata, Recorder, counter, gauge};
use tracing::Span;
use tracing::field::Empty;

use super::Status;
use crate::decide::{Decision, Step};
use crate::event::{Event, Phase};
use crate::folder::Folder;
use crate::verdict::{Cause, Verdict};

static ORIGIN: Metadata = Metadata::new(module_path!(), Level::INFO, Some(module_path!()));

fn phase(event: &Event) -> &'static str {
    event.phase().map_or("unreadable", |phase| phase.as_str())
}

pub(crate) fn decision_span(event: &Event) -> Span {
    tracing::info_span!(
        "decide",
        phase = phase(event),
        id = Empty,
        result = Empty,
        cause = Empty,
        policy = Empty
    )
}

/// Making a key costs more than using one, so those that each decision uses are made once.
pub(crate) struct PolicyKeys {
    seconds: Key,
    fuel: Key,
    by_verdict: [(Option<Verdict>, Key); 4],
}

impl PolicyKeys {
    pub(crate) fn new(policy: &str) -> Self {
        let key = |name| Key::from_parts(name, vec![Label::new("policy", policy.to_owned())]);
        let verdicts = [
            None,
            Some(Verdict::Allow),
            Some(Verdict::Ask),
            Some(Verdict::Deny),
        ];
        let by_verdict = verdicts.map(|verdict| {
            (
                verdict,
                evaluations(policy, verdict.map_or("ABSTAIN", Verdict::as_str)),
            )
        });
        Self {
            seconds: key("callward_policy_seconds"),
            fuel: key("callward_policy_fuel"),
            by_verdict,
        }
    }

    fn record(&self, recorder: &dyn Recorder, step: &Step) {
        let of_fault = step
            .fault()
            .map(|cause| evaluations(step.policy(), cause.as_str()));
        let of_verdict = self
            .by_verdict
            .iter()
            .find(|(verdict, _)| *verdict == step.result())
            .map(|(_, key)| key);
        of_fault
            .as_ref()
            .or(of_verdict)
            .into_iter()
            .for_each(|key| recorder.register_counter(key, &ORIGIN).increment(1));
        recorder
            .register_histogram(&self.seconds, &ORIGIN)
            .record(step.time());
        recorder
            .register_histogram(&self.fuel, &ORIGIN)
            .record(step.fuel() as f64);
    }
}

fn evaluations(policy: &str, outcome: &'static str) -> Key {
    let labels = vec![
        Label::new("policy", policy.to_owned()),
        Label::new("outcome", outcome),
    ];
    Key::from_parts("callward_policy_evaluations_total", labels)
}

pub(crate) fn decided(
    span: &Span,
    folder: &Folder,
    event: &Event,
    decision: &Decision,
    time: Duration,
) {
    type Labels = (Option<Phase>, Verdict, Cause);
    thread_local!(static KEYS: RefCell<Vec<(Labels, [Key; 2])>> = const { RefCell::new(Vec::new()) });

    let (result, cause) = (decision.result().as_str(), decision.cause().as_str());
    if !span.is_disabled() {
        span.record("id", decision.id())
            .record("result", result)
            .record("cause", cause)
            .record("policy", decision.policy());
    }
    let labels = (event.phase(), decision.result(), decision.cause());
    let make = || {
        let all = [
            ("phase", phase(event)),
            ("result", result),
            ("cause", cause),
        ];
        [
            Key::from_parts("callward_decisions_total", &all),
            Key::from_parts("callward_decision_seconds", &[("phase", phase(event))]),
        ]
    };
    metrics::with_recorder(|recorder| {
        // The keys are gone if this thread is ending.
        let _ = KEYS.try_with(|keys| {
            let Ok(mut keys) = keys.try_borrow_mut() else {
                return;
            };
            if keys.iter().all(|(known, _)| *known != labels) {
                keys.push((labels, make()));
            }
            if let Some((_, [total, seconds])) = keys.iter().find(|(known, _)| *known == labels) {
                recorder.register_counter(total, &ORIGIN).increment(1);
                recorder.register_histogram(seconds, &ORIGIN).record(time);
            }
        });
        for step in decision.steps() {
            folder
                .policy(step.policy())
                .into_iter()
                .for_each(|policy| policy.metrics.record(recorder, step));
        }
    });
}

pub(crate) fn reloaded(status: &Status) {
    match status.error() {
        Some(error) => {
            tracing::warn!(revision = status.revision(), problems = ?error.problems(), "the folder did not load")
        }
        None => tracing::info!(revision = status.revision(), "the folder was loaded again"),
    }
    for warning in status.warnings() {
        tracing::warn!(%warning, "the folder may have a mistake");
    }
    counter!("callward_reloads_total", "outcome" => if status.error().is_some() { "failed" } else { "loaded" })
        .increment(1);
    gauge!("callward_folder_stale").set(u8::from(status.error().is_some()));
}
