//! Whose state is whose, and when updates commit.

use callward::{Answer, Cause, Event, Host, State, Store, Turn, Verdict};
use serde_json::json;

use crate::support::*;

/// Counts events, and gives the count so far as its reason.
fn counter(result: &str) -> String {
    format!(
        "{{'result': '{result}', 'reason': string(event.session_state.?n.orValue(0)),
          'state_updates': [{{'key': 'n', 'action': 'increment', 'value': 1}}]}}"
    )
}

/// What each counter holds now, found without counting.
fn counts(host: &Host, event: &Event) -> Vec<String> {
    host.dry_run(event)
        .decision
        .steps()
        .iter()
        .filter_map(|step| step.reason().map(str::to_owned))
        .collect()
}

#[test]
fn updates_commit_by_the_final_result() {
    let before = call("t", json!({}));
    let after = before.result(json!(1), false);
    let cases = [
        ("ALLOW", &before, ["1", "1"]),
        ("ASK", &before, ["0", "0"]),
        ("DENY", &before, ["0", "1"]),
        ("DENY", &after, ["1", "1"]),
    ];
    for (result, event, expected) in cases {
        let host = host(&[("a.cel", &counter("ALLOW")), ("b.cel", &counter(result))]);
        drop(host.evaluate(event));
        assert_eq!(counts(&host, event), expected, "{result}");
    }
}

#[test]
fn an_approved_call_counts_once() {
    let host = host(&[("a.cel", &counter("ASK"))]);
    let event = call("t", json!({}));
    ask(&host, &event);
    host.store()
        .answer(&ask(&host, &event), &Answer::approve())
        .unwrap();
    assert!(host.evaluate(&event).is_allowed());
    assert_eq!(counts(&host, &event), ["1"]);
}

#[test]
fn state_belongs_to_a_session_an_actor_or_everyone() {
    let counter = counter("ALLOW");
    let host = host(&[
        ("a.cel", &counter),
        ("b.cel", &counter),
        ("b.toml", "state = 'actor'"),
        ("c.cel", &counter),
        ("c.toml", "state = 'global'"),
    ]);
    let event =
        |session, actor| Event::request(&Turn::interactive(session).with_actor(actor), "hello");
    drop(host.evaluate(&event("s1", "one")));
    assert_eq!(counts(&host, &event("s2", "one")), ["0", "1", "1"]);
    assert_eq!(counts(&host, &event("s3", "two")), ["0", "0", "1"]);
}

#[test]
fn a_stored_label_reaches_other_policies_and_overrides_the_callers() {
    let marks =
        "event.target == 'read' ? {'result': 'ABSTAIN', 'set_labels': {'taint': 'yes'}} : {}";
    let host = host(&[
        ("a.cel", marks),
        (
            "b.cel",
            &format!("event.context.labels.taint == 'yes' ? {DENY} : {{}}"),
        ),
    ]);
    let turn = turn().with("labels", json!({"taint": "no"}));
    let allowed = ["send", "read", "send"].map(|name| {
        host.evaluate(&Event::tool_call(&turn, name, json!({})))
            .is_allowed()
    });
    assert_eq!(allowed, [true, true, false]);
}

#[test]
fn an_update_that_does_not_fit_or_passes_the_quota_is_a_policy_error() {
    let update = |action| {
        let policy = format!(
            "{{'result': 'ABSTAIN',
              'state_updates': [{{'key': 'k', 'action': '{action}', 'value': event.data}}]}}"
        );
        host(&[("a.cel", &policy)])
    };
    let appending = update("append");
    let event = Event::request(&turn(), &"x".repeat(100_000));
    assert_eq!(
        [(); 3].map(|()| appending.evaluate(&event).cause()),
        [Cause::Default, Cause::Default, Cause::PolicyError]
    );
    assert_eq!(
        judge(&update("increment"), &event),
        (Verdict::Deny, Cause::PolicyError)
    );
}

#[test]
fn a_dry_run_takes_state_returns_updates_and_commits_nothing() {
    let host = host(&[("a.cel", THREE_CALLS)]);
    let event = call("t", json!({}));
    let mut state = State::default();
    let allowed = [(); 4].map(|()| {
        let run = host.dry_run_with(&event, &state);
        state = state.clone().updated(&run.updates).unwrap();
        run.decision.is_allowed()
    });
    assert_eq!(allowed, [true, true, true, false]);
    assert_eq!(
        json!(state),
        json!({"policies": {"a": {"n": 3}}, "labels": {}})
    );
    assert!(records(host.store(), "decision").is_empty());
    assert!(host.evaluate(&event).is_allowed());
}

#[test]
fn a_full_store_in_memory_drops_records_and_refuses_new_state_but_forgets_none() {
    let store = Store::memory_with_capacity(20_000);
    let host = policies(&[("a.cel", THREE_CALLS)]).host_on(&store);
    let in_session = |number: i32| {
        let turn = Turn::interactive(&number.to_string());
        host.evaluate(&Event::tool_call(&turn, "t", json!({})))
    };
    for _ in 0..3 {
        assert!(in_session(0).is_allowed());
    }
    let full = (1..1000)
        .find(|&number| in_session(number).cause() == Cause::StoreUnavailable)
        .unwrap();
    assert_eq!(
        records(&store, "decision").pop().unwrap().cause(),
        Some(Cause::StoreUnavailable)
    );
    assert_eq!(outcome(&in_session(0)), (Verdict::Deny, Cause::Policy));
    assert!(records(&store, "decision").len() < full as usize);
    store.end_session("1").unwrap();
    store.end_session("2").unwrap();
    assert!(in_session(full).is_allowed());
}

#[test]
fn updates_that_fit_alone_and_not_together_deny_and_none_commits() {
    let labels = |name| format!("{{'result': 'ALLOW', 'set_labels': {{'{name}': event.data}}}}");
    let host = host(&[
        ("a.cel", &counter("ALLOW")),
        ("b.cel", &labels("b")),
        ("c.cel", &labels("c")),
    ]);
    assert_eq!(
        judge(&host, &Event::request(&turn(), &"x".repeat(10_000))),
        (Verdict::Deny, Cause::PolicyError)
    );
    assert_eq!(counts(&host, &Event::request(&turn(), "")), ["0"]);
    assert_eq!(
        host.evaluate(&Event::request(&turn(), &"x".repeat(20_000)))
            .policy(),
        Some("b")
    );
}

#[test]
fn confirming_commits_nothing_where_callward_does_the_asking() {
    let host = host(&[("a.cel", &counter("ASK"))]);
    let event = call("t", json!({}));
    ask(&host, &event);
    assert!(!host.confirm(&event).unwrap());
}

#[test]
fn a_flag_that_a_result_sets_is_kept_when_its_other_updates_do_not_fit() {
    const STATE_QUOTA: usize = 256 * 1024;
    let taints = "
        event.type == 'tool_call' ? (
            has(event.session_state.tainted) && has(event.context.labels.read)
                ? {'result': 'DENY'} : {}) :
        event.target == 'fill' ? {'result': 'ABSTAIN', 'state_updates': [
            {'key': 'k', 'action': 'set', 'value': event.data.result}]} :
        {'result': 'ABSTAIN', 'set_labels': {'read': 'yes'}, 'state_updates': [
            {'key': 'text', 'action': 'append', 'value': event.data.result},
            {'key': 'tainted', 'action': 'set', 'value': true}]}";
    // The second fills the state exactly, with its key and its two quotes.
    for filling in [0, STATE_QUOTA - 3] {
        let host = host(&[("a.cel", taints)]);
        let fill = call("fill", json!({})).result(json!("x".repeat(filling)), false);
        assert!(host.evaluate(&fill).is_allowed());
        assert!(host.evaluate(&call("send", json!({}))).is_allowed());
        let result =
            host.evaluate(&call("read", json!({})).result(json!("x".repeat(300_000)), false));
        assert_eq!(outcome(&result), (Verdict::Deny, Cause::PolicyError));
        assert_has(result.reason().unwrap(), "256 KiB and 62 levels");
        assert_has(result.reason().unwrap(), "start a new session");
        assert_eq!(
            judge(&host, &call("send", json!({}))),
            (Verdict::Deny, Cause::Policy)
        );
    }
}

#[test]
fn a_store_in_memory_keeps_one_sessions_records_within_one_budget() {
    let host = host(&[("a.cel", "{}")]);
    assert!((0..5000).all(|_| host.evaluate(&call("t", json!({}))).is_allowed()));
    assert_eq!(records(host.store(), "decision").len(), 5000);
}

#[test]
fn questions_that_nobody_answered_do_not_keep_a_store_full() {
    let clock = StillClock::default();
    let store = Store::memory_with_capacity(1 << 20).with_clock(clock.clone());
    let host = policies(&[("a.cel", ASK), ("callward.toml", "ask_timeout = '1s'")]).host_on(&store);
    let large = |number: i32| {
        let arguments = json!({"n": number, "text": "x".repeat(100_000)});
        host.evaluate(&call("t", arguments)).cause()
    };
    let causes: Vec<_> = (0..20).map(large).collect();
    assert_eq!(causes.last(), Some(&Cause::StoreUnavailable));
    clock.advance(2);
    assert_eq!((20..29).map(large).collect::<Vec<_>>(), [Cause::Policy; 9]);
}

#[test]
fn failing_open_on_a_full_quota_keeps_the_verdict_and_the_replacement() {
    let decide = |verdict: &str| {
        let keep =
            "'state_updates': [{'key': 'seen', 'action': 'append', 'value': event.data.result}]";
        let settings = "fail_open = ['tool_result']\nrewrite = true";
        let host = host(&[
            ("a.cel", &format!("{{{verdict}, {keep}}}")),
            ("a.toml", settings),
        ]);
        let result = json!({
            "type": "tool_result",
            "data": {"result": "x".repeat(300_000)},
            "context": {"session": "s"},
        });
        host.evaluate(&Event::from_json(result.to_string().as_bytes()))
    };
    assert_eq!(decide("'result': 'DENY'").result(), Verdict::Deny);
    assert_eq!(decide("'result': 'ASK'").result(), Verdict::Ask);
    let redacted = decide("'result': 'ALLOW', 'data': {'result': 'gone'}");
    assert_eq!(redacted.result(), Verdict::Allow);
    assert_eq!(redacted.data(), Some(&json!({"result": "gone"})));
}
