//! Arguments are made canonical once, before any policy or tool reads them.

use callward::{Cause, Event, Verdict};
use serde_json::json;

use crate::support::*;

const CATALOGUE: &str =
    "[tools.job]\narguments = { job_id = 'string', cancel = 'bool', n = 'int', x = 'number' }";

#[test]
fn spellings_and_strings_are_converted() {
    let host = host(&[("callward.toml", CATALOGUE), ("a.cel", "{}")]);
    let cases = [
        (
            json!({"JobId": "j", "Cancel ": "TRUE"}),
            json!({"job_id": "j", "cancel": true}),
        ),
        (
            json!({"n": "12", "X": "1.5", "other": "true"}),
            json!({"n": 12, "x": 1.5, "other": "true"}),
        ),
        (
            json!({"cancel": null, "can-cel": true, "n": 300.0}),
            json!({"cancel": true, "n": 300}),
        ),
    ];
    for (given, canonical) in cases {
        assert_eq!(
            host.evaluate(&call("job", given)).data().unwrap()["arguments"],
            canonical
        );
    }
    assert_eq!(
        host.evaluate(&call("job", json!({"cancel": true}))).data(),
        None
    );
}

#[test]
fn what_could_be_read_in_two_ways_is_denied() {
    let host = host(&[("callward.toml", CATALOGUE), ("a.cel", ALLOW)]);
    let cases = [
        json!({"cancel": true, "Cancel": false}),
        json!({"cancel": "yes"}),
        json!({"cancel": 1}),
        json!({"n": 12.7}),
        json!({"x": "NaN"}),
        json!({"job_id": ["j"]}),
    ];
    for arguments in cases {
        assert_eq!(
            judge(&host, &call("job", arguments)),
            (Verdict::Deny, Cause::InvalidArguments)
        );
    }
}

#[test]
fn a_tools_own_schema_makes_its_arguments_canonical_at_any_depth() {
    let schema = json!({
        "properties": {
            "force": {"anyOf": [{"type": "boolean"}, {"type": "null"}]},
            "paths": {"type": ["array", "null"], "items": {"type": "string"}},
            "either": {"anyOf": [{"type": "string"}, {"type": "array"}]},
            "edits": {"type": "array", "items": {"$ref": "#/$defs/edit"}},
            "loop": {"$ref": "#/properties/loop"},
        },
        "$defs": {
            "edit": {
                "type": "object",
                "properties": {"line": {"type": "integer"}, "how": {"enum": ["add"]}},
            },
        },
    });
    let host = host(&[("a.cel", "{}")]);
    let decide = |arguments| host.evaluate(&call("t", arguments).with_input_schema(schema.clone()));
    let decision =
        decide(json!({"Force": "true", "edits": [{"line": "7", "how": null}], "either": "x"}));
    assert_eq!(
        decision.data().unwrap()["arguments"],
        json!({"force": true, "edits": [{"line": 7}], "either": "x"})
    );
    let refused = [
        json!({"force": "yes"}),
        json!({"force": false, "FORCE": true}),
        json!({"paths": "[\"a\"]"}),
        json!({"either": "[\"a\"]"}),
        json!({"edits": [{"how": "ADD"}]}),
        json!({"loop": 1}),
    ];
    for arguments in refused {
        assert_eq!(
            outcome(&decide(arguments)),
            (Verdict::Deny, Cause::InvalidArguments)
        );
    }
}

const PERMISSIONS: &str = "
builtin = 'permissions'

[config]
default = 'allow'
shell.deny = ['git push']
read.deny = ['~/.ssh', '.env']
fetch.deny = ['bad.example']";

/// A call in the workspace `/ws`, by a user whose home is `/home/op`.
fn call_in_workspace(name: &str, arguments: serde_json::Value) -> Event {
    Event::tool_call(
        &turn().with_workspace("/ws").with("home", json!("/home/op")),
        name,
        arguments,
    )
}

#[test]
fn an_operators_entry_adds_to_what_is_known_of_a_tool() {
    let allowed = (Verdict::Allow, Cause::Policy);
    let denied = (Verdict::Deny, Cause::Policy);
    // The operator's settings, a tool, its arguments, and the outcome.
    let cases = [
        (
            "[tools.'*']\nurls = 'url?'",
            "Bash",
            json!({"command": "git push"}),
            denied,
        ),
        (
            "[tools.'*']\nurls = 'url?'",
            "Read",
            json!({"file_path": "~/.ssh/id"}),
            denied,
        ),
        (
            "[tools.'*']\nurls = 'url?'",
            "Bash",
            json!({"command": "ls", "url": "bad.example"}),
            denied,
        ),
        (
            "[tools.Bash]\ncwd = 'dir?'",
            "Bash",
            json!({"command": "git push"}),
            denied,
        ),
        (
            "[tools.Bash]\ncwd = 'dir?'",
            "Bash",
            json!({"command": "cat id", "dir": "~/.ssh"}),
            denied,
        ),
        (
            "[tools.Bash]\ncwd = 'dir?'",
            "Bash",
            json!({"command": "cat .env", "dir": "/tmp"}),
            allowed,
        ),
        (
            "[tools.'*']\ncwd = 'dir?'",
            "Bash",
            json!({"command": "cat .env", "dir": "/tmp"}),
            denied,
        ),
        (
            "[tools.'*']\nsearches = 'in?'",
            "Grep",
            json!({"in": "/tmp"}),
            (Verdict::Ask, Cause::Policy),
        ),
        (
            "[tools.Bash]\ncommand = 'script'",
            "Bash",
            json!({"script": "ls"}),
            allowed,
        ),
        (
            "[tools.Bash]\ncommand = 'script'",
            "Bash",
            json!({"script": "ls", "command": "git push"}),
            denied,
        ),
        (
            "[tools.Read]\nwrites = 'filePath?'",
            "Read",
            json!({"file_path": "~/.ssh/id"}),
            denied,
        ),
        (
            "[tools.'*']\nurls = 'url'\n[tools.t]\nreads = 'p'",
            "t",
            json!({"p": "a"}),
            allowed,
        ),
        (
            "[tools.'*']\nurls = 'url'\n[tools.t]\nreads = 'p'",
            "t",
            json!({"p": "a", "url": "bad.example"}),
            denied,
        ),
        (
            "[tools.Bash]\nreads = 'p'\nreplace = true",
            "Bash",
            json!({"p": "a", "command": "git push"}),
            allowed,
        ),
    ];
    for (entry, name, arguments, expected) in cases {
        let host = host(&[("p.toml", PERMISSIONS), ("callward.toml", entry)]);
        assert_eq!(
            judge(&host, &call_in_workspace(name, arguments.clone())),
            expected,
            "{entry}: {arguments}"
        );
    }
}

#[test]
fn the_types_of_every_matching_entry_apply() {
    let entries = "
        [tools.'*']
        arguments = { force = 'bool', n = 'bool' }
        [tools.job]
        arguments = { n = 'int' }";
    let host = host(&[("callward.toml", entries), ("a.cel", "{}")]);
    let decision = host.evaluate(&call("job", json!({"Force": "true", "n": "1"})));
    assert_eq!(
        decision.data().unwrap()["arguments"],
        json!({"force": true, "n": 1})
    );
}

#[test]
fn policies_see_the_catalogues_spelling_and_the_tool_gets_its_schemas() {
    let rewrites = "
        event.data.arguments.?work_dir.orValue('') == 'cel'
            || event.data.arguments.workDir == 'schema'
        ? {'result': 'DENY'}
        : event.data.arguments.work_dir != 'old'
        ? {}
        : {
            'result': 'ALLOW',
            'data': {'name': 'run', 'arguments': {'script': 'ls', 'work_dir': 'new'}}
        }";
    let entry = "[tools.run]\ncommand = 'script'\ncwd = 'work_dir?'";
    let host = host(&[
        ("callward.toml", entry),
        ("p.toml", PERMISSIONS),
        ("a.cel", rewrites),
    ]);
    let schema =
        json!({"properties": {"script": {"type": "string"}, "workDir": {"type": "string"}}});
    let decide = |folder| {
        let call = call_in_workspace("run", json!({"script": "cat id", "workDir": folder}));
        host.evaluate(&call.with_input_schema(schema.clone()))
    };
    for folder in ["~/.ssh", "cel", "schema"] {
        assert_eq!(
            outcome(&decide(folder)),
            (Verdict::Deny, Cause::Policy),
            "{folder}"
        );
    }
    let unchanged = decide("src");
    assert_eq!(
        (unchanged.result(), unchanged.data()),
        (Verdict::Allow, None)
    );
    assert_eq!(
        decide("old").data().unwrap()["arguments"],
        json!({"script": "ls", "workDir": "new"})
    );
}

#[test]
fn a_rule_holds_in_either_spelling_however_it_looks_the_argument_up() {
    let schema = json!({"properties": {"dryRun": {"type": "boolean"}}});
    let settings = "[tools.run]\narguments = { dry_run = 'bool' }";
    let lookups = [
        "has(ARGS.NAME)",
        "ARGS.?NAME.hasValue()",
        "'NAME' in ARGS",
        "cel.bind(a, ARGS, has(a.NAME))",
        "ARGS.exists(k, k == 'NAME')",
    ];
    for lookup in lookups {
        for name in ["dryRun", "dry_run"] {
            let condition = lookup
                .replace("NAME", name)
                .replace("ARGS", "event.data.arguments");
            let rule = format!("{condition} ? {DENY} : {ALLOW}");
            let host = host(&[("callward.toml", settings), ("a.cel", &rule)]);
            let decide = |arguments| {
                outcome(&host.evaluate(&call("run", arguments).with_input_schema(schema.clone())))
            };
            assert_eq!(
                decide(json!({"dryRun": false})),
                (Verdict::Deny, Cause::Policy),
                "{rule}"
            );
            assert_eq!(decide(json!({})), (Verdict::Allow, Cause::Policy), "{rule}");
        }
    }
}
