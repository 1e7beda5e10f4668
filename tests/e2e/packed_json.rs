//! An event is held in a form of callward's own. It reads just as serde_json's tree would.

use std::sync::LazyLock;

use callward::{Event, Host, Phase};
use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::*;

/// JSON text, whose keys are in any order and may be repeated.
fn json_text() -> impl Strategy<Value = String> {
    let leaf = prop_oneof![
        prop::sample::select(
            &[
                "null",
                "true",
                "false",
                "-0",
                "1e2",
                "268435455",
                "268435456"
            ][..]
        )
        .prop_map(str::to_owned),
        any::<i64>().prop_map(|number| number.to_string()),
        any::<u64>().prop_map(|number| number.to_string()),
        (-1e18..1e18).prop_map(|number| json!(number).to_string()),
        any::<String>().prop_map(|text| json!(text).to_string()),
    ];
    leaf.prop_recursive(5, 60, 24, |inner| {
        let entry = |(key, value): &(String, String)| format!("{}:{value}", json!(key));
        prop_oneof![
            vec(inner.clone(), 0..6).prop_map(|items| format!("[{}]", items.join(","))),
            vec(("[a-cé~/\"]{0,4}", inner), 0..24).prop_map(move |entries| {
                format!(
                    "{{{}}}",
                    Vec::from_iter(entries.iter().map(entry)).join(",")
                )
            }),
        ]
    })
}

/// How many keys the objects of a value have in all.
fn count_keys(value: &Value) -> usize {
    match value {
        Value::Array(items) => items.iter().map(count_keys).sum(),
        Value::Object(map) => map.len() + map.values().map(count_keys).sum::<usize>(),
        _ => 0,
    }
}

/// The same for its text, which has a colon outside strings for each.
fn count_written_keys(text: &str) -> usize {
    let unescaped = text.replace(r"\\", "").replace("\\\"", "");
    let outside_strings = unescaped.split('"').step_by(2);
    outside_strings.map(|part| part.matches(':').count()).sum()
}

/// It replaces a request to a model with a copy that it has read.
static COPYING: LazyLock<Host> = LazyLock::new(|| {
    host(&[(
        "a.cel",
        "{'result': 'ALLOW', 'data': {'v': event.data.v, 'seen': true}}",
    )])
});

proptest! {
    #[test]
    fn the_caller_and_a_policy_get_what_was_written_unless_a_key_is_repeated(text in json_text()) {
        let value: Value = serde_json::from_str(&text).unwrap();
        let event = Event::from_json(format!(r#"{{"data": {{"v": {text}}}, "type": "llm_request"}}"#));
        if count_written_keys(&text) > count_keys(&value) {
            assert_has(COPYING.evaluate(&event).reason().unwrap(), "is repeated");
        } else {
            let data = json!({"v": value});
            assert_eq!(event.data(), Some(&data));
            for event in [event, Event::new(&turn(), Phase::LlmRequest, data)] {
                let decision = COPYING.evaluate(&event);
                assert_eq!(decision.data(), Some(&json!({"v": value, "seen": true})));
            }
        }
    }
}

#[test]
fn a_key_that_is_repeated_in_a_long_data_file_is_reported_at_its_own_line() {
    let mut lines = Vec::from_iter((0..100).rev().map(|n| format!("\"key {n}\": 1")));
    lines.insert(50, "\"key 70\": 2".to_owned());
    let scratch = policies(&[
        ("a.cel", "size(config.table) > 0 ? {} : {}"),
        ("a.toml", "data.table = 'table.json'"),
        ("table.json", &format!("{{\n{}\n}}", lines.join(",\n"))),
    ]);
    let problems = scratch.problems();
    assert_has(&problems, "table.json:52:");
    assert_has(&problems, "the key `key 70` is repeated");
}

#[test]
fn a_call_is_the_same_call_whatever_the_order_of_its_keys() {
    let host = host(&[("a.cel", ASK)]);
    let ids = [
        r#"{"b": [{"y": 1, "x": 2}], "a": 0}"#,
        r#"{"a": 0, "b": [{"x": 2, "y": 1}]}"#,
    ]
    .map(|text| {
        let data = format!(r#"{{"name": "t", "arguments": {text}}}"#);
        let event = format!(r#"{{"type": "tool_call", "data": {data}}}"#);
        ask(&host, &Event::from_json(event))
    });
    assert_eq!(ids[0], ids[1]);
}

#[test]
fn a_key_that_looks_like_a_masked_one_is_not_hidden_by_it() {
    let scratch = policies(&[("a.cel", ASK)]);
    let event = call("pay", json!({"[masked] 1": "real", TOKEN: "decoy"}));
    let decision = scratch.host().evaluate(&event);
    assert_eq!(
        decision.approval().unwrap().data()["arguments"],
        json!({"[masked] 1 0": "real", "[masked] 1": "decoy"})
    );
}
