//! `init`, `new`, `test` and `inspect`, as far as they need no other toolchain.
//!
//! `tests/toolchains` has the rest.

use std::fs;

use serde_json::json;

use crate::support::*;

const RULES: &str = "on = ['tool_call']
    [[rules]]
    name = 'big'
    when = 'event.data.arguments.n > 1'
    result = 'deny'
    [[rules]]
    name = 'never'
    when = 'false'
    result = 'ask'";

/// Runs `callward test` on one scenario with these steps, against [`RULES`].
fn scenarios(steps: &str) -> Ran {
    let file = format!("[[scenario]]\nname = 'one'\nsteps = [\n{steps}\n]");
    let scratch = policies(&[("a.toml", RULES), ("sub/a.test.toml", &file)]);
    callward(&scratch, "test", "")
}

#[test]
fn every_shipped_folder_passes_its_scenarios_and_they_reach_every_rule() {
    for folder in shipped_folders() {
        let scratch = policies(&[]);
        let mut test = command(&scratch, "test --policies .");
        let stdout = Ran::of(test.current_dir(&folder), b"").ok().stdout;
        assert!(
            !stdout.contains("No scenario reached"),
            "{folder:?}: {stdout}"
        );
    }
}

#[test]
fn a_failing_scenario_shows_its_line_and_the_difference() {
    let ran = scenarios(
        "{ call = 't', arguments = { n = 2 }, expect = 'allow', \
         data = { name = 't', arguments = { n = 3 } } }",
    );
    assert_eq!(ran.status, 1);
    for part in [
        "a.test.toml:4",
        "result: expected ALLOW, got DENY",
        "data.arguments.n: expected 3, got 2",
        "a: DENY  big",
    ] {
        assert_has(&ran.stdout, part);
    }
    assert_has(&ran.stdout, "No scenario reached:\n  a  never\n");
}

#[test]
fn a_fault_does_not_pass_for_a_denial() {
    let ran = scenarios("{ call = 't', expect = 'deny' }");
    assert_has(&ran.stdout, "cause: got policy_error");
    scenarios("{ call = 't', expect = 'deny', cause = 'policy_error' }").ok();
}

#[test]
fn a_step_that_would_check_nothing_is_refused() {
    for steps in [
        "{ call = 't' }",
        "{ call = 't', expct = 'deny' }",
        "{ answer = 'approve', expect = 'allow' }",
        "{ expect = 'deny' }",
        "",
    ] {
        let ran = scenarios(steps);
        assert_eq!(ran.status, 2, "{steps}");
        assert_has(&ran.stderr, "a.test.toml");
    }
    let no_scenarios = policies(&[("a.cel", ALLOW)]);
    assert_eq!(callward(&no_scenarios, "test", "").status, 2);
}

#[test]
fn a_new_policy_that_needs_no_build_passes_its_tests_and_nothing_is_overwritten() {
    let scratch = policies(&[]);
    for language in ["cel", "rego", "cedar"] {
        callward(&scratch, &format!("new {language} --lang {language}"), "").ok();
        callward(&scratch, &format!("build {language}"), "").ok();
        let ran = callward(&scratch, &format!("test -p {language}/policies"), "").ok();
        assert_has(&ran.stdout, "3 passed, 0 failed");
        assert_eq!(ran.stderr, "");
    }
    for words in ["new cel --lang rust", "init cel", "new 1st", "new a.b"] {
        assert_eq!(callward(&scratch, words, "").status, 2);
    }
}

#[test]
fn building_without_the_toolchain_says_how_to_install_it() {
    let scratch = policies(&[]);
    for (language, help) in [
        ("rust", "rustup"),
        ("python", "pip install"),
        ("js", "npm install"),
        ("ts", "npm install"),
        ("go", "Go's instructions"),
        ("c", "apt install"),
    ] {
        callward(&scratch, &format!("new {language} --lang {language}"), "").ok();
        let mut build = command(&scratch, &format!("build {language}"));
        let ran = Ran::of(build.env("PATH", scratch.policies()), b"");
        assert_eq!(ran.status, 2);
        assert_has(&ran.stderr, help);
    }
}

#[test]
fn inspect_describes_a_component_without_configuring_it() {
    let scratch = policies(&[]);
    let component = fs::read(repository("tests/fixtures/refund-guard.wasm")).unwrap();
    fs::write(scratch.path("a.wasm"), &component).unwrap();
    let info = callward(&scratch, "inspect a.wasm", "").lines().remove(0);
    assert_eq!(info["name"], "refund-guard");
    assert_eq!(info["phases"], json!(["tool_call"]));
    assert_eq!(info["size"], component.len());
    assert_has(&info["imports"].to_string(), "callward:policy/host@1.1.0");

    // A folder that pins the digest which `inspect` shows must load.
    let digest = &info["sha256"];
    let pinned = format!("sha256 = {digest}\nconfig = {{ ask_above = 1, budget = 2 }}");
    scratch
        .with("a.toml", pinned)
        .with("a.wasm", component)
        .host();
}

#[test]
fn init_protects_its_own_folder_the_store_and_the_cache() {
    let scratch = policies(&[]);
    callward(&scratch, "init guard[1] --store state/my.db", "").ok();
    callward(&scratch, "test --policies guard[1]", "").ok();
    let cached = format!("touch '{}/x'", cache().display());
    let commands = [
        "echo > guard?1?/limits.toml",
        "mv 'guard[1]' old",
        "cat state/my.db-wal",
        "rm state/my.db",
        &cached,
        "touch notes",
    ];
    let events = commands.map(|command| {
        json!({
            "type": "tool_call",
            "data": {"name": "Bash", "arguments": {"command": command}},
            "context": {"workspace": scratch.path("")},
        })
    });
    let ran = callward(
        &scratch,
        "eval --policies guard[1]",
        json!(events).to_string(),
    );
    let results = ran.column("result");
    assert_eq!(results, ["DENY", "DENY", "DENY", "DENY", "DENY", "ALLOW"]);
}

#[test]
fn a_scenario_may_start_at_a_time_with_an_offset() {
    for start in [
        "2026-03-04T14:30:00+05:30",
        "2026-03-04T01:00:00-08:00",
        "2026-03-04T09:00:00Z",
    ] {
        let steps = "steps = [{ call = 't', expect = 'allow', reason = '2026-03-04T09:00:00' }]";
        let scenario = format!("[[scenario]]\nname = 'a'\nstart = '{start}'\n{steps}");
        let scratch = policies(&[
            ("a.cel", "{'result': 'ALLOW', 'reason': string(event.time)}"),
            ("a.test.toml", &scenario),
        ]);
        callward(&scratch, "test", "").ok();
    }
}
