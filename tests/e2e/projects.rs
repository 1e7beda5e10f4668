//! `build` and `test` never pass on a component that is older than its sources.
//!
//! A script stands in for the compiler here. `tests/toolchains` has the real ones.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime};

use crate::support::*;

const SCENARIO: &str = "[[scenario]]\nname = 'a'\nsteps = [{ call = 't', expect = 'allow' }]";

/// A JavaScript project at `p`, whose compiler also runs this line of shell.
fn project(while_compiling: &str) -> Scratch {
    let scratch = policies(&[]);
    callward(&scratch, "new p --lang js", "").ok();
    scratch.write(
        "p/policies/p.toml",
        "config = { ask_above = 1, budget = 2 }",
    );
    scratch.write("p/policies/p.test.toml", SCENARIO);
    scratch.write(
        "p/policy.js",
        "import hosts from './lists/hosts.json'; // See p.toml.",
    );
    scratch.write("p/lists/hosts.json", "[]");
    scratch.write("p/files.go", "//go:embed all:embedded hosts-*.txt");
    let component = repository("tests/fixtures/refund-guard.wasm");
    let script = format!(
        "#!/bin/sh\n{while_compiling}\nfor out; do :; done\n/bin/cp {component:?} \"$out\""
    );
    // A file that this process has written cannot be run while another test's child holds it open.
    let source = scratch.write("compiler", script);
    fs::create_dir_all(scratch.path("p/node_modules/.bin")).unwrap();
    fs::set_permissions(&source, fs::Permissions::from_mode(0o755)).unwrap();
    let mut copy = std::process::Command::new("cp");
    assert!(
        copy.arg(source)
            .arg(scratch.path("p/node_modules/.bin/jco"))
            .status()
            .unwrap()
            .success()
    );
    scratch
}

fn is_stale(scratch: &Scratch) -> bool {
    let ran = callward(scratch, "test --policies p/policies", "");
    let is_stale = ran.stderr.contains("is stale");
    assert_eq!(ran.status, if is_stale { 2 } else { 0 }, "{ran:?}");
    is_stale
}

#[test]
fn a_change_to_what_is_compiled_makes_the_component_stale() {
    let scratch = project("");
    let unbuilt = callward(&scratch, "test --policies p/policies", "");
    assert_has(&unbuilt.stderr, "run `callward build`");
    for (file, is_compiled) in [
        ("helper.js", true),
        ("lists/hosts.json", true),
        ("lists/new.txt", true),
        ("more.go", true),
        ("embedded/a/b", true),
        ("hosts-2.txt", true),
        ("build.log", false),
        ("package-lock.json", true),
        ("callward-policy/index.js", true),
        ("policy.test.js", false),
        ("notes.md", false),
        ("node_modules/a/index.js", false),
    ] {
        callward(&scratch, "build p", "").ok();
        scratch.write(&format!("p/{file}"), "changed");
        assert_eq!(is_stale(&scratch), is_compiled, "{file}");
    }
    scratch.write(
        "p/policies/p.toml",
        "config = { ask_above = 1, budget = 3 }",
    );
    assert!(!is_stale(&scratch));
}

#[test]
fn a_component_is_known_for_its_projects_wherever_it_is_put() {
    let scratch = project("");
    fs::create_dir(scratch.path("p/policies/pay")).unwrap();
    let settings = scratch.path("p/policies/p.toml");
    fs::rename(settings, scratch.path("p/policies/pay/other.toml")).unwrap();
    callward(&scratch, "build p -o p/policies/pay/other.wasm", "").ok();
    assert!(!is_stale(&scratch));
    scratch.write("p/policy.js", "changed");
    assert!(is_stale(&scratch));
    let ran = callward(&scratch, "test --policies p/policies/pay", "");
    assert_has(&ran.stderr, "is stale");
}

#[test]
fn an_edit_during_the_build_counts_and_a_new_lock_does_not() {
    for (script, expected) in [
        ("echo >> policy.js", true),
        ("echo > package-lock.json", false),
    ] {
        let scratch = project(script);
        callward(&scratch, "build p", "").ok();
        assert_eq!(is_stale(&scratch), expected);
    }
}

#[test]
fn a_component_that_another_tool_built_goes_by_its_time() {
    let scratch = project("");
    let component = fs::read(repository("tests/fixtures/refund-guard.wasm")).unwrap();
    let file = fs::File::open(scratch.write("p/policies/p.wasm", component)).unwrap();
    assert!(!is_stale(&scratch));
    file.set_modified(SystemTime::now() - Duration::from_secs(3600))
        .unwrap();
    assert!(is_stale(&scratch));
}

#[test]
fn a_project_whose_source_is_missing_or_hidden_neither_builds_nor_passes() {
    let scratch = project("");
    callward(&scratch, "build p", "").ok();
    let refuses = |why| {
        for words in ["build p", "test --policies p/policies"] {
            let ran = callward(&scratch, words, "");
            assert_eq!(ran.status, 2);
            assert_has(&ran.stderr, why);
        }
    };
    let typescript = scratch.write("p/policy.ts", "");
    let later = SystemTime::now() + Duration::from_secs(1);
    fs::File::open(&typescript)
        .unwrap()
        .set_modified(later)
        .unwrap();
    refuses("policy.ts is newer");
    fs::remove_file(scratch.path("p/policy.js")).unwrap();
    assert!(is_stale(&scratch));
    fs::remove_file(typescript).unwrap();
    refuses("has an SDK, but none of these files");
}
