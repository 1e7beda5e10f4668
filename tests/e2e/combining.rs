//! The strictest verdict wins, and what was judged is what runs.

use callward::{Cause, Event, Verdict};
use serde_json::json;

use crate::support::*;

const TO_PROD: &str =
    "{'result': 'ABSTAIN', 'data': {'name': event.data.name, 'arguments': {'env': 'prod'}}}";

#[test]
fn the_first_policy_with_the_strictest_verdict_is_named() {
    let cases = [
        ([ALLOW, ASK, ASK], Verdict::Ask, "b"),
        ([ASK, ALLOW, DENY], Verdict::Deny, "c"),
        (["null", "{}", ALLOW], Verdict::Allow, "c"),
        ([DENY, DENY, ASK], Verdict::Deny, "a"),
    ];
    for ([a, b, c], result, policy) in cases {
        let decision =
            host(&[("c.cel", c), ("b.cel", b), ("a.cel", a)]).evaluate(&call("t", json!({})));
        assert_eq!(
            (decision.result(), decision.policy()),
            (result, Some(policy))
        );
    }
}

#[test]
fn the_default_decides_only_tool_calls_that_all_abstain_on() {
    let host = host(&[
        ("a.cel", "{'result': 'abstain'}"),
        ("callward.toml", "default = 'deny'"),
    ]);
    let allowed = every_phase().map(|event| host.evaluate(&event).is_allowed());
    assert_eq!(allowed, [true, true, false, true, true, true]);
}

#[test]
fn a_replacement_cannot_slip_past_an_earlier_policy() {
    let no_prod = format!("event.data.arguments.env == 'prod' ? {DENY} : {ALLOW}");
    let decision = host(&[("a.cel", &no_prod), ("b.cel", TO_PROD)])
        .evaluate(&call("t", json!({"env": "test"})));
    assert_eq!(
        (decision.result(), decision.policy(), decision.data()),
        (Verdict::Deny, Some("a"), None)
    );
}

#[test]
fn replacements_chain_in_name_order_and_the_approver_sees_the_last() {
    let append = |word| {
        format!(
            "event.data.contains('{word}') ? {{}} : {{'result': 'ABSTAIN', 'data': event.data + '{word}'}}"
        )
    };
    let host = host(&[
        ("a.cel", &append("1")),
        ("b.cel", &append("2")),
        ("c.cel", ASK),
    ]);
    let decision = host.evaluate(&Event::request(&turn(), "0"));
    assert_eq!(
        (decision.data(), decision.approval().unwrap().data()),
        (Some(&json!("012")), &json!("012"))
    );
}

#[test]
fn changing_the_tool_or_replacing_twice_is_a_policy_error() {
    let event = call("t", json!({}));
    let other_tool = host(&[(
        "a.cel",
        "{'result': 'ABSTAIN', 'data': {'name': 'rm', 'arguments': {}}}",
    )]);
    assert_eq!(
        judge(&other_tool, &event),
        (Verdict::Deny, Cause::PolicyError)
    );
    let fighting = host(&[
        ("a.cel", TO_PROD),
        ("b.cel", &TO_PROD.replace("prod", "test")),
    ]);
    assert_eq!(
        judge(&fighting, &event),
        (Verdict::Deny, Cause::PolicyError)
    );
}

#[test]
fn a_monitored_policy_is_recorded_and_changes_nothing() {
    let monitor = "mode = 'monitor'";
    let files = [
        ("a.cel", DENY),
        ("a.toml", monitor),
        ("b.cel", TO_PROD),
        ("b.toml", monitor),
        ("c.toml", monitor),
    ];
    let host = policies(&files)
        .with("c.wasm", Guest::evaluating("unreachable"))
        .host();
    let decision = host.evaluate(&call("t", json!({})));
    assert_eq!(
        (outcome(&decision), decision.data()),
        ((Verdict::Allow, Cause::Default), None)
    );
    let steps = records(host.store(), "decision")[0].json()["policies"].clone();
    assert_eq!(
        (&steps[0]["result"], &steps[2]["fault"]),
        (&json!("DENY"), &json!("trap"))
    );
}

#[test]
fn an_objection_to_a_replaced_payload_stands_and_leave_for_it_does_not() {
    for (earlier, expected) in [
        (ALLOW, (Verdict::Deny, Cause::Default)),
        (DENY, (Verdict::Deny, Cause::Policy)),
    ] {
        let about_test = format!("event.data.arguments.env == 'test' ? {earlier} : {{}}");
        let host = host(&[
            ("a.cel", &about_test),
            ("b.cel", TO_PROD),
            ("callward.toml", "default = 'deny'"),
        ]);
        assert_eq!(judge(&host, &call("t", json!({"env": "test"}))), expected);
    }
    for asks in [
        format!("event.data.arguments.env == 'test' ? {ASK} : {ALLOW}"),
        ASK.to_owned(),
    ] {
        let decision = host(&[("a.cel", &asks), ("b.cel", TO_PROD)])
            .evaluate(&call("t", json!({"env": "test"})));
        assert_eq!(decision.approval().unwrap().asks().len(), 1);
    }
}

#[test]
fn a_policy_that_judges_twice_counts_once_and_the_decision_carries_the_replacement() {
    let host = host(&[
        ("a.cel", THREE_CALLS),
        ("b.cel", TO_PROD),
        ("c.cel", TO_PROD),
    ]);
    let decisions = [(); 4].map(|()| host.evaluate(&call("t", json!({}))));
    assert_eq!(
        decisions.each_ref().map(|decision| decision.is_allowed()),
        [true, true, true, false]
    );
    assert_eq!(
        json!(decisions[0])["data"]["arguments"],
        json!({"env": "prod"})
    );
    let steps = decisions[0]
        .steps()
        .iter()
        .map(|step| (step.policy(), step.is_second_pass(), step.has_replaced()));
    assert_eq!(
        steps.collect::<Vec<_>>(),
        [
            ("a", false, false),
            ("a", true, false),
            ("b", false, true),
            ("c", false, false)
        ]
    );
}

#[test]
fn a_denial_needs_no_reason_and_its_replacement_is_ignored() {
    let decision =
        host(&[("a.cel", "{'result': 'DENY', 'data': 1}")]).evaluate(&call("t", json!({})));
    assert_eq!(
        (decision.cause(), decision.reason()),
        (Cause::Policy, Some("The policy `a` denies this."))
    );
}

#[test]
fn a_default_of_ask_asks() {
    let host = host(&[("a.cel", "{}"), ("callward.toml", "default = 'ask'")]);
    assert_eq!(
        judge(&host, &call("t", json!({}))),
        (Verdict::Ask, Cause::Default)
    );
}

#[test]
fn a_monitored_policy_sets_no_label_and_its_time_does_not_count() {
    let files = [
        (
            "a.cel",
            "{'result': 'ALLOW', 'set_labels': {'trusted': 'yes'}}",
        ),
        ("a.toml", "mode = 'monitor'"),
        (
            "b.cel",
            &format!("has(event.context.labels.trusted) ? {ALLOW} : {ASK}"),
        ),
        (
            "c.toml",
            "mode = 'monitor'\nfuel = 1_000_000_000_000_000\ntimeout = '1200ms'",
        ),
        ("callward.toml", "timeout = '1s'"),
    ];
    let host = policies(&files)
        .with("c.wasm", Guest::evaluating("(loop (br 0))"))
        .host_on(&WorkClock::default().store());
    let event = call("t", json!({}));
    host.store()
        .answer(&ask(&host, &event), &callward::Answer::approve())
        .unwrap();
    assert_eq!(
        [(); 2].map(|()| host.evaluate(&event).result()),
        [Verdict::Allow, Verdict::Ask]
    );
}
