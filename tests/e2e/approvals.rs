//! What an answer covers, and for how long.

use std::time::Duration;

use callward::{Answer, ApprovalError, Cause, Event, Remember, Store, Turn, Verdict};
use serde_json::json;

use crate::support::*;

const APPROVED: (Verdict, Cause) = (Verdict::Allow, Cause::Approved);
const ASKED: (Verdict, Cause) = (Verdict::Ask, Cause::Policy);

#[test]
fn an_approval_covers_its_own_call_and_no_other() {
    let host = host(&[("a.cel", ASK)]);
    let (turn, arguments) = (turn().with_actor("op").with_cwd("/a"), json!({"n": 1}));
    let own = |turn: &Turn| Event::tool_call(turn, "t", arguments.clone()).with_call_id("c1");
    host.store().answer(&ask(&host, &own(&turn)), &Answer::approve()).unwrap();
    let others = [
        own(&turn.clone().with("session", json!("s2"))),
        own(&turn.clone().with_actor("other")),
        own(&turn.clone().with_cwd("/b")),
        own(&turn).with_call_id("c2"),
        own(&turn).result(json!(1), false),
        Event::tool_call(&turn, "t", json!({"n": 2})).with_call_id("c1"),
        Event::tool_call(&turn, "u", arguments.clone()).with_call_id("c1"),
        Event::mcp_call(&turn, "s", "t", arguments.clone()).with_call_id("c1"),
    ];
    others.iter().for_each(|event| assert_eq!(judge(&host, event), ASKED, "{event:?}"));
    assert_eq!([(); 2].map(|()| judge(&host, &own(&turn))), [APPROVED, ASKED]);
}

#[test]
fn calls_that_differ_only_in_a_masked_secret_are_different_calls() {
    let host = host(&[("a.cel", ASK)]);
    let with = |password| call("t", json!({"password": password}));
    assert_ne!(ask(&host, &with("one-secret")), ask(&host, &with("two-secret")));
}

#[test]
fn on_resume_a_new_deny_wins_and_a_new_rule_asks() {
    for (added, expected) in [(DENY, Verdict::Deny), (ASK, Verdict::Ask)] {
        let (scratch, store, event) = (policies(&[("a.cel", ASK)]), Store::memory(), call("t", json!({})));
        store.answer(&ask(&scratch.host_on(&store), &event), &Answer::approve().remember(Remember::Tool)).unwrap();
        let decision = scratch.with("b.cel", added).host_on(&store).evaluate(&event);
        assert_eq!((decision.result(), decision.policy()), (expected, Some("b")));
    }
}

#[test]
fn a_rejection_gives_its_message_and_records_who_answered() {
    let (host, event) = (host(&[("a.cel", ASK)]), call("t", json!({})));
    host.store().answer(&ask(&host, &event), &Answer::reject().by("op").message("Use staging.")).unwrap();
    assert_eq!(host.evaluate(&event).reason(), Some("Use staging."));
    let answer = records(host.store(), "answer").remove(0);
    assert_eq!((&answer.json()["action"], &answer.json()["by"]), (&json!("reject"), &json!("op")));
}

#[test]
fn a_widened_answer_covers_the_actors_scheduled_jobs_until_it_expires() {
    let clock = StillClock::default();
    let host = policies(&[("a.cel", ASK)]).host_on(&Store::memory().with_clock(clock.clone()));
    let by = |turn: Turn, actor| Event::tool_call(&turn.with_actor(actor), "backup", json!({}));
    let id = ask(&host, &by(turn(), "op"));
    host.store().answer(&id, &Answer::approve().remember(Remember::Tool).lasting(Duration::from_secs(60))).unwrap();
    let nightly = |actor| host.evaluate(&by(Turn::unattended("nightly"), actor)).cause();

    assert_eq!(nightly("op"), Cause::NoApprover);
    host.store().widen(&id, None).unwrap();
    assert_eq!([nightly("op"), nightly("other")], [Cause::Approved, Cause::NoApprover]);
    clock.advance(60);
    assert_eq!(nightly("op"), Cause::NoApprover);
}

#[test]
fn nothing_is_remembered_without_a_session() {
    let host = host(&[("a.cel", ASK)]);
    let id = ask(&host, &Event::tool_call(&Turn::interactive(""), "t", json!({})));
    let refused = host.store().answer(&id, &Answer::approve().remember(Remember::Tool));
    assert!(matches!(refused, Err(ApprovalError::CannotRemember { .. })));
}

#[test]
fn where_the_runtime_asks_nothing_is_pending_and_confirming_counts_once() {
    let host = host(&[("a.cel", THREE_CALLS), ("b.cel", ASK), ("b.toml", "on = ['tool_call']")]).with_runtime_asking();
    let numbered = |id: i32| call("t", json!({})).with_call_id(&id.to_string());
    assert!((0..5).all(|id| judge(&host, &numbered(id)) == ASKED));
    assert!(host.store().approvals().unwrap().is_empty());

    assert_eq!([0, 0, 1, 9].map(|id| host.confirm(&numbered(id)).unwrap()), [true, false, true, false]);
    assert_eq!(judge(&host, &numbered(5)), ASKED);
    assert!(host.confirm(&numbered(2).result(json!("ran"), false)).unwrap());
    assert_eq!(judge(&host, &numbered(6)), (Verdict::Deny, Cause::Policy));
}
