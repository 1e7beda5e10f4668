//! The SQLite file: who can read it, what is refused, and what every later release must open.

use std::fs;
use std::sync::mpsc;
use std::time::Duration;

use callward::{
    Answer, Cause, Clock, Event, Host, Record, RecordFilter, Store, StoreError, Turn, Verdict,
};
use rusqlite::Connection;
use serde_json::json;

use crate::support::*;

#[cfg(unix)]
#[test]
fn the_files_are_for_their_owner_only() {
    use std::os::unix::fs::MetadataExt;
    let scratch = policies(&[]);
    let _store = scratch.store();
    for name in ["store.db", "store.db-wal", "store.db-shm"] {
        let mode = fs::metadata(scratch.path(name)).unwrap().mode();
        assert_eq!(mode & 0o777, 0o600, "{name}");
    }
}

#[test]
fn a_newer_foreign_or_damaged_file_is_refused_by_name_and_left_untouched() {
    let scratch = policies(&[]);
    drop(scratch.store());
    let good = fs::read(scratch.path("store.db")).unwrap();
    Connection::open(scratch.write("newer.db", &good))
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    Connection::open(scratch.path("foreign.db"))
        .unwrap()
        .execute_batch("CREATE TABLE t (a)")
        .unwrap();
    scratch.write(
        "text.db",
        "not a database, though long enough to have been the header of one",
    );
    scratch.write("short.db", &good[..good.len() / 2]);
    scratch.write(
        "holed.db",
        [&good[..4096], &vec![0x55; good.len() - 4096]].concat(),
    );

    for name in ["newer.db", "foreign.db", "text.db", "short.db", "holed.db"] {
        let before = fs::read(scratch.path(name)).unwrap();
        let error = Store::open(scratch.path(name)).unwrap_err();
        assert_has(&error.to_string(), name);
        assert_eq!(
            matches!(error, StoreError::Damaged { .. }),
            name != "newer.db",
            "{error}"
        );
        assert!(
            fs::read(scratch.path(name)).unwrap() == before,
            "{name} was changed"
        );
    }
}

#[test]
fn a_decision_that_cannot_be_recorded_is_denied_and_changes_no_state() {
    let scratch = policies(&[("a.cel", THREE_CALLS), ("callward.toml", "timeout = '1s'")]);
    let host = scratch.host_on(&scratch.store());
    let event = call("t", json!({}));
    let other = Connection::open(scratch.path("store.db")).unwrap();
    let faults = [
        ("BEGIN EXCLUSIVE", "ROLLBACK"),
        (
            "CREATE TRIGGER t BEFORE INSERT ON records BEGIN SELECT RAISE(FAIL, 'full'); END",
            "DROP TRIGGER t",
        ),
    ];
    for (fault, repair) in faults {
        other.execute_batch(fault).unwrap();
        assert_eq!(
            judge(&host, &event),
            (Verdict::Deny, Cause::StoreUnavailable)
        );
        other.execute_batch(repair).unwrap();
    }
    assert_eq!(
        [(); 4].map(|()| host.evaluate(&event).is_allowed()),
        [true, true, true, false]
    );
}

#[test]
fn a_decision_does_not_wait_for_the_store_past_its_own_deadline() {
    let scratch = policies(&[("a.cel", ALLOW), ("callward.toml", "timeout = '200ms'")]);
    let host = scratch.host_on(&scratch.store());
    let other = Connection::open(scratch.path("store.db")).unwrap();
    other.execute_batch("BEGIN EXCLUSIVE").unwrap();
    let (decided, wait) = mpsc::channel::<()>();
    // The lock goes once the decision is made, or else well before the store's own timeout.
    let holder = std::thread::spawn(move || {
        let _ = wait.recv_timeout(Duration::from_secs(6));
        drop(other);
    });
    assert_eq!(host.evaluate(&call("t", json!({}))).result(), Verdict::Deny);
    drop(decided);
    holder.join().unwrap();
}

#[test]
fn processes_that_start_together_share_one_budget() {
    let scratch = policies(&[("a.cel", THREE_CALLS)]);
    let event = r#"{"type": "tool_call", "data": {"name": "t"}, "context": {"session": "s1"}}"#;
    let mut causes = std::thread::scope(|scope| {
        let run = || {
            callward(&scratch, "eval --policies policies --store store.db", event).column("cause")
        };
        [(); 6]
            .map(|()| scope.spawn(run))
            .map(|thread| thread.join().unwrap())
            .concat()
    });
    causes.sort();
    assert_eq!(
        causes,
        [
            "default", "default", "default", "policy", "policy", "policy"
        ]
    );
}

/// The fixture is never made again: it is what version 1 wrote.
#[test]
fn a_store_of_version_1_opens_whole() {
    let scratch = policies(&[]);
    let fixture = repository("tests/fixtures/store-v1");
    scratch.write("store.db", fs::read(fixture.join("store.db")).unwrap());
    let store = scratch.store();
    assert_eq!(records(&store, "decision").len(), 8);
    assert_eq!(records(&store, "answer").len(), 4);
    let pending = store.approvals().unwrap().remove(0);

    let host = Host::builder(fixture.join("policies"))
        .cache_dir(cache())
        .store(store)
        .load()
        .unwrap();
    let decide = |session, name, id| {
        let arguments = json!({"command": "git push", "n": [1, -2, 0.5, null, true]});
        let turn = Turn::interactive(session).with_actor("op");
        host.evaluate(&Event::tool_call(&turn, name, arguments).with_call_id(id))
    };
    assert_eq!(decide("s1", "count", "c1").reason(), Some("2 marked"));
    assert_eq!(
        decide("s1", "pending", "c1").approval().unwrap().id(),
        pending.id()
    );
    assert_eq!(decide("s1", "Bash", "c1").reason(), Some("Approved by op."));
    assert_eq!(decide("s1", "rejected", "c1").reason(), Some("Not this."));
    assert_eq!(decide("s2", "always", "c2").cause(), Cause::Approved);
    assert_eq!(decide("s1", "never", "c2").cause(), Cause::Rejected);
}

#[test]
fn state_that_cannot_be_read_denies_even_where_the_policy_fails_open() {
    let counts = "{'result': 'ALLOW', 'reason': string(event.session_state.?n.orValue(0)),
        'state_updates': [{'key': 'n', 'action': 'increment', 'value': 1}]}";
    let scratch = policies(&[("a.cel", counts), ("a.toml", "fail_open = ['response']")]);
    let host = scratch.host_on(&scratch.store());
    let event = Event::response(&turn(), "bye");
    assert!(host.evaluate(&event).is_allowed());
    Connection::open(scratch.path("store.db"))
        .unwrap()
        .execute("UPDATE entries SET json = '{'", [])
        .unwrap();
    assert_eq!(
        judge(&host, &event),
        (Verdict::Deny, Cause::StoreUnavailable)
    );
}

/// An entry is named by the start of a call's digest, which two calls can share.
#[test]
fn an_approval_that_shares_an_entry_with_another_call_neither_covers_it_nor_goes_with_it() {
    let scratch = policies(&[("a.cel", ASK)]);
    let host = scratch.host_on(&scratch.store());
    let [first, second] = ["t", "u"].map(|name| call(name, json!({})));
    let approved = ask(&host, &first);
    let pending = ask(&host, &second);
    host.store().answer(&approved, &Answer::approve()).unwrap();
    let join = "UPDATE entries SET json =
        (SELECT json_group_array(json(value)) FROM entries, json_each(entries.json))";
    Connection::open(scratch.path("store.db"))
        .unwrap()
        .execute(&format!("{join} WHERE json LIKE '%{pending}%'"), [])
        .unwrap();
    assert_eq!(ask(&host, &second), pending);
    host.store().answer(&pending, &Answer::approve()).unwrap();
    assert!(host.evaluate(&second).is_allowed());
    assert_eq!(host.store().approvals().unwrap().len(), 2);
}

#[test]
fn a_reserved_key_that_is_stored_already_is_read_as_it_is_and_a_bad_row_hides_no_other() {
    let scratch = policies(&[("a.cel", ASK)]);
    let host = scratch.host_on(&scratch.store());
    for name in ["odd", "broken", "good"] {
        ask(&host, &call(name, json!({"env": {name: "\"staging\""}})));
    }
    let database = Connection::open(scratch.path("store.db")).unwrap();
    for table in ["records", "entries"] {
        let rename = r#"replace(json, '"odd":', '"$serde_json::private::RawValue":')"#;
        database
            .execute(&format!("UPDATE {table} SET json = {rename}"), [])
            .unwrap();
        database
            .execute(
                &format!("UPDATE {table} SET json = '{{' WHERE json LIKE '%broken%'"),
                [],
            )
            .unwrap();
    }

    let odd = json!({"env": {"$serde_json::private::RawValue": "\"staging\""}});
    let log = host.store().records(&RecordFilter::default()).unwrap();
    assert_eq!(
        log.iter().map(Record::kind).collect::<Vec<_>>(),
        ["decision", "unreadable", "decision"]
    );
    assert_eq!(log[0].json()["data"]["arguments"], odd);
    let approvals = host.store().approvals().unwrap();
    assert_eq!(approvals.len(), 2);
    assert!(
        approvals
            .iter()
            .any(|approval| approval.data()["arguments"] == odd)
    );
    assert_has(
        &callward(&scratch, "log --store store.db --text", "")
            .ok()
            .stdout,
        "record number 2 is damaged",
    );
    for words in ["log stats", "replay", "approvals list"] {
        callward(&scratch, &format!("{words} --store store.db"), "").ok();
    }
}

#[test]
fn pruning_leaves_nothing_of_a_record_or_an_expired_question_and_shrinks_the_file() {
    let scratch = policies(&[("a.cel", ASK)]);
    let clock = StillClock::default();
    let host = scratch.host_on(&scratch.store().with_clock(clock.clone()));
    let text = format!("marker {}", "x".repeat(5000));
    for number in 0..300 {
        ask(&host, &call("t", json!({"n": number, "text": text})));
    }
    clock.advance(2 * 24 * 3600);
    assert_eq!(host.store().prune_records(clock.now()).unwrap(), 300);
    // Another process reads them, since closing a file drops this one's locks on it.
    let mut cat = std::process::Command::new("cat");
    let bytes = cat
        .args(["store.db", "store.db-wal"].map(|name| scratch.path(name)))
        .output()
        .unwrap()
        .stdout;
    assert!(!String::from_utf8_lossy(&bytes).contains("marker"));
    assert!((1..200_000).contains(&bytes.len()), "{}", bytes.len());
}

#[test]
fn a_backup_or_a_dump_is_a_whole_store_that_readers_do_not_lock() {
    let scratch = policies(&[("a.cel", THREE_CALLS)]);
    let event = call("t", json!({}));
    let host = scratch.host_on(&scratch.store());
    assert!(host.evaluate(&event).is_allowed());
    drop(host);
    let original = Connection::open(scratch.path("store.db")).unwrap();
    for (name, change) in [
        ("backup.db", ""),
        (
            "dump.db",
            "PRAGMA application_id = 0; PRAGMA user_version = 0",
        ),
    ] {
        original
            .execute("VACUUM INTO ?1", [scratch.path(name).to_str()])
            .unwrap();
        let reader = Connection::open(scratch.path(name)).unwrap();
        reader.execute_batch(change).unwrap();
        let host = scratch.host_on(&Store::open(scratch.path(name)).unwrap());
        reader
            .execute_batch("BEGIN; SELECT count(*) FROM records")
            .unwrap();
        assert_eq!(
            [(); 3].map(|()| host.evaluate(&event).cause()),
            [Cause::Default, Cause::Default, Cause::Policy]
        );
    }
}

#[test]
fn commits_that_share_a_transaction_keep_their_own_outcomes() {
    let scratch = policies(&[("a.cel", THREE_CALLS)]);
    let host = scratch.host_on(&scratch.store());
    let call_in = |session: &str| Event::tool_call(&Turn::interactive(session), "t", json!({}));
    // The file refuses one session's records, and keeps every thread waiting for a while.
    let other = Connection::open(scratch.path("store.db")).unwrap();
    let refusal = "CREATE TRIGGER refusal BEFORE INSERT ON records WHEN new.session = 'refused'
        BEGIN SELECT RAISE(ABORT, 'not this one'); END; BEGIN IMMEDIATE";
    other.execute_batch(refusal).unwrap();
    let sessions = [
        "shared", "refused", "own", "shared", "shared", "shared", "shared",
    ];
    let outcomes = std::thread::scope(|scope| {
        let threads = sessions.map(|session| {
            let (host, event) = (&host, call_in(session));
            scope.spawn(move || (session, judge(host, &event)))
        });
        std::thread::sleep(std::time::Duration::from_millis(300));
        other.execute_batch("COMMIT").unwrap();
        threads.map(|thread| thread.join().unwrap())
    });
    let count = |session, outcome| {
        outcomes
            .iter()
            .filter(|it| **it == (session, outcome))
            .count()
    };
    assert_eq!(
        count("refused", (Verdict::Deny, Cause::StoreUnavailable)),
        1
    );
    assert_eq!(count("own", (Verdict::Allow, Cause::Default)), 1);
    assert_eq!(count("shared", (Verdict::Allow, Cause::Default)), 3);
    assert_eq!(count("shared", (Verdict::Deny, Cause::Policy)), 2);
    assert_eq!(records(host.store(), "decision").len(), 6);
}
