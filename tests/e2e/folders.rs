//! A folder loads whole or not at all, however its files were saved.

use callward::{Host, Verdict};
use serde_json::json;

use crate::support::*;

const RULES: &str =
    "on = ['tool_call']\n\n[[rules]]\nname = 'no'\nwhen = '''\n  true // é\n'''\nresult = 'deny'\n";

fn verdict(host: &Host) -> Verdict {
    host.evaluate(&call("t", json!({}))).result()
}

#[test]
fn files_are_read_the_same_however_they_are_saved() {
    let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(unit).collect::<Vec<_>>()
    };
    for (ending, text) in [("toml", RULES), ("cel", &format!("// é\n\n{DENY}\n"))] {
        let marked = format!("\u{feff}{text}");
        let crlf = text.replace('\n', "\r\n");
        let saved = [
            marked.clone().into_bytes(),
            crlf.into_bytes(),
            utf16(&marked, u16::to_le_bytes),
            utf16(&marked, u16::to_be_bytes),
            utf16(text, u16::to_le_bytes),
        ];
        for bytes in saved {
            let name = format!("équipe 1/my rule.{}", ending.to_uppercase());
            let decision = policies(&[])
                .with(&name, bytes)
                .host()
                .evaluate(&call("t", json!({})));
            assert_eq!(
                (decision.result(), decision.policy()),
                (Verdict::Deny, Some("équipe 1/my rule"))
            );
        }
    }
}

#[cfg(unix)]
#[test]
fn a_folder_mounted_by_kubernetes_loads_each_policy_once() {
    let scratch = policies(&[("..2026_01_01/a.cel", DENY)]);
    std::os::unix::fs::symlink("..2026_01_01", scratch.path("policies/..data")).unwrap();
    std::os::unix::fs::symlink("..data/a.cel", scratch.path("policies/a.cel")).unwrap();
    let host = scratch.host();
    assert_eq!((host.policies().len(), verdict(&host)), (1, Verdict::Deny));
}

#[cfg(unix)]
#[test]
fn a_link_that_dangles_or_loops_is_an_error() {
    for (target, message) in [("gone.cel", "cannot read `b.cel`"), (".", "leads back")] {
        let scratch = policies(&[("a.cel", ALLOW)]);
        std::os::unix::fs::symlink(target, scratch.path("policies/b.cel")).unwrap();
        assert_has(&scratch.problems(), message);
    }
}

#[cfg(unix)]
#[test]
fn a_link_to_a_folder_is_followed_unless_its_name_is_ignored() {
    use std::os::unix::fs::symlink;
    let scratch = policies(&[("a.cel", ALLOW)]);
    scratch.write("common/team/b.cel", ALLOW);
    symlink("../common", scratch.path("policies/linked")).unwrap();
    symlink("../common", scratch.path("policies/.hidden")).unwrap();
    symlink("gone", scratch.path("policies/.#a.cel")).unwrap();
    let loaded = scratch.host().policies();
    let names: Vec<_> = loaded.iter().map(|policy| policy.name()).collect();
    assert_eq!(names, ["a", "linked/team/b"]);
}

#[test]
fn a_folder_may_have_16_levels_and_no_more() {
    let nested = |subfolders| policies(&[(&("d/".repeat(subfolders) + "a.cel"), DENY)]);
    assert_eq!(verdict(&nested(15).host()), Verdict::Deny);
    assert_has(&nested(16).problems(), "more than 16 deep");
}

#[test]
fn a_folder_may_have_20_000_files_and_no_more() {
    let scratch = policies(&[("a.cel", DENY)]);
    let folder = scratch.policies();
    for n in 1..20_000 {
        std::fs::File::create(folder.join(format!("{n}.md"))).unwrap();
    }
    assert_eq!(verdict(&scratch.host()), Verdict::Deny);
    let problems = scratch.with("one more.md", "").problems();
    assert_has(&problems, "there are more than 20,000 files");
}

#[test]
fn leftovers_notes_and_tests_are_passed_over() {
    let names = [
        ".hidden.cel",
        "a.cel~",
        "a.cel.swp",
        "#a.cel#",
        "README.md",
        "a.test.toml",
        ".git/config",
    ];
    let mut scratch = policies(&[("a.cel", ALLOW)]);
    for name in names {
        scratch = scratch.with(name, DENY);
    }
    assert_eq!(verdict(&scratch.host()), Verdict::Allow);
}

#[test]
fn each_mistake_is_reported_with_its_location_and_help() {
    let cases = [
        ("b.yaml", "", "b.yaml: `b.yaml` would not be enforced"),
        ("b.toml", "fuel = 5", "belong to no policy"),
        (
            "a.toml",
            "\ntimout = '1s'",
            "a.toml:2: unknown setting `timout` (help: did you mean `timeout`?)",
        ),
        (
            "a.toml",
            "timeout = 5",
            "a.toml:1: `timeout` must be a string",
        ),
        ("a.toml", "on = ['toolcall']", "unknown phase `toolcall`"),
        ("a.toml", "on = []", "would never decide"),
        (
            "a.toml",
            "fail_open = ['tool_call']",
            "`fail_open` cannot hold `tool_call`",
        ),
        (
            "a.toml",
            "on = ['request']\ntools = ['x']",
            "a.toml:2: `tools` has no effect",
        ),
        ("a.toml", "mode = 'monitr'", "did you mean `monitor`?"),
        ("a.toml", "on = [", "not valid TOML"),
        (
            "a.toml",
            "\nfuel =\u{a0}5",
            "replace U+00A0 on this line with a plain space",
        ),
        (
            "b.toml",
            "[[rules]]\nname = 'x'\nwhen = 'true'\nresult = 'deny'",
            "[[rules]] need `on`",
        ),
        (
            "b.toml",
            &RULES.replace("'deny'", "'block'"),
            "b.toml:8: unknown verdict `block`",
        ),
        (
            "b.toml",
            "builtin = 'permisions'",
            "unknown built-in `permisions`",
        ),
        (
            "callward.toml",
            "default = 'maybe'",
            "callward.toml:1: unknown verdict `maybe`",
        ),
        (
            "callward.toml",
            "[tools.x]\narguments = { a = 'text' }",
            "callward.toml:2: unknown value `text`",
        ),
    ];
    for (name, text, message) in cases {
        assert_has(
            &policies(&[("a.cel", ALLOW), (name, text)]).problems(),
            message,
        );
    }
}

#[test]
fn all_problems_are_reported_together() {
    let error = policies(&[("a.cel", "1 +"), ("b.toml", "x = 1"), ("c.txt", "")])
        .builder()
        .load()
        .unwrap_err();
    let files: Vec<_> = error
        .problems()
        .iter()
        .map(|problem| problem.file().file_name().unwrap())
        .collect();
    assert_eq!(files, ["a.cel", "b.toml", "c.txt"]);
}

#[test]
fn a_folder_that_is_empty_or_missing_does_not_load() {
    let scratch = policies(&[("callward.toml", "")]);
    assert_has(&scratch.problems(), "there is no policy");
    assert_has(
        &Host::load(scratch.path("nowhere")).unwrap_err().to_string(),
        "cannot read the folder",
    );
}

#[test]
fn a_pinned_component_must_have_its_digest() {
    let scratch = policies(&[("a.toml", &format!("sha256 = '{}'", "0".repeat(64)))])
        .with("a.wasm", Guest::evaluating(""));
    let problems = scratch.problems();
    let (_, after) = problems.split_once("whose digest is ").unwrap();
    let digest: String = after.chars().take(64).collect();
    let scratch = scratch.with("a.toml", format!("sha256 = '{digest}'"));
    assert_eq!(verdict(&scratch.host()), Verdict::Allow);
}

#[test]
fn the_revision_follows_the_content_and_not_the_path() {
    let revision = |text| host(&[("a.cel", text)]).revision();
    assert_eq!(revision(ALLOW), revision(ALLOW));
    assert_ne!(revision(ALLOW), revision(DENY));
}

#[test]
fn tools_choose_by_name_and_server() {
    let host = host(&[
        ("a.cel", DENY),
        ("a.toml", "tools = ['deploy', 'github/*', '/rm']"),
    ]);
    let names = [
        "deploy",
        "mcp__ops__deploy",
        "mcp__github__x",
        "rm",
        "mcp__fs__rm",
        "deploy2",
    ];
    let denied = names.map(|name| !host.evaluate(&call(name, json!({}))).is_allowed());
    assert_eq!(denied, [true, true, true, true, false, false]);
}

#[test]
fn a_repositorys_own_files_are_ignored_but_not_a_folder_of_such_a_name() {
    let files = [
        ("CODEOWNERS", "* @a"),
        ("LICENSE", ""),
        ("NOTICE.txt", ""),
        ("owners/a.cel", DENY),
    ];
    let names: Vec<_> = host(&files)
        .policies()
        .iter()
        .map(|policy| policy.name().to_owned())
        .collect();
    assert_eq!(names, ["owners/a"]);
}
