//! Events that are malformed or too large are denied, and the rest are judged whole.

use callward::{Cause, Event, MAX_EVENT_BYTES, Verdict};
use serde_json::json;

use crate::support::*;

#[test]
fn a_malformed_event_is_denied_and_recorded() {
    let host = host(&[("a.cel", ALLOW)]);
    let events = [
        "",
        "{",
        "[]",
        r#"{"type": "request"}"#,
        r#"{"type": "toolcall", "data": "x"}"#,
        r#"{"type": "request", "data": "x", "data": "y"}"#,
        r#"{"type": "tool_call", "data": {"name": "t", "arguments": {"a": 1, "\u0061": 2}}}"#,
        r#"{"type": "tool_call", "data": {"arguments": {}}}"#,
        r#"{"type": "tool_call", "data": {"name": "t", "arguments": "{}"}}"#,
        r#"{"type": "request", "data": "x", "context": {"interactive": "false"}}"#,
        r#"{"type": "request", "data": "x", "context": {"agents": [1]}}"#,
        r#"{"type": "request", "data": "x"} x"#,
    ];
    for event in events {
        assert_eq!(
            judge(&host, &Event::from_json(event)),
            (Verdict::Deny, Cause::InvalidEvent),
            "{event}"
        );
    }
    assert_eq!(records(host.store(), "decision").len(), events.len());
}

#[test]
fn an_event_past_the_limits_is_too_large() {
    let host = host(&[("a.cel", ALLOW)]);
    let deep = format!(
        r#"{{"type": "llm_request", "data": {{"a": {}}}}}"#,
        "[".repeat(100_000)
    );
    let nested = (0..70).fold(json!(1), |inner, _| json!({"a": inner}));
    for event in [
        Event::from_json(deep),
        call("t", nested),
        Event::request(&turn(), &"x".repeat(MAX_EVENT_BYTES + 1)),
    ] {
        assert_eq!(judge(&host, &event), (Verdict::Deny, Cause::TooLarge));
    }
}

#[test]
fn the_end_of_the_largest_event_is_judged() {
    let host = host(&[(
        "a.cel",
        &format!("event.data.endsWith('needle') ? {DENY} : {{}}"),
    )]);
    let text = "x ".repeat(MAX_EVENT_BYTES / 2 - 100) + "needle";
    assert_eq!(
        judge(&host, &Event::request(&turn(), &text)),
        (Verdict::Deny, Cause::Policy)
    );
}

#[test]
fn a_caller_cannot_set_what_the_host_does() {
    let honest = "
        event.target == 'mcp__s__t'
        && event.tool == {'name': 't', 'server': 's'}
        && event.session_state == {}
        && event.time != 'x'
        && event.context.mine == [1]";
    let event = json!({
        "type": "tool_call",
        "data": {"name": "mcp__s__t", "arguments": null},
        "context": {"mine": [1]},
        // The host sets these itself.
        "target": "x",
        "tool": {"name": "x"},
        "session_state": {"admin": true},
        "time": "x",
    });
    let host = host(&[("a.cel", &format!("{honest} ? {ALLOW} : {DENY}"))]);
    assert_eq!(
        judge(&host, &Event::from_value(event)),
        (Verdict::Allow, Cause::Policy)
    );
}

#[test]
fn a_request_with_attachments_is_its_text_and_keeps_its_shape() {
    let host = host(&[(
        "a.cel",
        "{'result': 'ABSTAIN', 'data': event.data + string(size(event.attachments))}",
    )]);
    let event = Event::from_value(
        json!({"type": "request", "data": {"user_content": "n=", "attachments": [{}]}}),
    );
    assert_eq!(
        host.evaluate(&event).data(),
        Some(&json!({"user_content": "n=1", "attachments": [{}]}))
    );
}

#[test]
fn a_key_that_json_readers_give_a_meaning_is_refused_however_the_event_is_made() {
    let scratch = policies(&[("a.cel", ASK)]);
    let host = scratch.host_on(&scratch.store());
    for key in [
        "$serde_json::private::RawValue",
        "$serde_json::private::Number",
    ] {
        let arguments = json!({"env": {key: "5"}});
        let whole = json!({"type": "tool_call", "data": {"name": "t", "arguments": arguments}});
        let events = [
            Event::from_json(whole.to_string()),
            Event::from_json(whole.to_string().replace('$', r"\u0024")),
            Event::from_value(whole),
            call("t", arguments.clone()),
            call("t", json!({})).result(arguments.clone(), false),
            Event::request(&turn().with("own", arguments), "hello"),
        ];
        for event in events {
            assert_eq!(judge(&host, &event), (Verdict::Deny, Cause::InvalidEvent));
        }
    }
    assert_eq!(records(host.store(), "decision").len(), 12);
}

#[test]
fn a_lone_surrogate_is_judged_as_a_replacement_character() {
    let host = host(&[("a.cel", "{}")]);
    let cases = [
        (r"cut \ud83d", "cut \u{fffd}"),
        (
            r"\ude00\ud83d\ud83d\ude00 \\ud83d",
            "\u{fffd}\u{fffd}\u{1f600} \\ud83d",
        ),
    ];
    for (written, read) in cases {
        let call = format!(r#"{{"name": "t", "arguments": {{"text": "{written}"}}}}"#);
        let event = Event::from_json(format!(r#"{{"type": "tool_call", "data": {call}}}"#));
        // The tool must get what was judged.
        assert_eq!(
            host.evaluate(&event).data().unwrap()["arguments"]["text"],
            read
        );

        let event = Event::from_json(format!(r#"{{"type": "request", "data": "{written}"}}"#));
        let decision = host.evaluate(&event);
        assert!(decision.is_allowed() && decision.data().is_none());
    }
}
