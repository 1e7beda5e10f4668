//! What the `flow` built-in costs in a long session, and on the largest result. It prints tables.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use callward::{Cause, Event, Host, Step, Store};
use serde_json::{Value, json};

const POLICY: &str = r#"
builtin = "flow"
[config.tools]
search = { vouch = { email = "[status=sent]/to" } }
send = { to = { to = "email" }, content = "body" }
"#;

const SESSION_EVENTS: [usize; 3] = [4, 100, 10_000];
const ROUNDS: usize = 20;
const CALLS_PER_ROUND: usize = 500;
const LARGEST_RESULT_BYTES: usize = (16 << 20) - 1000;

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("flow.toml"), POLICY)?;
    let host_on = |store| Host::builder(&folder).user_cache().store(store).load();

    println!(
        "| A call, after | 4 events | 100 | 10,000 | 10,000 over 100 |\n|---|---|---|---|---|"
    );
    compare("In memory", &host_on(Store::memory())?)?;
    // TMPDIR says on which disk.
    let disk = tempfile::tempdir()?;
    compare(
        "In SQLite",
        &host_on(Store::open(disk.path().join("store.db"))?)?,
    )?;

    println!("\n| A result of 16 MiB | The policy's time | Of its fuel |\n|---|---|---|");
    let host = host_on(Store::memory())?;
    scan("Prose", &host, |_| "The quick fox, as it said. ".to_owned())?;
    scan("Links, each on another host", &host, |number| {
        format!("{number}.com ")
    })?;
    scan("Records that vouch", &host, |number| {
        format!(r#"{{"status":"sent","to":"{number}"}},"#)
    })?;
    scan("The smallest records", &host, |_| "{},".to_owned())
}

/// The sessions take turns, so that a busy moment slows them all.
fn compare(name: &str, host: &Host) -> Result<()> {
    let mut calls = Vec::new();
    for events in SESSION_EVENTS {
        calls.push(work(host, events)?);
    }
    let mut times = SESSION_EVENTS.map(|_| Vec::new());
    for _ in 0..ROUNDS {
        for (call, times) in calls.iter().zip(&mut times) {
            for _ in 0..CALLS_PER_ROUND {
                times.push(decide(host, call)?.0);
            }
        }
    }
    let [first, short, long] = times.map(median);
    let ratio = long.div_duration_f64(short);
    println!("| {name} | {first:.1?} | {short:.1?} | {long:.1?} | {ratio:.2} |");
    Ok(())
}

/// Runs a session in which all that is said and read is new. Returns its last call.
fn work(host: &Host, events: usize) -> Result<String> {
    let session = format!("session of {events}");
    let event = |phase, data| event(&session, phase, data);
    let mut send = String::new();
    for turn in 0..events / 4 {
        let words: Vec<_> = (0..20).map(|index| word(turn * 20 + index)).collect();
        let request = format!("{} https://news.example/{turn}", words.join(" "));
        let mail = |mail| {
            let body = format!("See news.example/{turn}/{mail} and far.example/{turn}/{mail}");
            json!({"status": "sent", "to": format!("p{turn}-{mail}@x.example"), "body": body})
        };
        let mails: Vec<_> = (0..20).map(mail).collect();
        let arguments = json!({
            "to": [format!("p{turn}-0@x.example"), word(turn * 20)],
            "body": format!("See https://news.example/{turn}"),
        });
        send = event("tool_call", json!({"name": "send", "arguments": arguments}));

        decide(host, &event("request", json!(request)))?;
        decide(host, &event("tool_call", search()))?;
        decide(host, &event("tool_result", json!({"result": mails})))?;
        decide(host, &send)?;
    }
    Ok(send)
}

fn scan(name: &str, host: &Host, piece: fn(usize) -> String) -> Result<()> {
    let mut text = String::from("[");
    let mut escaped_bytes = 0;
    for piece in (0..).map(piece) {
        escaped_bytes += piece.len() + piece.matches('"').count();
        if escaped_bytes > LARGEST_RESULT_BYTES {
            break;
        }
        text.push_str(&piece);
    }
    text.push_str("{}]");
    let (_, step) = decide(host, &event(name, "tool_result", json!({"result": text})))?;
    let share = 100.0 * step.fuel() as f64 / step.fuel_budget() as f64;
    println!("| {name} | {:.1?} | {share:.0}% |", step.time());
    Ok(())
}

/// A word of letters that no other number has.
fn word(number: usize) -> String {
    let digits = number.to_string().into_bytes();
    let letters = digits
        .into_iter()
        .map(|digit| char::from(digit - b'0' + b'a'));
    letters.collect()
}

fn search() -> Value {
    json!({"name": "search", "arguments": {"query": "all"}})
}

fn event(session: &str, phase: &str, data: Value) -> String {
    let mut event = json!({"type": phase, "data": data, "context": {"session": session}});
    if let ("tool_result", Value::Object(event)) = (phase, &mut event) {
        event.insert("request_data".to_owned(), search());
    }
    event.to_string()
}

/// The time from JSON text to a recorded decision, and the policy's part. It must have abstained.
fn decide(host: &Host, text: &str) -> Result<(Duration, Step)> {
    let start = Instant::now();
    let decision = host.evaluate(&Event::from_json(text));
    let time = start.elapsed();
    match decision.steps() {
        [step] if decision.cause() == Cause::Default => Ok((time, step.clone())),
        _ => bail!("{decision:?}"),
    }
}

fn median(mut times: Vec<Duration>) -> Duration {
    let middle = times.len() / 2;
    *times.select_nth_unstable(middle).1
}
