//! The five faults of other runtimes that callward exists to rule out. `host/examples` has a
//! program for each.

use std::fs;

use callward::{Answer, Cause, Event, Guarded, Remember, Store, StoreError, Turn, Verdict};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_background_call_gets_the_real_verdict_after_its_turn_has_ended() {
    let policy = format!(
        "event.context.turn == 't1' && event.context.background && event.target == 'read' ? {ALLOW} : {DENY}"
    );
    let host = host(&[("a.cel", &policy)]);
    let turn = turn().with_id("t1");
    let (ended, has_ended) = tokio::sync::oneshot::channel();
    let background = turn.background();
    let task = tokio::spawn(async move {
        has_ended.await.unwrap();
        let [read, erase] =
            ["read", "erase"].map(|name| Event::tool_call(&background, name, json!({})));
        [
            outcome(&host.evaluate_async(&read).await),
            outcome(&host.evaluate_async(&erase).await),
        ]
    });
    drop(turn);
    ended.send(()).unwrap();
    assert_eq!(
        task.await.unwrap(),
        [
            (Verdict::Allow, Cause::Policy),
            (Verdict::Deny, Cause::Policy)
        ]
    );
}

#[test]
fn a_policy_that_can_deny_does_not_break_sub_agent_dispatch() {
    let host = host(&[(
        "allowlist.cel",
        &format!("event.target in ['sys_session_send', 'read'] ? {ALLOW} : {DENY}"),
    )]);
    let lead = turn().with_agent("lead");
    let dispatched = host.guard(
        &Event::tool_call(&lead, "sys_session_send", json!({})),
        |_| {
            let verdict = |name| {
                host.evaluate(&Event::tool_call(&lead.child("worker"), name, json!({})))
                    .result()
            };
            Ok::<_, String>(json!([verdict("read"), verdict("erase")]))
        },
    );
    assert!(
        matches!(dispatched, Guarded::Success(verdicts) if verdicts == json!(["ALLOW", "DENY"]))
    );
}

#[tokio::test]
async fn a_delegated_write_is_gated_before_its_effect_and_a_late_one_keeps_its_own_record() {
    let scratch = policies(&[(
        "a.cel",
        &format!(
            "event.type == 'tool_call' && event.data.arguments.path.endsWith('.env') ? {DENY} : {{}}"
        ),
    )]);
    let host = scratch.host();
    let worker = turn().child("worker");
    let write = |id: &'static str, wait: Option<tokio::sync::oneshot::Receiver<()>>| {
        let call =
            Event::tool_call(&worker, "save", json!({"path": scratch.path(id)})).with_call_id(id);
        host.guard_async(&call, move |arguments| async move {
            if let Some(wait) = wait {
                wait.await.unwrap();
            }
            std::fs::write(arguments["path"].as_str().unwrap(), id).map(|()| id)
        })
    };
    let (release, wait) = tokio::sync::oneshot::channel();
    let late = tokio::spawn(write("late", Some(wait)));
    assert!(matches!(write(".env", None).await, Guarded::Blocked(_)));
    assert!(matches!(write("prompt", None).await, Guarded::Success(_)));
    drop(worker);
    release.send(()).unwrap();
    assert!(matches!(late.await.unwrap(), Guarded::Success(_)));

    assert!(!scratch.path(".env").exists());
    assert_eq!(fs::read_to_string(scratch.path("late")).unwrap(), "late");
    let calls: Vec<_> = records(host.store(), "call")
        .iter()
        .map(|call| json!([call.call_id(), call.json()["outcome"]]))
        .collect();
    assert_eq!(
        json!(calls),
        json!([
            [".env", "blocked"],
            ["prompt", "success"],
            ["late", "success"]
        ])
    );
    let results: Vec<_> = records(host.store(), "decision")
        .into_iter()
        .filter(|r| r.json()["type"] == "tool_result")
        .collect();
    assert_eq!(results.len(), 2);
    for result in results {
        assert_eq!(result.json()["data"]["result"], result.call_id().unwrap());
        assert_eq!(
            result.json()["request_data"]["arguments"]["path"],
            json!(scratch.path(result.call_id().unwrap()))
        );
    }
}

#[test]
fn an_unattended_turn_never_hangs_and_gate_and_tool_read_the_same_arguments() {
    let jobs = format!(
        "event.type != 'tool_call' ? {{}} : event.target == 'start_job' ? {ASK} :
         event.data.arguments.job_id.startsWith(event.context.session + '/') ? {ALLOW} : {DENY}"
    );
    let catalogue = "[tools.check_job]\narguments = { job_id = 'string', cancel = 'bool' }";
    let host = host(&[("jobs.cel", &jobs), ("callward.toml", catalogue)]);
    let call = |name, arguments| Event::tool_call(&Turn::unattended("s1"), name, arguments);

    assert_eq!(
        judge(&host, &call("start_job", json!({}))),
        (Verdict::Deny, Cause::NoApprover)
    );
    assert!(host.store().approvals().unwrap().is_empty());
    assert_eq!(
        judge(&host, &call("check_job", json!({"JobId": "s2/1"}))),
        (Verdict::Deny, Cause::Policy)
    );
    let seen = host.guard(
        &call("check_job", json!({"JobId": "s1/1", "Cancel": "true"})),
        Ok::<_, String>,
    );
    assert!(
        matches!(seen, Guarded::Success(arguments) if arguments == json!({"job_id": "s1/1", "cancel": true}))
    );
}

#[test]
fn an_answer_about_one_call_beats_always_and_newer_state_is_refused() {
    let scratch = policies(&[("a.cel", ASK)]);
    let cases = [
        (Answer::approve(), Answer::reject(), true),
        (Answer::reject(), Answer::approve(), false),
    ];
    for (number, (always, once, others_allowed)) in cases.into_iter().enumerate() {
        for always_first in [true, false] {
            let turn = Turn::interactive(&format!("{number} {always_first}"));
            let [first, second, third] =
                ["1", "2", "3"].map(|id| Event::tool_call(&turn, "t", json!({})).with_call_id(id));
            let host = scratch.host_on(&scratch.store());
            let mut answers = [
                (ask(&host, &first), always.clone().remember(Remember::Tool)),
                (ask(&host, &second), once.clone()),
            ];
            answers.rotate_left(usize::from(!always_first));
            for (id, answer) in &answers {
                host.store().answer(id, answer).unwrap();
            }
            drop(host);

            let reopened = scratch.host_on(&scratch.store());
            let allowed = [second, third].map(|event| reopened.evaluate(&event).is_allowed());
            assert_eq!(allowed, [!others_allowed, others_allowed]);
        }
    }
    rusqlite::Connection::open(scratch.path("store.db"))
        .unwrap()
        .pragma_update(None, "user_version", 3)
        .unwrap();
    assert!(matches!(
        Store::open(scratch.path("store.db")),
        Err(StoreError::Newer { version: 3, .. })
    ));
}
