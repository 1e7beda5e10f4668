//! `eval`, `check`, `approvals`, `log` and `sessions`, and the files that the command finds.

use std::io::{BufRead, BufReader, Write};

use serde_json::json;

use crate::support::*;

const EVAL: &str = "eval --policies policies";
const STORED: &str = "eval --policies policies --store store.db";
const HELLO: &str = r#"{"type": "request", "data": "héllo"}"#;
const DEPLOY: &str =
    r#"{"type": "tool_call", "data": {"name": "deploy"}, "context": {"session": "s1"}}"#;

#[test]
fn the_samples_get_all_three_results() {
    let mut command = command(
        &policies(&[]),
        "eval --policies policies/starter policies/sample-events.jsonl",
    );
    let results = Ran::of(command.current_dir(repository("")), b"").column("result");
    for result in ["ALLOW", "ASK", "DENY"] {
        assert!(results.iter().any(|got| got == result), "{results:?}");
    }
}

#[test]
fn a_decision_names_the_revision_of_its_folder() {
    let scratch = policies(&[("a.cel", ALLOW)]);
    assert_eq!(
        callward(&scratch, EVAL, HELLO).column("revision"),
        [scratch.host().revision().to_string()]
    );
}

#[test]
fn events_are_read_in_any_layout_and_encoding() {
    let scratch = policies(&[(
        "a.cel",
        &format!("event.data == 'héllo' ? {ALLOW} : {DENY}"),
    )]);
    let hello: serde_json::Value = serde_json::from_str(HELLO).unwrap();
    let pretty = format!("{hello:#}");
    let marked = format!("\u{feff}{HELLO}\r\n\r\n{HELLO}\r\n");
    let inputs = [
        format!("{pretty}\n{pretty}").into_bytes(),
        format!("[\n{pretty},\n{HELLO}]\n").into_bytes(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.into_bytes(),
    ];
    for input in inputs {
        assert_eq!(
            callward(&scratch, EVAL, input).column("result"),
            ["ALLOW", "ALLOW"]
        );
    }
}

#[test]
fn one_bad_line_costs_only_that_line() {
    let scratch = policies(&[("a.cel", ALLOW)]);
    for bad in [
        &b"oops"[..],
        br#"{"type": "request", "data": "#,
        br#"{"type": "req"#,
        b"{\"data\": \"\xff\"}",
    ] {
        let input = [HELLO.as_bytes(), bad, HELLO.as_bytes()].join(&b'\n');
        assert_eq!(
            callward(&scratch, EVAL, input).column("cause"),
            ["policy", "invalid_event", "policy"]
        );
    }
}

#[test]
fn each_decision_comes_at_once_and_a_closed_pipe_ends_quietly() {
    let scratch = policies(&[("a.cel", ALLOW)]);
    let mut child = command(&scratch, EVAL).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    writeln!(stdin, "{HELLO}").unwrap();
    let mut stdout = BufReader::new(child.stdout.take().unwrap());
    let mut first_line = String::new();
    stdout.read_line(&mut first_line).unwrap();
    assert_has(&first_line, "ALLOW");

    drop(stdout);
    // Another test's child may hold the pipe open for a moment.
    while writeln!(stdin, "{HELLO}").is_ok() {}
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn a_broken_folder_exits_2_with_the_location_marked() {
    let scratch = policies(&[("a.cel", "\nevnt.x")]);
    for words in ["check --policies policies", EVAL] {
        let ran = callward(&scratch, words, HELLO);
        assert_eq!((ran.status, ran.stdout.as_str()), (2, ""));
        for part in ["a.cel:2", "2 │ evnt.x", "help:"] {
            assert_has(&ran.stderr, part);
        }
    }
}

#[test]
fn explain_shows_each_policy_with_its_fuel() {
    let scratch = policies(&[("a.cel", "{}"), ("b.cel", DENY)]);
    let lines = callward(&scratch, &format!("{EVAL} --explain"), HELLO).lines();
    let steps = lines[0]["policies"].as_array().unwrap();
    let results: Vec<_> = steps.iter().map(|step| &step["result"]).collect();
    assert_eq!(results, ["ABSTAIN", "DENY"]);
    for step in steps {
        let fuel = step["fuel"].as_u64().unwrap();
        let budget = step["fuel_budget"].as_u64().unwrap();
        assert!((1..budget).contains(&fuel), "{step}");
    }
}

#[test]
fn text_from_agents_cannot_reach_the_terminal_raw() {
    let scratch = policies(&[("a.cel", "{'result': 'ASK', 'reason': event.data}")]);
    let event = json!({
        "type": "request",
        "data": "a\u{1b}[2Jb\u{202e}\u{9b}",
        "context": {"session": "\u{1b}c"},
    });
    let id = &callward(&scratch, STORED, event.to_string()).lines()[0]["approval"]["id"];
    let show = format!("approvals show {}", id.as_str().unwrap());
    for words in [EVAL, "approvals list", &show, "log"] {
        for format in ["--text", "--json"] {
            let mut command = command(&scratch, &format!("{words} --store store.db {format}"));
            command.env("CLICOLOR_FORCE", "1");
            let ran = Ran::of(&mut command, event.to_string().as_bytes()).ok();
            assert_has(&ran.stdout, "[2Jb");
            for raw in ["\u{1b}[2J", "\u{1b}c", "\u{202e}", "\u{9b}"] {
                assert!(!ran.stdout.contains(raw), "{words} {format}: {raw:?}");
            }
        }
    }
}

#[test]
fn an_approval_is_shown_answered_remembered_and_revoked() {
    let scratch = policies(&[("a.cel", ASK)]);
    let run = |words: &str| callward(&scratch, &format!("{words} --store store.db"), DEPLOY);
    let id = run(EVAL).lines()[0]["approval"]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    assert_eq!(run("approvals list").column("status"), ["pending"]);
    assert_has(
        &run(&format!("approvals show {id} --text")).stdout,
        "Each tool_call of `deploy` whatever its arguments",
    );
    run(&format!(
        "approvals approve {id} --remember tool --for 1h --by operator"
    ))
    .ok();
    for _ in 0..2 {
        assert_eq!(run(EVAL).column("reason"), ["Approved by operator."]);
    }
    assert_eq!(run(&format!("approvals reject {id}")).status, 1);
    run(&format!("approvals revoke {id}")).ok();
    assert_eq!(run(EVAL).column("result"), ["ASK"]);
    run("sessions end s1").ok();
    assert!(run("approvals list").lines().is_empty());
}

#[test]
fn an_approval_is_shown_with_who_made_the_call_and_who_answered() {
    let scratch = policies(&[("a.cel", ASK)]);
    let event = json!({
        "type": "tool_result",
        "data": {"result": "done"},
        "request_data": {"name": "deploy", "arguments": {"to": "staging"}},
        "context": {
            "session": "s1",
            "actor": {"run_as": "ana"},
            "agents": ["lead", "worker"],
            "cwd": "/project",
        },
    });
    let decisions = callward(&scratch, STORED, event.to_string()).lines();
    let id = decisions[0]["approval"]["id"].as_str().unwrap();
    let approvals = |words: &str| {
        let words = format!("approvals {words} --store store.db --text");
        callward(&scratch, &words, "").ok().stdout
    };
    approvals(&format!(
        "reject {id} --by operator --message Later. --remember arguments --all-sessions"
    ));

    let shown = approvals(&format!("show {id}"));
    for part in [
        "agents      lead > worker",
        "cwd         /project",
        "answered_by operator",
        "message     Later.",
        r#""to": "staging""#,
    ] {
        assert_has(&shown, part);
    }
    assert_has(&approvals("list"), "never     all of ana  deploy  done");
}

#[cfg(unix)]
#[test]
fn scenarios_are_found_in_subfolders_and_through_links_but_not_in_hidden_files() {
    let scenario = |name: &str| {
        format!("[[scenario]]\nname = '{name}'\nsteps = [{{ request = 'hi', expect = 'allow' }}]")
    };
    let scratch = policies(&[
        ("a.cel", ALLOW),
        ("deep/er/b.TEST.toml", &scenario("nested")),
        (".hidden/c.test.toml", &scenario("hidden")),
    ]);
    scratch.write("elsewhere/d.test.toml", scenario("linked"));
    let link = |target: &str, name: &str| {
        std::os::unix::fs::symlink(scratch.path(target), scratch.policies().join(name)).unwrap();
    };
    link("elsewhere", "linked");
    // Emacs locks a file that it is editing with a broken link like this one.
    link("nowhere", ".#a.test.toml");

    let ran = callward(&scratch, "test", "").ok();
    assert_has(&ran.stdout, "ok    nested\nok    linked\n\n2 passed");
}

#[test]
fn a_mistyped_store_is_not_an_empty_one() {
    let ran = callward(&policies(&[]), "approvals list --store typo.db", "");
    assert_eq!(ran.status, 2);
    assert_has(&ran.stderr, "typo.db");
}

#[test]
fn the_log_is_filtered_followed_and_pruned() {
    let scratch = policies(&[(
        "a.cel",
        &format!("event.type == 'request' ? {ALLOW} : {DENY}"),
    )]);
    let log = |options: &str| callward(&scratch, &format!("log --store store.db {options}"), "");
    let ids = callward(&scratch, STORED, format!("{HELLO}\n{DEPLOY}\nbad")).column("id");
    assert_eq!(log("").column("id"), ids);
    for (options, index) in [
        ("--result allow", 0),
        ("--session s1", 1),
        ("--tool deploy", 1),
        ("--cause invalid_event", 2),
        ("-n 1", 2),
    ] {
        assert_eq!(
            log(options).column("id"),
            [ids[index].as_str()],
            "{options}"
        );
    }
    assert_eq!(log("--since 1h").lines().len(), 3);
    assert_eq!(log("--until 1h").lines().len(), 0);

    let mut follower = command(&scratch, "log --store store.db --follow -n 1")
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    assert_has(&lines.next().unwrap(), &ids[2]);
    let new = callward(&scratch, STORED, HELLO).column("id");
    assert_has(&lines.next().unwrap(), &new[0]);
    follower.kill().unwrap();
    follower.wait().unwrap();

    assert_has(
        &log("prune --before 2999-01-01").ok().stderr,
        "Removed 4 records.",
    );
    assert!(log("").lines().is_empty());
}
