//! Scenario files: events, answers to approvals, and the decisions that are expected.

mod compare;
mod file;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use callward::{Answer, Decision, Event, Host, Store};
use serde_json::{Map, Value, json};

pub(crate) use file::File;
use file::{Action, Reply, Scenario, Step};

/// The rules that decided something, by policy.
pub(crate) type Reached = BTreeMap<String, BTreeSet<String>>;

pub(crate) struct Failure {
    /// Of the step, in its file.
    pub(crate) line: usize,
    pub(crate) lines: Vec<String>,
}

struct Run<'a> {
    host: Host,
    context: Map<String, Value>,
    waited_millis: Arc<AtomicU64>,
    /// The call id and the approval of each ASK so far.
    asked: Vec<(Option<String>, String)>,
    reached: &'a mut Reached,
}

/// Stops at the first step that fails, since the later ones rest on it.
pub(crate) fn run(
    host: &Host,
    file: &File,
    scenario: &Scenario,
    reached: &mut Reached,
) -> Result<(), Failure> {
    let waited_millis = Arc::new(AtomicU64::new(0));
    let (waited, start) = (
        Arc::clone(&waited_millis),
        scenario.start().unwrap_or(SystemTime::UNIX_EPOCH),
    );
    let clock = move || start + Duration::from_millis(waited.load(Ordering::Relaxed));
    let usual = [
        ("session", "test"),
        ("workspace", "/workspace"),
        ("home", "/home/user"),
    ];
    let mut context: Map<_, _> = usual
        .into_iter()
        .map(|(key, value)| (key.to_owned(), json!(value)))
        .collect();
    context.extend(
        file.context()
            .clone()
            .into_iter()
            .chain(scenario.context.clone()),
    );
    let host = host.with_store(Store::memory().with_clock(clock));
    let mut run = Run {
        host,
        context,
        waited_millis,
        asked: Vec::new(),
        reached,
    };
    scenario.steps.iter().try_for_each(|step| {
        run.step(step.get_ref()).map_err(|lines| Failure {
            line: file.line_at(step.span().start),
            lines,
        })
    })
}

impl Run<'_> {
    fn step(&mut self, step: &Step) -> Result<(), Vec<String>> {
        match step.action().map_err(|why| vec![why])? {
            Action::Wait(time) => {
                self.waited_millis.fetch_add(
                    time.as_millis().min(u128::from(u32::MAX) << 10) as u64,
                    Ordering::Relaxed,
                );
                Ok(())
            }
            Action::Answer(reply) => self.answer(step, reply).map_err(|why| vec![why]),
            Action::Judge(mut event) => {
                let mut context = self.context.clone();
                context.extend(
                    event
                        .remove("context")
                        .and_then(|own| own.as_object().cloned())
                        .unwrap_or_default(),
                );
                context.extend(step.context.clone());
                event.insert("context".to_owned(), context.into());
                let (event, state) = (
                    Event::from_value(event.into()),
                    step.state().map_err(|why| vec![why])?,
                );
                (1..=step.times.map_or(1, u16::from)).try_for_each(|round| {
                    let decision = state.as_ref().map_or_else(
                        || self.host.evaluate(&event),
                        |state| self.host.dry_run_with(&event, state).decision,
                    );
                    self.note(&event, &decision);
                    compare::check(step, &event, &decision, round)
                })
            }
        }
    }

    fn note(&mut self, event: &Event, decision: &Decision) {
        self.asked.extend(
            decision
                .approval()
                .map(|approval| (event.call_id().map(str::to_owned), approval.id().to_owned())),
        );
        for step in decision
            .steps()
            .iter()
            .filter(|step| step.fault().is_none())
        {
            self.reached
                .entry(step.policy().to_owned())
                .or_default()
                .extend(step.rules().map(str::to_owned));
        }
    }

    fn answer(&self, step: &Step, reply: Reply) -> Result<(), String> {
        let asked = self
            .asked
            .iter()
            .rfind(|(call_id, _)| step.call_id.is_none() || *call_id == step.call_id);
        let (_, id) = asked.ok_or("no step before this one asked")?;
        let mut answer = match reply {
            Reply::Approve => Answer::approve(),
            Reply::Reject => Answer::reject(),
            Reply::Revoke => {
                return self
                    .host
                    .store()
                    .revoke(id, None)
                    .map_err(|error| error.to_string());
            }
        };
        answer = step.remember.into_iter().fold(answer, Answer::remember);
        answer = step.message.iter().fold(answer, Answer::message);
        self.host
            .store()
            .answer(id, &answer)
            .map(drop)
            .map_err(|error| error.to_string())
    }
}
