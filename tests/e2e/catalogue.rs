//! Arguments are made canonical once, before any policy or tool reads them.

use callward::{Cause, Verdict};
use serde_json::json;

use crate::support::*;

const CATALOGUE: &str = "[tools.job]\narguments = { job_id = 'string', cancel = 'bool', n = 'int', x = 'number' }";

#[test]
fn spellings_and_strings_are_converted() {
    let host = host(&[("callward.toml", CATALOGUE), ("a.cel", "{}")]);
    let cases = [
        (json!({"JobId": "j", "Cancel ": "TRUE"}), json!({"job_id": "j", "cancel": true})),
        (json!({"n": "12", "X": "1.5", "other": "true"}), json!({"n": 12, "x": 1.5, "other": "true"})),
        (json!({"cancel": null, "can-cel": true, "n": 300.0}), json!({"cancel": true, "n": 300})),
    ];
    for (given, canonical) in cases {
        assert_eq!(host.evaluate(&call("job", given)).data().unwrap()["arguments"], canonical);
    }
    assert_eq!(host.evaluate(&call("job", json!({"cancel": true}))).data(), None);
}

#[test]
fn what_could_be_read_in_two_ways_is_denied() {
    let host = host(&[("callward.toml", CATALOGUE), ("a.cel", ALLOW)]);
    let cases = [
        json!({"cancel": true, "Cancel": false}),
        json!({"cancel": "yes"}),
        json!({"cancel": 1}),
        json!({"n": 12.7}),
        json!({"x": "NaN"}),
        json!({"job_id": ["j"]}),
    ];
    for arguments in cases {
        assert_eq!(judge(&host, &call("job", arguments)), (Verdict::Deny, Cause::InvalidArguments));
    }
}

#[test]
fn a_tools_own_schema_makes_its_arguments_canonical_at_any_depth() {
    let schema = json!({
        "properties": {
            "force": {"anyOf": [{"type": "boolean"}, {"type": "null"}]},
            "paths": {"type": ["array", "null"], "items": {"type": "string"}},
            "either": {"anyOf": [{"type": "string"}, {"type": "array"}]},
            "edits": {"type": "array", "items": {"$ref": "#/$defs/edit"}},
            "loop": {"$ref": "#/properties/loop"},
        },
        "$defs": {"edit": {"type": "object", "properties": {"line": {"type": "integer"}, "how": {"enum": ["add"]}}}},
    });
    let host = host(&[("a.cel", "{}")]);
    let decide = |arguments| host.evaluate(&call("t", arguments).with_input_schema(schema.clone()));
    let decision = decide(json!({"Force": "true", "edits": [{"line": "7", "how": null}], "either": "x"}));
    assert_eq!(decision.data().unwrap()["arguments"], json!({"force": true, "edits": [{"line": 7}], "either": "x"}));
    let refused = [
        json!({"force": "yes"}),
        json!({"force": false, "FORCE": true}),
        json!({"paths": "[\"a\"]"}),
        json!({"either": "[\"a\"]"}),
        json!({"edits": [{"how": "ADD"}]}),
        json!({"loop": 1}),
    ];
    refused
        .into_iter()
        .for_each(|arguments| assert_eq!(outcome(&decide(arguments)), (Verdict::Deny, Cause::InvalidArguments)));
}
