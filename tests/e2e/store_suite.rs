//! One suite for every kind of store.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Barrier};
use std::time::{Duration, Instant, SystemTime};

use callward::{
    Answer, ApprovalStatus, Cause, Clock, Event, Host, RecordFilter, Remember, Store, Turn, Verdict,
};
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
                odd_names_stay_text,
                a_decision_that_loses_a_conflict_is_made_again,
                what_has_expired_goes_by_itself,
                retention_prunes_only_its_own_namespace,
                namespaces_share_no_state_label_or_answer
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
    let together = &Barrier::new(12);
    std::thread::scope(|scope| {
        let racer =
            |host| scope.spawn(move || (together.wait(), Host::evaluate(host, event).cause()).1);
        let threads: Vec<_> = hosts.iter().cycle().take(12).map(racer).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    })
}

fn count(causes: &[Cause], wanted: Cause) -> usize {
    causes.iter().filter(|cause| **cause == wanted).count()
}

pub(crate) fn a_budget_is_spent_exactly(open: Open) {
    let causes = race(
        &policies(&[("a.cel", THREE_CALLS)]),
        open,
        &call("t", json!({})),
    );
    assert_eq!(
        (
            count(&causes, Cause::Default),
            count(&causes, Cause::Policy)
        ),
        (3, 9)
    );
    assert_eq!(records(&open(), "decision").len(), 12);
}

pub(crate) fn an_approval_is_used_exactly_once(open: Open) {
    let (scratch, event) = (policies(&[("a.cel", ASK)]), call("t", json!({})));
    race(&scratch, open, &event);
    let [approval] = &open().approvals().unwrap()[..] else {
        panic!("not one approval")
    };
    open().answer(approval.id(), &Answer::approve()).unwrap();
    let causes = race(&scratch, open, &event);
    assert_eq!(
        (
            count(&causes, Cause::Approved),
            count(&causes, Cause::Policy)
        ),
        (1, 11)
    );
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
    let allowed = |session| {
        host.evaluate(&Event::tool_call(
            &Turn::interactive(session),
            "t",
            json!({}),
        ))
        .is_allowed()
    };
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
    assert_eq!(
        (
            store.approvals().unwrap().len(),
            store.remembered().unwrap().len()
        ),
        (1, 1)
    );
}

pub(crate) fn records_are_filtered_paged_and_pruned(open: Open) {
    let clock = StillClock::default();
    let store = open().with_clock(clock.clone());
    let host = policies(&[("a.cel", DENY), ("a.toml", "tools = ['/rm']")]).host_on(&store);
    let ids = [("s1", "ls"), ("s2", "rm"), ("s1", "mcp__fs__rm")].map(|(session, name)| {
        clock.advance(10);
        host.evaluate(&Event::tool_call(
            &Turn::interactive(session),
            name,
            json!({}),
        ))
        .id()
        .to_owned()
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
        [
            found(all().tool("rm")),
            found(all().tool("fs/rm")),
            found(all().tool("/rm"))
        ],
        [vec![1, 2], vec![2], vec![1]]
    );
    assert_eq!(
        [
            found(all().result(Verdict::Deny)),
            found(all().cause(Cause::Policy)),
            found(all().id(&ids[1]))
        ],
        [[1]; 3]
    );
    assert_eq!(
        [found(all().since(second)), found(all().until(second))],
        [vec![1, 2], vec![0]]
    );
    assert_eq!(
        [found(all().first(2)), found(all().last(2))],
        [[0, 1], [1, 2]]
    );
    assert_eq!(
        found(all().after(store.records(&all()).unwrap()[0].sequence())),
        [1, 2]
    );
    assert_eq!(store.prune_records(second).unwrap(), 1);
    assert_eq!(found(all()), [1, 2]);
}

pub(crate) fn odd_names_stay_text(open: Open) {
    let host = policies(&[("a.cel", THREE_CALLS)]).host_on(&open());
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
        assert_eq!(
            open()
                .records(&RecordFilter::default().session(session))
                .unwrap()
                .len(),
            4
        );
    }
}

/// A clock that spends a call of the budget on another host, after a decision has read it and before that commits.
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
            self.has_spent.store(
                self.host.evaluate(&call("t", json!({}))).is_allowed(),
                Ordering::SeqCst,
            );
        }
        Instant::now()
    }
}

pub(crate) fn a_decision_that_loses_a_conflict_is_made_again(open: Open) {
    let rival = policies(&[("a.cel", THREE_CALLS)]).host_on(&open());
    let event = call("t", json!({}));
    assert!(rival.evaluate(&event).is_allowed() && rival.evaluate(&event).is_allowed());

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
    store
        .answer(
            &ids[3],
            &Answer::approve()
                .remember(Remember::Tool)
                .lasting(Duration::from_secs(5)),
        )
        .unwrap();
    assert_eq!(
        host.with_runtime_asking().evaluate(&held).result(),
        Verdict::Ask
    );
    let pass = |seconds| {
        clock.advance(seconds);
        assert!(
            host.evaluate(&Event::request(&Turn::interactive("other"), "hello"))
                .is_allowed()
        );
    };

    pass(11);
    assert_eq!(
        store
            .approvals()
            .unwrap()
            .iter()
            .map(|approval| approval.id())
            .collect::<Vec<_>>(),
        [&ids[2]]
    );
    let stub = store.approval(&ids[0]).unwrap().unwrap();
    assert_eq!(
        (stub.status(), stub.data()),
        (ApprovalStatus::Expired, &json!(null))
    );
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
    let (brief, keeping) = (with("namespace = 'brief'\nretention = '90d'"), with(""));
    let decide = |host: &Host| host.evaluate(&call("t", json!({}))).id().to_owned();
    let (_old, kept) = (decide(&brief), decide(&keeping));
    clock.advance(89 * 24 * 3600);
    let recent = decide(&brief);
    assert_eq!(records(&store, "decision").len(), 3);
    clock.advance(2 * 24 * 3600);
    let left = [kept, recent, decide(&keeping), decide(&brief)];
    assert_eq!(
        records(&store, "decision")
            .iter()
            .map(|record| record.id())
            .collect::<Vec<_>>(),
        left
    );
}

pub(crate) fn namespaces_share_no_state_label_or_answer(open: Open) {
    let marks = format!(
        "has(event.context.labels.seen) ? {DENY} : {{'result': 'ABSTAIN', 'set_labels': {{'seen': 'yes'}}}}"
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
