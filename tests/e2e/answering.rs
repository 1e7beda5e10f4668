//! Answering from the command line, and the console's own commands. Its pages are tested in a
//! browser, from `.ci/run`.

use std::io::{BufRead, BufReader, Write};

use callward::{Answer, Event, Host, Turn, Verdict};
use serde_json::json;

use crate::support::*;

const ASKS: &str = r#"{"result": "ASK", "rule": "live", "reason": "This is production."}"#;

fn deploy(target: &str) -> Event {
    let turn = Turn::interactive("s1")
        .with_actor("ana")
        .with_agent("lead")
        .with_workspace("/ws/shop")
        .with_cwd("/ws/shop/api")
        .with("harness", json!("codex"));
    Event::tool_call(&turn, "deploy", json!({"to": target}))
}

fn asking() -> (Scratch, Host) {
    let scratch = policies(&[("a.cel", ASKS)]);
    let host = scratch.host_on(&scratch.store());
    (scratch, host)
}

fn approvals(scratch: &Scratch, words: &str, input: &str) -> Ran {
    callward(
        scratch,
        &format!("approvals --store store.db {words}"),
        input,
    )
}

#[test]
fn the_list_says_who_where_why_and_how_long_ago() {
    let (scratch, host) = asking();
    let id = ask(&host, &deploy("eu"));
    ask(&host, &deploy("us"));
    let listed = approvals(&scratch, &format!("list {id:.8} --text"), "").ok();
    let lines: Vec<_> = listed.stdout.lines().collect();
    assert_eq!(lines[0], format!("{id}  pending   s1  deploy  eu"));
    assert!(lines[1].ends_with(" ago, for ana, in /ws/shop, from codex > lead"));
    assert_eq!(lines[2..], ["    This is production. (a:live)"]);
}

#[test]
fn the_start_of_an_id_will_do_if_it_is_of_one_approval() {
    let (scratch, host) = asking();
    let ids = ["eu", "us"].map(|target| ask(&host, &deploy(target)));
    let [first, second] = &ids;
    let run = |words: &str| approvals(&scratch, words, "");
    assert_eq!(run(&format!("show {first:.8}")).column("id"), ids[..1]);
    assert_has(
        &run(&format!("approve {first:.3}")).stderr,
        "at least 4 digits",
    );
    assert_eq!(run(&format!("approve {first:.8} nothing")).status, 1);
    assert_eq!(run("list").column("status"), ["pending", "pending"]);

    let answered = run(&format!("reject {first:.8} {second:.8}")).ok();
    assert_eq!(
        answered.stderr,
        ids.each_ref()
            .map(|id| format!("{id}: Rejected. It was asked by a:live.\n"))
            .concat()
    );

    // The approvals of one call start alike, and a remembered answer outlasts its approval.
    run(&format!("approve {first:.8} --remember arguments")).ok();
    assert!(host.evaluate(&deploy("eu")).is_allowed());
    scratch.write("policies/b.cel", ASKS);
    host.reload();
    let later = ask(&host, &deploy("eu"));
    let refused = run(&format!("approve {later:.8}"));
    assert_eq!(refused.status, 2);
    assert_has(&refused.stderr, "More than one id starts with");
}

#[test]
fn watching_answers_each_question_as_it_comes_and_reverses_no_answer() {
    let (scratch, host) = asking();
    let mut watching = command(&scratch, "approvals watch --store store.db --by op")
        .spawn()
        .unwrap();
    let mut input = watching.stdin.take().unwrap();
    let mut shown = BufReader::new(watching.stdout.take().unwrap()).lines();
    let mut see = |target: &str| {
        let id = ask(&host, &deploy(target));
        assert!(shown.any(|line| line.unwrap().contains(&id)));
        id
    };
    see("once");
    input.write_all(b"what\n\ntool is wrong\nY\r\n").unwrap();
    see("never");
    let long = format!("n Use staging.{}y\n", " ".repeat(9000));
    input.write_all(long.as_bytes()).unwrap();
    see("skipped");
    input.write_all(b"s\n").unwrap();
    let id = see("taken");
    host.store().answer(&id, &Answer::reject()).unwrap();
    input.write_all(b"y\n").unwrap();
    see("always");
    input.write_all(b"arguments\n").unwrap();
    see("last");
    drop(input);

    let output = watching.wait_with_output().unwrap();
    assert!(output.status.success());
    assert_has(&String::from_utf8_lossy(&output.stderr), "answered already");
    let targets = [
        "once", "once", "skipped", "taken", "always", "always", "last",
    ];
    let results = targets.map(|target| host.evaluate(&deploy(target)).result());
    use Verdict::{Allow, Ask, Deny};
    assert_eq!(results, [Allow, Ask, Ask, Deny, Allow, Allow, Ask]);
    assert_eq!(
        host.evaluate(&deploy("never")).reason(),
        Some("Use staging.")
    );
    assert_eq!(records(host.store(), "answer")[0].json()["by"], "op");
}

#[test]
fn watching_answers_no_rule_that_it_has_not_shown() {
    let (scratch, host) = asking();
    let other = policies(&[("b.cel", ASKS)]).host_on(host.store());
    let event = deploy("eu").with_attempt_id("one");
    let id = ask(&host, &event);
    let mut watching = command(&scratch, "approvals watch --store store.db")
        .spawn()
        .unwrap();
    let mut input = watching.stdin.take().unwrap();
    let mut shown = BufReader::new(watching.stdout.take().unwrap()).lines();
    assert!(shown.any(|line| line.unwrap().contains("a:live")));

    assert_eq!(ask(&other, &event), id);
    input.write_all(b"tool\nq\n").unwrap();
    assert!(shown.any(|line| line.unwrap().contains("b:live")));
    let output = watching.wait_with_output().unwrap();
    assert_has(
        &String::from_utf8_lossy(&output.stderr),
        "More rules now ask",
    );
    assert!(records(host.store(), "answer").is_empty());
}

#[test]
fn the_console_refuses_settings_that_are_unsafe_or_cannot_work() {
    let (scratch, _host) = asking();
    let mistakes = [
        ("--listen 0.0.0.0:0", "--public-url"),
        (
            "--listen 127.0.0.1:0 --public-url http://a.example",
            "https://",
        ),
        (
            "--listen 127.0.0.1:0 --public-url https://a.example/b",
            "only a host and a port",
        ),
        (
            "--listen 127.0.0.1:0 --notify hooks.example/hush",
            "--notify must be a URL",
        ),
        (
            "--listen 127.0.0.1:0 --notify http://127.0.0.1:1/hush",
            "at least 24 bytes",
        ),
        ("invite ana", "No console has run on this store"),
        ("invite a\u{202e}na", "invisible character"),
        ("invite ana --for 2d", "up to 24h"),
    ];
    for (words, expected) in mistakes {
        let mut console = command(&scratch, &format!("console --store store.db {words}"));
        let ran = Ran::of(console.env("CALLWARD_NOTIFY_SECRET", "hush"), b"");
        assert_eq!((ran.status, ran.stdout.as_str()), (2, ""), "{words}");
        assert_has(&ran.stderr, expected);
        assert!(!ran.stderr.contains("hush"), "{}", ran.stderr);
    }
    assert_eq!(
        callward(&scratch, "console revoke ana --store store.db", "").status,
        1
    );
}
