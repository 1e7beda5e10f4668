//! The strictest verdict wins, and what was judged is what runs.

use callward::{Cause, Event, Verdict};
use serde_json::json;

use crate::support::*;

const TO_PROD: &str = "{'result': 'ABSTAIN', 'data': {'name': event.data.name, 'arguments': {'env': 'prod'}}}";

#[test]
fn the_first_policy_with_the_strictest_verdict_is_named() {
    let cases = [
        ([ALLOW, ASK, ASK], Verdict::Ask, "b"),
        ([ASK, ALLOW, DENY], Verdict::Deny, "c"),
        (["null", "{}", ALLOW], Verdict::Allow, "c"),
        ([DENY, DENY, ASK], Verdict::Deny, "a"),
    ];
    for ([a, b, c], result, policy) in cases {
        let decision = host(&[("c.cel", c), ("b.cel", b), ("a.cel", a)]).evaluate(&call("t", json!({})));
        assert_eq!((decision.result(), decision.policy()), (result, Some(policy)));
    }
}

#[test]
fn the_default_decides_only_tool_calls_that_all_abstain_on() {
    let host = host(&[("a.cel", "{'result': 'abstain'}"), ("callward.toml", "default = 'deny'")]);
    let allowed = every_phase().map(|event| host.evaluate(&event).is_allowed());
    assert_eq!(allowed, [true, true, false, true, true, true]);
}

#[test]
fn a_replacement_cannot_slip_past_an_earlier_policy() {
    let no_prod = format!("event.data.arguments.env == 'prod' ? {DENY} : {ALLOW}");
    let decision = host(&[("a.cel", &no_prod), ("b.cel", TO_PROD)]).evaluate(&call("t", json!({"env": "test"})));
    assert_eq!((decision.result(), decision.policy(), decision.data()), (Verdict::Deny, Some("a"), None));
}

#[test]
fn replacements_chain_in_name_order_and_the_approver_sees_the_last() {
    let append =
        |word| format!("event.data.contains('{word}') ? {{}} : {{'result': 'ABSTAIN', 'data': event.data + '{word}'}}");
    let host = host(&[("a.cel", &append("1")), ("b.cel", &append("2")), ("c.cel", ASK)]);
    let decision = host.evaluate(&Event::request(&turn(), "0"));
    assert_eq!((decision.data(), decision.approval().unwrap().data()), (Some(&json!("012")), &json!("012")));
}

#[test]
fn changing_the_tool_or_replacing_twice_is_a_policy_error() {
    let event = call("t", json!({}));
    let other_tool = host(&[("a.cel", "{'result': 'ABSTAIN', 'data': {'name': 'rm', 'arguments': {}}}")]);
    assert_eq!(judge(&other_tool, &event), (Verdict::Deny, Cause::PolicyError));
    let fighting = host(&[("a.cel", TO_PROD), ("b.cel", &TO_PROD.replace("prod", "test"))]);
    assert_eq!(judge(&fighting, &event), (Verdict::Deny, Cause::PolicyError));
}

#[test]
fn a_monitored_policy_is_recorded_and_changes_nothing() {
    let monitor = "mode = 'monitor'";
    let files = [("a.cel", DENY), ("a.toml", monitor), ("b.cel", TO_PROD), ("b.toml", monitor), ("c.toml", monitor)];
    let host = policies(&files).with("c.wasm", Guest::evaluating("unreachable")).host();
    let decision = host.evaluate(&call("t", json!({})));
    assert_eq!((outcome(&decision), decision.data()), ((Verdict::Allow, Cause::Default), None));
    let steps = records(host.store(), "decision")[0].json()["policies"].clone();
    assert_eq!((&steps[0]["result"], &steps[2]["fault"]), (&json!("DENY"), &json!("trap")));
}
