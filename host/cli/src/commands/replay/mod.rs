//! `callward replay`

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use callward::{Decision, Event, Host, State, Store, Verdict};
use clap::Args;
use serde_json::{Map, Value, json};

use super::log::{Filter, each_record};
use crate::io::stream;
use crate::io::terminal::{self, BOLD, DIM, Format, Safe, YELLOW};
use crate::open::{Policies, StoreOption};
use crate::recorded::{Recorded, policies_verdict, rule_name};

const SHOWN_PER_RULE: usize = 10;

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
    /// An export from `callward log --json`, or - for standard input [default: the store's records]
    #[arg(conflicts_with = "store")]
    file: Option<PathBuf>,
}

struct Replaying {
    host: Host,
    clock: Arc<Mutex<SystemTime>>,
    /// Each policy's name, and whose state it keeps.
    scopes: Vec<(String, String)>,
    /// What the draft's policies have kept so far, by policy and owner. The labels have no policy.
    kept: HashMap<(Option<String>, String), Value>,
    /// By the rule that made the difference, and the change.
    changes: BTreeMap<(String, String), Vec<Value>>,
    doubtful: Vec<Value>,
    replayed: usize,
}

impl Replay {
    pub(super) fn run(self) -> Result<()> {
        let clock = Arc::new(Mutex::new(SystemTime::now()));
        let now = Arc::clone(&clock);
        let store = Store::memory()
            .with_clock(move || now.lock().map_or(SystemTime::UNIX_EPOCH, |now| *now));
        let host = self.policies.builder().store(store).load()?;
        let scope = |policy: &callward::PolicyInfo| {
            json!(policy)
                .get("state")
                .and_then(Value::as_str)
                .unwrap_or_default()
                .to_owned()
        };
        let scopes = host
            .policies()
            .iter()
            .map(|policy| (policy.name().to_owned(), scope(policy)))
            .collect();
        let mut replaying = Replaying {
            host,
            clock,
            scopes,
            kept: HashMap::new(),
            changes: BTreeMap::new(),
            doubtful: Vec::new(),
            replayed: 0,
        };

        if let Some(file) = &self.file {
            ensure!(
                self.filter.is_empty(),
                "Filters go with a store. Give them to `callward log` when you export."
            );
            let open = || {
                std::fs::File::open(file).with_context(|| format!("Cannot open {}", file.display()))
            };
            let input: Box<dyn Read> = if file.as_os_str() == "-" {
                Box::new(io::stdin())
            } else {
                Box::new(open()?)
            };
            for (place, text) in stream::events(input)?.enumerate() {
                let record = serde_json::from_slice::<Value>(&text?)
                    .ok()
                    .filter(|record| record.get("kind").is_some());
                replaying.add(&record.with_context(|| {
                    format!(
                        "Item {} is not a record of `callward log --json`.",
                        place + 1
                    )
                })?);
            }
        } else {
            each_record(
                &self.store.existing()?,
                &self.filter.records(),
                0,
                |record| {
                    replaying.add(record.json());
                    Ok(())
                },
            )?;
        }
        Ok(if self.format.is_json() {
            replaying.write_json()
        } else {
            replaying.write_text()
        }?)
    }
}

impl Replaying {
    fn add(&mut self, record: &Value) {
        let Some((old, record)) =
            Recorded::of(record).and_then(|record| Some((record.verdict()?, record)))
        else {
            return;
        };
        // An event that was refused before any policy saw it would be refused again.
        let (event, doubts) = (record.event(), record.doubts());
        if !doubts.is_empty() {
            self.doubtful
                .push(json!({"kind": "doubtful", "id": record.text("id"), "why": doubts, "replayed": event.is_some()}));
        }
        let Some(event) = event.map(Event::from_value) else {
            return;
        };
        let decision = self.judge(&record, &event);
        self.replayed += 1;
        let new = policies_verdict(decision.result(), decision.cause());
        if new != old {
            let new_rule = rule_name(
                decision.policy(),
                decision.rule(),
                decision.cause().as_str(),
            );
            let rule = if new > old {
                new_rule.clone()
            } else {
                record.rule()
            };
            self.changes.entry((rule.clone(), format!("{old} → {new}"))).or_default().push(json!({
                "kind": "change", "id": record.text("id"), "rule": rule, "from": old, "to": new, "was": record.rule(), "now": new_rule,
                "reason": decision.reason(), "tool": record.tool(), "data": record.get("data"), "doubts": doubts,
            }));
        }
    }

    /// A policy gets the state that the record shows it had. One that is new builds its own up, record by record.
    fn judge(&mut self, record: &Recorded, event: &Event) -> Decision {
        if let Some((mut clock, time)) = self.clock.lock().ok().zip(record.time()) {
            *clock = time;
        }
        let owner = |scope: &str| match scope {
            "session" => event.turn().session().to_owned(),
            "actor" => event.turn().actor().to_owned(),
            _ => String::new(),
        };
        let keys: Vec<_> = self
            .scopes
            .iter()
            .map(|(policy, scope)| (Some(policy.clone()), owner(scope)))
            .collect();
        let labels_key = (None, owner("session"));
        let own = |key: &(Option<String>, String)| {
            self.kept
                .get(key)
                .and_then(Value::as_object)
                .cloned()
                .unwrap_or_default()
        };
        let state_of = |key: &(Option<String>, String)| {
            record
                .state(key.0.as_deref())
                .cloned()
                .unwrap_or_else(|| own(key).into())
        };
        let policies: Map<_, _> = keys
            .iter()
            .filter_map(|key| Some((key.0.clone()?, state_of(key))))
            .collect();
        let mut labels = own(&labels_key);
        labels.extend(
            record
                .state(None)
                .and_then(Value::as_object)
                .cloned()
                .unwrap_or_default(),
        );
        let state: State = serde_json::from_value(json!({"policies": policies, "labels": labels}))
            .unwrap_or_default();

        let run = self.host.dry_run_with(event, &state);
        let goes_ahead = run.decision.result() != Verdict::Ask || record.text("result") == "ALLOW";
        if let Some(after) = state
            .updated(&run.updates)
            .filter(|_| goes_ahead && !run.updates.is_empty())
        {
            self.kept.insert(
                labels_key,
                json!(after).get("labels").cloned().unwrap_or_default(),
            );
            for key in keys {
                match key.0.as_deref().and_then(|policy| after.policy(policy)) {
                    Some(state) => self.kept.insert(key, json!(state)),
                    None => self.kept.remove(&key),
                };
            }
        }
        run.decision
    }

    fn write_json(&self) -> io::Result<()> {
        self.changes
            .values()
            .flatten()
            .chain(&self.doubtful)
            .try_for_each(terminal::write_json)
    }

    fn write_text(&self) -> io::Result<()> {
        let mut out = terminal::out();
        let text = |item: &Value, key| {
            item.get(key)
                .and_then(Value::as_str)
                .unwrap_or_default()
                .to_owned()
        };
        let list = |item: &Value, key| {
            item.get(key)
                .and_then(Value::as_array)
                .into_iter()
                .flatten()
                .filter_map(Value::as_str)
                .collect::<Vec<_>>()
                .join(", ")
        };
        for ((rule, change), items) in &self.changes {
            writeln!(
                out,
                "{BOLD}{}{BOLD:#}  {change}  {}",
                Safe(rule),
                terminal::count(items.len(), "decision", "decisions")
            )?;
            for item in items.iter().take(SHOWN_PER_RULE) {
                let gist = item.get("data").map(terminal::gist).unwrap_or_default();
                writeln!(
                    out,
                    "  {DIM}{}{DIM:#}  {}  {}  {YELLOW}{}{YELLOW:#}",
                    Safe(text(item, "id")),
                    Safe(text(item, "tool")),
                    Safe(gist),
                    list(item, "doubts")
                )?;
            }
            if items.len() > SHOWN_PER_RULE {
                writeln!(
                    out,
                    "  {DIM}and {} more, which --json lists{DIM:#}",
                    items.len() - SHOWN_PER_RULE
                )?;
            }
        }
        let changed: usize = self.changes.values().map(Vec::len).sum();
        writeln!(
            out,
            "{changed} of {} would change.",
            terminal::count(self.replayed, "decision", "decisions")
        )?;
        if !self.doubtful.is_empty() {
            let count = terminal::count(self.doubtful.len(), "record is", "records are");
            writeln!(
                out,
                "\n{YELLOW}{count} not as the policies saw it{YELLOW:#}, so the replay cannot be trusted there. A cut payload is left out."
            )?;
        }
        self.doubtful
            .iter()
            .take(SHOWN_PER_RULE)
            .try_for_each(|item| {
                writeln!(out, "  {}  {}", Safe(text(item, "id")), list(item, "why"))
            })
    }
}
