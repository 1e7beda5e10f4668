//! `callward hook install` and `uninstall`.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

const THEIRS: &str = r#"{
  "zebra": 12345678901234567890123,
  "hooks": {
    "PreToolUse": [
      {"matcher": "Bash", "hooks": [{"type": "command", "command": "theirs"}]}
    ],
    "Stop": []
  },
  "apple": [1.50]
}
"#;

fn read(scratch: &Scratch, file: &str) -> Value {
    serde_json::from_slice(&fs::read(scratch.path(file)).unwrap()).unwrap()
}

#[test]
fn installing_twice_and_uninstalling_leaves_the_rest_as_it_was() {
    let scratch = policies(&[("a.cel", DENY)]);
    let file = scratch.write("home/.claude/settings.json", THEIRS);
    let install = "hook install claude-code --policies policies";
    callward(&scratch, install, "").ok();
    callward(&scratch, install, "").ok();
    let hooks = read(&scratch, "home/.claude/settings.json")["hooks"].take();
    assert_eq!(hooks["PreToolUse"].as_array().unwrap().len(), 2);
    let ours = &hooks["PostToolUse"][0]["hooks"][0];
    assert_eq!(ours["onFailure"], "block");
    assert_eq!(
        ours["args"],
        json!(["hook", "claude-code", "--policies", scratch.policies()])
    );
    callward(&scratch, "hook uninstall claude-code", "").ok();
    assert_eq!(fs::read_to_string(file).unwrap(), THEIRS);
}

/// Runs an installed command as a runtime would, on a call of some tool.
#[cfg(unix)]
fn run_in_shell(scratch: &Scratch, line: &str, event: &str) -> Ran {
    use std::process::{Command, Stdio};

    let mut shell = Command::new("sh");
    shell
        .args(["-c", line])
        .env_remove("XDG_STATE_HOME")
        .env("HOME", scratch.path("home"))
        .env("CALLWARD_CACHE_DIR", cache())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let input = json!({"hook_event_name": event, "tool_name": "t"});
    Ran::of(&mut shell, input.to_string().as_bytes())
}

#[cfg(unix)]
#[test]
fn the_installed_command_works_in_a_shell_and_blocks_even_if_callward_is_gone() {
    let scratch = policies(&[]);
    scratch.write("it's $here/a.cel", DENY);
    for (runtime, file, event, status) in [
        ("codex", ".codex/hooks.json", "PreToolUse", 2),
        ("gemini", ".gemini/settings.json", "BeforeTool", 0),
    ] {
        let install = format!("hook install {runtime} --project --policies");
        Ran::of(command(&scratch, &install).arg("it's $here"), b"").ok();
        let settings = read(&scratch, file);
        let entry = &settings["hooks"][event][0]["hooks"][0];
        let line = entry["command"].as_str().unwrap();
        assert_has(&run_in_shell(&scratch, line, event).ok().stdout, "No.");

        let missing = line.replacen("callward-under-test", "callward-gone", 1);
        let gone = run_in_shell(&scratch, &missing, event);
        assert_eq!(gone.status, status);
        assert_has(&(gone.stdout + &gone.stderr), "callward did not run");
        callward(&scratch, &format!("hook uninstall {runtime} --project"), "").ok();
        assert_eq!(read(&scratch, file), json!({}));
    }
}

#[test]
fn settings_that_cannot_be_read_and_a_folder_that_does_not_load_change_nothing() {
    for (policy, settings) in [
        (DENY, "{ // A note.\n}"),
        (DENY, r#"{"hooks": []}"#),
        ("(", "{}"),
    ] {
        let scratch = policies(&[("a.cel", policy)]);
        let file = scratch.write("settings.json", settings);
        let install = "hook install gemini --policies policies --settings settings.json";
        assert_eq!(callward(&scratch, install, "").status, 2);
        assert_eq!(fs::read_to_string(file).unwrap(), settings);
    }
}
