//! A turn is a value that loses nothing on its way.

use callward::{Cause, Event, Turn, Verdict};
use serde_json::json;

use crate::support::*;

#[test]
fn children_and_background_work_keep_the_whole_context() {
    let lead = Turn::unattended("s1")
        .with_id("t1")
        .with_agent("lead")
        .with_actor("op")
        .with("tenant", json!(7));
    let expected = json!({
        "session": "s1",
        "turn": "t1",
        "agents": ["lead", "worker", "helper"],
        "interactive": false,
        "background": true,
        "actor": {"run_as": "op"},
        "tenant": 7,
    });
    assert_eq!(
        json!(lead.child("worker").background().child("helper")),
        expected
    );
}

#[test]
fn a_turn_that_does_not_say_whether_anyone_can_answer_cannot_be_read() {
    let error = serde_json::from_str::<Turn>(r#"{"session": "s1"}"#).unwrap_err();
    assert_has(&error.to_string(), "interactive");
}

#[test]
fn a_key_of_the_wrong_type_denies_the_turns_events() {
    let event = Event::request(&turn().with("cwd", json!(5)).child("worker"), "hello");
    assert_eq!(
        judge(&host(&[("a.cel", ALLOW)]), &event),
        (Verdict::Deny, Cause::InvalidEvent)
    );
}

#[test]
fn a_turn_sent_through_a_queue_to_another_process_keeps_its_session_and_its_limits() {
    let scratch = policies(&[
        ("a.cel", THREE_CALLS),
        ("b.cel", ASK),
        ("b.toml", "tools = ['deploy']"),
    ]);
    let turn = Turn::unattended("nightly").child("worker").background();
    let host = scratch.host_on(&scratch.store());
    // This process uses two of the session's three calls.
    for _ in 0..2 {
        let decision = host.evaluate(&Event::tool_call(&turn, "read", json!({})));
        assert!(decision.is_allowed());
    }

    assert_eq!(serde_json::from_value::<Turn>(json!(turn)).unwrap(), turn);
    let queue = ["deploy", "read", "read"]
        .map(|name| json!({"type": "tool_call", "data": {"name": name}, "context": turn}));
    let worker = callward(
        &scratch,
        "eval --policies policies --store store.db",
        json!(queue).to_string(),
    );
    assert_eq!(worker.column("cause"), ["no_approver", "default", "policy"]);
}
