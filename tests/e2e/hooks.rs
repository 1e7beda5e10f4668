//! `callward hook`: each runtime's events, and each way of failing. The shapes follow the runtimes' documents.

use serde_json::{Value, json};

use crate::support::*;

/// Each runtime, its events for a prompt, a call and a result, and its shell tool.
const RUNTIMES: [(&str, [&str; 3], &str); 3] = [
    (
        "claude-code",
        ["UserPromptSubmit", "PreToolUse", "PostToolUse"],
        "Bash",
    ),
    (
        "codex",
        ["UserPromptSubmit", "PreToolUse", "PostToolUse"],
        "Bash",
    ),
    (
        "gemini",
        ["BeforeAgent", "BeforeTool", "AfterTool"],
        "run_shell_command",
    ),
];

fn input(event: &str, tool: &str, command: &str) -> Value {
    let response = match event {
        "AfterTool" => json!({"llmContent": "hush", "returnDisplay": "hush"}),
        _ => json!({"type": "text", "stdout": "hush", "stderr": "", "interrupted": false}),
    };
    json!({
        "hook_event_name": event, "session_id": "s1", "cwd": "/ws", "prompt": "hush", "tool_use_id": "c1",
        "tool_name": tool, "tool_input": {"command": command}, "tool_response": response, "later_key": 1,
    })
}

fn with(mut input: Value, more: Value) -> Value {
    input
        .as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    input
}

/// Null is no decision.
fn hook(scratch: &Scratch, runtime: &str, input: &Value) -> Value {
    callward(
        scratch,
        &format!("hook {runtime} --policies policies"),
        input.to_string(),
    )
    .lines()
    .pop()
    .unwrap_or_default()
}

fn specific(event: &str, fields: Value) -> Value {
    json!({"hookSpecificOutput": with(fields, json!({"hookEventName": event}))})
}

/// The reason, if the runtime would take this for a block of that event.
fn block_reason(runtime: &str, event: &str, ran: &Ran) -> Option<String> {
    let output: Value = serde_json::from_str(&ran.stdout).unwrap_or_default();
    let own = &output["hookSpecificOutput"];
    let reason = match (runtime, event) {
        ("gemini", _) => (output["decision"] == "deny").then_some(&output["reason"]),
        _ if ran.status != 0 => {
            return (ran.status == 2 && !ran.stderr.is_empty()).then(|| ran.stderr.clone());
        }
        (_, "PreToolUse") => {
            (own["permissionDecision"] == "deny").then_some(&own["permissionDecisionReason"])
        }
        ("claude-code", "PostToolUse") if own["updatedToolOutput"].is_null() => None,
        _ => (output["decision"] == "block").then_some(&output["reason"]),
    };
    Some(reason?.as_str()?.to_owned())
}

#[test]
fn allow_is_no_decision_and_deny_is_an_explicit_block() {
    let (allowing, denying) = (policies(&[("a.cel", ALLOW)]), policies(&[("a.cel", DENY)]));
    for (runtime, events, tool) in RUNTIMES {
        for event in events {
            let input = input(event, tool, "ls");
            assert_eq!(hook(&allowing, runtime, &input), Value::Null);
            let ran = callward(
                &denying,
                &format!("hook {runtime} --policies policies"),
                input.to_string(),
            )
            .ok();
            assert_eq!(
                block_reason(runtime, event, &ran).as_deref(),
                Some("No."),
                "{runtime} {event}"
            );
        }
        assert_eq!(
            hook(&denying, runtime, &input("SessionStart", tool, "")),
            Value::Null
        );
    }
    let hidden = hook(&denying, "claude-code", &input("PostToolUse", "Bash", "ls"));
    let blank = json!({"type": "text", "stdout": "[withheld by callward]", "stderr": "", "interrupted": false});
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
    scratch.write(
        "slow/a.toml",
        "fuel = 1_000_000_000_000_000\ntimeout = '1h'",
    );
    scratch.write("slow/a.wasm", Guest::evaluating("(loop (br 0))"));
    scratch.write("crashing/a.wasm", Guest::evaluating("unreachable"));
    drop(scratch.store());
    let lock = rusqlite::Connection::open(scratch.path("store.db")).unwrap();
    lock.execute_batch("BEGIN EXCLUSIVE").unwrap();
    let options = [
        "--policies broken",
        "--policies missing",
        "--policies crashing",
        "--policies policies --store junk.db",
        "--policies policies --store store.db --timeout 300ms",
        "--policies slow --timeout 300ms",
        "--policies policies --wrong",
        "",
    ];
    for (runtime, events, tool) in RUNTIMES {
        let blocks = |event: &str, options: &str, text: String| {
            let ran = callward(&scratch, &format!("hook {runtime} {options}"), &text);
            assert!(
                block_reason(runtime, event, &ran).is_some(),
                "{runtime} {options} {text}: {ran:?}"
            );
        };
        events.iter().for_each(|event| {
            options
                .iter()
                .for_each(|options| blocks(event, options, input(event, tool, "ls").to_string()))
        });
        let call = input(events[1], tool, "ls").to_string();
        let bad = [
            String::new(),
            "{".to_owned(),
            "{}".to_owned(),
            call.replace(events[1], "Unheard"),
            call.replace(r#""command":"ls""#, r#""command":"ls","command":"rm""#),
            call.replace("later_key", "tool_name"),
            with(input(events[1], tool, "ls"), json!({"tool_input": "ls"})).to_string(),
        ];
        bad.into_iter()
            .for_each(|text| blocks(events[1], "--policies policies", text));
        assert!(
            block_reason(
                runtime,
                events[1],
                &callward(&scratch, "hook claude --policies policies", call)
            )
            .is_some()
        );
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
    for (runtime, [_, event, _], tool) in RUNTIMES {
        let (scratch, call) = (
            policies(&[("a.cel", ASK)]),
            with(
                input(event, tool, "ls"),
                json!({"permission_mode": "dontAsk"}),
            ),
        );
        let denial = hook(&scratch, runtime, &call).to_string();
        let advice = denial
            .split('`')
            .nth(1)
            .unwrap()
            .strip_prefix("callward ")
            .unwrap();
        callward(&scratch, advice, "").ok();
        let retry = with(call, json!({"tool_use_id": "c2"}));
        assert_eq!(hook(&scratch, runtime, &retry), Value::Null);
        assert_has(&hook(&scratch, runtime, &retry).to_string(), "deny");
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
        hook(
            &scratch,
            "claude-code",
            &with(
                input(event, "Bash", "ls"),
                json!({"tool_use_id": id.to_string(), "error": "failed"}),
            ),
        )
    };
    let asks = specific(
        "PreToolUse",
        json!({"permissionDecision": "ask", "permissionDecisionReason": "Sure?"}),
    );
    assert!((0..5).all(|id| run("PreToolUse", id) == asks));
    assert!(callward(&scratch, "approvals list", "").lines().is_empty());
    drop([
        run("PostToolUse", 0),
        run("PostToolUse", 0),
        run("PostToolUseFailure", 1),
    ]);
    assert_eq!(run("PreToolUse", 5), asks);
    run("PostToolUse", 2);
    assert_eq!(
        run("PreToolUse", 6)["hookSpecificOutput"]["permissionDecision"],
        "deny"
    );
}

#[test]
fn a_replacement_is_passed_on_where_the_runtime_takes_it_and_else_denied() {
    let replacing =
        |data: &str| policies(&[("a.cel", &format!("{{'result': 'ALLOW', 'data': {data}}}"))]);
    let (safer, emptier) = (
        replacing("{'name': event.target, 'arguments': {'command': 'pwd'}}"),
        replacing("{'name': event.target}"),
    );
    let (text, prompt) = (replacing("{'result': '***'}"), replacing("'***'"));
    let shaped = replacing(
        "{'result': event.data.result.transformMap(key, value, key == 'stdout' ? '***' : value)}",
    );
    let new = json!({"command": "pwd"});
    let output = json!({"type": "text", "stdout": "***", "stderr": "", "interrupted": false});
    let cases = [
        (
            &safer,
            "claude-code",
            "PreToolUse",
            specific("PreToolUse", json!({"updatedInput": new})),
        ),
        (
            &safer,
            "codex",
            "PreToolUse",
            specific(
                "PreToolUse",
                json!({"permissionDecision": "allow", "updatedInput": new}),
            ),
        ),
        (
            &safer,
            "gemini",
            "BeforeTool",
            specific("BeforeTool", json!({"tool_input": new})),
        ),
        (
            &shaped,
            "claude-code",
            "PostToolUse",
            specific("PostToolUse", json!({"updatedToolOutput": output})),
        ),
        (
            &text,
            "codex",
            "PostToolUse",
            json!({"decision": "block", "reason": "***"}),
        ),
        (
            &text,
            "gemini",
            "AfterTool",
            json!({"decision": "deny", "reason": "***"}),
        ),
    ];
    for (scratch, runtime, event, expected) in cases {
        assert_eq!(hook(scratch, runtime, &input(event, "t", "ls")), expected);
    }
    let prompts = RUNTIMES.map(|(runtime, events, _)| (&prompt, runtime, events[0]));
    for (scratch, runtime, event) in prompts.into_iter().chain([
        (&emptier, "gemini", "BeforeTool"),
        (&text, "claude-code", "PostToolUse"),
    ]) {
        let ran = callward(
            scratch,
            &format!("hook {runtime} --policies policies"),
            input(event, "t", "ls").to_string(),
        );
        assert_has(
            &block_reason(runtime, event, &ran).unwrap(),
            "cannot be passed on",
        );
    }
}

#[test]
fn policies_see_the_sub_agent_the_folder_and_the_server() {
    let reason = "[event.context.agents.join('>'), event.tool.server, event.tool.name, event.facts.reads.join('')].join(' ')";
    let scratch = policies(&[(
        "a.cel",
        &format!("{{'result': 'DENY', 'reason': {reason}}}"),
    )]);
    let call = || input("PreToolUse", "Bash", "cat a");
    let mcp = json!({"mcp_context": {"server_name": "my_db", "tool_name": "run_it"}});
    let cases = [
        (
            "claude-code",
            with(call(), json!({"agent_type": "Plan"})),
            "main  Bash /ws/a",
        ),
        (
            "claude-code",
            with(call(), json!({"agent_type": "Plan", "agent_id": "7"})),
            "main>Plan  Bash /ws/a",
        ),
        (
            "codex",
            input("PreToolUse", "mcp__db__run", ""),
            "main db run ",
        ),
        (
            "gemini",
            with(input("BeforeTool", "mcp_my_db_run_it", ""), mcp),
            "main my_db run_it ",
        ),
    ];
    for (runtime, input, expected) in cases {
        assert_has(
            &hook(&scratch, runtime, &input).to_string(),
            &format!("\"{expected}\""),
        );
    }
}

#[test]
fn the_agent_cannot_approve_itself_whatever_the_policies_say() {
    let scratch = policies(&[("a.cel", ALLOW)]);
    let is_denied = |command: &&str| {
        hook(&scratch, "codex", &input("PreToolUse", "Bash", command))
            .to_string()
            .contains("Only a person")
    };
    let denied = [
        "callward approvals approve 1",
        "env A=1 sh -c './bin/callward approvals -s x revoke 1'",
        "callward approvals \"$A\" 1",
        "callward sessions end s1",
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
    ];
    let allowed = [
        "callward approvals list",
        "callward log --since 1h",
        "callward test",
        "callward eval --explain",
        "callward --help",
        "cd callward && ls",
        "git commit -m 'callward approvals approve'",
        "grep -r callward hook",
        "cp $FILE callward",
    ];
    assert_eq!(denied.iter().find(|command| !is_denied(command)), None);
    assert_eq!(allowed.iter().find(|command| is_denied(command)), None);

    let mut wordy = input("PreToolUse", "Bash", "$CC main.c");
    (0..100).for_each(|n| wordy["tool_input"][format!("note{n}")] = json!("Build it."));
    assert_eq!(
        hook(&scratch, "codex", &wordy),
        hook(&scratch, "codex", &input("PreToolUse", "Bash", "ls"))
    );
}

#[test]
fn parallel_hooks_share_the_users_store() {
    let (scratch, call) = (
        policies(&[("a.cel", THREE_CALLS)]),
        input("PreToolUse", "Bash", "ls"),
    );
    let answers = std::thread::scope(|scope| {
        [(); 8]
            .map(|()| scope.spawn(|| hook(&scratch, "codex", &call)))
            .map(|thread| thread.join().unwrap())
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
    let counts = "{'result': 'ABSTAIN', 'reason': string(size(event.session_state)), 'state_updates': [{'key': 'n', 'action': 'set', 'value': 1}]}";
    let scratch = policies(&[("a.toml", masks), ("b.cel", counts)]);
    let prompt = with(
        input("UserPromptSubmit", "Bash", ""),
        json!({"prompt": "write to a@example.com"}),
    )
    .to_string();
    let block = |scratch: &Scratch, input: &str| {
        let ran = callward(scratch, "hook claude-code --policies policies", input);
        assert!(
            block_reason("claude-code", "UserPromptSubmit", &ran).is_some(),
            "{ran:?}"
        );
    };
    block(&scratch, &prompt);
    block(&scratch, &prompt);
    block(&scratch, "{");
    let scratch = scratch.with("b.cel", "(");
    block(&scratch, &prompt);
    let scratch = scratch
        .with("b.cel", "{}")
        .with("c.wasm", Guest::evaluating("(loop (br 0))"));
    let scratch = scratch.with("c.toml", "fuel = 1_000_000_000_000_000\ntimeout = '1h'");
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
        assert_eq!(
            (&record["result"], &record["cause"]),
            (&json!("DENY"), &json!("refused"))
        );
        assert_has(record["reason"].as_str().unwrap(), reason);
    }
    // The prompt that was blocked was not counted.
    assert_eq!(log[1]["policies"][1]["reason"], "0");
    assert!(!json!(log).to_string().contains("a@example.com"));
}
