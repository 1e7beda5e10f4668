//! A host that runs for long keeps its size.

use std::fs;

use callward::{Answer, Cause, Event, Store, Turn, Verdict};
use serde_json::json;

use crate::support::*;

/// Resident MiB, threads, descriptors and mappings.
fn size() -> [usize; 4] {
    let pages: usize = fs::read_to_string("/proc/self/statm")
        .unwrap()
        .split(' ')
        .nth(1)
        .unwrap()
        .parse()
        .unwrap();
    let count = |folder| fs::read_dir(folder).unwrap().count();
    [
        pages / 256,
        count("/proc/self/task"),
        count("/proc/self/fd"),
        fs::read_to_string("/proc/self/maps")
            .unwrap()
            .lines()
            .count(),
    ]
}

/// Runs the rounds, and compares the end with how things stood after the first fifth.
#[track_caller]
fn assert_flat(rounds: usize, round: impl Fn(usize)) {
    let warm_up = rounds / 5;
    for number in 0..warm_up {
        round(number);
    }
    let before = size();
    for number in warm_up..rounds {
        round(number);
    }
    let after = size();
    println!("MiB, threads, descriptors and mappings: {before:?}, and then {after:?}");
    assert!(
        (0..4).all(|kind| after[kind] <= before[kind] + [8, 1, 0, 40][kind]),
        "{before:?} became {after:?}"
    );
}

#[test]
fn a_million_decisions_among_misbehaving_guests() {
    let faults = [
        ("spins", "(loop (br 0))", "fuel = 20_000", Cause::OutOfFuel),
        (
            "dawdles",
            "(loop (br 0))",
            "timeout = '1ms'\nisolation = 'reuse'",
            Cause::Timeout,
        ),
        ("recurses", "(call $recurse)", "", Cause::Trap),
        ("traps", "unreachable", "isolation = 'reuse'", Cause::Trap),
        (
            "grows",
            "(loop (drop (memory.grow (i32.const 8))) (br 0))",
            "memory = '2MiB'",
            Cause::OutOfMemory,
        ),
        (
            "babbles",
            "(i32.store8 (i32.const 132) (i32.const 9))",
            "",
            Cause::PolicyError,
        ),
    ];
    let permissions = "builtin = 'permissions'\ntools = ['Bash']\nconfig.shell = { allow = ['ls'], ask = ['git push'] }";
    let healthy = policies(&[
        ("count.cel", THREE_CALLS),
        ("count.toml", "tools = ['count']"),
        ("shell.toml", permissions),
    ]);
    let scratch = faults
        .iter()
        .fold(healthy, |scratch, (name, body, settings, _)| {
            scratch
                .with(&format!("{name}.wasm"), Guest::evaluating(body))
                .with(
                    &format!("{name}.toml"),
                    format!("tools = ['{name}']\n{settings}"),
                )
        });
    let host = scratch
        .with("fresh.wasm", Guest::evaluating(""))
        .with("fresh.toml", "tools = ['fresh']")
        .host_on(&Store::memory_with_capacity(32 << 20));

    // Twenty-five decisions.
    let session = |number: usize| {
        let turn = Turn::interactive(&format!("s{number}"));
        let decide = |name, command| {
            host.evaluate(&Event::tool_call(&turn, name, json!({"command": command})))
        };
        let (name, _, _, cause) = faults[number % faults.len()];
        assert_eq!(outcome(&decide(name, "")), (Verdict::Deny, cause));
        assert!((0..10).all(|count| outcome(&decide("count", ""))
            == if count < 3 {
                (Verdict::Allow, Cause::Default)
            } else {
                (Verdict::Deny, Cause::Policy)
            }));
        assert!((0..10).all(|_| outcome(&decide("fresh", "")) == (Verdict::Allow, Cause::Policy)));
        assert!(decide("Bash", "ls").is_allowed());
        host.store()
            .answer(
                decide("Bash", "git push").approval().unwrap().id(),
                &Answer::approve(),
            )
            .unwrap();
        assert_eq!(decide("Bash", "git push").cause(), Cause::Approved);
        assert_eq!(
            host.evaluate(&Event::from_json("{")).cause(),
            Cause::InvalidEvent
        );
        host.store().end_session(turn.session()).unwrap();
    };
    assert_flat(40, |round| {
        std::thread::scope(|scope| {
            for half in 0..2 {
                let first = round * 1000 + half * 500;
                scope.spawn(move || {
                    for number in first..first + 500 {
                        session(number);
                    }
                });
            }
        });
    });
}

#[test]
fn a_thousand_reloads() {
    let scratch = policies(&[("a.cel", ALLOW)]);
    let host = scratch.host_on(&Store::memory_with_capacity(1 << 20));
    assert_flat(1000, |round| {
        let rule = format!("event.data.name.matches('^t{round}$') ? {{'result': 'DENY'}} : {{}}");
        scratch.write("policies/a.cel", if round % 7 == 6 { "(" } else { &rule });
        scratch.write(
            "policies/b.wasm",
            Guest {
                data: &(round / 10).to_string(),
                ..Guest::default()
            }
            .build(),
        );
        assert_eq!(host.reload().error().is_some(), round % 7 == 6);
        assert_eq!(
            host.evaluate(&call(&format!("t{round}"), json!({})))
                .is_allowed(),
            round % 7 == 6
        );
    });
}
