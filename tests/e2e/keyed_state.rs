//! `state_key`, `state_ttl`, and `callward state`.

use callward::{Answer, Cause, Event, Host, State, Store, Verdict};
use serde_json::{Value, json};

use crate::support::*;

const KEYED: &str = "on = ['tool_call']\nstate = 'global'\nstate_key = '/data/arguments/id'\n";
const HOURLY: &str = "state_ttl = '1h'\n";

fn call_for(id: impl Into<Value>) -> Event {
    call("t", json!({"id": id.into()}))
}

fn three_each(more_settings: &str) -> Scratch {
    policies(&[("a.cel", THREE_CALLS)]).with("a.toml", format!("{KEYED}{more_settings}"))
}

/// How many of five tries go ahead.
fn allowed(host: &Host, event: &Event) -> usize {
    (0..5).filter(|_| host.evaluate(event).is_allowed()).count()
}

#[test]
fn each_value_has_its_own_state_whatever_its_type() {
    let host = three_each("").host();
    let ids = [
        json!(7),
        json!("7"),
        json!(7.0),
        json!("07"),
        json!(0),
        json!(-0.0),
    ];
    let counts = ids.map(|id| allowed(&host, &call_for(id)));
    assert_eq!(counts, [3, 0, 0, 3, 3, 0]);
}

#[test]
fn each_value_has_its_own_quota() {
    let keeps = "{'result': 'ALLOW', 'state_updates':
        [{'key': 'notes', 'action': 'append', 'value': event.data.arguments.note}]}";
    let host = host(&[("a.cel", keeps), ("a.toml", KEYED)]);
    let note = |id| call("t", json!({"id": id, "note": "x".repeat(100_000)}));
    assert_eq!([1, 2].map(|id| allowed(&host, &note(id))), [2, 2]);
}

#[test]
fn an_event_without_a_usable_key_is_denied_even_if_the_policy_fails_open() {
    let settings = "on = ['tool_call', 'tool_result']\nfail_open = ['tool_result']
        state_key = '/data/arguments/id'";
    let host = host(&[("a.cel", ALLOW), ("a.toml", settings)]);
    let ids = [
        json!(null),
        json!(" "),
        json!([1]),
        json!({}),
        json!("x".repeat(4097)),
    ];
    for event in ids.map(call_for).into_iter().chain([call("t", json!({}))]) {
        for event in [event.result(json!(1), false), event] {
            let decision = host.evaluate(&event);
            assert_eq!(outcome(&decision), (Verdict::Deny, Cause::InvalidArguments));
            assert_has(decision.reason().unwrap(), "`/data/arguments/id`");
        }
    }
}

#[test]
fn a_result_shares_the_state_of_its_call() {
    let marks = "event.type == 'tool_result'
        ? {'result': 'ALLOW', 'state_updates': [{'key': 'done', 'action': 'set', 'value': true}]}
        : has(event.session_state.done) ? {'result': 'DENY'} : {}";
    let settings = "on = ['tool_call', 'tool_result']\nstate_key = '/data/arguments/id'";
    let host = host(&[("a.cel", marks), ("a.toml", settings)]);
    assert!(
        host.evaluate(&call_for(1).result(json!("ok"), false))
            .is_allowed()
    );
    assert_eq!([1, 2].map(|id| allowed(&host, &call_for(id))), [0, 5]);
}

#[test]
fn a_key_that_no_event_could_have_does_not_load() {
    for (settings, problem) in [
        ("state_key = 'customer'", "must be a JSON pointer"),
        ("state_key = '/arguments/id'", "must be in one of these"),
        ("state_key = '/session_state/id'", "must be in one of these"),
        ("state_key = '/context/actor'", "is an object"),
        (
            "state_key = '/data/arguments/id'",
            "no `request` has this key",
        ),
        ("state_ttl = '0s'", "above zero"),
    ] {
        let problems = policies(&[("a.cel", ALLOW), ("a.toml", settings)]).problems();
        assert_has(&problems, "a.toml:1");
        assert_has(&problems, problem);
    }
}

#[test]
fn state_is_forgotten_that_long_after_its_last_change() {
    for settings in [format!("{KEYED}{HOURLY}"), HOURLY.to_owned()] {
        let clock = StillClock::default();
        let store = Store::memory().with_clock(clock.clone());
        let host = policies(&[("a.cel", THREE_CALLS), ("a.toml", &settings)]).host_on(&store);
        let event = call_for(1);
        assert!(host.evaluate(&event).is_allowed());
        clock.advance(3599);
        assert_eq!(allowed(&host, &event), 2);
        // A read is no change.
        clock.advance(3599);
        assert_eq!(allowed(&host, &event), 0);
        clock.advance(1);
        // A dry run does no upkeep, so the entry is still there.
        assert!(host.dry_run(&event).decision.is_allowed());
        assert!(store.states(None, None).unwrap().is_empty());
        assert_eq!(allowed(&host, &event), 3);
    }
}

#[test]
fn the_key_is_that_of_the_payload_which_runs() {
    let lowers = "{'result': 'ABSTAIN', 'data':
        {'name': 't', 'arguments': {'id': event.data.arguments.id.lowerAscii()}}}";
    let host = three_each("").with("z.cel", lowers).host();
    assert_eq!(
        ["Ab", "aB", "ab"].map(|id| allowed(&host, &call_for(id))),
        [3, 0, 0]
    );
}

#[test]
fn an_approved_or_confirmed_call_counts_under_its_own_key() {
    let host = three_each(HOURLY).with("b.cel", ASK).host();
    let id = ask(&host, &call_for("approved"));
    host.store().answer(&id, &Answer::approve()).unwrap();
    assert!(host.evaluate(&call_for("approved")).is_allowed());

    let asking = host.with_runtime_asking();
    for id in ["confirmed", "refused"] {
        assert_eq!(asking.evaluate(&call_for(id)).result(), Verdict::Ask);
    }
    assert!(asking.confirm(&call_for("confirmed")).unwrap());

    let states = host.store().states(Some("a"), None).unwrap();
    let keys: Vec<_> = states.iter().map(|state| state.key().unwrap()).collect();
    assert_eq!(keys, ["approved", "confirmed"]);
    assert!(states.iter().all(|state| state.expires_at().is_some()));
}

#[test]
fn a_runtime_that_keeps_the_state_gets_keys_and_expiry_too() {
    let clock = StillClock::default();
    let host = three_each(HOURLY).host_on(&Store::memory().with_clock(clock.clone()));
    assert_eq!(allowed(&host, &call_for("stored")), 3);
    let mut state = State::default();
    let mut allowed = |id: &str| {
        let tries = (0..5).filter(|_| {
            let run = host.dry_run_with(&call_for(id), &state);
            let updates = serde_json::from_value(json!(run.updates)).unwrap();
            state = serde_json::from_value(json!(state.clone().updated(&updates))).unwrap();
            run.decision.is_allowed()
        });
        tries.count()
    };
    assert_eq!(["a//b", "stored", "a//b"].map(&mut allowed), [3, 3, 0]);
    clock.advance(3600);
    assert_eq!(allowed("a//b"), 3);
    assert_eq!(json!(state)["policies"], json!({"a//a//b": {"n": 3}}));
}

#[test]
fn replay_builds_up_a_new_policys_state_by_key() {
    let scratch = policies(&[("old.cel", ALLOW)]);
    let host = scratch.host_on(&scratch.store());
    assert_eq!([1, 2].map(|id| allowed(&host, &call_for(id))), [5, 5]);
    let scratch = scratch
        .with("a.cel", THREE_CALLS)
        .with("a.toml", format!("{KEYED}{HOURLY}"));
    let report = callward(&scratch, "replay --store store.db --text", "").ok();
    assert_has(&report.stdout, "4 of 10 decisions would change");
}

#[test]
fn an_operator_lists_shows_and_resets_state() {
    let scratch = three_each(HOURLY)
        .with("ab.cel", THREE_CALLS.replace("3", "99"))
        .with("callward.toml", "namespace = 'shop'");
    let host = scratch.host_on(&scratch.store());
    assert_eq!(["c1", "c2"].map(|id| allowed(&host, &call_for(id))), [3, 3]);
    let state = |words: &str| callward(&scratch, &format!("state {words} -s store.db"), "");

    assert_eq!(state("list").column("policy"), ["a", "a", "ab"]);
    assert_eq!(state("list a").column("key"), ["c1", "c2"]);
    assert_eq!(state("list --session s1").column("policy"), ["ab"]);
    assert_has(
        &state("list --text").stdout,
        r#"a  c1  global  in shop  {"n":3}  until 20"#,
    );
    assert_eq!(state("show a c2").lines()[0]["values"], json!({"n": 3}));
    for (words, why) in [
        ("reset a", "2 states match, and none was cleared"),
        ("reset a c3", "no such state"),
        ("reset --all", "<POLICY>"),
    ] {
        let ran = state(words);
        assert_eq!(ran.status, 2);
        assert_has(&ran.stderr, why);
    }

    state("reset a c1 --by lead").ok();
    assert_eq!(["c1", "c2"].map(|id| allowed(&host, &call_for(id))), [3, 0]);
    state("reset a --all").ok();
    assert_eq!(state("list").column("policy"), ["ab"]);
    assert_eq!(
        records(host.store(), "reset")[0].json()["namespace"],
        "shop"
    );
    let log = callward(&scratch, "log -s store.db --text", "").ok();
    assert_has(&log.stdout, "a c1 by lead");
}

#[test]
fn a_secret_key_is_never_shown_or_stored() {
    let by_password = "on = ['tool_call']\nstate_key = '/data/arguments/password'";
    let scratch = three_each("")
        .with("b.cel", THREE_CALLS)
        .with("b.toml", by_password);
    let host = scratch.host_on(&scratch.store());
    let event = call("t", json!({"id": TOKEN, "password": "hunter22"}));
    assert_eq!(allowed(&host, &event), 3);

    let mut seen = callward(&scratch, "state list -s store.db", "").ok().stdout;
    for words in [format!("a {TOKEN}"), "b hunter22".to_owned()] {
        callward(&scratch, &format!("state reset {words} -s store.db"), "").ok();
    }
    seen += &callward(&scratch, "log -s store.db", "").ok().stdout;
    assert!(
        !seen.contains(TOKEN) && !seen.contains("hunter22"),
        "{seen}"
    );
    assert_eq!(allowed(&host, &event), 3);
}
