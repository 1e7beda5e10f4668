//! The forms of Copilot CLI and opencode, which are not Claude Code's.

use serde_json::{Value, json};

use super::{hook, replacing, run_hook, with};
use crate::support::*;

const SHOWING: &str = "{'result': 'DENY', 'reason': [
    event.type, event.context.session, event.context.agents.join('>'),
    event.?tool.server.orValue(''), event.?tool.name.orValue(''), event.facts.writes.join(''),
    event.type == 'tool_result' && event.data.is_error ? 'failed' : ''
].filter(word, word != '').join(' ')}";

fn copilot(fields: Value) -> Value {
    with(
        json!({"sessionId": "s1", "timestamp": 1, "cwd": "/ws"}),
        fields,
    )
}

fn copilot_result(text: &str) -> Value {
    let result = json!({"resultType": "success", "textResultForLlm": text});
    copilot(json!({"toolName": "bash", "toolArgs": {"command": "ls"}, "toolResult": result}))
}

#[test]
fn each_of_copilots_events_is_read_and_blocked_in_its_own_way() {
    let scratch = policies(&[("a.cel", SHOWING)]);
    scratch.write(
        "home/.copilot/mcp-config.json",
        r#"{"mcpServers": {"my-docs": {}}}"#,
    );
    let patch = "*** Begin Patch\n*** Add File: a\n+x\n*** End Patch";
    let sub_agent =
        json!({"sessionId": "s2", "agentId": "s2", "agentType": "explore", "parentAgentId": "s1"});
    let calls = [
        (
            json!({"toolName": "create", "toolArgs": {"path": "a"}}),
            "main create /ws/a",
        ),
        (
            json!({"toolName": "create", "toolArgs": r#"{"path": "a"}"#}),
            "main create /ws/a",
        ),
        (
            json!({"toolName": "apply_patch", "toolArgs": patch}),
            "main apply_patch /ws/a",
        ),
        (
            json!({"toolName": "my-docs-get-page"}),
            "main my-docs get-page",
        ),
        (
            json!({"toolName": "un-listed-get_page"}),
            "main un-listed get_page",
        ),
        (
            with(sub_agent, json!({"toolName": "sql"})),
            "main>explore sql",
        ),
    ];
    for (call, seen) in calls {
        let output = hook(&scratch, "copilot", &copilot(call));
        assert_eq!(output["permissionDecision"], "deny");
        assert_has(
            output["permissionDecisionReason"].as_str().unwrap(),
            &format!("tool_call s1 {seen}."),
        );
    }
    for (code, seen) in [(0, "bash."), (10, "bash failed.")] {
        let result = copilot_result(&format!("\n<shellId: 0 completed with exit code {code}>"));
        let output = hook(&scratch, "copilot", &result);
        assert_has(
            output["modifiedResult"]["textResultForLlm"]
                .as_str()
                .unwrap(),
            seen,
        );
    }
    let output = hook(&scratch, "copilot", &copilot(json!({"prompt": "hush"})));
    assert_has(
        output["modifiedTransformedPrompt"].as_str().unwrap(),
        "request s1 main.",
    );
}

#[test]
fn what_copilot_would_not_read_is_blocked_in_every_way_at_once() {
    let scratch = policies(&[("a.cel", ALLOW)]);
    for input in ["{", "{}", r#"{"toolName": "t", "toolResult": {}}"#] {
        let output = run_hook(&scratch, "copilot", &input).lines().remove(0);
        assert_eq!(output["permissionDecision"], "deny");
        assert!(
            output["modifiedResult"].is_object() && output["modifiedTransformedPrompt"].is_string()
        );
    }

    // It would drop an answer this long, and show the model the original.
    let scratch = replacing("{'result': event.data.result + '!'}");
    let output = hook(&scratch, "copilot", &copilot_result(&"x ".repeat(5 << 20)));
    assert_has(
        output["modifiedResult"]["textResultForLlm"]
            .as_str()
            .unwrap(),
        "withheld",
    );
}

#[test]
fn under_copilot_the_hook_for_claude_code_answers_as_copilots() {
    let scratch = policies(&[("a.cel", DENY)]);
    let input = json!({"hook_event_name": "PreToolUse", "timestamp": "2026", "tool_name": "Bash"});
    let mut hook = command(&scratch, "hook claude-code --policies policies");
    let output = Ran::of(hook.env("COPILOT_CLI", "1"), input.to_string().as_bytes()).lines();
    assert_eq!(output[0]["permissionDecision"], "deny");
}

#[test]
fn opencodes_tools_are_split_by_the_names_of_its_servers() {
    let scratch = policies(&[("a.cel", SHOWING)]);
    for (name, seen) in [
        ("my_db_run_it", "my.db run_it"),
        ("my_tool", "my tool"),
        ("apply_patch", "apply_patch"),
    ] {
        let call = json!({
            "hook_event_name": "tool.execute.before",
            "session_id": "s1",
            "tool_name": name,
            "mcp_servers": ["my", "my.db", "apply"],
        });
        assert_has(
            hook(&scratch, "opencode", &call)["reason"]
                .as_str()
                .unwrap(),
            &format!("main {seen}."),
        );
    }
}
