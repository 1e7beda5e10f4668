//! One suite for every kind of store.

use std::time::Duration;

use callward::{Answer, Cause, Clock, Event, Host, RecordFilter, Remember, Store, Turn, Verdict};
use serde_json::json;

use crate::support::*;

/// Runs the suite on the store that `$open` makes of a scratch folder. Opening twice must reach the same store.
macro_rules! suite {
    ($kind:ident, $opener:expr) => {
        mod $kind {
            suite!($opener;
                a_budget_is_spent_exactly,
                an_approval_is_used_exactly_once,
                ending_or_expiring_a_session_forgets_only_that_session,
                records_are_filtered_paged_and_pruned,
                odd_names_stay_text
            );
        }
    };
    ($opener:expr; $($test:ident),*) => {
        $(#[test]
        fn $test() {
            $crate::store_suite::$test(&$opener);
        })*
    };
}

pub(crate) type Open<'a> = &'a dyn Fn() -> Store;

/// Judges one event many times at once, on several hosts, and returns the causes.
fn race(scratch: &Scratch, open: Open, event: &Event) -> Vec<Cause> {
    let hosts: Vec<Host> = (0..3).map(|_| scratch.host_on(&open())).collect();
    std::thread::scope(|scope| {
        let threads: Vec<_> =
            hosts.iter().cycle().take(12).map(|host| scope.spawn(|| host.evaluate(event).cause())).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

fn count(causes: &[Cause], wanted: Cause) -> usize {
    causes.iter().filter(|cause| **cause == wanted).count()
}

pub(crate) fn a_budget_is_spent_exactly(open: Open) {
    let causes = race(&policies(&[("a.cel", THREE_CALLS)]), open, &call("t", json!({})));
    assert_eq!((count(&causes, Cause::Default), count(&causes, Cause::Policy)), (3, 9));
    assert_eq!(records(&open(), "decision").len(), 12);
}

pub(crate) fn an_approval_is_used_exactly_once(open: Open) {
    let (scratch, event) = (policies(&[("a.cel", ASK)]), call("t", json!({})));
    race(&scratch, open, &event);
    let [approval] = &open().approvals().unwrap()[..] else { panic!("not one approval") };
    open().answer(approval.id(), &Answer::approve()).unwrap();
    let causes = race(&scratch, open, &event);
    assert_eq!((count(&causes, Cause::Approved), count(&causes, Cause::Policy)), (1, 11));
}

pub(crate) fn ending_or_expiring_a_session_forgets_only_that_session(open: Open) {
    let clock = StillClock::default();
    let store = open().with_clock(clock.clone());
    let host = policies(&[("a.cel", THREE_CALLS), ("b.cel", ASK), ("b.toml", "on = ['request']")]).host_on(&store);
    let allowed = |session| host.evaluate(&Event::tool_call(&Turn::interactive(session), "t", json!({}))).is_allowed();
    for session in ["ended", "idle", "busy"] {
        assert_eq!([session; 4].map(allowed), [true, true, true, false]);
        let id = ask(&host, &Event::request(&Turn::interactive(session), "hello"));
        store.answer(&id, &Answer::reject().remember(Remember::Arguments)).unwrap();
    }
    store.end_session("ended").unwrap();
    clock.advance(100);
    assert!(!allowed("busy"));
    assert_eq!(store.expire_sessions(Duration::from_secs(50)).unwrap(), 1);
    assert_eq!(["ended", "idle", "busy"].map(allowed), [true, true, false]);
    assert_eq!((store.approvals().unwrap().len(), store.remembered().unwrap().len()), (1, 1));
}

pub(crate) fn records_are_filtered_paged_and_pruned(open: Open) {
    let clock = StillClock::default();
    let store = open().with_clock(clock.clone());
    let host = policies(&[("a.cel", DENY), ("a.toml", "tools = ['/rm']")]).host_on(&store);
    let ids = [("s1", "ls"), ("s2", "rm"), ("s1", "mcp__fs__rm")].map(|(session, name)| {
        clock.advance(10);
        host.evaluate(&Event::tool_call(&Turn::interactive(session), name, json!({}))).id().to_owned()
    });
    let (all, second) = (RecordFilter::default, clock.now() - Duration::from_secs(10));
    let found = |filter: RecordFilter| -> Vec<usize> {
        store
            .records(&filter)
            .unwrap()
            .iter()
            .map(|record| ids.iter().position(|id| id == record.id()).unwrap())
            .collect()
    };
    assert_eq!(found(all().session("s1")), [0, 2]);
    assert_eq!(
        [found(all().tool("rm")), found(all().tool("fs/rm")), found(all().tool("/rm"))],
        [vec![1, 2], vec![2], vec![1]]
    );
    assert_eq!(
        [found(all().result(Verdict::Deny)), found(all().cause(Cause::Policy)), found(all().id(&ids[1]))],
        [[1]; 3]
    );
    assert_eq!([found(all().since(second)), found(all().until(second))], [vec![1, 2], vec![0]]);
    assert_eq!([found(all().first(2)), found(all().last(2))], [[0, 1], [1, 2]]);
    assert_eq!(found(all().after(store.records(&all()).unwrap()[0].sequence())), [1, 2]);
    assert_eq!(store.prune_records(second).unwrap(), 1);
    assert_eq!(found(all()), [1, 2]);
}

pub(crate) fn odd_names_stay_text(open: Open) {
    let host = policies(&[("a.cel", THREE_CALLS)]).host_on(&open());
    let long = (0..2000).map(|n| (n * 7919 % 10007).to_string()).collect::<String>();
    for session in ["'; DROP TABLE entries; --", "a", "a\0b", "a\\0b", "%", "é", &long] {
        let event = Event::tool_call(&Turn::interactive(session), session, json!({"text": session}));
        assert_eq!(
            [(); 4].map(|()| host.evaluate(&event).cause()),
            [Cause::Default, Cause::Default, Cause::Default, Cause::Policy]
        );
        assert_eq!(open().records(&RecordFilter::default().session(session)).unwrap().len(), 4);
    }
}
