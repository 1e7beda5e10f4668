//! `NAME.rego`. `tests/toolchains` sets it beside the real OPA.

use callward::{Answer, Cause, Remember, Verdict};
use serde_json::json;

use crate::support::*;

fn rego(rules: &str) -> Scratch {
    policies(&[("p.toml", "on = ['tool_call']")]).with("p.rego", format!("package p\n{rules}"))
}

#[test]
fn deny_beats_ask_which_beats_allow() {
    let cases = [
        (
            "deny := true\nask := true\nallow := true",
            Verdict::Deny,
            Cause::Policy,
        ),
        (
            "deny := false\nask := true\nallow := true",
            Verdict::Ask,
            Cause::Policy,
        ),
        ("ask := true\nallow := false", Verdict::Deny, Cause::Policy),
        (
            "deny contains 'x' if false\nallow := true",
            Verdict::Allow,
            Cause::Policy,
        ),
        ("deny contains ''", Verdict::Deny, Cause::Policy),
        ("allow if false", Verdict::Allow, Cause::Default),
        ("deny contains 1", Verdict::Deny, Cause::PolicyError),
        (
            "deny contains {'why': 'x'}",
            Verdict::Deny,
            Cause::PolicyError,
        ),
        ("allow := 'yes'", Verdict::Deny, Cause::PolicyError),
        (
            "deny if 1 / count(input.data.arguments)",
            Verdict::Deny,
            Cause::PolicyError,
        ),
        (
            "deny if not lower(input.data.arguments)",
            Verdict::Deny,
            Cause::PolicyError,
        ),
    ];
    for (rules, result, cause) in cases {
        let host = rego(&rules.replace('\'', "\"")).host();
        assert_eq!(
            judge(&host, &call("t", json!({}))),
            (result, cause),
            "{rules}"
        );
    }
}

#[test]
fn each_message_of_ask_needs_its_own_answer() {
    let host = rego(r#"ask contains {"msg": to} if some to in input.data.arguments.to"#).host();
    let send = |to: &[&str]| call("send", json!({"to": to}));
    let yes = Answer::approve().remember(Remember::Tool);
    host.store()
        .answer(&ask(&host, &send(&["a"])), &yes)
        .unwrap();
    assert!(host.evaluate(&send(&["a", "a"])).is_allowed());
    assert_eq!(host.evaluate(&send(&["a", "b"])).result(), Verdict::Ask);
}

#[test]
fn input_is_the_whole_event_however_it_is_reached() {
    for rules in [
        r#"deny if object.get(input, ["data", "arguments", "n"], 0) == 1"#,
        "import input.data.arguments as given\ndeny if given.n == 1",
        "e := input\ndeny if e.data.arguments.n == 1",
        "deny if { some key; input[key].arguments.n == 1 }",
        "deny if { walk(input, [_, value]); value == 1 }",
        "deny if { every n in input.data.arguments { n == 1 } }",
    ] {
        let host = rego(rules).host();
        let results = [1, 2].map(|n| judge(&host, &call("t", json!({"n": n}))).1);
        assert_eq!(results, [Cause::Policy, Cause::Default], "{rules}");
    }
}

#[test]
fn a_mistake_has_its_line() {
    for (rules, problem) in [
        ("\ndeny if {", "p.rego:3"),
        (
            "violation := true",
            "p.rego:2: the module has no rule named `deny`",
        ),
        (
            "\ndeny if http.send({})",
            "p.rego:3: the sandbox has no function `http.send`",
        ),
        ("deny if time.now_ns() > 1", "no function `time.now_ns`"),
        ("deny if x > 1", "p.rego:2"),
        ("deny if data.banned[_]", "p.rego:2"),
        ("deny if regex.match(`(`, input.target)", "does not compile"),
        ("deny[why] := 1 if why := 2", "must be a boolean or a set"),
    ] {
        assert_has(&rego(rules).problems(), problem);
    }
    let host = rego("\ndeny if to_number(input.target) > 1").host();
    assert_has(
        host.evaluate(&call("t", json!({}))).reason().unwrap(),
        "line 3",
    );
}

#[test]
fn a_rule_that_can_never_hold_is_a_warning() {
    for (rules, warning) in [
        (r#"deny if input.tool == "pay""#, "input.tool"),
        (
            r#"deny if input.type == "toolcall""#,
            "did you mean `tool_call`?",
        ),
        (
            r#"deny if input.tool.name in {"mcp__a__b"}"#,
            "without `mcp__`",
        ),
        (
            "deny if { some c in input.facts.commands; c.prog }",
            "did you mean `program`?",
        ),
        (
            "deny if { every u in input.facts.urls { u.port == `80` } }",
            "never equals",
        ),
        ("deny if input.tol.name", "did you mean `tool`?"),
        ("allow := true\ndney := true", "did you mean `deny`?"),
    ] {
        assert_has(&rego(rules).warnings(), warning);
    }
}

#[test]
fn a_folder_without_rego_or_cedar_compiles_neither() {
    let scratch = policies(&[("a.cel", ALLOW)]);
    let mut check = command(&scratch, "check");
    Ran::of(check.env("CALLWARD_CACHE_DIR", scratch.path("cache")), b"").ok();
    let files = std::fs::read_dir(scratch.path("cache")).unwrap().flatten();
    let compiled = files.filter(|file| file.path().extension() == Some("cwasm".as_ref()));
    assert_eq!(compiled.count(), 1);
}

#[test]
fn a_negation_of_what_is_missing_never_allows() {
    for rules in [
        "default allow := false\nallow if not startswith(input.data.arguments.path, `/etc`)",
        "default allow := false\nallow if not (input.data.arguments.path in [`/etc`])",
        "default allow := false\nallow if {\nnot is_etc(input.data.arguments.path)\n}\nis_etc(x) if x == `/etc`",
        "deny if not is_safe\nis_safe if not count(input.data.arguments.path) == 4",
        "deny if not startswith(input.data.arguments.path, `/home`)",
    ] {
        let host = rego(rules).host();
        let calls = [
            json!({"path": "/home/a"}),
            json!({"path": "/etc"}),
            json!({}),
        ];
        let results = calls.map(|arguments| judge(&host, &call("t", arguments)));
        assert_eq!(results[0].0, Verdict::Allow, "{rules}");
        assert_eq!(results[1..], [(Verdict::Deny, Cause::Policy); 2], "{rules}");
    }
}
