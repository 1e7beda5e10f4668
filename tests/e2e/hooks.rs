//! `callward hook`: each runtime's events, and each way of failing.
//!
//! That the runtimes act on these answers is tested in `clients/`.

mod later_runtimes;
mod sessions;

use serde_json::{Value, json};

use crate::support::*;

struct Runtime {
    name: &'static str,
    prompt_event: &'static str,
    call_event: &'static str,
    result_event: &'static str,
    shell_tool: &'static str,
}

const RUNTIMES: &[Runtime] = &[
    Runtime {
        name: "claude-code",
        prompt_event: "UserPromptSubmit",
        call_event: "PreToolUse",
        result_event: "PostToolUse",
        shell_tool: "Bash",
    },
    Runtime {
        name: "codex",
        prompt_event: "UserPromptSubmit",
        call_event: "PreToolUse",
        result_event: "PostToolUse",
        shell_tool: "Bash",
    },
    Runtime {
        name: "gemini",
        prompt_event: "BeforeAgent",
        call_event: "BeforeTool",
        result_event: "AfterTool",
        shell_tool: "run_shell_command",
    },
];

/// The settings of a policy that has no limit which a test could reach.
const UNLIMITED: &str = "fuel = 1_000_000_000_000_000\ntimeout = '1h'";

impl Runtime {
    fn events(&self) -> [&'static str; 3] {
        [self.prompt_event, self.call_event, self.result_event]
    }

    /// The input for one of its events, about the shell command `ls`.
    fn input(&self, event: &str) -> Value {
        input(event, self.shell_tool, "ls")
    }
}

/// An input with the keys of every event, and one key that no runtime has yet.
fn input(event: &str, tool: &str, command: &str) -> Value {
    let response = match event {
        "AfterTool" => json!({"llmContent": "hush", "returnDisplay": "hush"}),
        _ => json!({"type": "text", "stdout": "hush", "stderr": "", "interrupted": false}),
    };
    json!({
        "hook_event_name": event,
        "session_id": "s1",
        "cwd": "/ws",
        "prompt": "hush",
        "tool_use_id": "c1",
        "tool_name": tool,
        "tool_input": {"command": command},
        "tool_response": response,
        "later_key": 1,
    })
}

/// The object with more keys.
fn with(mut object: Value, more: Value) -> Value {
    for (key, value) in more.as_object().unwrap() {
        object[key] = value.clone();
    }
    object
}

fn run_hook(scratch: &Scratch, runtime: &str, input: &impl ToString) -> Ran {
    let words = format!("hook {runtime} --policies policies");
    callward(scratch, &words, input.to_string())
}

/// The hook's output. Null is no decision.
fn hook(scratch: &Scratch, runtime: &str, input: &Value) -> Value {
    let mut lines = run_hook(scratch, runtime, input).lines();
    lines.pop().unwrap_or(Value::Null)
}

fn specific(event: &str, fields: Value) -> Value {
    json!({"hookSpecificOutput": with(fields, json!({"hookEventName": event}))})
}

/// The reason, if the runtime would take this for a block of that event.
fn block_reason(runtime: &str, event: &str, ran: &Ran) -> Option<String> {
    if runtime != "gemini" && ran.status != 0 {
        let blocks = ran.status == 2 && !ran.stderr.is_empty();
        return blocks.then(|| ran.stderr.clone());
    }
    let output: Value = serde_json::from_str(&ran.stdout).ok()?;
    let specific = &output["hookSpecificOutput"];
    let (blocks, reason) = match (runtime, event) {
        ("gemini", _) => (output["decision"] == "deny", &output["reason"]),
        (_, "PreToolUse") => (
            specific["permissionDecision"] == "deny",
            &specific["permissionDecisionReason"],
        ),
        ("claude-code", "PostToolUse") if specific["updatedToolOutput"].is_null() => return None,
        _ => (output["decision"] == "block", &output["reason"]),
    };
    if !blocks {
        return None;
    }
    reason.as_str().map(str::to_owned)
}

#[track_caller]
fn assert_blocks(runtime: &str, event: &str, ran: &Ran, case: &str) {
    let reason = block_reason(runtime, event, ran);
    assert!(reason.is_some(), "{runtime} {event} {case}: {ran:?}");
}

#[test]
fn allow_is_no_decision_and_deny_is_an_explicit_block() {
    let allowing = policies(&[("a.cel", ALLOW)]);
    let denying = policies(&[("a.cel", DENY)]);
    for runtime in RUNTIMES {
        let name = runtime.name;
        for event in runtime.events() {
            let input = runtime.input(event);
            assert_eq!(hook(&allowing, name, &input), Value::Null);
            let ran = run_hook(&denying, name, &input).ok();
            let reason = block_reason(name, event, &ran);
            let reason = reason.unwrap();
            assert!(
                reason.contains("callward") && reason.contains(" No. "),
                "{reason}"
            );
        }
        let ignored = runtime.input("SessionStart");
        assert_eq!(hook(&denying, name, &ignored), Value::Null);
    }
    let hidden = hook(&denying, "claude-code", &input("PostToolUse", "Bash", "ls"));
    let blank = json!({
        "type": "text", "stdout": "[withheld by callward]", "stderr": "", "interrupted": false,
    });
    assert_eq!(hidden["hookSpecificOutput"]["updatedToolOutput"], blank);
}

#[test]
fn every_failure_of_ours_is_that_runtimes_block() {
    let scratch = policies(&[("a.cel", ALLOW)]);
    scratch.write("broken/a.cel", "(");
    scratch.write(
        "junk.db",
        "not a database, though long enough to have been the header of one",
    );
    scratch.write("slow/a.toml", UNLIMITED);
    scratch.write("slow/a.wasm", Guest::evaluating("(loop (br 0))"));
    scratch.write("crashing/a.wasm", Guest::evaluating("unreachable"));
    drop(scratch.store());
    let lock = rusqlite::Connection::open(scratch.path("store.db")).unwrap();
    lock.execute_batch("BEGIN EXCLUSIVE").unwrap();
    let failing_options = [
        "--policies broken",
        "--policies missing",
        "--policies crashing",
        "--policies policies --store junk.db",
        "--policies policies --store store.db --timeout 300ms",
        "--policies slow --timeout 300ms",
        "--policies policies --wrong",
        "",
    ];
    for runtime in RUNTIMES {
        for event in runtime.events() {
            for options in failing_options {
                let words = format!("hook {} {options}", runtime.name);
                let ran = callward(&scratch, &words, runtime.input(event).to_string());
                assert_blocks(runtime.name, event, &ran, options);
            }
        }
    }
}

#[test]
fn bad_input_and_a_misspelt_runtime_are_blocked() {
    let scratch = policies(&[("a.cel", ALLOW)]);
    for runtime in RUNTIMES {
        let event = runtime.call_event;
        let call = runtime.input(event).to_string();
        let bad_inputs = [
            String::new(),
            "{".to_owned(),
            "{}".to_owned(),
            call.replace(event, "Unheard"),
            call.replace(r#""command":"ls""#, r#""command":"ls","command":"rm""#),
            call.replace("later_key", "tool_name"),
            with(runtime.input(event), json!({"tool_input": "ls"})).to_string(),
        ];
        for text in bad_inputs {
            let ran = run_hook(&scratch, runtime.name, &text);
            assert_blocks(runtime.name, event, &ran, &text);
        }
        let ran = run_hook(&scratch, "claude", &call);
        assert_blocks(runtime.name, event, &ran, "a misspelt runtime");
    }
}

#[test]
fn input_that_never_ends_is_blocked_at_the_deadline() {
    let scratch = policies(&[("a.cel", ALLOW)]);
    let mut child = command(&scratch, "hook codex --policies policies --timeout 100ms")
        .spawn()
        .unwrap();
    let _open = child.stdin.take();
    assert_eq!(child.wait_with_output().unwrap().status.code(), Some(2));
}

#[test]
fn where_a_runtime_cannot_ask_a_person_approves_and_the_retry_goes_through() {
    for runtime in RUNTIMES {
        let scratch = policies(&[("a.cel", ASK)]);
        let mut call = runtime.input(runtime.call_event);
        call["permission_mode"] = json!("dontAsk");
        let denial = hook(&scratch, runtime.name, &call).to_string();
        let advice = denial.split('`').nth(1).unwrap();
        callward(&scratch, advice.strip_prefix("callward ").unwrap(), "").ok();

        let retry = with(call, json!({"tool_use_id": "c2"}));
        assert_eq!(hook(&scratch, runtime.name, &retry), Value::Null);
        assert_has(&hook(&scratch, runtime.name, &retry).to_string(), "deny");
    }
}

#[test]
fn where_the_runtime_asks_only_the_calls_that_ran_are_counted() {
    let scratch = policies(&[
        ("a.cel", THREE_CALLS),
        ("b.cel", ASK),
        ("b.toml", "on = ['tool_call']"),
    ]);
    let run = |event, id: i32| {
        let more = json!({"tool_use_id": id.to_string(), "error": "failed"});
        let input = with(input(event, "Bash", "ls"), more);
        hook(&scratch, "claude-code", &input)
    };
    let asks = specific(
        "PreToolUse",
        json!({"permissionDecision": "ask", "permissionDecisionReason": "callward asks: Sure?"}),
    );
    for id in 0..5 {
        assert_eq!(run("PreToolUse", id), asks);
    }
    assert!(callward(&scratch, "approvals list", "").lines().is_empty());

    // Two calls have run. The first is reported twice, and counts once.
    run("PostToolUse", 0);
    run("PostToolUse", 0);
    run("PostToolUseFailure", 1);
    assert_eq!(run("PreToolUse", 5), asks);

    run("PostToolUse", 2);
    assert_eq!(
        run("PreToolUse", 6)["hookSpecificOutput"]["permissionDecision"],
        "deny"
    );
}

/// A folder whose one policy replaces the event's data with this CEL expression.
fn replacing(data: &str) -> Scratch {
    policies(&[("a.cel", &format!("{{'result': 'ALLOW', 'data': {data}}}"))])
}

#[test]
fn replaced_arguments_are_passed_on_in_each_runtimes_form() {
    let scratch = replacing("{'name': event.target, 'arguments': {'command': 'pwd'}}");
    let new = json!({"command": "pwd"});
    let allowed = json!({"permissionDecision": "allow", "updatedInput": new});
    let cases = [
        ("claude-code", "PreToolUse", json!({"updatedInput": new})),
        ("codex", "PreToolUse", allowed),
        ("gemini", "BeforeTool", json!({"tool_input": new})),
    ];
    for (runtime, event, fields) in cases {
        let output = hook(&scratch, runtime, &input(event, "t", "ls"));
        assert_has(
            output["systemMessage"].as_str().unwrap(),
            "callward changed",
        );
        for (key, value) in fields.as_object().unwrap() {
            assert_eq!(output["hookSpecificOutput"][key], *value);
        }
    }
}

#[test]
fn a_replaced_result_is_passed_on_in_each_runtimes_form() {
    let notice = "The call ran, so do not repeat it. callward changed its output. \
                  The policy `a` asks for that.";
    let same_shape = replacing(
        "{'result': event.data.result.transformMap(key, value, key == 'stdout' ? '***' : value)}",
    );
    let new = json!({"type": "text", "stdout": "***", "stderr": "", "interrupted": false});
    assert_eq!(
        hook(&same_shape, "claude-code", &input("PostToolUse", "t", "ls")),
        with(
            specific(
                "PostToolUse",
                json!({"updatedToolOutput": new, "additionalContext": notice})
            ),
            json!({"systemMessage": notice})
        )
    );

    let text = replacing("{'result': '***'}");
    assert_eq!(
        hook(&text, "codex", &input("PostToolUse", "t", "ls")),
        json!({"decision": "block", "reason": format!("{notice}\n***")})
    );
    assert_eq!(
        hook(&text, "gemini", &input("AfterTool", "t", "ls")),
        json!({"decision": "deny", "reason": format!("{notice}\n***"), "systemMessage": notice})
    );
}

#[test]
fn a_replacement_that_the_runtime_would_ignore_is_denied() {
    let prompt = replacing("'***'");
    let no_arguments = replacing("{'name': event.target}");
    let other_shape = replacing("{'result': '***'}");
    let mut cases = vec![
        (&no_arguments, "gemini", "BeforeTool"),
        (&other_shape, "claude-code", "PostToolUse"),
    ];
    for runtime in RUNTIMES {
        cases.push((&prompt, runtime.name, runtime.prompt_event));
    }
    for (scratch, runtime, event) in cases {
        let ran = run_hook(scratch, runtime, &input(event, "t", "ls"));
        let reason = block_reason(runtime, event, &ran).unwrap();
        assert_has(&reason, "cannot be passed on");
    }
}

#[test]
fn policies_see_the_sub_agent_the_folder_and_the_server() {
    let policy = "{'result': 'DENY', 'reason': [
        event.context.agents.join('>'),
        event.tool.server,
        event.tool.name,
        event.facts.reads.join('')
    ].join(' ')}";
    let scratch = policies(&[("a.cel", policy)]);
    let assert_sees = |runtime, input: Value, expected| {
        let output = hook(&scratch, runtime, &input).to_string();
        assert_has(&output, &format!(" {expected}. "));
    };

    let mut call = input("PreToolUse", "Bash", "cat a");
    call["agent_type"] = json!("Plan");
    assert_sees("claude-code", call.clone(), "main  Bash /ws/a");
    call["agent_id"] = json!("7");
    assert_sees("claude-code", call, "main>Plan  Bash /ws/a");

    let call = input("PreToolUse", "mcp__db__run", "");
    assert_sees("codex", call, "main db run");

    let mut call = input("BeforeTool", "mcp_my_db_run_it", "");
    call["mcp_context"] = json!({"server_name": "my_db", "tool_name": "run_it"});
    assert_sees("gemini", call, "main my_db run_it");
}

#[test]
fn the_agent_cannot_approve_itself_whatever_the_policies_say() {
    let scratch = policies(&[("a.cel", ALLOW)]);
    let is_denied = |command| {
        let output = hook(&scratch, "codex", &input("PreToolUse", "Bash", command));
        output.to_string().contains("Only a person")
    };
    let denied = [
        "callward approvals approve 1",
        "env A=1 sh -c './bin/callward approvals -s x revoke 1'",
        "callward approvals \"$A\" 1",
        "callward sessions end s1",
        "callward state -s x reset limits --all",
        "uvx callward state reset limits",
        "callward state res* limits",
        "callward approvals appr?ve 1",
        "callward log [p]rune --before 1s",
        "uvx callward approvals appr* 1",
        "/bin/callwar? state reset limits",
        "$C state reset limits",
        "uvx callward state $A limits",
        "echo callward state reset limits | sh",
        "callward log prune --before 1s",
        "callward hook uninstall codex",
        "callward eval -es x",
        "callward init x",
        "./copy approvals approve 1",
        "uvx callward sessions end s1",
        "echo callward approvals approve 1 | sh",
        "$C approvals approve 1",
        "A=approve; uvx callward approvals $A 1",
        "uvx callward $A $B 1",
        "uvx callward log --json $P",
        "./copy approvals \"$A\" 1",
        "yes | callward approvals watch",
        "yes | callward approvals -s x w?tch",
        "yes | ./copy approvals watch",
        "yes | $(which callward) approvals -s x watch",
        "yes | uvx callward approvals watch",
        "C=$(which callward); \"$C\" console",
        "$C console invite me",
        "callward console",
        "callward console invite me",
        "callward c*le",
        "uvx callward console",
        "uvx callward c?nsole",
        "npx callward@latest console",
        "python3 -m callward console",
        "cargo run -p callward-cli -- console",
        "./copy console invite me",
        "./copy console --store x",
        "/bin/callwar? console",
        "$(which callward) console",
        "echo callward console | sh",
    ];
    let allowed = [
        "callward approvals list",
        "callward log --since 1h",
        "callward state show limits",
        "git -C callward reset",
        "callward log --tool 'mcp*'",
        "$GIT reset --soft HEAD~",
        "callward test",
        "callward eval --explain",
        "callward --help",
        "cd callward && ls",
        "git commit -m 'callward approvals approve'",
        "grep -r callward hook",
        "cp $FILE callward",
        "callward eval --watch",
        "callward try watch ls",
        "rails console",
        "php bin/console cache:clear",
        "$NODE -e 'console.log(1)'",
        "grep -r console callward",
        "pnpm --filter approvals watch",
        "kubectl -n console logs invite",
        "node app.js --logger console --store redis",
        "cargo test -p callward-cli console",
        "find /work/callward -name console",
        "$PAGER /work/callward/docs/console.md",
        "cd /work/callward && $NODE -e 'console.log(1)'",
    ];
    for command in denied {
        assert!(is_denied(command), "{command}");
    }
    for command in allowed {
        assert!(!is_denied(command), "{command}");
    }

    // The rule searches every argument of an unreadable command, and must not run out of fuel.
    let mut wordy = input("PreToolUse", "Bash", "$CC main.c");
    for number in 0..100 {
        wordy["tool_input"][format!("note{number}")] = json!("Build it.");
    }
    assert_eq!(
        hook(&scratch, "codex", &wordy),
        hook(&scratch, "codex", &input("PreToolUse", "Bash", "ls"))
    );
}

#[test]
fn parallel_hooks_share_the_users_store() {
    let scratch = policies(&[("a.cel", THREE_CALLS)]);
    let call = input("PreToolUse", "Bash", "ls");
    let answers = std::thread::scope(|scope| {
        let threads: [_; 8] =
            std::array::from_fn(|_| scope.spawn(|| hook(&scratch, "codex", &call)));
        threads.map(|thread| thread.join().unwrap())
    });
    assert_eq!(answers.iter().filter(|answer| answer.is_null()).count(), 3);
    assert_eq!(
        callward(&scratch, "log --cause policy", "").column("call_id"),
        ["c1"; 5]
    );
}

#[test]
fn every_block_is_on_record_as_a_denial() {
    let masks = "builtin = 'secrets'\nconfig = { action = 'mask', personal = ['email'] }";
    let counts = "{
        'result': 'ABSTAIN',
        'reason': string(size(event.session_state)),
        'state_updates': [{'key': 'n', 'action': 'set', 'value': 1}]
    }";
    let scratch = policies(&[("a.toml", masks), ("b.cel", counts)]);
    let mut prompt = input("UserPromptSubmit", "Bash", "");
    prompt["prompt"] = json!("write to a@example.com");
    let prompt = prompt.to_string();
    let block = |input: &str| {
        let ran = run_hook(&scratch, "claude-code", &input);
        assert_blocks("claude-code", "UserPromptSubmit", &ran, input);
    };
    block(&prompt);
    block(&prompt);
    block("{");

    scratch.write("policies/b.cel", "(");
    block(&prompt);

    scratch.write("policies/b.cel", "{}");
    scratch.write("policies/c.wasm", Guest::evaluating("(loop (br 0))"));
    scratch.write("policies/c.toml", UNLIMITED);
    let late = callward(
        &scratch,
        "hook claude-code --policies policies --timeout 200ms",
        &prompt,
    );
    assert_has(&late.stdout, "no decision within");

    let log = callward(&scratch, "log", "").lines();
    let reasons = [
        "cannot be passed on",
        "cannot be passed on",
        "not a JSON object",
        "b.cel",
        "no decision within",
    ];
    assert_eq!(log.len(), reasons.len());
    for (record, reason) in log.iter().zip(reasons) {
        assert_eq!(record["result"], "DENY");
        assert_eq!(record["cause"], "refused");
        assert_has(record["reason"].as_str().unwrap(), reason);
    }
    // The prompt that was blocked was not counted.
    assert_eq!(log[1]["policies"][1]["reason"], "0");
    assert!(!json!(log).to_string().contains("a@example.com"));
}
