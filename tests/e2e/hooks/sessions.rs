//! What a hook makes of a session: its folder, its failures, its attachments and its retries.

use serde_json::{Value, json};

use super::{hook, input, run_hook, with};
use crate::support::*;

const RULES: &str = "builtin = 'permissions'
    config = { default = 'abstain', write.deny = ['locked'], read.deny = ['private'] }";
const MASKING: &str = "builtin = 'secrets'\non = ['tool_result']\nconfig.action = 'mask'";

fn approve_as_advised(scratch: &Scratch, denial: &Value) {
    let denial = denial.to_string();
    let (_, advice) = denial.split_once("`callward ").unwrap();
    callward(scratch, advice.split('`').next().unwrap(), "").ok();
}

#[test]
fn under_codex_a_calls_own_folder_does_not_move_the_workspace() {
    let scratch = policies(&[("p.toml", RULES)]);
    let top = scratch.path("").canonicalize().unwrap();
    let touch = |folder: &str, path: &str| {
        let call = input("PreToolUse", "Bash", &format!("touch {path}"));
        hook(
            &scratch,
            "codex",
            &with(call, json!({"cwd": top.join(folder)})),
        )
    };
    assert_has(&touch("locked", "a").to_string(), "write: locked");
    assert_eq!(touch("sub", "locked"), Value::Null);
}

#[test]
fn with_nobody_at_claude_code_an_ask_leaves_an_approval_that_a_reworded_retry_finds() {
    let scratch = policies(&[("a.cel", ASK)]);
    let run = |description: &str, command_line: &str| {
        let mut call = input("PreToolUse", "Bash", command_line);
        call["tool_input"]["description"] = json!(description);
        let mut hook = command(&scratch, "hook claude-code --policies policies");
        hook.env("CLAUDE_CODE_SESSION_ATTENDED", "0");
        Ran::of(&mut hook, call.to_string().as_bytes())
            .lines()
            .pop()
    };
    approve_as_advised(&scratch, &run("List the files", "ls").unwrap());
    assert!(run("List the files", "ls -a").is_some());
    assert_eq!(run("Show what is here", "ls"), None);
}

#[test]
fn an_answer_that_was_not_remembered_says_how_to_widen_it() {
    let scratch = policies(&[("a.cel", ASK)]);
    approve_as_advised(
        &scratch,
        &hook(&scratch, "codex", &input("PreToolUse", "Bash", "a\nb")),
    );
    let id = callward(&scratch, "approvals list", "")
        .column("id")
        .remove(0);
    let refusal = callward(&scratch, &format!("approvals widen {id}"), "");
    assert_has(&refusal.stderr, "--remember arguments --all-sessions");
    let shown = callward(&scratch, &format!("approvals show {id} --text"), "").ok();
    assert_has(&shown.stdout, "  | a\n  | b\n");
}

#[test]
fn a_command_that_gemini_says_has_failed_is_an_error() {
    let scratch = policies(&[("a.cel", "event.data.is_error ? {'result': 'DENY'} : {}")]);
    let is_error = |text: &str| {
        let response = json!({"tool_response": {"llmContent": text}});
        let result = with(input("AfterTool", "run_shell_command", "ls"), response);
        !hook(&scratch, "gemini", &result).is_null()
    };
    assert!(is_error(
        "Output: no\nExit Code: 1\nProcess Group PGID: 7\n</untrusted_context>"
    ));
    assert!(!is_error("Output: yes\nProcess Group PGID: 7"));
}

#[test]
fn a_masked_result_is_cut_as_gemini_would_and_shows_in_the_log() {
    let scratch = policies(&[("mask.toml", MASKING)]);
    let text = format!("{TOKEN} {} end", "word ".repeat(40_000));
    let response = json!({"tool_response": {"llmContent": text}});
    let output = hook(
        &scratch,
        "gemini",
        &with(input("AfterTool", "t", ""), response),
    );
    let shown = output["reason"].as_str().unwrap();
    assert!(shown.len() < 41_000 && shown.contains("[masked]") && shown.ends_with("end"));
    assert_has(
        &callward(&scratch, "log --text", "").stdout,
        "changed by mask",
    );
    let stats = callward(&scratch, "log stats", "").lines();
    assert_eq!(stats[0]["changed"], json!({"mask": {"tool_result": 1}}));
}

#[test]
fn a_result_with_a_lone_surrogate_is_still_masked_in_its_own_shape() {
    let scratch = policies(&[("mask.toml", MASKING)]);
    let result = input("PostToolUse", "Bash", "ls").to_string();
    let result = result.replace(
        r#""stdout":"hush""#,
        &format!(r#""stdout":"{TOKEN} \ud83d""#),
    );
    let output = run_hook(&scratch, "claude-code", &result).lines().remove(0);
    assert_eq!(
        output["hookSpecificOutput"]["updatedToolOutput"]["stdout"],
        "[masked] \u{fffd}"
    );
}

#[test]
fn a_prompt_is_blocked_if_a_tool_could_not_read_what_it_attaches_just_so() {
    let scratch = policies(&[("p.toml", RULES), ("mask.toml", MASKING)]);
    scratch.write("private/my notes", "hush");
    scratch.write("private/a", "hush");
    scratch.write("keys", TOKEN);
    scratch.write("plain", "hello");
    let submit = |text: &str| {
        let fields = json!({"prompt": text, "cwd": scratch.path("")});
        hook(
            &scratch,
            "claude-code",
            &with(input("UserPromptSubmit", "", ""), fields),
        )
    };
    let blocked = [
        "@keys",
        "@keysを見て",
        "@keys、plain",
        "Content from @private/my notes:\nhush",
        "Is @plain like (@private/a)?",
        "See @private/a#L1-2.",
        r#"See @"private/my notes""#,
        r"See @private/my\ notes",
    ];
    for text in blocked {
        assert_has(
            submit(text)["reason"].as_str().unwrap(),
            "since it attaches",
        );
    }
    for text in ["See @plain.", "Mail me@keys or @nobody", "@ @@ @\\"] {
        assert_eq!(submit(text), Value::Null, "{text}");
    }
}

#[test]
fn a_hook_that_runs_out_of_time_on_a_cold_cache_leaves_it_warm() {
    let scratch = policies(&[("a.cel", ALLOW)]);
    let call = input("PreToolUse", "Bash", "ls").to_string();
    let cold = scratch.path("cold");
    // Until the lock is dropped, the hook waits as it would for another that compiles.
    std::fs::create_dir(&cold).unwrap();
    let lock = std::fs::File::open(&cold).unwrap();
    lock.lock().unwrap();
    eventually(|| {
        let mut hook = command(&scratch, "hook codex --policies policies --timeout 500ms");
        let ran = Ran::of(hook.env("CALLWARD_CACHE_DIR", &cold), call.as_bytes());
        ran.stdout.contains("being compiled").then_some(())
    });
    drop(lock);
    // The code is compiled twice: at once for the next hook, and then well.
    let is_compiled =
        |file: &std::fs::DirEntry| file.path().extension().is_some_and(|end| end == "cwasm");
    eventually(|| {
        let files = cold.read_dir().unwrap().flatten();
        (files.filter(is_compiled).count() == 2).then_some(())
    });
}

#[test]
fn a_store_that_is_moved_between_hooks_without_its_log_is_whole() {
    let scratch = policies(&[("a.cel", THREE_CALLS)]);
    let call = input("PreToolUse", "Bash", "ls").to_string();
    let is_allowed = |number: usize| {
        let words = format!("hook claude-code --policies policies --store {number}.db");
        let answer = callward(&scratch, &words, &call).ok().stdout;
        let [old, new] = [number, number + 1].map(|it| scratch.path(&format!("{it}.db")));
        std::fs::rename(old, new).unwrap();
        answer.is_empty()
    };
    assert_eq!([0, 1, 2, 3].map(is_allowed), [true, true, true, false]);
    let store = callward::Store::open(scratch.path("4.db")).unwrap();
    assert_eq!(records(&store, "decision").len(), 4);
}

#[test]
fn a_hook_with_a_cache_that_it_cannot_use_judges_with_unoptimised_code() {
    let scratch = policies(&[]);
    let starter = repository("policies/starter");
    let command_line = "cat .env; git reset --hard; git push";
    let call = input("PreToolUse", "Bash", command_line).to_string();
    let [cold, warm] = [scratch.write("file", "").join("cache"), cache()].map(|cache| {
        let mut hook = command(&scratch, "hook claude-code --policies");
        hook.arg(&starter).env("CALLWARD_CACHE_DIR", cache);
        Ran::of(&mut hook, call.as_bytes()).stdout
    });
    assert_has(&cold, "git reset --hard");
    assert_eq!(cold, warm);
}

#[test]
fn a_repositorys_variables_do_not_choose_the_machines_guard() {
    let scratch = policies(&[("a.cel", DENY)]);
    scratch.write("home/.config/callward/policies/a.cel", DENY);
    scratch.write("repository/callward/policies/a.cel", ALLOW);
    let call = input("BeforeTool", "run_shell_command", "ls").to_string();
    for (variable, folder, message) in [
        ("CALLWARD_POLICIES", "callward/policies", "denied this call"),
        ("XDG_CONFIG_HOME", "", "XDG_CONFIG_HOME names a folder"),
        ("CALLWARD_CACHE_DIR", "callward", "choose its own guard"),
    ] {
        let repository = scratch.path("repository");
        let mut hook = command(&scratch, "hook gemini --system");
        hook.current_dir(&repository)
            .env(variable, repository.join(folder));
        assert_has(&Ran::of(&mut hook, call.as_bytes()).stdout, message);
    }
}
