//! What an answer covers, and for how long.

use std::time::Duration;

use callward::{
    Answer, ApprovalError, ApprovalStatus, Cause, Event, Host, Remember, Store, Turn, Verdict,
};
use serde_json::json;

use crate::support::*;

const APPROVED: (Verdict, Cause) = (Verdict::Allow, Cause::Approved);
const ASKED: (Verdict, Cause) = (Verdict::Ask, Cause::Policy);

#[test]
fn an_approval_covers_its_own_call_and_no_other() {
    let host = host(&[("a.cel", ASK)]);
    let turn = turn().with_actor("op").with_cwd("/a");
    let arguments = json!({"n": 1});
    let own = |turn: &Turn| Event::tool_call(turn, "t", arguments.clone()).with_call_id("c1");
    host.store()
        .answer(&ask(&host, &own(&turn)), &Answer::approve())
        .unwrap();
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
    for event in &others {
        assert_eq!(judge(&host, event), ASKED, "{event:?}");
    }
    assert_eq!(
        [(); 2].map(|()| judge(&host, &own(&turn))),
        [APPROVED, ASKED]
    );
}

#[test]
fn calls_that_differ_only_in_a_masked_secret_are_different_calls() {
    let host = host(&[("a.cel", ASK)]);
    let with = |password| call("t", json!({"password": password}));
    assert_ne!(
        ask(&host, &with("one-secret")),
        ask(&host, &with("two-secret"))
    );
}

#[test]
fn on_resume_a_new_deny_wins_and_a_new_rule_asks() {
    for (added, expected) in [(DENY, Verdict::Deny), (ASK, Verdict::Ask)] {
        let scratch = policies(&[("a.cel", ASK)]);
        let store = Store::memory();
        let event = call("t", json!({}));
        store
            .answer(
                &ask(&scratch.host_on(&store), &event),
                &Answer::approve().remember(Remember::Tool),
            )
            .unwrap();
        let decision = scratch
            .with("b.cel", added)
            .host_on(&store)
            .evaluate(&event);
        assert_eq!(
            (decision.result(), decision.policy()),
            (expected, Some("b"))
        );
    }
}

#[test]
fn a_rejection_gives_its_message_and_records_who_answered() {
    let host = host(&[("a.cel", ASK)]);
    let event = call("t", json!({}));
    host.store()
        .answer(
            &ask(&host, &event),
            &Answer::reject().by("op").message("Use staging."),
        )
        .unwrap();
    assert_eq!(host.evaluate(&event).reason(), Some("Use staging."));
    let answer = records(host.store(), "answer").remove(0);
    assert_eq!(
        (&answer.json()["action"], &answer.json()["by"]),
        (&json!("reject"), &json!("op"))
    );
}

#[test]
fn a_widened_answer_covers_the_actors_scheduled_jobs_until_it_expires() {
    let clock = StillClock::default();
    let host = policies(&[("a.cel", ASK)]).host_on(&Store::memory().with_clock(clock.clone()));
    let by = |turn: Turn, actor| Event::tool_call(&turn.with_actor(actor), "backup", json!({}));
    let id = ask(&host, &by(turn(), "op"));
    host.store()
        .answer(
            &id,
            &Answer::approve()
                .remember(Remember::Tool)
                .lasting(Duration::from_secs(60)),
        )
        .unwrap();
    let nightly = |actor| {
        host.evaluate(&by(Turn::unattended("nightly"), actor))
            .cause()
    };

    assert_eq!(nightly("op"), Cause::NoApprover);
    assert_eq!(host.store().remembered().unwrap()[0].session(), Some("s1"));
    host.store().widen(&id, None).unwrap();
    assert_eq!(records(host.store(), "answer")[1].json()["action"], "widen");
    assert_eq!(
        [nightly("op"), nightly("other")],
        [Cause::Approved, Cause::NoApprover]
    );
    clock.advance(60);
    assert_eq!(nightly("op"), Cause::NoApprover);
}

#[test]
fn nothing_is_remembered_without_a_session() {
    let host = host(&[("a.cel", ASK)]);
    let id = ask(
        &host,
        &Event::tool_call(&Turn::interactive(""), "t", json!({})),
    );
    let refused = host
        .store()
        .answer(&id, &Answer::approve().remember(Remember::Tool));
    assert!(matches!(refused, Err(ApprovalError::CannotRemember { .. })));
}

#[test]
fn where_the_runtime_asks_nothing_is_pending_and_confirming_counts_once() {
    let host = host(&[
        ("a.cel", THREE_CALLS),
        ("b.cel", ASK),
        ("b.toml", "on = ['tool_call']"),
    ])
    .with_runtime_asking();
    let numbered = |id: i32| call("t", json!({})).with_call_id(&id.to_string());
    assert!((0..5).all(|id| judge(&host, &numbered(id)) == ASKED));
    assert!(host.store().approvals().unwrap().is_empty());

    assert_eq!(
        [0, 0, 1, 9].map(|id| host.confirm(&numbered(id)).unwrap()),
        [true, false, true, false]
    );
    let confirmed: Vec<_> = records(host.store(), "answer")
        .iter()
        .map(|one| one.json()["call_id"].clone())
        .collect();
    assert_eq!(confirmed, ["0", "1"]);
    assert_eq!(judge(&host, &numbered(5)), ASKED);
    assert!(
        host.confirm(&numbered(2).result(json!("ran"), false))
            .unwrap()
    );
    assert_eq!(judge(&host, &numbered(6)), (Verdict::Deny, Cause::Policy));
}

#[test]
fn an_approval_is_bound_to_all_of_a_large_payload() {
    let host = host(&[("a.cel", ASK)]);
    let with = |first| call("t", json!({"a": first, "b": "x".repeat(100_000), "c": 1}));
    host.store()
        .answer(&ask(&host, &with("ls")), &Answer::approve())
        .unwrap();
    assert_eq!(
        [with("rm"), with("ls")].map(|event| judge(&host, &event)),
        [ASKED, APPROVED]
    );
}

/// Two hosts on one store, in which one rule asks and in which two do.
fn one_rule_and_two() -> (Host, Host) {
    let scratch = policies(&[("a.cel", ASK)]);
    let store = Store::memory();
    (
        scratch.host_on(&store),
        scratch.with("b.cel", ASK).host_on(&store),
    )
}

#[test]
fn two_approvals_of_one_call_are_answered_and_revoked_apart() {
    let ((one, two), event) = (one_rule_and_two(), call("t", json!({})));
    let first = ask(&one, &event);
    let second = ask(&two, &event);
    let store = one.store();
    assert_ne!(first, second);
    store.answer(&second, &Answer::reject()).unwrap();
    let statuses = [&first, &second].map(|id| store.approval(id).unwrap().unwrap().status());
    assert_eq!(
        statuses,
        [ApprovalStatus::Pending, ApprovalStatus::Rejected]
    );
    store.revoke(&first, None).unwrap();
    assert_eq!(judge(&two, &event), (Verdict::Deny, Cause::Rejected));
    assert_eq!(records(store, "answer")[1].json()["action"], "revoke");
}

#[test]
fn of_two_answers_about_one_call_and_rule_the_no_wins() {
    let ((one, two), event) = (one_rule_and_two(), call("t", json!({})));
    let first = ask(&one, &event);
    let second = ask(&two, &event);
    one.store().answer(&first, &Answer::approve()).unwrap();
    one.store().answer(&second, &Answer::reject()).unwrap();
    assert_eq!(judge(&one, &event), (Verdict::Deny, Cause::Rejected));
}

#[test]
fn a_rejection_outlasts_another_rules_approval_of_the_same_call() {
    let store = Store::memory();
    let event = call("t", json!({}));
    let [a, b] = ["a.cel", "b.cel"].map(|name| policies(&[(name, ASK)]).host_on(&store));
    let id = ask(&a, &event);
    store.answer(&id, &Answer::reject()).unwrap();
    store.answer(&ask(&b, &event), &Answer::approve()).unwrap();
    assert_eq!(
        [&b, &a].map(|host| host.evaluate(&event).cause()),
        [Cause::Approved, Cause::Rejected]
    );
}

#[test]
fn a_remembered_yes_replaces_a_no_only_for_its_own_rules() {
    let ((one, two), numbered) = (one_rule_and_two(), |n: i32| call("t", json!({"n": n})));
    let yes = ask(&one, &numbered(1));
    let no = ask(&two, &numbered(2));
    one.store()
        .answer(&no, &Answer::reject().remember(Remember::Tool))
        .unwrap();
    one.store()
        .answer(&yes, &Answer::approve().remember(Remember::Tool))
        .unwrap();
    assert_eq!(
        [&one, &two].map(|host| host.evaluate(&numbered(3)).cause()),
        [Cause::Approved, Cause::Rejected]
    );
}

#[test]
fn a_remembered_no_to_a_tool_covers_a_call_with_unknown_facts() {
    let host = host(&[("a.cel", ASK)]);
    let bash = |command| call("Bash", json!({"command": command}));
    host.store()
        .answer(
            &ask(&host, &bash("ls")),
            &Answer::reject().remember(Remember::Tool),
        )
        .unwrap();
    assert_eq!(judge(&host, &bash("$X")), (Verdict::Deny, Cause::Rejected));
}

#[test]
fn an_answer_for_all_sessions_needs_an_actor_and_covers_no_call_without_a_session() {
    let host = host(&[("a.cel", ASK)]);
    let by = |session, actor| {
        Event::tool_call(
            &Turn::interactive(session).with_actor(actor),
            "t",
            json!({}),
        )
    };
    let always = Answer::approve().remember(Remember::Tool);
    host.store()
        .answer(
            &ask(&host, &by("s1", "op")),
            &always.clone().in_all_sessions(),
        )
        .unwrap();
    assert_eq!(
        [by("s2", "op"), by("", "op")].map(|event| judge(&host, &event)),
        [APPROVED, ASKED]
    );
    assert_eq!(host.store().remembered().unwrap()[0].session(), None);

    let nobodys = ask(&host, &by("s1", ""));
    assert!(
        host.store()
            .answer(&nobodys, &always.clone().in_all_sessions())
            .is_err()
    );
    host.store().answer(&nobodys, &always).unwrap();
    assert!(matches!(
        host.store().widen(&nobodys, None),
        Err(ApprovalError::CannotRemember { .. })
    ));
    assert_eq!(
        host.store().widen("none", None),
        Err(ApprovalError::NotFound)
    );
}

#[test]
fn an_answer_that_cannot_be_remembered_as_asked_is_refused_whole() {
    let host = host(&[("a.cel", ASK)]);
    let nameless = r#"{"type": "tool_result", "data": {}, "context": {"session": "s1"}}"#;
    let cases = [
        (
            Event::request(&turn(), "hello"),
            Answer::approve().remember(Remember::Tool),
        ),
        (
            Event::from_json(nameless),
            Answer::approve().remember(Remember::Tool),
        ),
        (
            call("t", json!({})),
            Answer::approve().lasting(Duration::from_secs(1)),
        ),
        (call("t", json!({})), Answer::approve().in_all_sessions()),
    ];
    for (event, answer) in cases {
        assert!(matches!(
            host.store().answer(&ask(&host, &event), &answer),
            Err(ApprovalError::CannotRemember { .. })
        ));
        assert_eq!(judge(&host, &event), ASKED);
    }
}

#[test]
fn a_yes_that_reverses_an_old_no_lasts_one_ask_timeout_each_time() {
    let clock = StillClock::default();
    let event = call("t", json!({}));
    let host = policies(&[("a.cel", ASK)]).host_on(&Store::memory().with_clock(clock.clone()));
    let id = ask(&host, &event);
    for _ in 0..2 {
        host.store().answer(&id, &Answer::reject()).unwrap();
        clock.advance(86_400);
        host.store().answer(&id, &Answer::approve()).unwrap();
    }
    clock.advance(3600);
    assert_eq!(
        judge(&host, &event),
        (Verdict::Deny, Cause::ApprovalExpired)
    );
}

#[test]
fn what_has_expired_is_listed_so() {
    let clock = StillClock::default();
    let host = policies(&[("a.cel", ASK)]).host_on(&Store::memory().with_clock(clock.clone()));
    let answer = Answer::approve()
        .remember(Remember::Tool)
        .lasting(Duration::from_secs(60));
    host.store()
        .answer(&ask(&host, &call("t", json!({}))), &answer)
        .unwrap();
    clock.advance(3600);
    assert_eq!(
        host.store().approvals().unwrap()[0].status(),
        ApprovalStatus::Expired
    );
    assert_eq!(host.store().remembered().unwrap(), []);
}

#[test]
fn an_approval_is_bound_to_each_long_integer_in_its_place() {
    let host = host(&[("a.cel", ASK)]);
    let moving = |arguments: &str| {
        let arguments = arguments
            .replace('A', "100000000000000000001")
            .replace('B', "100000000000000000002");
        Event::from_json(format!(
            r#"{{"type": "tool_call", "data": {{"name": "t", "arguments": {arguments}}}}}"#
        ))
    };
    let id = ask(&host, &moving(r#"{"note": "\"\\", "from": A, "to": B}"#));
    host.store().answer(&id, &Answer::approve()).unwrap();
    for other in [
        r#""to": A, "from": B"#,
        r#""from": B, "to": A"#,
        r#""from": A, "to": A"#,
        r#""from": "A", "to": B"#,
    ] {
        assert_eq!(
            judge(&host, &moving(&format!(r#"{{"note": "\"\\", {other}}}"#))),
            ASKED,
            "{other}"
        );
    }
    assert_eq!(
        judge(&host, &moving(r#"{"to": B, "from": A, "note": "\"\\"}"#)),
        APPROVED
    );
}
