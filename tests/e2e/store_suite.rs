//! The tests that every kind of store must pass.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Barrier};
use std::time::{Duration, Instant, SystemTime};

use callward::access::{Access, Role};
use callward::{
    Answer, ApprovalStatus, Cause, Clock, Event, Host, Record, RecordFilter, Remember, Store, Turn,
    Verdict,
};
use serde_json::json;

use crate::support::*;

/// Declares a module `$kind` that runs each test on one kind of store.
///
/// `$opener` is evaluated once for each test. It makes a fresh store, and gives a closure that
/// opens that same store each time it is called.
macro_rules! suite {
    ($kind:ident, $opener:expr) => {
        mod $kind {
            suite!($opener;
                a_budget_is_spent_exactly,
                an_approval_is_used_exactly_once,
                ending_or_expiring_a_session_forgets_only_that_session,
                records_are_filtered_paged_and_pruned,
                odd_names_stay_text,
                a_decision_that_loses_a_conflict_is_made_again,
                what_has_expired_goes_by_itself,
                retention_prunes_only_its_own_namespace,
                namespaces_share_no_state_label_or_answer,
                keyed_state_is_listed_reset_and_forgotten,
                an_invitation_signs_in_exactly_once,
                access_ends_when_it_is_revoked_or_expires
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

/// Opens the store of one test.
pub(crate) type Open<'a> = &'a dyn Fn() -> Store;

/// Judges one event many times at once, on several hosts, and returns the causes.
fn race(scratch: &Scratch, open: Open, event: &Event) -> Vec<Cause> {
    const HOSTS: usize = 3;
    const THREADS: usize = 12;
    let hosts: Vec<Host> = (0..HOSTS).map(|_| scratch.host_on(&open())).collect();
    let start = &Barrier::new(THREADS);
    std::thread::scope(|scope| {
        let mut threads = Vec::new();
        for host in hosts.iter().cycle().take(THREADS) {
            threads.push(scope.spawn(move || {
                start.wait();
                host.evaluate(event).cause()
            }));
        }
        let causes = threads.into_iter().map(|thread| thread.join().unwrap());
        causes.collect()
    })
}

fn call_in(session: &str, tool: &str) -> Event {
    Event::tool_call(&Turn::interactive(session), tool, json!({}))
}

fn count(causes: &[Cause], wanted: Cause) -> usize {
    causes.iter().filter(|cause| **cause == wanted).count()
}

pub(crate) fn a_budget_is_spent_exactly(open: Open) {
    let scratch = policies(&[("a.cel", THREE_CALLS)]);
    let causes = race(&scratch, open, &call("t", json!({})));
    assert_eq!(count(&causes, Cause::Default), 3);
    assert_eq!(count(&causes, Cause::Policy), 9);
    assert_eq!(records(&open(), "decision").len(), 12);
}

pub(crate) fn an_approval_is_used_exactly_once(open: Open) {
    let scratch = policies(&[("a.cel", ASK)]);
    let event = call("t", json!({}));
    race(&scratch, open, &event);
    let [approval] = &open().approvals().unwrap()[..] else {
        panic!("not one approval")
    };
    open().answer(approval.id(), &Answer::approve()).unwrap();
    let causes = race(&scratch, open, &event);
    assert_eq!(count(&causes, Cause::Approved), 1);
    assert_eq!(count(&causes, Cause::Policy), 11);
}

pub(crate) fn ending_or_expiring_a_session_forgets_only_that_session(open: Open) {
    let clock = StillClock::default();
    let store = open().with_clock(clock.clone());
    let host = policies(&[
        ("a.cel", THREE_CALLS),
        ("b.cel", ASK),
        ("b.toml", "on = ['request']"),
    ])
    .host_on(&store);
    let allowed = |session| host.evaluate(&call_in(session, "t")).is_allowed();
    for session in ["ended", "idle", "busy"] {
        assert_eq!([session; 4].map(allowed), [true, true, true, false]);
        let id = ask(&host, &Event::request(&Turn::interactive(session), "hello"));
        store
            .answer(&id, &Answer::reject().remember(Remember::Arguments))
            .unwrap();
    }
    store.end_session("ended").unwrap();
    clock.advance(100);
    assert!(!allowed("busy"));
    assert_eq!(store.expire_sessions(Duration::from_secs(50)).unwrap(), 1);
    assert_eq!(["ended", "idle", "busy"].map(allowed), [true, true, false]);
    assert_eq!(store.approvals().unwrap().len(), 1);
    assert_eq!(store.remembered().unwrap().len(), 1);
}

pub(crate) fn records_are_filtered_paged_and_pruned(open: Open) {
    let clock = StillClock::default();
    let store = open().with_clock(clock.clone());
    let host = policies(&[("a.cel", DENY), ("a.toml", "tools = ['/rm']")]).host_on(&store);
    let ids = [("s1", "ls"), ("s2", "rm"), ("s1", "mcp__fs__rm")].map(|(session, name)| {
        clock.advance(10);
        host.evaluate(&call_in(session, name)).id().to_owned()
    });
    let all = RecordFilter::default;
    let second = clock.now() - Duration::from_secs(10);
    // Which of the three decisions a filter finds.
    let found = |filter: RecordFilter| -> Vec<usize> {
        let index_of = |record: &Record| ids.iter().position(|id| id == record.id()).unwrap();
        let records = store.records(&filter).unwrap();
        records.iter().map(index_of).collect()
    };
    assert_eq!(found(all().session("s1")), [0, 2]);
    assert_eq!(found(all().tool("rm")), [1, 2]);
    assert_eq!(found(all().tool("fs/rm")), [2]);
    assert_eq!(found(all().tool("/rm")), [1]);
    assert_eq!(found(all().result(Verdict::Deny)), [1]);
    assert_eq!(found(all().cause(Cause::Policy)), [1]);
    assert_eq!(found(all().id(&ids[1])), [1]);
    assert_eq!(found(all().since(second)), [1, 2]);
    assert_eq!(found(all().until(second)), [0]);
    assert_eq!(found(all().first(2)), [0, 1]);
    assert_eq!(found(all().last(2)), [1, 2]);
    let first_sequence = store.records(&all()).unwrap()[0].sequence();
    assert_eq!(found(all().after(first_sequence)), [1, 2]);
    let last_sequence = store.records(&all()).unwrap()[2].sequence();
    assert_eq!(found(all().before(last_sequence)), [0, 1]);
    assert_eq!(found(all().before(last_sequence).last(1)), [1]);
    assert_eq!(found(all().before(u64::MAX)), [0, 1, 2]);
    let ends = [last_sequence, first_sequence, u64::MAX];
    assert_eq!(found(all().sequences(ends)), [0, 2]);
    assert!(found(all().sequences([])).is_empty());
    assert_eq!(store.prune_records(second).unwrap(), 1);
    assert_eq!(found(all()), [1, 2]);
}

pub(crate) fn odd_names_stay_text(open: Open) {
    let host = policies(&[("a.cel", THREE_CALLS)]).host_on(&open());
    // It does not repeat itself, so a database cannot compress it to fit in an index.
    let long = (0..2000)
        .map(|n| (n * 7919 % 10007).to_string())
        .collect::<String>();
    for session in [
        "'; DROP TABLE entries; --",
        "a",
        "a\0b",
        "a\\0b",
        "%",
        "é",
        &long,
    ] {
        let event = Event::tool_call(
            &Turn::interactive(session),
            session,
            json!({"text": session}),
        );
        assert_eq!(
            [(); 4].map(|()| host.evaluate(&event).cause()),
            [
                Cause::Default,
                Cause::Default,
                Cause::Default,
                Cause::Policy
            ]
        );
        let of_session = RecordFilter::default().session(session);
        assert_eq!(open().records(&of_session).unwrap().len(), 4);
    }
}

/// A clock that spends a call of the budget on another host. It does so after a decision has read
/// the budget, and before that decision commits.
struct Rival {
    host: Host,
    readings: AtomicU64,
    has_spent: Arc<AtomicBool>,
}

impl Clock for Rival {
    fn now(&self) -> SystemTime {
        SystemTime::now()
    }

    /// Only a policy that spins has the clock read this often.
    fn monotonic(&self) -> Instant {
        if self.readings.fetch_add(1, Ordering::SeqCst) == 100 {
            let is_allowed = self.host.evaluate(&call("t", json!({}))).is_allowed();
            self.has_spent.store(is_allowed, Ordering::SeqCst);
        }
        Instant::now()
    }
}

pub(crate) fn a_decision_that_loses_a_conflict_is_made_again(open: Open) {
    let rival = policies(&[("a.cel", THREE_CALLS)]).host_on(&open());
    let event = call("t", json!({}));
    assert!(rival.evaluate(&event).is_allowed());
    assert!(rival.evaluate(&event).is_allowed());

    let has_spent = Arc::<AtomicBool>::default();
    let clock = Rival {
        host: rival,
        readings: 0.into(),
        has_spent: has_spent.clone(),
    };
    let spins = "mode = 'monitor'\nfuel = 50_000_000\ntimeout = '1h'";
    let scratch = policies(&[
        ("a.cel", THREE_CALLS),
        ("b.toml", spins),
        ("callward.toml", "timeout = '1h'"),
    ]);
    let host = scratch
        .with("b.wasm", Guest::evaluating("(loop (br 0))"))
        .host_on(&open().with_clock(clock));
    assert_eq!(judge(&host, &event), (Verdict::Deny, Cause::Policy));
    assert!(has_spent.load(Ordering::SeqCst));
    assert_eq!(records(&open(), "decision").len(), 4);
}

pub(crate) fn what_has_expired_goes_by_itself(open: Open) {
    let clock = StillClock::default();
    let store = open().with_clock(clock.clone());
    let files = [
        ("a.cel", THREE_CALLS),
        ("b.cel", ASK),
        ("b.toml", "on = ['tool_call']"),
        ("callward.toml", "ask_timeout = '10s'"),
    ];
    let host = policies(&files).host_on(&store);
    let [soon, late, refused, remembered, held] =
        ["soon", "late", "refused", "remembered", "held"].map(|name| call(name, json!({})));
    let ids = [&soon, &late, &refused, &remembered].map(|event| ask(&host, event));
    store.answer(&ids[2], &Answer::reject()).unwrap();
    let for_five_seconds = Answer::approve()
        .remember(Remember::Tool)
        .lasting(Duration::from_secs(5));
    store.answer(&ids[3], &for_five_seconds).unwrap();
    assert_eq!(
        host.with_runtime_asking().evaluate(&held).result(),
        Verdict::Ask
    );
    // Lets time pass, and then makes an unrelated decision, which does the upkeep.
    let pass = |seconds| {
        clock.advance(seconds);
        let unrelated = Event::request(&Turn::interactive("other"), "hello");
        assert!(host.evaluate(&unrelated).is_allowed());
    };

    pass(11);
    let approvals = store.approvals().unwrap();
    let listed: Vec<_> = approvals.iter().map(|approval| approval.id()).collect();
    assert_eq!(listed, [&ids[2]]);
    let stub = store.approval(&ids[0]).unwrap().unwrap();
    assert_eq!(stub.status(), ApprovalStatus::Expired);
    assert_eq!(stub.data(), &json!(null));
    assert_eq!(
        [(); 2].map(|()| host.evaluate(&soon).cause()),
        [Cause::ApprovalExpired, Cause::Policy]
    );

    pass(2 * 24 * 3600);
    assert_eq!(store.approval(&ids[1]).unwrap(), None);
    assert!(!host.confirm(&held).unwrap());
    assert_eq!(
        [&late, &refused, &remembered].map(|event| host.evaluate(event).cause()),
        [Cause::Policy, Cause::Rejected, Cause::Policy]
    );
}

pub(crate) fn retention_prunes_only_its_own_namespace(open: Open) {
    let clock = StillClock::default();
    let store = open().with_clock(clock.clone());
    let with = |settings| policies(&[("a.cel", "{}"), ("callward.toml", settings)]).host_on(&store);
    let brief = with("namespace = 'brief'\nretention = '90d'");
    let keeping = with("");
    let decide = |host: &Host| host.evaluate(&call("t", json!({}))).id().to_owned();
    let _old = decide(&brief);
    let kept = decide(&keeping);
    clock.advance(89 * 24 * 3600);
    let recent = decide(&brief);
    assert_eq!(records(&store, "decision").len(), 3);
    clock.advance(2 * 24 * 3600);
    let left = [kept, recent, decide(&keeping), decide(&brief)];
    let decisions = records(&store, "decision");
    assert_eq!(decisions.iter().map(Record::id).collect::<Vec<_>>(), left);
}

pub(crate) fn namespaces_share_no_state_label_or_answer(open: Open) {
    let marks = format!(
        "has(event.context.labels.seen) ? {DENY} :
         {{'result': 'ABSTAIN', 'set_labels': {{'seen': 'yes'}}}}"
    );
    let files = [
        ("count.cel", THREE_CALLS),
        ("count.toml", "state = 'global'\ntools = ['count']"),
        ("label.cel", &marks),
        ("label.toml", "tools = ['label']"),
        ("pay.cel", ASK),
        ("pay.toml", "tools = ['pay']"),
    ];
    for settings in ["", "namespace = 'one'", "namespace = 'two'"] {
        let host = policies(&files)
            .with("callward.toml", settings)
            .host_on(&open());
        let allowed = |name| host.evaluate(&call(name, json!({}))).is_allowed();
        assert_eq!(
            ["count"; 4].map(allowed),
            [true, true, true, false],
            "{settings}"
        );
        assert_eq!(["label"; 2].map(allowed), [true, false], "{settings}");
        let id = ask(&host, &call("pay", json!({})));
        host.store()
            .answer(&id, &Answer::approve().remember(Remember::Tool))
            .unwrap();
        assert_eq!(["pay"; 2].map(allowed), [true; 2], "{settings}");
    }
}

pub(crate) fn keyed_state_is_listed_reset_and_forgotten(open: Open) {
    let clock = StillClock::default();
    let store = open().with_clock(clock.clone());
    let settings = "on = ['tool_call']\nstate_key = '/data/arguments/id'\nstate_ttl = '1h'";
    let host = policies(&[("a.cel", THREE_CALLS), ("a.toml", settings)]).host_on(&store);
    let allowed = |id: &str| {
        let event = call("t", json!({"id": id}));
        (0..5)
            .filter(|_| host.evaluate(&event).is_allowed())
            .count()
    };
    let odd = "%_'\0//#é";
    assert_eq!([allowed("one"), allowed(odd)], [3, 3]);
    assert_eq!(store.states(None, None).unwrap().len(), 2);

    let found = store.states(Some("a"), Some(odd)).unwrap();
    assert_eq!(found[0].values(), Some(&json!({"n": 3})));
    store.reset_states(&found, Some("op")).unwrap();
    assert_eq!(records(&store, "reset")[0].json()["key"], odd);
    assert_eq!([allowed("one"), allowed(odd)], [0, 3]);

    clock.advance(3600);
    store.prune_records(SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!(store.expire_sessions(Duration::ZERO).unwrap(), 0);
    assert_eq!(allowed("one"), 3);
}

const MINUTE: Duration = Duration::from_secs(60);

pub(crate) fn an_invitation_signs_in_exactly_once(open: Open) {
    let store = open();
    let access = Access::of(&store);
    let invitation = access.invite("ana", Role::Read, MINUTE, None).unwrap();
    assert!(access.find(&invitation).unwrap().is_none());

    let rivals: Vec<_> = (0..8).map(|_| Access::of(&open())).collect();
    let start = Barrier::new(rivals.len());
    let sign_in = |rival: &Access| {
        start.wait();
        rival.sign_in(&invitation).unwrap()
    };
    let sign_ins: Vec<_> = std::thread::scope(|scope| {
        let threads = Vec::from_iter(rivals.iter().map(|rival| scope.spawn(|| sign_in(rival))));
        let outcomes = threads.into_iter().map(|thread| thread.join().unwrap());
        outcomes.flatten().collect()
    });
    let [sign_in] = &sign_ins[..] else {
        panic!("{} signed in", sign_ins.len());
    };

    let grant = access.find(&sign_in.token).unwrap().unwrap();
    assert_eq!((grant.name(), grant.role()), ("ana", Role::Read));
    assert!(access.is_key_of(&grant, &sign_in.key).unwrap());
    // No secret stands in for another.
    assert!(!access.is_key_of(&grant, &sign_in.token).unwrap());
    assert!(access.find(&sign_in.key).unwrap().is_none());
    assert!(access.sign_in(&sign_in.token).unwrap().is_none());
    let recorded = records(&store, "access");
    let actions = Vec::from_iter(recorded.iter().map(|record| &record.json()["action"]));
    assert_eq!(actions, ["invite", "sign_in"]);
}

pub(crate) fn access_ends_when_it_is_revoked_or_expires(open: Open) {
    let clock = StillClock::default();
    let store = open().with_clock(clock.clone());
    let access = Access::of(&store);
    let invite = |name| access.invite(name, Role::Answer, MINUTE, None).unwrap();
    let sign_in = |name| access.sign_in(&invite(name)).unwrap().unwrap().token;
    let holds = |token: &String| access.find(token).unwrap().is_some();
    let tokens = ["ana", "ana", "ben", "ben"].map(sign_in);

    let unused = invite("ana");
    assert_eq!(access.revoke("ana", None).unwrap(), 3);
    assert!(access.sign_in(&unused).unwrap().is_none());
    let grant = access.find(&tokens[2]).unwrap().unwrap();
    access.sign_out(&grant).unwrap();
    store.expire_sessions(Duration::ZERO).unwrap();
    assert_eq!(tokens.each_ref().map(holds), [false, false, false, true]);

    let late = invite("cy");
    clock.advance(60);
    assert!(access.sign_in(&late).unwrap().is_none());
    assert!(holds(&tokens[3]));
    clock.advance(30 * 24 * 3600);
    assert!(!holds(&tokens[3]));
    assert!(access.grants().unwrap().is_empty());
}
