//! The folder and the store that commands use when none is named.

use std::fs;

use serde_json::json;

use crate::support::*;

const EVENT: &str = r#"{"type": "request", "data": "hello"}"#;

/// A home with no folder of policies anywhere.
fn bare() -> Scratch {
    let scratch = policies(&[]);
    fs::remove_dir(scratch.policies()).unwrap();
    scratch
}

fn force_push() -> String {
    let input = json!({"command": "git push --force"});
    json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": input}).to_string()
}

#[test]
fn two_commands_set_up_a_guard_and_every_other_finds_it() {
    let scratch = bare();
    assert_has(
        &callward(&scratch, "hook install codex", "").stderr,
        "callward init",
    );
    callward(&scratch, "init", "").ok();
    assert!(
        scratch
            .path("home/.config/callward/policies/callward.toml")
            .exists()
    );
    callward(&scratch, "hook install codex", "").ok();
    assert_has(
        &callward(&scratch, "hook codex", force_push()).stdout,
        "callward denied",
    );
    for words in [
        "check --strict",
        "test",
        "policies",
        "approvals list",
        "replay",
    ] {
        callward(&scratch, words, "").ok();
    }
    assert_eq!(callward(&scratch, "log", "").column("result"), ["DENY"]);
}

#[test]
fn the_option_comes_before_the_variable_then_the_local_folder_and_then_the_users() {
    let scratch = bare();
    let decide = |words: &str, variable: &str| {
        let mut command = command(&scratch, words);
        Ran::of(command.env("CALLWARD_POLICIES", variable), EVENT.as_bytes()).column("reason")
    };
    for folder in ["home/.config/callward/policies", "policies"] {
        scratch.write(&format!("{folder}/a.cel"), DENY.replace("No.", folder));
        assert_eq!(decide("eval", ""), [folder]);
    }
    scratch.write("open/a.cel", ALLOW);
    scratch.write("asking/a.cel", ASK);
    assert_eq!(decide("eval", "open:asking"), ["Sure?"]);
    assert_eq!(decide("eval --policies policies", "asking"), ["policies"]);
}

#[test]
fn a_hook_never_takes_a_repositorys_folder_for_its_own() {
    let scratch = policies(&[("a.cel", ALLOW)]);
    assert_has(
        &callward(&scratch, "hook codex", force_push()).stdout,
        "callward init",
    );
    callward(&scratch, "init", "").ok();
    assert_has(
        &callward(&scratch, "hook codex", force_push()).stdout,
        "callward denied",
    );
}

#[test]
fn the_store_is_the_variables_or_else_the_one_that_the_installed_hooks_name() {
    let scratch = policies(&[("a.cel", DENY)]);
    let with_variable = |words: &str, input: &str| {
        let mut command = command(&scratch, words);
        Ran::of(command.env("CALLWARD_STORE", "named.db"), input.as_bytes())
    };
    with_variable("eval", EVENT).ok();
    assert_eq!(with_variable("log", "").lines().len(), 1);
    assert_eq!(callward(&scratch, "log", "").status, 2);

    callward(
        &scratch,
        "hook install gemini --project --store named.db",
        "",
    )
    .ok();
    assert_eq!(callward(&scratch, "log", "").status, 2);
    with_variable("hook install codex --policies policies", "").ok();
    assert_eq!(callward(&scratch, "log", "").lines().len(), 1);
}

#[test]
fn an_agent_cannot_reach_the_store_through_the_variable() {
    let scratch = policies(&[("a.cel", ALLOW)]);
    let is_denied = |line: &str, variable: &str| {
        let input = force_push().replace("git push --force", line);
        let mut hook = command(&scratch, "hook codex --policies policies");
        let ran = Ran::of(hook.env("CALLWARD_STORE", variable), input.as_bytes());
        ran.stdout.contains("Only a person")
    };
    assert!(!is_denied("callward eval", "") && !is_denied("callward status", ""));
    assert!(is_denied("CALLWARD_STORE=x callward eval", ""));
    assert!(is_denied("callward eval", "named.db"));
}

#[test]
fn a_new_folder_names_no_path_and_protects_itself_wherever_it_is_moved() {
    let scratch = bare();
    callward(&scratch, "init made", "").ok();
    let top = scratch.path("");
    for file in fs::read_dir(scratch.path("made")).unwrap() {
        let text = fs::read_to_string(file.unwrap().path()).unwrap();
        for path in [&top, &repository("").canonicalize().unwrap()] {
            assert!(!text.contains(path.to_str().unwrap()), "{text}");
        }
    }
    fs::rename(scratch.path("made"), scratch.path("moved")).unwrap();
    scratch.write("later/a.cel", "{}");
    let program = env!("CARGO_BIN_EXE_callward-under-test");
    for path in [
        "moved/limits.toml",
        "later/b.cel",
        "elsewhere/hooks.json",
        program,
    ] {
        let mut trying = command(&scratch, "try -p moved -p later touch");
        trying
            .arg(path)
            .env("CODEX_HOME", scratch.path("elsewhere"));
        assert_eq!(
            Ran::of(&mut trying, b"").column("policy"),
            ["protect"],
            "{path}"
        );
    }
}
