//! `callward replay`

mod report;
mod state;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use anyhow::{Result, bail, ensure};
use callward::{Clock, Decision, Event, Host, Store, Verdict};
use clap::Args;
use serde_json::Value;

use super::log::{Filter, each_record};
use crate::io::terminal::Format;
use crate::io::{files, stream};
use crate::open::{Policies, StoreOption};
use crate::recorded::{self, DecisionRecord};
use report::{Change, Doubtful, Report, Ruling};
use state::DraftState;

#[derive(Args)]
#[command(after_help = "\
It compares what the policies said, before any person's answer, and writes nothing to the store.

Example:
  callward replay --policies draft --since 7d")]
pub(crate) struct Replay {
    #[command(flatten)]
    policies: Policies,
    #[command(flatten)]
    store: StoreOption,
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    format: Format,
    /// An export from `callward log --json`, or - for standard input
    /// [default: the store's records]
    #[arg(conflicts_with = "store")]
    file: Option<PathBuf>,
}

impl Replay {
    pub(super) fn run(self) -> Result<()> {
        let mut replayer = Replayer::load(&self.policies)?;
        if let Some(file) = &self.file {
            ensure!(
                self.filter.is_empty(),
                "Filters go with a store. Give them to `callward log` when you export."
            );
            replayer.replay_export(file)?;
        } else {
            let store = self.store.existing()?;
            each_record(&store, &self.filter.records(), 0, |record| {
                replayer.replay(record.json());
                Ok(())
            })?;
        }
        if self.format.is_json() {
            replayer.report.write_json()?;
        } else {
            replayer.report.write_text()?;
        }
        Ok(())
    }
}

/// Judges recorded events with a draft folder, in the order of their records.
struct Replayer {
    host: Host,
    clock: RecordClock,
    state: DraftState,
    report: Report,
}

impl Replayer {
    fn load(draft: &Policies) -> Result<Self> {
        let clock = RecordClock(Arc::new(Mutex::new(SystemTime::now())));
        let store = Store::memory().with_clock(clock.clone());
        let host = draft.builder()?.store(store).load()?;
        Ok(Self {
            state: DraftState::new(host.policies()),
            host,
            clock,
            report: Report::default(),
        })
    }

    fn replay_export(&mut self, file: &Path) -> Result<()> {
        let input = files::open_input(file)?;
        for (index, text) in stream::events(input)?.enumerate() {
            match serde_json::from_slice(&text?) {
                Ok(json) if recorded::is_record(&json) => self.replay(&json),
                _ => bail!(
                    "Item {} is not a record of `callward log --json`.",
                    index + 1
                ),
            }
        }
        Ok(())
    }

    /// Replays one record. It is passed over unless it is of a decision that the policies made.
    fn replay(&mut self, json: &Value) {
        let Some(record) = DecisionRecord::of(json) else {
            return;
        };
        let Some(old_verdict) = record.policies_verdict() else {
            return;
        };
        let event = record.event();
        let doubts = record.doubts();
        if !doubts.is_empty() {
            self.report.doubtful.push(Doubtful {
                id: record.id.to_owned(),
                doubts: doubts.clone(),
                was_replayed: event.is_some(),
            });
        }
        let Some(event) = event else {
            return;
        };

        let decision = self.judge(&record, &Event::from_value(event));
        self.report.replayed += 1;
        let new = ruling(&decision);
        if new.verdict == old_verdict {
            return;
        }
        self.report.add_change(Change {
            id: record.id.to_owned(),
            old: Ruling {
                verdict: old_verdict,
                rule: record.rule_name(),
            },
            new,
            reason: decision.reason().map(str::to_owned),
            tool: record.tool(),
            data: record.data.cloned().unwrap_or(Value::Null),
            doubts,
        });
    }

    /// Judges an event at its own time and on its own state, and keeps the updates that it makes.
    fn judge(&mut self, record: &DecisionRecord, event: &Event) -> Decision {
        if let Some(time) = record.made_at() {
            self.clock.set(time);
        }
        let before = self.state.before(record, event.turn());
        let run = self.host.dry_run_with(event, &before);
        // The updates of an ASK wait for its approval. They count if the call did go ahead.
        let is_held = run.decision.result() == Verdict::Ask && !record.was_allowed();
        if !is_held
            && !run.updates.is_empty()
            && let Some(after) = before.updated(&run.updates)
        {
            self.state.keep(&after, &run.updates, record, event.turn());
        }
        run.decision
    }
}

fn ruling(decision: &Decision) -> Ruling {
    let cause = decision.cause();
    Ruling {
        verdict: recorded::policies_verdict(decision.result(), cause),
        rule: recorded::rule_name(decision.policy(), decision.rule(), cause.as_str()),
    }
}

/// A clock that stands at the time of the record that is being replayed.
#[derive(Clone)]
struct RecordClock(Arc<Mutex<SystemTime>>);

impl RecordClock {
    fn set(&self, time: SystemTime) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = time;
    }
}

impl Clock for RecordClock {
    fn now(&self) -> SystemTime {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
