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

/// Runs an installed command as a runtime would, in a session that has started in this folder.
#[cfg(unix)]
fn run_in_shell(scratch: &Scratch, line: &str, event: &str, folder: &std::path::Path) -> Ran {
    use std::process::{Command, Stdio};

    let mut shell = Command::new("/bin/sh");
    shell
        .args(["-c", line])
        .current_dir(folder)
        .env_clear()
        .env("PATH", scratch.path("bin"))
        .env("HOME", scratch.path("home"))
        .env("CALLWARD_CACHE_DIR", cache())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let input = json!({
        "hook_event_name": event,
        "cwd": folder,
        "tool_name": "Bash",
        "tool_input": {"command": "touch ../locked/a"},
    });
    Ran::of(&mut shell, input.to_string().as_bytes())
}

/// Each runtime whose entry is a line for a shell: its project's file, and the line for a call.
const SHELL_LINES: [(&str, &str, &str, &str); 4] = [
    (
        "claude-code",
        ".claude/settings.json",
        "PreToolUse",
        "/0/hooks/0/command",
    ),
    (
        "codex",
        ".codex/hooks.json",
        "PreToolUse",
        "/0/hooks/0/command",
    ),
    (
        "gemini",
        ".gemini/settings.json",
        "BeforeTool",
        "/0/hooks/0/command",
    ),
    (
        "copilot",
        ".github/hooks/callward.json",
        "preToolUse",
        "/0/bash",
    ),
];

#[cfg(unix)]
#[test]
fn a_projects_hook_names_no_path_works_in_a_clone_and_blocks_if_callward_is_gone() {
    let scratch = policies(&[]);
    let rules =
        "builtin = 'permissions'\nconfig = { default = 'abstain', write.deny = ['locked'] }";
    scratch.write("home/team/a.cel", ALLOW);
    scratch.write("bin/.keep", "");
    let program = scratch.path("bin/callward");
    for (runtime, file, event, pointer) in SHELL_LINES {
        let own = scratch.write("app/it's $here/a.toml", rules);
        let mut install = command(&scratch, &format!("hook install {runtime} --project"));
        install
            .arg("-p")
            .arg(scratch.path("home/team"))
            .arg("-p")
            .arg(own.parent().unwrap());
        Ran::of(install.current_dir(scratch.path("app")), b"").ok();
        let clone = scratch.path(&format!("{runtime}-clone"));
        fs::rename(scratch.path("app"), &clone).unwrap();
        fs::create_dir(clone.join("sub")).unwrap();

        let settings = read(&scratch, clone.join(file).to_str().unwrap());
        assert!(
            !settings
                .to_string()
                .contains(scratch.path("").to_str().unwrap())
        );
        let line = settings["hooks"][event]
            .pointer(pointer)
            .unwrap()
            .as_str()
            .unwrap();
        let run = || run_in_shell(&scratch, line, event, &clone.join("sub"));
        let gone = run();
        // Claude Code blocks by itself on a status that is not 0.
        assert!(
            runtime == "claude-code"
                || (gone.stdout + &gone.stderr).contains("callward did not run")
        );
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_callward-under-test"), &program).unwrap();
        assert_has(&run().ok().stdout, "write: locked");
        fs::remove_file(&program).unwrap();

        let mut uninstall = command(&scratch, &format!("hook uninstall {runtime} --project"));
        Ran::of(uninstall.current_dir(&clone), b"").ok();
        assert!(
            !fs::read_to_string(clone.join(file))
                .unwrap_or_default()
                .contains("hooks")
        );
    }
}

#[cfg(unix)]
#[test]
fn the_machines_hook_can_be_read_by_every_user_and_holds_against_a_project() {
    use std::os::unix::fs::PermissionsExt;

    let scratch = policies(&[("a.cel", DENY)]);
    let earlier = scratch.write("etc/gemini/hooks", "{}");
    fs::set_permissions(earlier, fs::Permissions::from_mode(0o600)).unwrap();
    let cases = [
        ("claude-code", "hooks", "--system"),
        ("codex", "requirements.toml", "hooks = true"),
        ("gemini", "hooks", r#""enabled": true"#),
        ("copilot", "hooks", r#""version": 1"#),
        ("opencode", "opencode.json", "./hooks"),
    ];
    for (runtime, file, part) in cases {
        let words =
            format!("hook install {runtime} --system -p policies --settings etc/{runtime}/hooks");
        callward(&scratch, &words, "").ok();
        callward(&scratch, &words, "").ok();
        let folder = scratch.path(&format!("etc/{runtime}"));
        assert_has(&fs::read_to_string(folder.join(file)).unwrap(), part);
        for file in folder.read_dir().unwrap() {
            assert_eq!(
                file.unwrap().metadata().unwrap().permissions().mode() & 0o777,
                0o644
            );
        }
    }
}

#[test]
fn comments_stay_in_a_file_whose_runtime_allows_them() {
    let scratch = policies(&[("a.cel", DENY)]);
    for theirs in [
        "{\r\n  // Mine.\r\n  \"theme\": \"dark\"\r\n}\r\n",
        "{\n  // Mine.\n  \"theme\": \"dark\" /* too */\n}\n",
        "{\n  \"hooks\": {\n    \"BeforeTool\": [\n      // Later.\n    ]\n  }\n}\n",
    ] {
        let file = scratch.write("home/.gemini/settings.json", theirs);
        callward(&scratch, "hook install gemini --policies policies", "").ok();
        assert_has(&fs::read_to_string(&file).unwrap(), "AfterTool");
        callward(&scratch, "hook uninstall gemini", "").ok();
        assert_eq!(fs::read_to_string(file).unwrap(), theirs);
    }
}

#[test]
fn installing_again_says_which_options_it_drops() {
    let scratch = policies(&[("a.cel", DENY)]);
    let install = "hook install opencode --policies policies";
    callward(&scratch, &format!("{install} -s my.db --unattended"), "").ok();
    let warned = callward(&scratch, install, "").ok().stderr;
    assert_has(&warned, "had --store and --unattended");
    assert!(!callward(&scratch, install, "").stderr.contains("replaces"));
}

#[test]
fn settings_that_cannot_be_read_and_a_folder_that_does_not_load_change_nothing() {
    for (policy, settings) in [
        (DENY, "{ // A note.\n}"),
        (DENY, r#"{"hooks": []}"#),
        (DENY, r#"{"hooks": {}, "hooks": {}}"#),
        ("(", "{}"),
    ] {
        let scratch = policies(&[("a.cel", policy)]);
        let file = scratch.write("settings.json", settings);
        let install = "hook install codex --policies policies --settings settings.json";
        assert_eq!(callward(&scratch, install, "").status, 2);
        assert_eq!(fs::read_to_string(file).unwrap(), settings);
    }
}
