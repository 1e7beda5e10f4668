//! The async call leaves its worker free, and is safe to cancel.

use callward::{Cause, Event, Host, Turn, Verdict};
use serde_json::json;

use crate::support::*;

/// Spins for an hour on an interactive turn.
fn stuck_host() -> Host {
    let scratch = policies(&[
        ("a.toml", "fuel = 1_000_000_000_000_000\ntimeout = '1h'"),
        ("b.cel", THREE_CALLS),
    ]);
    scratch
        .with(
            "a.wasm",
            Guest::evaluating("(if (local.get 7) (then (loop (br 0))))"),
        )
        .host()
}

#[test]
fn a_host_can_be_shared_between_threads() {
    let host = host(&[(
        "a.cel",
        &format!("event.data.arguments.n % 2 == 0 ? {ALLOW} : {DENY}"),
    )]);
    let threads = (0..8).map(|n| {
        let host = host.clone();
        std::thread::spawn(move || {
            (0..100)
                .filter(|_| host.evaluate(&call("t", json!({"n": n}))).is_allowed())
                .count()
        })
    });
    let allowed: Vec<_> = threads
        .collect::<Vec<_>>()
        .into_iter()
        .map(|thread| thread.join().unwrap())
        .collect();
    assert_eq!(allowed, [100, 0, 100, 0, 100, 0, 100, 0]);
}

#[tokio::test(flavor = "current_thread")]
async fn a_stuck_policy_blocks_neither_the_only_worker_nor_other_calls_and_stops_when_cancelled() {
    let host = stuck_host();
    let other = Event::tool_call(&Turn::unattended("s1"), "t", json!({}));
    let stuck = call("t", json!({}));
    tokio::select! {
        biased;
        decision = host.evaluate_async(&stuck) => panic!("{decision:?}"),
        decision = host.evaluate_async(&other) => assert!(decision.is_allowed()),
    }
    let cancelled = eventually(|| records(host.store(), "decision").into_iter().nth(1));
    assert_eq!(
        (cancelled.result(), cancelled.cause()),
        (Some(Verdict::Deny), Some(Cause::Timeout))
    );
    // The cancelled call was not counted.
    assert_eq!(
        [(); 3].map(|()| host.evaluate(&other).is_allowed()),
        [true, true, false]
    );
}

#[tokio::test]
async fn a_call_that_is_cancelled_after_its_policies_allowed_it_is_still_denied() {
    let stuck = "mode = 'monitor'\nfuel = 1_000_000_000_000_000\ntimeout = '1h'";
    let replaces = "{'result': 'ALLOW', 'data': {'name': 't', 'arguments': {}}}";
    let scratch = policies(&[
        ("a.cel", replaces),
        ("b.toml", stuck),
        ("callward.toml", "timeout = '1h'"),
    ]);
    let clock = WorkClock::default();
    let host = scratch
        .with("b.wasm", Guest::evaluating("(loop (br 0))"))
        .host_on(&clock.store());
    let event = call("t", json!({"note": "taken out"}));
    // Only the monitor, which runs last, has the clock read this often.
    let is_spinning =
        tokio::task::spawn_blocking(move || eventually(|| (clock.millis() > 100).then_some(())));
    tokio::select! {
        decision = host.evaluate_async(&event) => panic!("{decision:?}"),
        waited = is_spinning => waited.unwrap(),
    }
    let record = eventually(|| records(host.store(), "decision").pop());
    assert_eq!(
        (record.cause(), record.json().get("data")),
        (Some(Cause::Timeout), None)
    );
}
