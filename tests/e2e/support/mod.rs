//! What the tests share: scratch folders, events and the command.

mod command;
mod guest;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant, SystemTime};

use callward::{
    Cause, Clock, Decision, Event, Host, HostBuilder, Phase, Record, RecordFilter, Store, Turn,
    Verdict,
};
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) use command::{Ran, callward, command};
pub(crate) use guest::Guest;

pub(crate) const ALLOW: &str = r#"{"result": "ALLOW"}"#;
pub(crate) const ASK: &str = r#"{"result": "ASK", "reason": "Sure?"}"#;
pub(crate) const DENY: &str = r#"{"result": "DENY", "reason": "No."}"#;

/// Allows three calls in a session.
pub(crate) const THREE_CALLS: &str = r#"
    event.type != "tool_call" ? {} :
    event.session_state.?n.orValue(0) >= 3 ? {"result": "DENY"} :
    {"result": "ABSTAIN", "state_updates": [{"key": "n", "action": "increment", "value": 1}]}"#;

/// Has the shape of a GitHub token. It is put together here so that scanners pass over this file.
pub(crate) const TOKEN: &str = concat!("ghp", "_", "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8");

/// A file or folder of this repository.
pub(crate) fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .unwrap()
        .join(path)
}

/// The starter folder, and each example that needs no build.
pub(crate) fn shipped_folders() -> Vec<PathBuf> {
    let mut folders = vec![repository("policies/starter")];
    for kind in ["builtins", "cedar", "cel", "rego"] {
        let examples = fs::read_dir(repository("policies/examples").join(kind)).unwrap();
        folders.extend(examples.map(|entry| entry.unwrap().path()));
    }
    folders
}

pub(crate) fn cache() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache")
}

/// A scratch folder, with a policies folder in it.
pub(crate) struct Scratch(TempDir);

pub(crate) fn policies(files: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch(tempfile::tempdir().unwrap());
    fs::create_dir(scratch.policies()).unwrap();
    files
        .iter()
        .fold(scratch, |scratch, (name, text)| scratch.with(name, text))
}

pub(crate) fn host(files: &[(&str, &str)]) -> Host {
    policies(files).host()
}

impl Scratch {
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    pub(crate) fn policies(&self) -> PathBuf {
        self.path("policies")
    }

    /// Adds a file to the policies.
    pub(crate) fn with(self, name: &str, content: impl AsRef<[u8]>) -> Self {
        self.write(&format!("policies/{name}"), content);
        self
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// A turn whose workspace is `app` here, beside the `home`.
    pub(crate) fn app_turn(&self) -> Turn {
        let turn = turn().with_workspace(self.path("app"));
        turn.with("home", json!(self.path("home")))
    }

    pub(crate) fn builder(&self) -> HostBuilder {
        Host::builder(self.policies()).cache_dir(cache())
    }

    pub(crate) fn host(&self) -> Host {
        self.builder().load().unwrap()
    }

    pub(crate) fn host_on(&self, store: &Store) -> Host {
        self.builder().store(store.clone()).load().unwrap()
    }

    /// Opens `store.db`, beside the policies.
    pub(crate) fn store(&self) -> Store {
        Store::open(self.path("store.db")).unwrap()
    }

    /// Why the policies do not load.
    pub(crate) fn problems(&self) -> String {
        self.builder().load().unwrap_err().to_string()
    }

    /// The warnings that the policies load with, one a line.
    pub(crate) fn warnings(&self) -> String {
        let status = self.host().status();
        let lines: Vec<_> = status.warnings().iter().map(ToString::to_string).collect();
        lines.join("\n")
    }
}

pub(crate) fn turn() -> Turn {
    Turn::interactive("s1")
}

/// The items of a JSON list of strings.
pub(crate) fn strings(list: &Value) -> impl Iterator<Item = &str> {
    let items = list.as_array().unwrap();
    items.iter().map(|item| item.as_str().unwrap())
}

pub(crate) fn call(name: &str, arguments: Value) -> Event {
    Event::tool_call(&turn(), name, arguments)
}

/// One event of each phase.
pub(crate) fn every_phase() -> [Event; 6] {
    let call = call("t", json!({}));
    [
        Event::request(&turn(), "hello"),
        Event::new(&turn(), Phase::LlmRequest, json!({})),
        call.clone(),
        call.result(json!("done"), false),
        Event::new(&turn(), Phase::LlmResponse, json!({})),
        Event::response(&turn(), "bye"),
    ]
}

pub(crate) fn outcome(decision: &Decision) -> (Verdict, Cause) {
    (decision.result(), decision.cause())
}

pub(crate) fn judge(host: &Host, event: &Event) -> (Verdict, Cause) {
    outcome(&host.evaluate(event))
}

/// Evaluates an event that must ask, and returns its approval's id.
#[track_caller]
pub(crate) fn ask(host: &Host, event: &Event) -> String {
    let decision = host.evaluate(event);
    decision
        .approval()
        .unwrap_or_else(|| panic!("no approval in {decision:?}"))
        .id()
        .to_owned()
}

pub(crate) fn records(store: &Store, kind: &str) -> Vec<Record> {
    store
        .records(&RecordFilter::default())
        .unwrap()
        .into_iter()
        .filter(|record| record.kind() == kind)
        .collect()
}

/// Waits for something that another thread does.
#[track_caller]
pub(crate) fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    for _ in 0..6000 {
        if let Some(found) = look() {
            return found;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    panic!("it did not happen within a minute");
}

#[track_caller]
pub(crate) fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

/// Where the tests' own monotonic clocks start.
static START: LazyLock<Instant> = LazyLock::new(Instant::now);

/// A clock that moves only when told to, so nothing times out by itself. It starts at 2026-01-01.
#[derive(Clone, Default)]
pub(crate) struct StillClock(Arc<AtomicU64>);

impl StillClock {
    pub(crate) fn advance(&self, seconds: u64) {
        self.0.fetch_add(seconds, Ordering::SeqCst);
    }
}

impl Clock for StillClock {
    fn now(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_secs(1_767_225_600 + self.0.load(Ordering::SeqCst))
    }

    fn monotonic(&self) -> Instant {
        *START + Duration::from_secs(self.0.load(Ordering::SeqCst))
    }
}

/// A clock on which a millisecond passes each time that it is read, so that timeouts count work and
/// not real time.
///
/// A policy that spins has it read after each 250,000 units of fuel. One that ends at once has it
/// read a few times.
#[derive(Clone, Default)]
pub(crate) struct WorkClock(Arc<AtomicU64>);

impl WorkClock {
    pub(crate) fn millis(&self) -> u64 {
        self.0.load(Ordering::SeqCst)
    }

    pub(crate) fn store(&self) -> Store {
        Store::memory().with_clock(self.clone())
    }
}

impl Clock for WorkClock {
    fn now(&self) -> SystemTime {
        SystemTime::now()
    }

    fn monotonic(&self) -> Instant {
        *START + Duration::from_millis(self.0.fetch_add(1, Ordering::SeqCst))
    }
}
