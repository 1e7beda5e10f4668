//! `callward status`. What each runtime really does with these settings is tested in `clients/`.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

fn guarded(runtime: &str) -> Scratch {
    let scratch = policies(&[("a.cel", ASK)]);
    callward(
        &scratch,
        &format!("hook install {runtime} --policies policies"),
        "",
    )
    .ok();
    scratch
}

/// The exit status and the report.
fn status(scratch: &Scratch) -> (i32, Value) {
    let ran = callward(scratch, "status --json", "");
    (ran.status, serde_json::from_str(&ran.stdout).unwrap())
}

#[track_caller]
fn assert_not_in_force(scratch: &Scratch, problem: &str, remedy: &str) {
    let (status, report) = status(scratch);
    assert_eq!((status, &report["guarded"]), (1, &json!(false)), "{report}");
    let problems = report["problems"].as_array().unwrap();
    let error = problems
        .iter()
        .find(|each| each["severity"] == "error")
        .unwrap();
    assert_has(error["problem"].as_str().unwrap(), problem);
    assert_has(error["remedy"].as_str().unwrap(), remedy);
    assert_has(&callward(scratch, "status", "").stdout, "NOT IN FORCE");
}

#[test]
fn with_no_hook_it_says_how_to_get_one_and_fails_only_for_a_runtime_that_is_named() {
    let scratch = policies(&[("a.cel", ALLOW)]);
    assert_has(
        &callward(&scratch, "status", "").ok().stdout,
        "callward hook install",
    );
    assert_eq!(status(&scratch).1["guarded"], false);
    assert_eq!(callward(&scratch, "status codex", "").status, 1);
    assert!(!scratch.path("home/.local").exists());
}

#[test]
fn it_shows_the_last_decision_and_what_is_waiting() {
    let scratch = guarded("claude-code");
    let (code, report) = status(&scratch);
    assert_eq!(
        (code, &report["guarded"], &report["problems"]),
        (0, &json!(true), &json!([]))
    );
    assert_eq!(report["stores"][0]["last_decision"], Value::Null);

    let prompt = json!({"hook_event_name": "UserPromptSubmit", "prompt": "\u{1b}[2Jgo"});
    callward(
        &scratch,
        "hook claude-code --policies policies",
        prompt.to_string(),
    )
    .ok();
    let store = status(&scratch).1["stores"][0].take();
    assert!(store["last_decision"].is_string());
    assert_eq!(store["pending"][0]["reasons"], json!(["Sure?"]));
    let text = callward(&scratch, "status", "").ok().stdout;
    assert_has(&text, store["pending"][0]["id"].as_str().unwrap());
    assert!(!text.contains('\u{1b}'));
}

#[test]
fn each_setting_that_turns_a_hook_off_is_named() {
    let all_off = r#"{"disableAllHooks": true}"#;
    let cases = [
        (
            "claude-code",
            ".claude/settings.json",
            all_off,
            "disableAllHooks",
        ),
        (
            "claude-code",
            ".claude/settings.local.json",
            all_off,
            "disableAllHooks",
        ),
        (
            "codex",
            ".codex/config.toml",
            "features.hooks = false",
            "features.hooks",
        ),
        (
            "copilot",
            ".github/copilot/settings.json",
            all_off,
            "disableAllHooks",
        ),
        (
            "gemini",
            ".gemini/settings.json",
            r#"{"hooksConfig": {"enabled": false}} // Off."#,
            "enabled",
        ),
        (
            "gemini",
            ".gemini/settings.json",
            r#"{"hooksConfig": {"disabled": ["callward"]}}"#,
            "disabled",
        ),
    ];
    for (runtime, file, text, setting) in cases {
        let scratch = guarded(runtime);
        scratch.write(file, text);
        assert_not_in_force(&scratch, setting, "--system");
    }
}

#[test]
fn a_hook_that_cannot_work_is_not_in_force() {
    assert_not_in_force(&guarded("codex"), "until you trust it", "/hooks");

    let file = "home/.claude/settings.json";
    let edits = [
        (
            "callward-under-test",
            "callward-gone",
            "is not found",
            "hook install claude-code",
        ),
        (
            "\"PostToolUse\"",
            "\"Stop\"",
            "every `PostToolUse`",
            "hook install claude-code",
        ),
        (
            "\"*\"",
            "\"Bash\"",
            "every `PreToolUse`",
            "hook install claude-code",
        ),
        (
            "--policies",
            "--wrong",
            "options are wrong",
            "hook install claude-code",
        ),
        (
            "\"hooks\": {",
            "// Mine.\n\"hooks\": {",
            "is not JSON",
            "Mend",
        ),
    ];
    for (old, new, problem, remedy) in edits {
        let scratch = guarded("claude-code");
        let text = fs::read_to_string(scratch.path(file)).unwrap();
        scratch.write(file, text.replace(old, new));
        assert_not_in_force(&scratch, problem, remedy);
    }

    let scratch = guarded("opencode").with("a.cel", "(");
    assert_not_in_force(&scratch, "a.cel", "callward check --policies");
    let scratch = guarded("opencode");
    scratch.write(
        "home/.local/state/callward/store.db",
        "not a database, though it is long enough",
    );
    assert_not_in_force(&scratch, "store cannot be used", "--store");
}

#[test]
fn duplicates_and_a_folders_warnings_are_shown_and_do_not_fail() {
    let scratch = guarded("claude-code");
    let local =
        "hook install claude-code --policies policies --settings .claude/settings.local.json";
    assert_has(
        &callward(&scratch, local, "").ok().stderr,
        "duplicate hooks",
    );
    let dead = "builtin = 'permissions'\nconfig.shell = { deny = ['git'], allow = ['git status'] }";
    let (code, report) = status(&scratch.with("p.toml", dead));
    assert_eq!(code, 0);
    assert_has(&report["problems"].to_string(), "duplicate hooks");
    assert_has(&report["folders"][0]["warnings"].to_string(), "p.toml");
}

#[test]
fn an_edit_that_makes_a_runtime_skip_the_hook_is_named() {
    let claude = ("claude-code", "home/.claude/settings.json");
    let codex = ("codex", "home/.codex/hooks.json");
    let copilot = ("copilot", "home/.copilot/hooks/callward.json");
    let simple = r#"{"env": {"CLAUDE_CODE_SIMPLE": "1"},"#;
    for ((runtime, file), old, new, problem) in [
        (claude, "{", simple, "CLAUDE_CODE_SIMPLE"),
        (claude, r#""type""#, r#""async": true, "type""#, "`async`"),
        (codex, "{", r#"{"note": 1,"#, "the key `note`"),
        (codex, "{", "\u{feff}{", "byte order mark"),
        (copilot, "{", "\u{feff}{", "byte order mark"),
    ] {
        let scratch = guarded(runtime);
        let text = fs::read_to_string(scratch.path(file)).unwrap();
        scratch.write(file, text.replacen(old, new, 1));
        assert_not_in_force(&scratch, problem, "");
    }
}
