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
