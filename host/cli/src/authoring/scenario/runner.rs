//! Carries out a scenario's steps, on an empty store and a clock of the scenario's own.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};

use callward::{Answer, Clock, Decision, Event, Host, Store};
use serde_json::{Map, Value};

use super::{Action, Scenario, Trial, compare};

/// The most that one step moves the clock, about 139 years, so that the time cannot overflow.
const MAX_WAIT: Duration = Duration::from_millis(u32::MAX as u64 * 1024);

/// The rules that decided something, by policy. Each policy that ran without a fault has an entry.
pub(crate) type Reached = BTreeMap<String, BTreeSet<String>>;

/// Why a scenario failed.
pub(crate) struct Failure {
    /// Where the step that failed starts in its file, in bytes.
    pub(crate) offset: usize,
    /// The lines to show.
    pub(crate) explanation: Vec<String>,
}

/// Runs a scenario, and adds the rules that it reaches to `reached`.
///
/// It stops at the first step that fails, since the later ones rest on that one.
///
/// `folder_number` is the place of the scenario's folder among the host's, from 1.
pub(crate) fn run(
    host: &Host,
    folder_number: usize,
    scenario: &Scenario,
    reached: &mut Reached,
) -> Result<(), Failure> {
    let clock = ScenarioClock {
        start: scenario.start,
        waited_millis: Arc::default(),
    };
    let mut runner = Runner {
        host: host.with_store(Store::memory().with_clock(clock.clone())),
        clock,
        context: &scenario.context,
        folder_number,
        questions: Vec::new(),
        reached,
    };
    for step in &scenario.steps {
        if let Err(explanation) = runner.perform(&step.action) {
            return Err(Failure {
                offset: step.offset,
                explanation,
            });
        }
    }
    Ok(())
}

struct Runner<'a> {
    host: Host,
    clock: ScenarioClock,
    context: &'a Map<String, Value>,
    /// Each ASK so far, oldest first.
    questions: Vec<Question>,
    folder_number: usize,
    reached: &'a mut Reached,
}

struct Question {
    call_id: Option<String>,
    approval_id: String,
}

impl Runner<'_> {
    /// An error holds the lines that explain it.
    fn perform(&mut self, action: &Action) -> Result<(), Vec<String>> {
        let outcome = match action {
            Action::Judge(trial) => return self.judge(trial),
            Action::Answer { call_id, answer } => self.answer(call_id.as_deref(), answer),
            Action::Revoke { call_id } => self.revoke(call_id.as_deref()),
            Action::Wait(time) => {
                self.clock.advance(*time);
                Ok(())
            }
        };
        outcome.map_err(|error| vec![error.to_string()])
    }

    fn judge(&mut self, trial: &Trial) -> Result<(), Vec<String>> {
        let mut context = self.context.clone();
        context.extend(trial.context.clone());
        let mut fields = trial.event.clone();
        fields.insert("context".to_owned(), context.into());
        let event = Event::from_value(fields.into());

        for round in 1..=trial.times {
            let decision = match &trial.state {
                Some(state) => self.host.dry_run_with(&event, state).decision,
                None => self.host.evaluate(&event),
            };
            self.note_question(&event, &decision);
            self.note_reached(&decision);
            compare::check(
                &trial.expected,
                &event,
                &decision,
                round,
                self.folder_number,
            )?;
        }
        Ok(())
    }

    fn note_question(&mut self, event: &Event, decision: &Decision) {
        if let Some(approval) = decision.approval() {
            self.questions.push(Question {
                call_id: event.call_id().map(str::to_owned),
                approval_id: approval.id().to_owned(),
            });
        }
    }

    fn note_reached(&mut self, decision: &Decision) {
        for step in decision.steps() {
            if step.fault().is_none() {
                let rules = self.reached.entry(step.policy().to_owned()).or_default();
                rules.extend(step.rules().chain(step.rule()).map(str::to_owned));
            }
        }
    }

    fn answer(&self, call_id: Option<&str>, answer: &Answer) -> anyhow::Result<()> {
        let id = self.latest_approval(call_id)?;
        self.host.store().answer(id, answer)?;
        Ok(())
    }

    fn revoke(&self, call_id: Option<&str>) -> anyhow::Result<()> {
        let id = self.latest_approval(call_id)?;
        self.host.store().revoke(id, None)?;
        Ok(())
    }

    /// The id of the latest approval for a call, or for any call if none is named.
    fn latest_approval(&self, call_id: Option<&str>) -> anyhow::Result<&str> {
        for question in self.questions.iter().rev() {
            if call_id.is_none() || question.call_id.as_deref() == call_id {
                return Ok(&question.approval_id);
            }
        }
        anyhow::bail!("no step before this one asked")
    }
}

/// A clock that moves only when a step waits.
#[derive(Clone)]
struct ScenarioClock {
    start: SystemTime,
    waited_millis: Arc<AtomicU64>,
}

impl ScenarioClock {
    fn advance(&self, time: Duration) {
        let millis = time.min(MAX_WAIT).as_millis() as u64;
        self.waited_millis.fetch_add(millis, Ordering::Relaxed);
    }
}

impl Clock for ScenarioClock {
    fn now(&self) -> SystemTime {
        self.start + Duration::from_millis(self.waited_millis.load(Ordering::Relaxed))
    }
}
