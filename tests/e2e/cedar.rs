//! `NAME.cedar`.

use callward::{Answer, Cause, Event, Remember, Verdict};
use serde_json::{Value, json};

use crate::support::*;

const PERMIT: &str = "permit (principal, action, resource)";
const FORBID: &str = "forbid (principal, action, resource)";

fn cedar(text: &str) -> Scratch {
    policies(&[("p.cedar", text)])
}

fn judged(text: &str, arguments: Value) -> (Verdict, Cause) {
    judge(&cedar(text).host(), &call("t", arguments))
}

#[test]
fn forbid_beats_a_lack_of_permit_which_beats_ask() {
    let asks = format!(r#"@ask("Sure?") {FORBID};"#);
    let never = "when { false };";
    for (text, result, cause) in [
        (format!("{PERMIT};"), Verdict::Allow, Cause::Policy),
        (format!("{PERMIT} {never}"), Verdict::Deny, Cause::Policy),
        (format!("{FORBID} {never}"), Verdict::Allow, Cause::Default),
        (format!("{PERMIT}; {asks}"), Verdict::Ask, Cause::Policy),
        (asks.clone(), Verdict::Ask, Cause::Policy),
        (
            format!("{PERMIT} {never} {asks}"),
            Verdict::Deny,
            Cause::Policy,
        ),
        (
            format!("{PERMIT}; {asks} {FORBID};"),
            Verdict::Deny,
            Cause::Policy,
        ),
        (
            format!("{PERMIT}; {FORBID} when {{ context.arguments.x }};"),
            Verdict::Deny,
            Cause::PolicyError,
        ),
        (
            format!("{PERMIT}; {PERMIT} when {{ context.arguments.x }};"),
            Verdict::Deny,
            Cause::PolicyError,
        ),
    ] {
        assert_eq!(judged(&text, json!({})), (result, cause), "{text}");
    }
}

#[test]
fn an_argument_cannot_pose_as_an_entity_or_a_call() {
    let entity = json!({"type": "User", "id": ""});
    let address = json!({"fn": "ip", "arg": "127.0.0.1"});
    for (condition, x) in [
        (
            "context.arguments.x == principal",
            json!({"__entity": entity}),
        ),
        ("context.arguments.x == principal", entity.clone()),
        (
            "context.arguments.x.isLoopback()",
            json!({"__extn": address}),
        ),
    ] {
        let text = format!("{PERMIT} when {{ {condition} }};");
        assert_eq!(judged(&text, json!({"x": x})).0, Verdict::Deny, "{x}");
    }
}

#[test]
fn the_turn_cannot_stand_in_for_the_arguments() {
    let host = cedar(&format!("{PERMIT} when {{ context.arguments has ok }};")).host();
    let turn = turn().with("arguments", json!({"ok": true}));
    assert!(
        !host
            .evaluate(&Event::tool_call(&turn, "t", json!({})))
            .is_allowed()
    );
}

#[test]
fn a_fraction_is_a_decimal_and_a_null_is_absent() {
    let allowed = (Verdict::Allow, Cause::Policy);
    let failed = (Verdict::Deny, Cause::PolicyError);
    for (condition, x, expected) in [
        ("x == 5", json!(5.0), allowed),
        (r#"x == decimal("19.99")"#, json!(19.99), allowed),
        ("x < 100", json!(19.99), failed),
        ("x != 0", json!(0.00001), failed),
        ("x != 0", json!(u64::MAX), failed),
        ("x == {}", json!({"a": null}), allowed),
        (
            "x.a.b == 1",
            json!({"a": {"b": 1, "lat": 48.85837}}),
            allowed,
        ),
        ("x has a", json!({"a": {"lat": 48.85837}}), allowed),
        (
            "x has a && context.arguments.x.a == {b: 1}",
            json!({"a": {"b": 1}}),
            allowed,
        ),
        ("x.isEmpty()", json!([null]), failed),
    ] {
        let text = format!("{PERMIT} when {{ context.arguments.{condition} }};");
        let arguments = json!({"x": x, "unread": [0.00001, null]});
        assert_eq!(judged(&text, arguments), expected, "{condition}");
    }
}

#[test]
fn the_context_has_the_turn_the_labels_and_the_facts() {
    let condition = r#"context.session == "s1" && context.labels has mode
        && context.facts.writes.contains("/etc/motd") && context.facts.unknown.isEmpty()"#;
    let host = cedar(&format!("{FORBID} when {{ {condition} }};")).host();
    let turn = turn().with("labels", json!({"mode": "safe"}));
    let event = Event::tool_call(&turn, "Bash", json!({"command": "touch /etc/motd"}));
    assert_eq!(judge(&host, &event), (Verdict::Deny, Cause::Policy));
}

#[test]
fn each_forbid_that_asks_needs_its_own_answer() {
    let asks = |name| format!(r#"@ask("Sure?") {FORBID} when {{ context.arguments has {name} }};"#);
    let host = cedar(&(asks("a") + &asks("b"))).host();
    let id = ask(&host, &call("t", json!({"a": 1})));
    host.store()
        .answer(&id, &Answer::approve().remember(Remember::Tool))
        .unwrap();
    assert!(host.evaluate(&call("t", json!({"a": 2}))).is_allowed());
    for arguments in [json!({"b": 1}), json!({"a": 1, "b": 1})] {
        assert_eq!(host.evaluate(&call("t", arguments)).result(), Verdict::Ask);
    }
}

#[test]
fn a_mistake_has_its_line() {
    for (text, problem) in [
        (format!("\n{PERMIT} when {{ 1 + }};"), "p.cedar:2"),
        (
            format!("\n@ask(\"Sure?\") {PERMIT};"),
            "p.cedar:2: `@ask` on a `permit`",
        ),
        (
            "permit (principal == ?principal, action, resource);".into(),
            "template",
        ),
        ("// Nothing yet.".into(), "there is no policy"),
    ] {
        assert_has(&cedar(&text).problems(), problem);
    }
    let no_entities = cedar(&format!("{PERMIT};")).with("p.toml", "data.e = 'e.json'");
    assert_has(
        &no_entities.with("e.json", "[1]").problems(),
        "these are not entities",
    );
    let misspelt = cedar(&format!(r#"@asks("Sure?") @doc("Any.") {PERMIT};"#));
    assert_has(&misspelt.warnings(), "`@asks` has no effect");
    assert!(!misspelt.warnings().contains("@doc"));
    let slip = cedar(r#"forbid (principal in Role::"admin", action, resource);"#);
    assert_has(&slip.warnings(), "no entity has the type `Role`");
}
