//! Input far past each limit is refused, by a process that may map only 1 GiB and use 20 s of
//! processor time.

use std::fs;

use serde_json::json;

use crate::support::*;

const ENDLESS: &str = "tr '\\0' x < /dev/zero | head -c 2G";
const REQUEST: &str = r#"{"type": "request", "data": "hello"}"#;

fn capped(scratch: &Scratch, line: &str) -> Ran {
    // Code for a small address space is compiled apart, and that is not what is capped here.
    let warm = "(ulimit -v 4000000; callward check --policies policies) > /dev/null 2>&1";
    crate::shell(scratch, &format!("{warm}; ulimit -v 1048576 -t 20; {line}"))
}

#[test]
fn policies_run_in_a_small_address_space_and_faults_keep_their_causes() {
    let grows = Guest::evaluating(
        "(if (local.get 7) (then (loop (drop (memory.grow (i32.const 100))) (br 0))))",
    );
    let scratch = policies(&[
        ("a.cel", ALLOW),
        ("b.toml", "memory = '3GiB'\ntimeout = '1m'"),
    ])
    .with("b.wasm", grows);
    scratch.write(
        "events",
        format!(
            "{REQUEST}\n{}",
            json!({"type": "request", "data": "", "context": {"interactive": false}})
        ),
    );
    assert_eq!(
        capped(&scratch, "callward eval --policies policies events").column("cause"),
        ["out_of_memory", "policy"]
    );
}

#[test]
fn an_outsized_event_costs_only_its_own_line() {
    let scratch = policies(&[("a.cel", ALLOW)]);
    let starts = [r#"{"type": "request", "data": ""#, r#"{"data": "#];
    let bodies = [ENDLESS, "tr '\\0' '[' < /dev/zero | head -c 200M"];
    for (start, body) in starts.into_iter().zip(bodies) {
        let line = format!(
            "(printf '{start}'; {body}; echo; echo '{REQUEST}') | callward eval --policies policies"
        );
        assert_eq!(
            capped(&scratch, &line).column("cause"),
            ["too_large", "policy"]
        );
    }
}

#[test]
fn a_hook_blocks_outsized_input() {
    let line = format!(
        r#"(printf '{{"prompt": "'; {ENDLESS}) | callward hook claude-code --policies policies"#
    );
    let ran = capped(&policies(&[("a.cel", ALLOW)]), &line);
    assert_eq!(ran.status, 2);
    assert_has(&ran.stderr, "at most 64 MiB");
}

#[test]
fn the_proxy_refuses_an_outsized_line_and_goes_on() {
    let line = format!(
        r#"({ENDLESS}; echo; echo '{{"method": "hello"}}') | callward mcp --policies policies -- sh -c 'cat > got'"#
    );
    let scratch = policies(&[("a.cel", ALLOW)]);
    assert_has(&capped(&scratch, &line).ok().stdout, "longer than 32 MiB");
    assert_has(&fs::read_to_string(scratch.path("got")).unwrap(), "hello");
}

#[test]
fn outsized_files_are_refused_by_their_limits() {
    let check = "callward check --policies policies";
    let cases = [
        ("truncate -s 8G policies/b.wasm", check, "64 MiB"),
        ("truncate -s 60M policies/b.cel", check, "1 MiB"),
        ("truncate -s 60M policies/{1..200}.wasm", check, "512 MiB"),
        ("touch policies/{1..30000}.md", check, "20,000 files"),
        (
            "mkdir -p policies/$(printf 'a/%.0s' {1..500})",
            check,
            "16 deep",
        ),
        (
            "(printf 'a = '; printf '[%.0s' {1..500000}) > policies/b.toml",
            check,
            "b.toml",
        ),
        (
            "printf '(%.0s' {1..500000} > policies/b.cel",
            check,
            "b.cel",
        ),
        (
            "truncate -s 8G policies/b.test.toml",
            "callward test --policies policies",
            "4 MiB",
        ),
        (
            "truncate -s 8G config.yaml",
            "callward import config.yaml --policies new",
            "4 MiB",
        ),
        (
            "truncate -s 8G big.json",
            "callward hook install codex --policies policies --settings big.json",
            "4 MiB",
        ),
        (
            "truncate -s 8G big.jsonl",
            "callward replay --policies policies big.jsonl",
            "not a record",
        ),
        (
            "truncate -s 8G big.wasm",
            "callward inspect big.wasm",
            "64 MiB",
        ),
    ];
    for (make, run, message) in cases {
        let ran = capped(&policies(&[("a.cel", ALLOW)]), &format!("{make}; {run}"));
        assert!(matches!(ran.status, 1 | 2), "{make}: {ran:?}");
        assert_has(&(ran.stdout + &ran.stderr), message);
    }
}
