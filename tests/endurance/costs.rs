//! What a decision costs in things that can be counted: syncs, memory, and slices of fuel.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Instant, SystemTime};

use callward::{Clock, Store};
use serde_json::json;

use crate::support::*;

/// How often each of some hooks has synced a file before it answered.
fn syncs_of_hooks(scratch: &Scratch, count: usize) -> Vec<usize> {
    let input = json!({"hook_event_name": "UserPromptSubmit", "prompt": "hello"});
    scratch.write("input", input.to_string());
    let hook = "hook codex --policies policies --store store.db < input";
    let traced = format!("strace -f -o trace -e trace=fsync,fdatasync,write \"$0\" {hook}");
    let syncs = |_| {
        assert_has(&crate::shell(scratch, &traced).stdout, "No.");
        let trace = fs::read_to_string(scratch.path("trace")).unwrap();
        let (before, _) = trace.split_once("write(1, \"{").unwrap();
        before.matches("sync(").count()
    };
    crate::shell(
        scratch,
        &format!("callward check --policies policies; callward {hook}"),
    );
    (0..count).map(syncs).collect()
}

#[test]
fn a_hook_syncs_once_before_its_answer_and_the_log_that_it_leaves_stays_short() {
    let scratch = policies(&[("a.cel", DENY)]);
    assert_eq!(syncs_of_hooks(&scratch, 150), [1; 150]);
    let log = fs::metadata(scratch.path("store.db-wal")).unwrap();
    assert!(log.len() < 1 << 20, "{}", log.len());
    assert_eq!(records(&scratch.store(), "decision").len(), 151);
    assert!(!scratch.path("store.db-wal").exists());
}

#[test]
fn the_largest_event_of_the_smallest_values_takes_a_few_times_its_size() {
    const SIZE: usize = 16 << 20;
    let schema = r#"{"properties": {"n": {"type": "integer"}, "a": {"items": {}}}}"#;
    for (policy, result, value, more) in [
        (ALLOW, "ALLOW", "0", ""),
        (ALLOW, "ALLOW", "[[[[]]]]", ""),
        (ASK, "ASK", r#"{"a":0}"#, ""),
        (ASK, "ASK", r#"{"b":0,"a":0}"#, ""),
        (ASK, "ASK", "0", &format!(r#", "input_schema": {schema}"#)),
    ] {
        let scratch = policies(&[("a.cel", policy)]);
        let values = vec![value; SIZE / (value.len() + 1) - 200].join(",");
        let data = format!(r#"{{"name": "t", "arguments": {{"n": 1, "a": [{values}]}}}}"#);
        scratch.write(
            "large",
            format!(r#"{{"type": "tool_call", "data": {data}{more}}}"#),
        );
        let peak = |events: &str| {
            let line = format!("/usr/bin/time -f %M \"$0\" eval --policies policies {events}");
            let ran = crate::shell(&scratch, &line);
            (
                ran.stderr.trim().parse::<usize>().unwrap() << 10,
                ran.stdout,
            )
        };
        peak("/dev/null");
        let ((idle, _), (busy, printed)) = (peak("/dev/null"), peak("large"));
        assert_has(&printed, &format!(r#""result":"{result}""#));
        assert!(busy - idle < 7 * SIZE, "{value}: {idle} and {busy}");
    }
}

/// The host looks at the clock after each slice of fuel.
#[derive(Clone, Default)]
struct CountingClock(Arc<AtomicUsize>);

impl Clock for CountingClock {
    fn now(&self) -> SystemTime {
        SystemTime::now()
    }

    fn monotonic(&self) -> Instant {
        self.0.fetch_add(1, Ordering::Relaxed);
        Instant::now()
    }
}

/// It runs here, alone, since a process holds only so many images.
#[test]
fn a_fresh_instance_does_not_read_its_data_again() {
    let looks = [1, 100_000].map(|entries| {
        let list: String = (0..entries).map(|n| format!("entry {n}\n")).collect();
        let scratch = policies(&[
            (
                "a.cel",
                "event.data.name in config.list ? {'result': 'DENY'} : {}",
            ),
            ("a.toml", "isolation = 'fresh'\ndata.list = 'list.txt'"),
            ("list.txt", &list),
        ]);
        let clock = CountingClock::default();
        let host = scratch.host_on(&Store::memory().with_clock(clock.clone()));
        assert!(!host.evaluate(&call("entry 0", json!({}))).is_allowed());
        assert!(host.evaluate(&call("other", json!({}))).is_allowed());
        clock.0.load(Ordering::Relaxed)
    });
    assert_eq!(looks[0], looks[1]);
}
