//! A decision costs the same with a long list or many states as with a few. It prints a table.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use callward::{Cause, Event, Host, Store};
use serde_json::json;
use tempfile::TempDir;

const FEW: usize = 10;
const MANY_KEYS: usize = 1_000_000;
const ROUNDS: usize = 20;
const DECISIONS_PER_ROUND: usize = 500;
/// Steps through the entries in an order that defeats the processor's caches.
const STRIDE: usize = 7919;

/// Each file that allows the entries of a list.
const LISTS: [(&str, &str); 3] = [
    (
        "p.cel",
        "event.data.arguments.id in config.list ? {'result': 'ALLOW'} : {}",
    ),
    (
        "p.rego",
        "package p\nallow if input.data.arguments.id in data.list",
    ),
    (
        "p.cedar",
        r#"permit (principal in Group::"listed", action, resource);"#,
    ),
];

const COUNTER: &str = "event.session_state.?n.orValue(0) < 0 ? {} :
    {'result': 'ALLOW', 'state_updates': [{'key': 'n', 'action': 'increment', 'value': 1}]}";
const KEYED: &str = "on = ['tool_call']
    state = 'global'
    state_key = '/data/arguments/id'
    state_ttl = '24h'";

/// A host that allows each id below `size`.
struct Subject {
    host: Host,
    size: usize,
    _folder: TempDir,
}

fn main() -> Result<()> {
    println!("| Work | With ten | With many | Ratio |\n|---|---|---|---|");
    for (file, text) in LISTS {
        let name = format!("Membership in 100,000 entries, `{file}`");
        compare(&name, 100_000, |size| listing(file, text, size))?;
    }
    let in_memory = |size| counting(Store::memory_with_capacity(2 << 30), size);
    compare("A million state keys, in memory", MANY_KEYS, in_memory)?;

    // TMPDIR says on which disk. Filling each store takes a million commits.
    let folder = tempfile::tempdir()?;
    let on_disk = |size| counting(Store::open(folder.path().join(format!("{size}.db")))?, size);
    compare("A million state keys, in SQLite", MANY_KEYS, on_disk)
}

/// The two take turns, so that a busy moment slows both.
fn compare(name: &str, many: usize, make: impl Fn(usize) -> Result<Subject>) -> Result<()> {
    let subjects = [make(FEW)?, make(many)?];
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for (subject, times) in subjects.iter().zip(&mut times) {
            for _ in 0..DECISIONS_PER_ROUND {
                times.push(subject.decide(times.len() * STRIDE % subject.size)?);
            }
        }
    }
    let [few, many] = times.map(median);
    let ratio = many.div_duration_f64(few);
    println!("| {name} | {few:.1?} | {many:.1?} | {ratio:.2} |");
    Ok(())
}

fn median(mut times: Vec<Duration>) -> Duration {
    let middle = times.len() / 2;
    *times.select_nth_unstable(middle).1
}

fn id(number: usize) -> String {
    format!("id-{number:07}")
}

fn listing(file: &str, text: &str, size: usize) -> Result<Subject> {
    let entry = |number| match file {
        "p.cedar" => json!({
            "uid": {"type": "User", "id": id(number)},
            "attrs": {},
            "parents": [{"type": "Group", "id": "listed"}],
        }),
        _ => json!(id(number)),
    };
    let list = json!((0..size).map(entry).collect::<Vec<_>>()).to_string();
    let settings = "on = ['tool_call']\ndata.list = 'list.json'";
    let files = [(file, text), ("p.toml", settings), ("list.json", &list)];
    Subject::new(&files, Store::memory(), size)
}

fn counting(store: Store, size: usize) -> Result<Subject> {
    let subject = Subject::new(&[("p.cel", COUNTER), ("p.toml", KEYED)], store, size)?;
    // Both stores get as many decisions, so that their logs are as long.
    for number in 0..MANY_KEYS {
        subject.decide(number % size)?;
    }
    Ok(subject)
}

impl Subject {
    fn new(files: &[(&str, &str)], store: Store, size: usize) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        for (name, text) in files {
            fs::write(folder.path().join(name), text)?;
        }
        Ok(Self {
            host: Host::builder(&folder).user_cache().store(store).load()?,
            size,
            _folder: folder,
        })
    }

    /// The time from JSON text to a recorded decision.
    fn decide(&self, number: usize) -> Result<Duration> {
        let data = json!({"name": "t", "arguments": {"id": id(number)}});
        let context = json!({"actor": {"run_as": id(number)}});
        let text = json!({"type": "tool_call", "data": data, "context": context}).to_string();
        let start = Instant::now();
        let decision = self.host.evaluate(&Event::from_json(text));
        let time = start.elapsed();
        let is_allowed = decision.is_allowed() && decision.cause() == Cause::Policy;
        ensure!(is_allowed, "{decision:?}");
        Ok(time)
    }
}
