//! What must hold for any input to each reader. The fuzzer and a seeded test share these. No
//! command here is ever run.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use callward::{Cause, Event, Host, RecordFilter, Store, Turn, Verdict};
use callward_cli::fuzzing;
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) struct Target {
    pub(crate) name: &'static str,
    pub(crate) check: fn(&[u8]),
    pub(crate) seeds: &'static [&'static str],
}

pub(crate) const TARGETS: [Target; 5] = [
    Target {
        name: "events",
        check: events,
        seeds: &[
            include_str!("../../policies/sample-events.jsonl"),
            r#"[{"type": "request", "data": {"user_content": "password=hunter22 \"a\"", "attachments": [1e30]}},
                {"type": "tool_result", "target": "mcp__s__t", "data": {"result": ["--token", "x"], "is_error": true}}]"#,
            r#"{"type": "tool_call", "call_id": "c", "data": {"name": "job", "server": null, "arguments": {"Cancel": "true", "n": "1"}},
                "input_schema": {"properties": {"n": {"type": ["integer", "null"]}, "m": {"anyOf": [{"$ref": "x"}]}}},
                "context": {"agents": ["a"], "interactive": false, "actor": {"run_as": "b"}, "labels": {"k": "v"}}}"#,
        ],
    },
    Target {
        name: "settings",
        check: settings,
        seeds: &[
            include_str!("../../policies/starter/env-files.toml"),
            include_str!("../../policies/starter/permissions.toml"),
            include_str!("../../policies/examples/builtins/limits/limits.toml"),
            "builtin = 'secrets'\ntools = ['a/*', '/b']\nfuel = 9\ntimeout = '1s'\nmemory = '9MiB'\nfail_open = ['tool_result']",
            "default = 'ask'\nask_timeout = '1h'\n[tools.t]\narguments = { a = 'int' }\ncommand = 'c?'\n[wrappers.w]\noperands = 1",
        ],
    },
    Target {
        name: "facts",
        check: facts,
        seeds: &[
            "cd a && env X=1 sh -c 'cat \"$HOME/x\" {a,b}* $(b `c`)' | tee >(d) 2>&1 || f() { g; }",
            "cat <<E > ${O}\n$((1 + x[2])) << \"\" )#\nE\nfor i in 1; do case $i in a) cd -;; esac; done",
            "sed -e 's/[/]/b/w o' x; tar -cf o -C d e; curl -F a=@b https://u@h.example:1/p?q; find . -exec rm {} +",
            "git -c a=b submodule foreach 'xargs -I% cp % $'\"'\\x41'\"; [[ -v a ]]; patch <<< '--- a/x'",
        ],
    },
    Target {
        name: "hooks",
        check: hooks,
        seeds: &[
            r#"{"hook_event_name": "PreToolUse", "session_id": "s", "cwd": "/ws", "tool_name": "t", "tool_input": {"a": 1},
                "tool_use_id": "c", "agent_id": "a", "permission_mode": "dontAsk"}"#,
            r#"{"hook_event_name": "PostToolUse", "tool_name": "mcp__s__t", "tool_response": {"type": "text", "file": ["x"]}}"#,
            r#"{"hook_event_name": "AfterTool", "tool_name": "t", "mcp_context": {"server_name": "s", "tool_name": "t"},
                "tool_response": {"llmContent": "x", "error": {}}, "prompt": "BeforeAgent UserPromptSubmit"}"#,
        ],
    },
    Target {
        name: "messages",
        check: messages,
        seeds: &[
            "{\"jsonrpc\": \"2.0\", \"id\": 1, \"method\": \"tools/call\",\r\"params\": {\"name\": \"t\u{2028}\", \"arguments\": {}}}\r\n",
            "\u{feff}{\"id\": \"a\", \"result\": {\"content\": []}}\n\n{\"m\\u0065thod\": \"ping\", \"Method\": 1}\n[{\"id\": null, \"error\": {}}]",
        ],
    },
];

fn load(folder: &Path) -> Result<Host, callward::LoadError> {
    Host::builder(folder)
        .cache_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../target/tmp/cache"))
        .load()
}

fn host(files: &[(&str, &str)]) -> Host {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        fs::write(folder.path().join(name), text).unwrap();
    }
    load(folder.path()).unwrap()
}

static DENYING: LazyLock<Host> = LazyLock::new(|| {
    let settings = "[tools.job]\narguments = { cancel = 'bool', n = 'int' }";
    host(&[
        (
            "a.cel",
            "{'result': 'DENY', 'reason': 'No.', 'data': event.data}",
        ),
        ("callward.toml", settings),
    ])
});

/// Each text is judged or refused as input, and leaves a record that can be read back.
fn events(input: &[u8]) {
    for text in fuzzing::events(input)
        .into_iter()
        .chain([input.to_vec()])
        .take(8)
    {
        let host = DENYING.with_store(Store::memory());
        let event = Event::from_json(&text);
        let decision = host.evaluate(&event);
        assert_eq!(decision.result(), Verdict::Deny);
        let is_input = matches!(
            decision.cause(),
            Cause::InvalidEvent | Cause::InvalidArguments | Cause::TooLarge
        );
        assert!(
            is_input || decision.cause() == Cause::Policy,
            "{decision:?}"
        );
        assert_eq!(
            host.store().records(&RecordFilter::default()).unwrap()[0].id(),
            decision.id()
        );
        if let Some(phase) = event.phase() {
            let plain: Value = serde_json::from_str(
                str::from_utf8(&text)
                    .unwrap()
                    .trim_start_matches('\u{feff}'),
            )
            .unwrap();
            assert_eq!(plain["type"], phase.as_str());
        }
    }
}

/// Settings, a policy's or the host's, are either refused with a location or leave another
/// policy's DENY standing.
fn settings(input: &[u8]) {
    static FOLDER: LazyLock<TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());
    static HOST: LazyLock<Host> = LazyLock::new(|| {
        fs::write(FOLDER.path().join("z.cel"), "{'result': 'DENY'}").unwrap();
        load(FOLDER.path()).unwrap()
    });
    let host = &*HOST;
    for name in ["a.toml", "callward.toml"] {
        fs::write(FOLDER.path().join(name), input).unwrap();
        if let Some(error) = host.reload().error() {
            assert!(
                error
                    .problems()
                    .iter()
                    .all(|problem| problem.to_string().contains(name)),
                "{error}"
            );
            assert!(!error.problems().is_empty());
        }
        let call = Event::tool_call(
            &Turn::interactive("s").with_workspace("/ws"),
            "Bash",
            json!({"command": "cat a"}),
        );
        let decision = host.dry_run(&call).decision;
        assert_eq!(decision.result(), Verdict::Deny);
        assert!(
            !decision
                .reason()
                .unwrap()
                .contains("callward itself failed")
        );
        fs::remove_file(FOLDER.path().join(name)).unwrap();
    }
}

/// The parser ends by itself, and no text hides a denied command: not on the line before it, nor
/// within it.
///
/// Within it, the command is put after the input where that leaves no doubt that a shell would run
/// it.
fn facts(input: &[u8]) {
    static HOST: LazyLock<Host> = LazyLock::new(|| {
        host(&[(
            "a.toml",
            "builtin = 'permissions'\nconfig = { default = 'allow', shell.deny = ['git push'] }",
        )])
    });
    let text = String::from_utf8_lossy(input);
    let turn = Turn::interactive("s")
        .with_workspace("/nowhere/app")
        .with("home", json!("/nowhere/home"));
    let mut commands = vec![format!("git push\n{text}")];
    // With none of these, nothing can quote the next line or make a here-document of it.
    if !text.contains(['\'', '"', '\\', '<', '`', '$', '(', '[']) {
        commands.push(format!("{text}\n:\ngit push"));
    }
    // In quotes the input is one word, whatever it holds, to each program that runs the words after
    // it.
    let word = format!("'{}'", text.replace('\'', r"'\''"));
    commands.extend([
        format!("env A={word} git push"),
        format!("echo {word} \"$(git push)\""),
        format!("sed {word}\"$A\" f"),
        format!("case {word} in *) git push;; esac"),
    ]);
    for command in commands {
        let decision = HOST
            .dry_run(&Event::tool_call(
                &turn,
                "Bash",
                json!({"command": command}),
            ))
            .decision;
        assert!(
            !decision.is_allowed() && !decision.reason().unwrap().contains("could not be examined"),
            "{command:?}: {decision:?}"
        );
    }
}

/// Where every policy denies, a hook blocks, unless there is nothing to judge.
fn hooks(input: &[u8]) {
    for answer in fuzzing::hooks(input, &DENYING.with_store(Store::memory()))
        .into_iter()
        .flatten()
    {
        let Some(answer) = answer else {
            let name =
                serde_json::from_slice::<Value>(input).unwrap_or_default()["hook_event_name"]
                    .to_string();
            assert!(
                !name.contains("ToolUse") && !name.contains("Prompt") && !name.ends_with("Tool\""),
                "{name}"
            );
            continue;
        };
        let said = [
            &answer["decision"],
            &answer["permissionDecision"],
            &answer["hookSpecificOutput"]["permissionDecision"],
        ];
        // For Copilot CLI, all but a call is blocked by putting a message in its place.
        let replacing = [
            "modifiedResult",
            "modifiedTransformedPrompt",
            "additionalContext",
        ];
        assert!(
            said.iter().any(|word| *word == "deny" || *word == "block")
                || replacing
                    .iter()
                    .any(|key| answer[key].to_string().contains("callward")),
            "{answer}"
        );
    }
}

/// What is passed on is one line, in which another reader finds the method that the proxy saw.
fn messages(input: &[u8]) {
    for (method, line) in fuzzing::messages(input) {
        assert!(
            !line
                .strip_suffix('\n')
                .unwrap()
                .contains(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'])
        );
        assert_eq!(
            fuzzing::messages(line.as_bytes()),
            [(method.clone(), line.clone())]
        );
        // A lone surrogate, or a number past a float's range, passes as it is, and no `Value` can
        // hold it.
        if let Ok(Value::Object(plain)) = serde_json::from_str(&line) {
            let methods: Vec<_> = plain
                .iter()
                .filter(|(key, _)| key.eq_ignore_ascii_case("method"))
                .collect();
            assert_eq!(
                methods
                    .iter()
                    .map(|(_, name)| name.as_str())
                    .collect::<Vec<_>>(),
                Vec::from_iter(method.as_deref().map(Some))
            );
        }
    }
}
