//! Nothing that was acknowledged is lost, whatever becomes of the writer or the disk.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{BufRead, BufReader, Write};
use std::sync::Mutex;
use std::time::Duration;

use callward::{ApprovalStatus, Cause, Record};
use serde_json::{Value, json};

use crate::shell;
use crate::support::*;

/// Says how many calls it has counted.
const COUNTS: &str = r#"{"result": "ALLOW", "reason": string(event.session_state.?n.orValue(0)),
    "state_updates": [{"key": "n", "action": "increment", "value": 1}]}"#;

fn event(tool: &str) -> String {
    format!(
        "{}\n",
        json!({"type": "tool_call", "data": {"name": tool}, "context": {"session": "s1"}})
    )
}

#[test]
fn two_hundred_writers_are_killed() {
    let scratch = policies(&[
        ("a.cel", COUNTS),
        ("b.cel", ASK),
        ("b.toml", "tools = ['push']"),
    ]);
    callward(
        &scratch,
        "eval --policies policies --store store.db",
        event("t"),
    )
    .ok();
    let decisions = Mutex::new(Vec::<Value>::new());
    let answers = Mutex::new(Vec::new());
    let pause = |seed: usize, micros: u64| {
        Duration::from_micros(BuildHasherDefault::<DefaultHasher>::new().hash_one(seed) % micros)
    };

    let judge_until_killed = |round: usize| {
        let mut child = command(&scratch, "eval --policies policies --store store.db")
            .spawn()
            .unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let mut stdout = BufReader::new(child.stdout.take().unwrap());
        std::thread::scope(|scope| {
            scope.spawn(move || {
                while stdin
                    .write_all((event("t") + &event("push")).as_bytes())
                    .is_ok()
                {}
            });
            stdout.fill_buf().unwrap();
            std::thread::sleep(pause(round, 30_000));
            child.kill().unwrap();
        });
        child.wait().unwrap();
        decisions.lock().unwrap().extend(
            stdout
                .lines()
                .filter_map(|line| serde_json::from_str::<Value>(&line.ok()?).ok()),
        );
    };
    let answer_unless_killed = |round: usize| {
        let Some(approval) = scratch.store().approvals().unwrap().pop() else {
            return;
        };
        let mut child = command(
            &scratch,
            &format!("approvals approve {} --store store.db", approval.id()),
        )
        .spawn()
        .unwrap();
        std::thread::sleep(pause(round + 1000, 40_000));
        child.kill().unwrap();
        answers.lock().unwrap().extend(
            child
                .wait()
                .unwrap()
                .success()
                .then(|| approval.id().to_owned()),
        );
    };
    std::thread::scope(|scope| {
        let judging =
            [0..100, 100..200].map(|rounds| scope.spawn(|| rounds.for_each(judge_until_killed)));
        (0..)
            .take_while(|_| !judging.iter().all(|thread| thread.is_finished()))
            .for_each(answer_unless_killed);
    });

    let store = scratch.store();
    let decisions = decisions.into_inner().unwrap();
    let answers = answers.into_inner().unwrap();
    let recorded = records(&store, "decision");
    let answered = records(&store, "answer");
    let ids: HashSet<_> = recorded.iter().map(Record::id).collect();
    assert!(
        decisions
            .iter()
            .all(|decision| ids.contains(decision["id"].as_str().unwrap()))
    );

    let approval = |record: &Record| record.json()["approval"].as_str().unwrap().to_owned();
    let used: Vec<_> = recorded
        .iter()
        .filter(|record| record.cause() == Some(Cause::Approved))
        .map(approval)
        .collect();
    assert_eq!(used.iter().collect::<HashSet<_>>().len(), used.len());
    let waits = |id: &str| {
        store
            .approval(id)
            .unwrap()
            .is_some_and(|approval| approval.status() == ApprovalStatus::Approved)
    };
    assert!(
        answers
            .iter()
            .all(|id| answered.iter().any(|record| approval(record) == *id)
                && (used.contains(id) || waits(id)))
    );
    assert!(
        used.iter()
            .all(|id| answered.iter().any(|record| approval(record) == *id))
    );

    let allowed = recorded
        .iter()
        .filter(|record| record.json()["result"] == "ALLOW")
        .count();
    assert_eq!(
        scratch
            .host_on(&store)
            .evaluate(&call("t", json!({})))
            .reason(),
        Some(&*allowed.to_string())
    );
    println!(
        "{} decisions and {} answers were acknowledged, and {} used",
        decisions.len(),
        answers.len(),
        used.len()
    );
    assert!(decisions.len() >= 200 && !answers.is_empty() && !used.is_empty());
}

/// The disk is a small file system, in a mount namespace of the test's own.
#[test]
fn a_full_disk_denies_and_loses_nothing() {
    let scratch = policies(&[("a.cel", COUNTS)]);
    scratch.write("events", event("t").repeat(300));
    let script = r#"mkdir disk && mount -t tmpfs -o size=1m tmpfs disk && head -c 600k /dev/zero > disk/ballast
        CALLWARD_CACHE_DIR=disk/cache "$0" eval --policies policies --store disk/store.db events
        rm disk/ballast && head -1 events | "$0" eval --policies policies --store disk/store.db"#;
    let mut decisions = shell(
        &scratch,
        &format!("unshare --map-root-user --mount bash -ec '{script}' \"$0\""),
    )
    .lines();
    let after = decisions.pop().unwrap();
    let allowed = decisions
        .iter()
        .filter(|one| one["result"] == "ALLOW")
        .count();
    assert!(
        (1..300).contains(&allowed) && decisions.len() == 300,
        "{allowed}"
    );
    assert!(decisions.iter().all(|one| one["result"] == "ALLOW"
        || (one["result"] == "DENY" && one["cause"] == "store_unavailable")));
    assert_eq!(after["reason"], allowed.to_string());
}

#[test]
fn a_hook_compiles_again_what_is_damaged_in_its_cache() {
    let scratch = policies(&[("a.cel", DENY)]);
    scratch.write(
        "input",
        json!({"hook_event_name": "UserPromptSubmit", "prompt": "hello"}).to_string(),
    );
    let hook = "CALLWARD_CACHE_DIR=cache callward hook codex --policies policies < input";
    let damages = [
        "printf x | dd of=$file bs=1 seek=99999 conv=notrunc status=none",
        "truncate -s 4096 $file",
    ];
    let line = damages.iter().fold(hook.to_owned(), |line, damage| {
        format!("{line}; for file in cache/*; do {damage}; done; {hook}")
    });
    let reasons = shell(&scratch, &line).column("reason");
    assert_eq!(reasons.len(), 3);
    for reason in reasons {
        assert_has(&reason.to_string(), "callward blocked this prompt. No.");
    }
}
