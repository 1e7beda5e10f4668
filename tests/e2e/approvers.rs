//! Waiting for an approver.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use callward::{Answer, Approval, Cause, Event, Guarded, Store, Turn, Verdict};
use serde_json::json;

use crate::support::*;

type Answered = Result<Answer, Box<dyn Error + Send + Sync>>;

async fn never(_: Approval) -> Answered {
    std::future::pending().await
}

#[tokio::test]
async fn the_approver_sees_the_call_masked_and_the_tool_gets_it_whole() {
    let host = host(&[("a.cel", ASK), ("a.toml", "on = ['tool_call']")]).with_approver(
        async |approval: Approval| {
            assert_eq!(
                approval.data()["arguments"],
                json!({"to": "prod", "token": "[masked]"})
            );
            Ok(Answer::approve().by("op"))
        },
    );
    let event = call("deploy", json!({"to": "prod", "token": TOKEN}));
    let guarded = host
        .guard_async(&event, async |arguments| {
            Ok::<_, String>(arguments["token"] == TOKEN)
        })
        .await;
    assert!(
        matches!(&guarded, Guarded::Success(whole) if whole == true),
        "{guarded:?}"
    );
}

#[test]
fn waiting_uses_no_policys_time() {
    let clock = StillClock::default();
    let scratch = policies(&[
        ("a.cel", ASK),
        ("a.toml", "timeout = '1s'"),
        ("callward.toml", "timeout = '1m'"),
    ]);
    let slow = scratch
        .host_on(&Store::memory().with_clock(clock.clone()))
        .with_approver(move |_| {
            clock.advance(600);
            async { Ok(Answer::reject()) }
        });
    assert_eq!(
        outcome(&slow.settle(&call("t", json!({})))),
        (Verdict::Deny, Cause::Rejected)
    );
}

#[tokio::test]
async fn an_approver_that_fails_is_undelivered_and_the_call_can_ask_again() {
    let host = host(&[("a.cel", ASK)]);
    let event = call("t", json!({}));
    let failing = host.with_approver(async |_| -> Answered { Err("the chat is down".into()) });
    let panicking = host.with_approver(async |_| -> Answered { panic!("the approver broke") });
    for host in [failing, panicking] {
        assert_eq!(
            outcome(&host.settle_async(&event).await),
            (Verdict::Deny, Cause::Undelivered)
        );
        assert!(host.store().approvals().unwrap().is_empty());
    }
    assert_eq!(host.evaluate(&event).result(), Verdict::Ask);
}

#[tokio::test]
async fn waiting_has_a_deadline() {
    let host =
        host(&[("a.cel", ASK), ("callward.toml", "ask_timeout = '50ms'")]).with_approver(never);
    assert_eq!(
        outcome(&host.settle_async(&call("t", json!({}))).await),
        (Verdict::Deny, Cause::ApprovalExpired)
    );
}

#[test]
fn a_call_that_changes_each_time_it_is_approved_does_not_ask_for_ever() {
    let clock = StillClock::default();
    let questions = Arc::new(AtomicUsize::new(0));
    let stamps = policies(&[("a.cel", "{'result': 'ASK', 'data': string(event.time)}")]);
    let host = stamps.host_on(&Store::memory().with_clock(clock.clone()));
    let counted = Arc::clone(&questions);
    let host = host.with_approver(move |_| {
        clock.advance(u64::from(counted.fetch_add(1, Ordering::SeqCst) < 20));
        async { Ok(Answer::approve()) }
    });
    assert_eq!(
        outcome(&host.settle(&Event::request(&turn(), "hello"))),
        (Verdict::Deny, Cause::Undelivered)
    );
    assert_eq!(questions.load(Ordering::SeqCst), 8);
}

#[test]
fn an_answer_from_another_process_ends_the_wait() {
    let scratch = policies(&[("a.cel", ASK)]);
    let host = scratch.host_on(&scratch.store()).with_approver(never);
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| host.settle(&call("t", json!({}))));
        let approval = eventually(|| host.store().approvals().unwrap().pop());
        callward(
            &scratch,
            &format!("approvals approve {} --store store.db", approval.id()),
            "",
        )
        .ok();
        assert_eq!(
            outcome(&waiting.join().unwrap()),
            (Verdict::Allow, Cause::Approved)
        );
    });
}

#[test]
fn an_unattended_turn_never_reaches_the_approver() {
    let host = host(&[("a.cel", ASK)]).with_approver(async |_| Ok(Answer::approve()));
    let event = Event::request(&Turn::unattended("s1").child("worker"), "hello");
    assert_eq!(
        outcome(&host.settle(&event)),
        (Verdict::Deny, Cause::NoApprover)
    );
}
