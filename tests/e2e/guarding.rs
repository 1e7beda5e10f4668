//! Guarding a tool judges both phases, and always leaves a record.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};

use callward::{Answer, Event, Guarded, Host};
use serde_json::{Value, json};

use crate::support::*;

const FILES: &str = r#"
    event.type == "tool_call" ? (event.target == "erase" ? {"result": "ASK"} : {}) :
    event.request_data.arguments.path.endsWith(".key") ? {"result": "DENY"} :
    {"result": "ABSTAIN", "data": {"result": event.data.result.replace("hush", "***")}}"#;

fn read(host: &Host, scratch: &Scratch, name: &str) -> Guarded {
    host.guard(&call("open", json!({"path": scratch.path(name)})), |call| {
        fs::read_to_string(call["path"].as_str().unwrap())
    })
}

/// Each guarded call's outcome, and whether its tool ran.
fn outcomes(host: &Host) -> Value {
    records(host.store(), "call")
        .iter()
        .map(|call| json!([call.json()["outcome"], call.json()["ran"]]))
        .collect()
}

#[test]
fn the_real_result_is_judged_with_its_calls_arguments() {
    let scratch = policies(&[("a.cel", FILES)]);
    let host = scratch.host();
    scratch.write("notes", "say hush");
    scratch.write("id.key", "private");
    assert!(matches!(read(&host, &scratch, "notes"), Guarded::Success(text) if text == "say ***"));
    assert!(matches!(
        read(&host, &scratch, "id.key"),
        Guarded::Withheld { .. }
    ));
    assert!(matches!(
        read(&host, &scratch, "missing"),
        Guarded::Error(_)
    ));
    assert_eq!(
        outcomes(&host),
        json!([["success", true], ["blocked", true], ["error", true]])
    );
}

#[test]
fn the_records_of_a_call_with_no_id_are_paired_all_the_same() {
    let scratch = policies(&[("a.cel", FILES)]);
    let host = scratch.host();
    drop([(); 2].map(|()| read(&host, &scratch, "missing")));
    let all = host.store().records(&Default::default()).unwrap();
    let same_as_first: Vec<_> = all
        .iter()
        .map(|record| record.call_id().unwrap() == all[0].call_id().unwrap())
        .collect();
    assert_eq!(same_as_first, [true, true, true, false, false, false]);
}

#[test]
fn a_call_that_asks_runs_only_once_it_is_approved() {
    let scratch = policies(&[("a.cel", FILES)]);
    let host = scratch.host();
    let file = scratch.write("old", "");
    let erase = || {
        host.guard(&call("erase", json!({"path": file})), |_| {
            fs::remove_file(&file).map(|()| "gone")
        })
    };
    let Guarded::Blocked(decision) = erase() else {
        panic!("it ran")
    };
    assert!(file.exists());
    host.store()
        .answer(decision.approval().unwrap().id(), &Answer::approve())
        .unwrap();
    assert!(matches!(erase(), Guarded::Success(_)));
    assert!(!file.exists());
}

#[test]
fn only_a_tool_call_can_be_guarded() {
    let guarded =
        host(&[("a.cel", ALLOW)]).guard(&Event::request(&turn(), "hello"), Ok::<_, String>);
    assert!(matches!(guarded, Guarded::Blocked(_)));
}

#[test]
fn a_tool_that_panics_leaves_its_record() {
    let host = host(&[("a.cel", ALLOW)]);
    let tool = |_| -> Result<Value, String> { panic!("the tool broke") };
    assert!(catch_unwind(AssertUnwindSafe(|| host.guard(&call("t", json!({})), tool))).is_err());
    assert_eq!(outcomes(&host), json!([["error", true]]));
}

#[test]
fn a_guard_that_is_dropped_unstarted_leaves_its_record() {
    let host = host(&[("a.cel", ALLOW)]);
    drop(host.guard_async(&call("t", json!({})), async |arguments| {
        Ok::<_, String>(arguments)
    }));
    assert_eq!(outcomes(&host), json!([["blocked", false]]));
}

#[test]
fn a_guard_that_is_cancelled_or_outlives_its_runtime_leaves_its_record() {
    for abort in [true, false] {
        let host = host(&[("a.cel", ALLOW)]);
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let (started, has_started) = std::sync::mpsc::channel();
        let task = runtime.spawn(host.guard_async(&call("t", json!({})), move |_| {
            started.send(()).unwrap();
            std::future::pending::<Result<Value, String>>()
        }));
        has_started.recv().unwrap();
        if abort {
            task.abort()
        } else {
            drop(runtime)
        }
        eventually(|| records(host.store(), "call").pop());
        assert_eq!(outcomes(&host), json!([["error", true]]));
    }
}

#[test]
fn a_calls_record_names_its_decisions_and_why_it_was_stopped() {
    let host = host(&[(
        "a.cel",
        &format!("event.type == 'tool_result' ? {DENY} : {ALLOW}"),
    )]);
    drop(host.guard(&call("t", json!({})), |_| Ok::<_, String>("done")));
    let ids: Vec<_> = records(host.store(), "decision")
        .iter()
        .map(|record| record.id().to_owned())
        .collect();
    let record = records(host.store(), "call").remove(0);
    assert_eq!(
        (&record.json()["decisions"], &record.json()["reason"]),
        (&json!(ids), &json!("No."))
    );
}
