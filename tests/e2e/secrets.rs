//! The `secrets` built-in on large and escaped results.
//!
//! Its scenarios are in `policies/examples/builtins`.

use callward::{Cause, MAX_EVENT_BYTES, Verdict};
use serde_json::{Value, json};

use crate::support::*;

const MASKING: &str = "builtin = 'secrets'
    [config]
    action = 'mask'
    personal = ['card', 'national_id', 'email', 'phone']";

/// What is left of a tool's result once the policy has masked it.
fn masked(result: Value) -> Value {
    let event = call("t", json!({})).result(result.clone(), false);
    let decision = host(&[("s.toml", MASKING)]).evaluate(&event);
    let expected = (Verdict::Allow, Cause::Default);
    assert_eq!(outcome(&decision), expected, "{:?}", decision.reason());
    match decision.data() {
        Some(data) => data["result"].clone(),
        None => result,
    }
}

#[test]
fn all_of_the_largest_result_is_scanned_within_the_default_limits() {
    let line = "2026-01-01 12:00:00 user=alpha id=123e4567-e89b-12d3-a456-426614174000 \
        said hello to 42 people ";
    let text = line.repeat(MAX_EVENT_BYTES / line.len() - 10);
    // `assert_eq!` would print megabytes on a failure.
    assert!(masked(json!(text.clone() + TOKEN)) == json!(text + "[masked]"));

    let row = json!({"id": 123456, "name": "a plain row", "tags": ["a", "b"]});
    let mut rows = vec![row.clone(); MAX_EVENT_BYTES / (row.to_string().len() + 8)];
    rows.push(json!(TOKEN));
    assert_eq!(
        masked(json!(rows)).as_array().unwrap().last().unwrap(),
        "[masked]"
    );
}

#[test]
fn secrets_are_found_inside_json_text_and_by_their_keys() {
    let escaped = format!(r#"{{"note": "line\n{}"}}"#, TOKEN.replace('_', r"\u005f"));
    assert_eq!(masked(json!(escaped)), r#"{"note": "line\n[masked]"}"#);
    assert_eq!(
        masked(json!({"db": {"password": "plain words"}})),
        json!({"db": {"password": "[masked]"}})
    );
}

#[test]
fn ids_and_hashes_are_left_alone() {
    let uuid = "123e4567-e89b-12d3-a456-426614174000";
    let commit = "da39a3ee5e6b4b0d3255bfef95601890afd80709";
    let fails_the_checksum = "4111111111111112";
    let result = json!(format!("{uuid} {commit} {fails_the_checksum}"));
    assert_eq!(masked(result.clone()), result);
}
