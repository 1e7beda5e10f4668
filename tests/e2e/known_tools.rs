//! The facts of the tools that the catalogue already has. No command here is ever run.

use callward::{Cause, Event, Host, Verdict};
use serde_json::{Value, json};

use crate::support::*;

/// The lists that a summary shows, each with its mark.
const MARKS: [(&str, &str); 5] = [
    ("reads", "r"),
    ("writes", "w"),
    ("recursive", "R"),
    ("removes", "x"),
    ("unshown", "u"),
];

/// A workspace, `app`, beside a home.
struct Fixture {
    scratch: Scratch,
    host: Host,
}

impl Fixture {
    fn new(settings: &str) -> Self {
        let scratch = policies(&[("a.cel", ALLOW), ("callward.toml", settings)]);
        for name in ["app/src/a.rs", "app/a.rs", "app/.github/workflows/ci.yml"] {
            scratch.write(name, "");
        }
        let host = scratch.host();
        Self { scratch, host }
    }

    /// A call's facts on one line. Paths are relative to the workspace, or start with `~`.
    fn summary(&self, tool: &str, arguments: Value) -> String {
        let turn = self.scratch.app_turn();
        let event = Event::tool_call(&turn, tool, arguments);
        let facts = self.host.facts(&event).unwrap();
        let items = |key: &str| facts[key].as_array().unwrap().iter();
        let text = |value: &Value| value.as_str().unwrap().to_owned();

        let mut parts: Vec<_> = items("commands")
            .map(|c| text(&c["program"]) + ";")
            .collect();
        for (key, mark) in MARKS {
            parts.extend(items(key).map(|path| format!("{mark}:{}", text(path))));
        }
        parts.extend(items("urls").map(|url| format!("//{}", text(&url["host"]))));
        for entry in items("unknown").map(text) {
            parts.push(format!("?{}", entry.split(':').next().unwrap()));
        }
        parts.dedup();
        let root = self.scratch.path("").to_string_lossy().into_owned();
        parts
            .join(" ")
            .replace(&format!("{root}app/"), "")
            .replace(&format!("{root}app"), ".")
            .replace(&format!("{root}home"), "~")
            .replace('\0', r"\0")
    }

    /// Checks lines of the form `TOOL… ARGUMENTS => SUMMARY`.
    #[track_caller]
    fn check(&self, cases: &str) {
        let mut failures = Vec::new();
        for case in cases.trim().lines() {
            let (call, expected) = case.split_once("=>").unwrap();
            let (tools, arguments) = call.split_at(call.find('{').unwrap());
            for tool in tools.split_whitespace() {
                let found = self.summary(tool, serde_json::from_str(arguments).unwrap());
                if found != expected.trim() {
                    failures.push(format!("{tool} {arguments}gave {found:?}, not{expected}"));
                }
            }
        }
        assert!(failures.is_empty(), "{}", failures.join("\n"));
    }
}

#[track_caller]
fn check(cases: &str) {
    Fixture::new("").check(cases);
}

#[test]
fn every_runtimes_shell_tool_has_its_command() {
    check(
        r#"
        bash shell terminal developer__shell shell_command {"command": "a && b"} => a; b;
        mcp__omnigent__sys_os_shell {"command": "a"} => a;
        shell {"command": ["bash", "-c", "a | b"]} => a; b;
        bash exec_command {"script": "a"} => ?command
        bash {"command": "a", "Command": "b"} => b; a;
        write_stdin {"chars": "a\n"} => a;
        execute_code mcp__py__execute_code {"code": "print(1)"} => python3;
        execute_code {"code": "a; b", "language": "Bash"} => a; b;
        execute_code {"code": "a", "language": "lisp"} => ?command
        "#,
    );
}

#[test]
fn a_folder_that_the_tool_may_ignore_counts_beside_the_turns() {
    check(
        r#"
        Shell {"command": "cat f", "working_directory": "~"} => cat; r:f r:~/f
        bash {"command": "cat f", "workdir": "src", "cwd": "~"} => cat; r:f r:src/f r:~/f
        exec_command {"cmd": "cat f", "workdir": "~"} => cat; r:~/f
        Bash {"command": "cat f", "workdir": "~"} => cat; r:f
        "#,
    );
}

#[test]
fn what_is_typed_in_a_terminal_is_known_only_if_the_line_is_ended() {
    check(
        r#"
        sys_terminal_send {"text": "a"} => a;
        sys_terminal_send {"text": "a", "keys": "Enter"} => a;
        sys_terminal_send {"keys": "C-c"} =>
        sys_terminal_send {"text": "a", "keys": ""} => a; ?command
        sys_terminal_send {"keys": "Up Enter"} => ?command
        "#,
    );
}

#[test]
fn file_tools_have_their_paths_under_each_runtimes_argument() {
    check(
        r#"
        read read_file Read view view_image upload_file {"path": "~/f"} => r:~/f
        write edit write_file Write create developer__edit {"path": "~/f"} => w:~/f
        read {"filePath": "f"} => r:f
        read_file {"path": "f", "file_path": "g"} => r:g r:f
        read_file Read {"name": "f"} => ?read
        write_file Write Delete apply_patch {"path": ""} => ?write
        developer__text_editor {"command": "view", "path": "f"} => r:f
        developer__text_editor {"command": "undo_edit", "path": "f"} => w:f
        Artifact {"file_paths": ["f", "g"], "out_dir": "d"} => r:f r:g w:d
        Projects {"local_path": "f", "path": "g"} => r:f
        Workflow {"scriptPath": "f"} => r:f
        "#,
    );
}

#[test]
fn removing_and_listing_are_told_from_writing_and_reading() {
    check(
        r#"
        Delete {"path": "a.rs"} => w:a.rs x:a.rs
        Delete {"file_path": "src"} => w:src R:src x:src
        move_file {"source": "a.rs", "destination": "b"} => r:a.rs w:b w:a.rs x:a.rs
        apply_patch {"patchText": "*** Delete File: a\n*** Update File: b\n*** Move to: c"} => r:b w:a w:b w:c x:b x:a
        Glob glob list_directory mcp__fs__get_file_info {"path": "~"} => r:~ u:~
        Glob {"pattern": "~/d/*"} => r:~/d u:~/d
        "#,
    );
}

#[test]
fn a_search_has_the_names_that_it_is_after() {
    check(
        r#"
        Grep grep {"glob": ".env*"} => r:. r:.env* R:.
        Grep {"path": "src", "glob": "*.{c,h} .env,**/key"} => r:src r:src/*.c r:src/*.h r:src/.env r:src/key R:src
        Grep {"path": "~", "glob": "!key"} => r:~ R:~
        Grep {"path": "a.rs", "glob": "*.rs"} => r:a.rs
        grep_search {"include_pattern": "key", "include": "../*"} => r:. r:key R:. ?read
        search_files {"file_glob": "key"} => r:. r:key R:.
        read_many_files {"include": ["a.rs", "src/**/k*"]} => r:a.rs r:src r:src/k* R:src
        "#,
    );
}

#[test]
fn every_reading_of_a_path_that_a_tool_rewrites_counts() {
    check(
        r#"
        read_file read {"file_path": "@.env"} => r:@.env r:.env
        write_file {"file_path": "@/.env"} => w:@/.env w:.env
        write {"path": "@/ws/f"} => w:@/ws/f w:/ws/f
        write_file {"file_path": "@%252Eenv"} => w:@%252Eenv w:%252Eenv w:@%2Eenv w:@.env w:%2Eenv w:.env
        read_file {"file_path": "%2E%2E%2Fhome/f"} => r:%2E%2E%2Fhome/f r:~/f
        read_file {"file_path": ".e\u0000nv"} => r:.e\0nv r:.env ?read
        read_file {"file_path": "100%.md"} => r:100%.md
        grep_search {"dir_path": "%73rc"} => r:%73rc r:src R:%73rc R:src
        Read mcp__fs__read_file {"path": "@%2Eenv"} => r:@%2Eenv
        "#,
    );
}

#[test]
fn geminis_edit_of_a_missing_file_is_of_each_file_that_ends_so() {
    check(
        r#"
        replace {"file_path": "workflows/ci.yml"} => w:workflows/ci.yml w:.github/workflows/ci.yml
        replace {"file_path": "@flows/ci.yml"} => w:@flows/ci.yml w:flows/ci.yml w:.github/workflows/ci.yml
        replace {"file_path": "i.yml"} => w:i.yml
        replace {"file_path": "a.rs"} => w:a.rs
        write_file {"file_path": "ci.yml"} => w:ci.yml
        "#,
    );
}

#[test]
fn fetching_tools_have_their_urls() {
    check(
        r#"
        web_read webfetch web_fetch browser_navigate {"url": "https://a.example"} => //a.example
        web_fetch {"url": "https://a.example", "query": "like https://b.example"} => //a.example //b.example
        web_fetch {"query": "news"} => ?url
        web_fetch {"url": "https://a.example", "prompt": "news"} => //a.example ?url
        Monitor {"ws": {"url": "wss://a.example/x"}} => //a.example
        Monitor {"ws": "wss://a.example/x"} => ?url
        "#,
    );
}

#[test]
fn another_servers_tool_of_the_same_name_has_no_facts_unless_it_may_have_a_path() {
    check(
        r#"
        mcp__drive__search_files {"query": "plan.pdf", "limit": 5} =>
        mcp__drive__read_file {"file_id": "1AbC"} =>
        mcp__drive__write_file {"documentId": "7", "content": "See a/b."} =>
        mcp__drive__read_file {"file_id": "7", "path": "f"} => r:f
        mcp__drive__read_file {"file_id": "7", "target": "~/f"} => ?read
        mcp__drive__read_file {"file_id": "../f"} => ?read
        mcp__drive__read_file {"name": "f"} => ?read
        "#,
    );
}

#[test]
fn an_operators_entry_says_what_a_tool_with_a_common_name_needs() {
    let settings = "
        [tools.terminal]\nreads = 'log'
        [tools.read_file]\nreads = 'name'
        [tools.wipe]\nremoves = 'what'";
    Fixture::new(settings).check(
        r#"
        terminal {"log": "f"} => r:f
        terminal {"log": "f", "command": "a"} => a; r:f
        read_file {"name": "f"} => r:f
        wipe {"what": "src"} => w:src R:src x:src
        "#,
    );
}

#[test]
fn a_tool_with_a_common_name_keeps_its_own_spellings() {
    let host = host(&[("a.cel", ALLOW)]);
    let decision = host.evaluate(&call("read", json!({"file_path": "f", "Path": null})));
    assert_eq!(outcome(&decision), (Verdict::Allow, Cause::Policy));
    assert_eq!(decision.data(), None);
}

#[test]
fn the_filesystem_servers_own_ways_to_find_a_file_count() {
    let rules =
        "builtin = 'permissions'\nconfig = { default = 'abstain', read.deny = ['caf\u{e9}'] }";
    let scratch = policies(&[("p.toml", rules)]);
    let composed = scratch.write("app/caf\u{e9}/x", "");
    let decomposed = composed.to_str().unwrap().replace('\u{e9}', "e\u{301}");
    let host = scratch.host();
    let verdict = |turn: &callward::Turn, tool, arguments| {
        let call = callward::Event::mcp_call(turn, "files", tool, arguments);
        host.evaluate(&call).result().as_str()
    };
    let turn = scratch.app_turn();
    assert_eq!(
        verdict(&turn, "read_text_file", json!({"path": decomposed})),
        "DENY"
    );
    assert_eq!(
        verdict(&turn, "read_text_file", json!({"path": "notes"})),
        "ALLOW"
    );
    let uri = format!("file://{}", composed.display());
    assert_eq!(verdict(&turn, "read_resource", json!({"uri": uri})), "DENY");
    assert_eq!(
        verdict(&turn, "read_resource", json!({"uri": "notes://1"})),
        "ALLOW"
    );

    let unsure = turn.with("server_folder_is_unknown", true.into());
    assert_eq!(
        verdict(&unsure, "read_text_file", json!({"path": "notes"})),
        "ASK"
    );
    assert_eq!(
        verdict(&unsure, "read_text_file", json!({"path": "/notes"})),
        "ALLOW"
    );
}
