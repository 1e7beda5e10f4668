//! Each operation by its name, from the JSON of its request to the JSON of its reply.

use std::time::Duration;

use callward::{Answer, Remember};
use serde_json::{Value, json};

use super::{service, tool_call};
use crate::json::{
    read_answer, read_options, read_request, read_store_request, read_tool_result, write_error,
    write_reply,
};
use crate::{Cache, Error, Service, StoreSource};

fn call_with_text(service: &Service, operation: &str, request: &str) -> Value {
    let request = read_request(operation, request.as_bytes()).unwrap();
    write_reply(&service.call(request).unwrap())
}

fn call(service: &Service, operation: &str, request: Value) -> Value {
    call_with_text(service, operation, &request.to_string())
}

fn event(tool: &str, session: &str) -> Value {
    json!({
        "type": "tool_call",
        "data": {"name": tool},
        "context": {"session": session, "actor": {"run_as": "op"}},
    })
}

fn explain(service: &Service, tool: &str, session: &str) -> Value {
    call(service, "explain", json!({"event": event(tool, session)}))
}

/// Returns the value that each object in a list has under this key.
fn column(list: &Value, key: &str) -> Value {
    let objects = list.as_array().unwrap();
    objects.iter().map(|object| object[key].clone()).collect()
}

#[test]
fn options_have_defaults() {
    let options = read_options(br#"{"policies": "a"}"#).unwrap();

    assert!(matches!(options.store, StoreSource::Memory));
    assert_eq!(options.cache, Cache::User);
    assert!(!options.watch);
    assert!(!options.runtime_asks);
}

#[test]
fn the_cache_option_is_a_boolean_or_a_folder() {
    let read = |cache: Value| {
        let options = json!({"policies": "a", "cache": cache}).to_string();
        read_options(options.as_bytes()).map(|options| options.cache)
    };

    assert_eq!(read(json!(true)).unwrap(), Cache::User);
    assert_eq!(read(json!(false)).unwrap(), Cache::Off);
    assert_eq!(read(json!("b")).unwrap(), Cache::Folder("b".into()));
    assert!(matches!(read(json!(1)), Err(Error::InvalidRequest(_))));
}

#[test]
fn a_malformed_request_is_refused_with_a_reason() {
    let cases = [
        ("nothing", "{}", "There is no operation `nothing`."),
        ("explain", "{}", "missing field `event`"),
        (
            "revoke",
            r#"{"id": "a", "bye": "b"}"#,
            "unknown field `bye`",
        ),
        ("answer", r#"{"id": "a"}"#, "missing field `approved`"),
        ("records", r#"{"result": "maybe"}"#, "`maybe`, not one of"),
        ("records", r#"{"cause": "fate"}"#, "`fate`, not one of"),
        ("prune_records", "{}", "missing field `before`"),
        ("expire_sessions", r#"{"idle": -1}"#, "cannot be negative"),
        ("end_session", "{", "EOF while parsing"),
    ];
    for (operation, request, reason) in cases {
        let error = write_error(&read_request(operation, request.as_bytes()).unwrap_err());

        assert_eq!(error["kind"], "request", "{operation}");
        let message = error["message"].as_str().unwrap();
        assert!(message.contains(reason), "{operation}: {message}");
    }
}

#[test]
fn a_store_does_not_know_the_operations_of_a_host() {
    let error = read_store_request("reload", b"{}").unwrap_err();

    assert!(matches!(error, Error::UnknownOperation(name) if name == "reload"));
}

#[test]
fn every_field_of_an_answer_is_read() {
    let json = br#"{"approved": false, "by": "op", "message": "No.", "remember": "tool",
        "seconds": 1.5, "all_sessions": true}"#;
    let expected = Answer::reject()
        .by("op")
        .message("No.")
        .remember(Remember::Tool)
        .lasting(Duration::from_millis(1500))
        .in_all_sessions();

    assert_eq!(read_answer(json).unwrap(), expected);
}

#[test]
fn a_tool_result_that_is_not_json_is_the_tools_failure() {
    let message = read_tool_result("NaN").unwrap_err();

    assert!(message.starts_with("Its result cannot be judged: "));
}

#[test]
fn an_event_is_an_object_or_a_string_and_each_policy_is_explained() {
    let service = service();
    let object = event("erase", "s1");
    let string = json!(object.to_string());

    for event in [object, string] {
        let decision = call(&service, "explain", json!({"event": event}));

        assert_eq!(decision["reason"], "Keep it.");
        let steps = &decision["policies"];
        assert_eq!(column(steps, "result"), json!(["ABSTAIN", "DENY"]));
        assert_eq!(column(steps, "output"), json!(["", ""]));
    }
}

#[test]
fn an_event_with_a_repeated_key_reaches_the_host_and_is_denied() {
    let request = r#"{"event": {"type": "tool_call", "data": {"name": "erase", "name": "read"}}}"#;

    let decision = call_with_text(&service(), "explain", request);

    assert_eq!(decision["result"], "DENY");
    assert_eq!(decision["cause"], "invalid_event");
}

#[test]
fn a_dry_run_returns_the_given_state_with_the_updates_made() {
    let state = json!({"policies": {"counter": {"n": 2}}});
    let request = json!({"event": event("read", "s1"), "state": state});

    let run = call(&service(), "dry_run", request);

    assert_eq!(run["decision"]["result"], "ALLOW");
    assert_eq!(column(&run["updates"], "policy"), json!(["counter"]));
    assert_eq!(run["state"]["policies"], json!({"counter": {"n": 3}}));
}

#[test]
fn a_host_lists_its_policies_and_reports_its_revision() {
    let service = service();

    let policies = call(&service, "policies", json!({}));
    let status = call(&service, "status", json!({}));

    assert_eq!(column(&policies, "name"), json!(["counter", "tools"]));
    let decision = service.evaluate(&tool_call("read"));
    assert_eq!(status["revision"], decision.revision());
}

#[test]
fn an_approval_is_answered_widened_and_revoked() {
    let service = service();
    let id = explain(&service, "push", "s1")["approval"]["id"].clone();
    let approval = call(&service, "approval", json!({"id": id}));
    assert_eq!(call(&service, "approvals", json!({})), json!([approval]));

    let answer = json!({"id": id, "approved": true, "remember": "tool"});
    assert_eq!(call(&service, "answer", answer)["status"], "approved");
    assert_eq!(call(&service, "remembered", json!({}))[0]["id"], id);

    assert_eq!(call(&service, "widen", json!({"id": id})), Value::Null);
    assert_eq!(explain(&service, "push", "s2")["result"], "ALLOW");

    assert_eq!(call(&service, "revoke", json!({"id": id})), Value::Null);
    assert_eq!(explain(&service, "push", "s2")["result"], "ASK");
    assert_eq!(call(&service, "approval", json!({"id": id})), Value::Null);
}

#[test]
fn each_filter_selects_records() {
    let service = service();
    let read = explain(&service, "read", "s1")["id"].clone();
    let erase = explain(&service, "erase", "s2")["id"].clone();
    let first_sequence = call(&service, "records", json!({}))[0]["sequence"].clone();

    let cases = [
        (json!({}), json!([read, erase])),
        (json!({"id": erase}), json!([erase])),
        (json!({"session": "s1"}), json!([read])),
        (json!({"tool": "erase"}), json!([erase])),
        (json!({"result": "deny"}), json!([erase])),
        (json!({"cause": "default"}), json!([read])),
        (json!({"since": 1e300}), json!([])),
        (json!({"until": 1}), json!([])),
        (json!({"after": first_sequence}), json!([erase])),
        (json!({"first": 1}), json!([read])),
        (json!({"last": 1}), json!([erase])),
    ];
    for (filter, ids) in cases {
        let records = call(&service, "records", filter.clone());
        assert_eq!(column(&records, "id"), ids, "{filter}");
    }
}

#[test]
fn sessions_are_ended_and_records_pruned() {
    let service = service();
    explain(&service, "push", "s1");
    explain(&service, "push", "s2");

    call(&service, "end_session", json!({"session": "s1"}));
    let approvals = call(&service, "approvals", json!({}));
    assert_eq!(column(&approvals, "session"), json!(["s2"]));

    assert_eq!(call(&service, "expire_sessions", json!({"idle": 60})), 0);
    assert_eq!(call(&service, "prune_records", json!({"before": 1})), 0);
    assert_eq!(call(&service, "prune_records", json!({"before": 1e10})), 2);
}

#[test]
fn a_refusal_is_recorded_under_its_record_id() {
    let service = service();
    let mut step = event("read", "s1");
    step["record_id"] = json!("r1");

    let request = json!({"event": step.to_string(), "reason": "No way."});
    call(&service, "record_refusal", request);

    let records = call(&service, "records", json!({"cause": "refused"}));
    assert_eq!(column(&records, "reason"), json!(["No way."]));
    assert_eq!(column(&records, "call_id"), json!(["r1"]));
}

#[test]
fn an_approval_is_not_bound_to_a_record_id() {
    let service = service();
    let push = |id: &str| {
        let mut push = event("push", "s1");
        push["record_id"] = json!(id);
        call(&service, "explain", json!({"event": push}))
    };

    let id = push("r1")["approval"]["id"].clone();
    call(&service, "answer", json!({"id": id, "approved": true}));

    assert_eq!(push("r2")["cause"], "approved");
}

#[test]
fn a_dry_run_names_the_approval_that_waits_for_that_very_call() {
    let service = service();
    let dry_run = |session| {
        call(
            &service,
            "dry_run",
            json!({"event": event("push", session)}),
        )
    };
    assert_eq!(dry_run("s1")["pending"], Value::Null);

    let id = explain(&service, "push", "s1")["approval"]["id"].clone();

    assert_eq!(dry_run("s1")["pending"], id);
    assert_eq!(dry_run("s1")["decision"]["approval"], Value::Null);
    assert_eq!(dry_run("s2")["pending"], Value::Null);
    let is_prefix = |run: Value| {
        let prefix = run["approval_prefix"].as_str().unwrap();
        id.as_str().unwrap().starts_with(prefix)
    };
    assert!(is_prefix(dry_run("s1")) && !is_prefix(dry_run("s2")));
}

#[test]
fn a_yes_can_be_kept_from_reversing_an_earlier_no() {
    let service = service();
    let id = explain(&service, "push", "s1")["approval"]["id"].clone();
    call(&service, "answer", json!({"id": id, "approved": false}));

    let yes = json!({"id": id, "approved": true, "unless_answered": true});
    let request = read_request("answer", yes.to_string().as_bytes()).unwrap();

    assert!(matches!(service.call(request), Err(Error::Approval(_))));
    assert_eq!(explain(&service, "push", "s1")["cause"], "rejected");
}
