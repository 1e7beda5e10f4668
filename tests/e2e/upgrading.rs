//! A store that version 1 wrote is upgraded whole.
//!
//! The fixtures are never made again. `tests/postgres` tests the same for PostgreSQL.

use std::fs;

use callward::{Answer, Cause, Event, Host, Store};
use rusqlite::Connection;
use serde_json::json;

use crate::support::*;

fn version_1() -> Scratch {
    let fixture = repository("tests/fixtures/store-v1/rules");
    let mut scratch = policies(&[]);
    for entry in fs::read_dir(fixture.join("policies")).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_name().unwrap().to_str().unwrap();
        scratch = scratch.with(name, fs::read(&path).unwrap());
    }
    scratch.write("store.db", fs::read(fixture.join("store.db")).unwrap());
    scratch
}

/// Version 1 knew several rules that asked together only by one joined name.
fn assert_whole(host: &Host) {
    let bash = |command| call("Bash", json!({"command": command}));
    let cause = |command| host.evaluate(&bash(command)).cause();
    assert_eq!(records(host.store(), "answer").len(), 3);
    assert_eq!(cause("sudo ls; git push origin"), Cause::Approved);
    assert_eq!(cause("make all; npm publish"), Cause::Rejected);
    // This approval is good for one call.
    assert_eq!(cause("make; reboot"), Cause::Approved);
    assert_eq!(cause("make; reboot"), Cause::Policy);
    assert_eq!(cause("git push"), Cause::Policy);

    let approvals = host.store().approvals().unwrap();
    let pending = approvals
        .iter()
        .find(|approval| approval.data()["arguments"]["command"] == "sudo reboot")
        .unwrap();
    assert_eq!(ask(host, &bash("sudo reboot")), pending.id());
    host.store()
        .answer(pending.id(), &Answer::approve())
        .unwrap();
    assert_eq!(cause("sudo reboot"), Cause::Approved);

    // Two calls have been counted, one of them since this one was held.
    let held: Event = call("deploy", json!({"prod": true})).with_call_id("held");
    assert!(host.confirm(&held).unwrap());
    assert_eq!(
        host.evaluate(&call("deploy", json!({}))).policy(),
        Some("limits")
    );
}

#[test]
fn answers_counts_and_held_updates_still_hold() {
    let scratch = version_1();
    assert_whole(&scratch.host_on(&scratch.store()));
}

#[test]
fn an_upgrade_that_fails_at_its_last_step_leaves_version_1_and_is_done_the_next_time() {
    let scratch = version_1();
    let database = Connection::open(scratch.path("store.db")).unwrap();
    database
        .execute_batch(
            "CREATE TRIGGER t BEFORE INSERT ON meta BEGIN SELECT RAISE(FAIL, 'full'); END",
        )
        .unwrap();
    let error = Store::open(scratch.path("store.db")).unwrap_err();
    assert_has(&error.to_string(), "full");
    assert_eq!(
        database.query_row("PRAGMA user_version", [], |row| row.get(0)),
        Ok(1)
    );
    database.execute_batch("DROP TRIGGER t").unwrap();
    assert_whole(&scratch.host_on(&scratch.store()));
}

#[test]
fn an_upgrade_that_is_killed_at_any_point_loses_nothing() {
    const COPIES: i64 = 60_000;
    let scratch = version_1();
    let open = || Connection::open(scratch.path("store.db")).unwrap();
    let fill = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?1)
        INSERT INTO records (id, time, session, server, tool, json)
        SELECT hex(randomblob(8)), i, 'x', '', '', '{}' FROM n";
    open().execute(fill, [COPIES]).unwrap();
    // Each is killed a little later than the last, until one gets through.
    for delay in (0..).step_by(3) {
        let mut upgrading = command(&scratch, "approvals list --store store.db")
            .spawn()
            .unwrap();
        std::thread::sleep(std::time::Duration::from_millis(delay));
        upgrading.kill().unwrap();
        upgrading.wait().unwrap();
        if open().query_row("PRAGMA user_version", [], |row| row.get(0)) == Ok(2) {
            break;
        }
    }
    let count = "SELECT count(*) FROM records WHERE session = 'x'";
    assert_eq!(open().query_row(count, [], |row| row.get(0)), Ok(COPIES));
    assert_whole(&scratch.host_on(&scratch.store()));
}

#[test]
fn processes_that_start_together_upgrade_once() {
    let scratch = version_1();
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| callward(&scratch, "approvals list --store store.db", "").ok());
        }
    });
    assert_whole(&scratch.host_on(&scratch.store()));
}

/// Version 1 rejected the first two payments, the second for good, and then approved the tool.
#[test]
fn a_no_about_a_long_number_still_holds() {
    let fixture = repository("tests/fixtures/store-v1/long-numbers");
    let scratch = policies(&[]).with(
        "ask.cel",
        fs::read(fixture.join("policies/ask.cel")).unwrap(),
    );
    scratch.write("store.db", fs::read(fixture.join("store.db")).unwrap());
    let host = scratch.host_on(&scratch.store());
    let pay = |last: u8| {
        let data =
            format!(r#"{{"name": "pay", "arguments": {{"to": 1000000000000000000000000{last}}}}}"#);
        let event =
            format!(r#"{{"type": "tool_call", "data": {data}, "context": {{"session": "s"}}}}"#);
        host.evaluate(&Event::from_json(event.as_bytes())).cause()
    };
    assert_eq!(
        [1, 2, 3].map(pay),
        [Cause::Rejected, Cause::Rejected, Cause::Approved]
    );
}
