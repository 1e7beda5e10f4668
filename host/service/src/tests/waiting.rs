//! Waiting for an approver or a tool, and cancelling that.

use std::future::{pending, ready};

use callward::{Answer, Approval, Cause, Guarded, Verdict};
use serde_json::{Value, json};

use super::{records, service, tool_call};
use crate::json::write_guarded;
use crate::{Cancel, Service, block_on};

fn run<T>(future: impl Future<Output = T>) -> T {
    block_on(future, &Cancel::default()).unwrap().unwrap()
}

fn answering(answer: Answer) -> Service {
    service().with_approver(move |_: Approval| ready(Ok(answer.clone())))
}

/// Guards a tool that returns this, and returns the JSON of how the call ended.
fn guard(name: &str, returned: Result<Value, &str>) -> Value {
    write_guarded(&run(service().guard(&tool_call(name), |_| ready(returned))))
}

#[test]
fn settling_without_an_approver_leaves_the_approval_pending() {
    let decision = run(service().settle(&tool_call("push")));

    assert_eq!(decision.result(), Verdict::Ask);
    assert!(decision.approval().is_some());
}

#[test]
fn settling_waits_for_the_approvers_answer() {
    let push = tool_call("push");

    let approved = run(answering(Answer::approve()).settle(&push));
    let rejected = run(answering(Answer::reject()).settle(&push));

    assert_eq!(approved.result(), Verdict::Allow);
    assert_eq!(approved.cause(), Cause::Approved);
    assert_eq!(rejected.result(), Verdict::Deny);
    assert_eq!(rejected.cause(), Cause::Rejected);
}

#[test]
fn an_approver_that_fails_denies_the_call() {
    let service = service().with_approver(|_: Approval| ready(Err("no network".into())));

    let decision = run(service.settle(&tool_call("push")));

    assert_eq!(decision.result(), Verdict::Deny);
    assert_eq!(decision.cause(), Cause::Undelivered);
}

#[test]
fn an_approved_call_can_be_guarded_in_a_spawned_task() {
    let service = answering(Answer::approve());
    let echo = |arguments| ready(Ok::<_, String>(arguments));
    let task = async move { service.guard(&tool_call("push"), echo).await };

    let guarded = run(async { tokio::spawn(task).await.unwrap() });

    assert!(matches!(guarded, Guarded::Success(result) if result == json!({"path": "a"})));
}

#[test]
fn a_guarded_tool_gives_its_result_or_its_error_as_the_policies_left_it() {
    let unchanged = guard("read", Ok(json!("text")));
    assert_eq!(unchanged, json!({"outcome": "success", "value": "text"}));

    let masked = guard("read", Ok(json!("secret")));
    assert_eq!(masked, json!({"outcome": "success", "value": "***"}));

    let failed = guard("read", Err("no such file"));
    assert_eq!(failed, json!({"outcome": "error", "value": "no such file"}));
}

#[test]
fn a_withheld_result_is_left_out_of_the_json() {
    let withheld = guard("read", Ok(json!("private")));

    assert_eq!(withheld["outcome"], "withheld");
    assert_eq!(withheld["value"]["reason"], "Private.");
    assert!(!withheld.to_string().contains("private"), "{withheld}");
}

#[test]
fn a_call_that_is_not_allowed_never_runs() {
    for (name, result) in [("erase", "DENY"), ("push", "ASK")] {
        let mut has_run = false;
        let tool = |arguments| {
            has_run = true;
            ready(Ok::<_, String>(arguments))
        };

        let blocked = write_guarded(&run(service().guard(&tool_call(name), tool)));

        assert_eq!(blocked["outcome"], "blocked");
        assert_eq!(blocked["value"]["result"], result);
        assert!(!has_run);
    }
}

#[test]
fn a_cancelled_call_is_on_record_when_block_on_returns() {
    let service = service();
    let cancel = Cancel::default();
    let tool = |_| {
        cancel.cancel();
        pending::<Result<Value, String>>()
    };

    let guarded = block_on(service.guard(&tool_call("read"), tool), &cancel).unwrap();

    assert!(guarded.is_none());
    let record = records(&service).pop().unwrap();
    assert_eq!(record.kind(), "call");
    assert_eq!(record.json()["outcome"], "error");
    assert_eq!(record.json()["ran"], true);
}

#[test]
fn cancelling_before_the_call_starts_still_stops_it() {
    let cancel = Cancel::default();
    cancel.cancel();

    assert_eq!(block_on(pending::<()>(), &cancel).unwrap(), None);
}
