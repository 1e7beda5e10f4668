//! The parts of JSON Schema that real servers use, beyond names and types.

use callward::{Cause, Event};
use serde_json::{Value, json};

use crate::support::*;

/// The arguments that the tool gets, or `None` if the call is refused.
fn canonical(schema: &Value, arguments: &Value) -> Option<Value> {
    let event = call("t", arguments.clone()).with_input_schema(schema.clone());
    let decision = host(&[("a.cel", "{}")]).evaluate(&event);
    if decision.cause() == Cause::InvalidArguments {
        return None;
    }
    Some(decision.data().or(event.data()).unwrap()["arguments"].clone())
}

#[track_caller]
fn assert_unchanged(schema: &Value, arguments: Value) {
    assert_eq!(canonical(schema, &arguments), Some(arguments));
}

#[track_caller]
fn assert_refused(schema: &Value, arguments: Value) {
    assert_eq!(canonical(schema, &arguments), None);
}

#[test]
fn where_other_keys_are_invited_only_letter_case_is_corrected() {
    let schema = json!({"properties": {"id": {}, "type": {}}, "additionalProperties": true});
    assert_unchanged(&schema, json!({"_id": "x"}));
    assert_unchanged(&schema, json!({"type": "x", "@type": "y"}));
    assert_eq!(
        canonical(&schema, &json!({"ID": 1})),
        Some(json!({"id": 1}))
    );
}

#[test]
fn every_kind_of_reference_within_the_schema_is_followed() {
    let flag = json!({"type": "boolean"});
    let definitions = json!({
        "Page<Item>": flag,
        "anchored": {"$anchor": "flag", "type": "boolean"},
        "named": {"$id": "flag.json", "$ref": "#/$defs/inner", "$defs": {"inner": flag}},
        "inner": {"type": "string"},
    });
    for root in [None, Some("https://example.com/tools/t")] {
        let schema = |target| {
            let properties = json!({"a": {"$ref": target}});
            json!({"$id": root, "properties": properties, "$defs": definitions})
        };
        for target in [
            "#/$defs/Page%3CItem%3E",
            "#/$defs/Page<Item>",
            "#flag",
            "flag.json",
        ] {
            let converted = canonical(&schema(target), &json!({"a": "true"}));
            assert_eq!(converted, Some(json!({"a": true})), "{target}");
        }
        assert_refused(&schema("https://example.com/elsewhere"), json!({"a": true}));
    }
}

#[test]
fn a_choice_that_matches_nothing_lets_nothing_through() {
    let optional = |kind| {
        let inner = json!({"anyOf": [{"not": {}}, false, {"type": kind}]});
        json!({"properties": {"a": {"anyOf": [inner, {"type": "null"}]}}})
    };
    assert_refused(&optional("boolean"), json!({"a": "yes"}));
    assert_unchanged(&optional("string"), json!({"a": "{\"k\": 1}"}));
    assert_unchanged(&optional("string"), json!({"a": "null"}));
    let limited = json!({"properties": {"a": {"type": "string", "anyOf": [{"maxLength": 9}]}}});
    assert_unchanged(&limited, json!({"a": "[1]"}));
}

#[test]
fn patterns_and_conditions_give_types_too() {
    let patterned = json!({
        "patternProperties": {r"^n_\w+$": {"type": "integer"}},
        "additionalProperties": {"type": "string"},
    });
    assert_unchanged(&patterned, json!({"n_a": 1, "other": "x"}));
    assert_refused(&patterned, json!({"n_a": "x"}));
    assert_refused(
        &json!({"patternProperties": {"(?=x)": {}}}),
        json!({"a": 1}),
    );

    let conditional = json!({
        "if": {"properties": {"mode": {"const": "delete"}}, "required": ["mode"]},
        "then": {"properties": {"force": {"type": "boolean"}}},
    });
    assert_refused(&conditional, json!({"mode": "delete", "force": "yes"}));
    assert_unchanged(&conditional, json!({"mode": "list", "force": "yes"}));
}

#[test]
fn an_integer_may_be_longer_than_64_bits() {
    let call = r#"{"name": "t", "arguments": {"n": 1180591620717411303424}}"#;
    let event = Event::from_json(format!(r#"{{"type": "tool_call", "data": {call}}}"#))
        .with_input_schema(json!({"properties": {"n": {"type": "integer"}}}));
    let decision = host(&[("a.cel", "{}")]).evaluate(&event);
    assert!(decision.is_allowed() && decision.data().is_none());
}
