//! Commands that are too large, too deep or too odd to examine whole. None of them is ever run.

use callward::{Cause, Event, Host, Store, Verdict};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::json;

use crate::facts::shell_call;
use crate::support::*;

/// Checks that a command is examined without a panic or a timeout, either of which is a DENY.
#[track_caller]
fn assert_examined(host: &Host, command: &str) {
    let decision = host.dry_run(&shell_call(command)).decision;
    let start = command.chars().take(200).collect::<String>();
    assert_ne!(
        decision.result(),
        Verdict::Deny,
        "{start:?}: {:?}",
        decision.reason()
    );
}

/// A host whose policy reads the facts of every call, and never objects.
fn host_that_reads_facts() -> Host {
    let scratch = policies(&[
        ("a.cel", "size(event.facts.unknown) > 0 ? {} : {}"),
        ("callward.toml", "timeout = '1h'"),
    ]);
    scratch.host_on(&Store::memory().with_clock(StillClock::default()))
}

#[test]
fn a_call_past_any_limit_is_asked_about_by_each_policy_that_read_the_facts() {
    let no_rm = format!("event.facts.commands.exists(c, c.program == 'rm') ? {DENY} : {ALLOW}");
    let scratch = policies(&[("blind.cel", ALLOW), ("reader.cel", &no_rm)]);
    for number in 0..1001 {
        scratch.write(&format!("app/many/{number}"), "");
    }
    let host = scratch.host();
    let turn = turn().with_workspace(scratch.path("app"));
    let decide = |command: &str| {
        host.evaluate(&Event::tool_call(
            &turn,
            "Bash",
            json!({"command": command}),
        ))
    };
    let past_a_limit = [
        format!("rm -rf x #{}", "x".repeat(270_000)),
        format!("{}rm -rf x", "env ".repeat(30)),
        format!("{}rm -rf x", "echo $(a); ".repeat(1001)),
        format!("{}rm -rf x", "a; ".repeat(5000)),
        format!("rm -rf x{}", "\n)".repeat(20)),
        format!("echo {}$(rm -rf x){}", "${a:-".repeat(40), "}".repeat(40)),
        "{rm,-rf,x,{1..300}}".to_owned(),
        "cat many/*".to_owned(),
        "cd a; cd b; cd c; cd d; cat x".to_owned(),
    ];
    for command in past_a_limit {
        let decision = decide(&command);
        assert_eq!(
            outcome(&decision),
            (Verdict::Ask, Cause::Policy),
            "{command:.60}"
        );
        assert_eq!(
            json!(decision)["approval"]["asks"],
            json!(["reader:too much to check"])
        );
    }
    for command in [
        "for n in {1..1000} many/*; do echo $n; done",
        "$X",
        "echo (",
    ] {
        assert_eq!(decide(command).result(), Verdict::Allow, "{command}");
    }
}

#[test]
fn a_call_past_a_limit_is_still_denied_by_default() {
    let only_ls = format!("event.facts.commands.exists(c, c.program == 'ls') ? {ALLOW} : {{}}");
    let host = host(&[("callward.toml", "default = 'deny'"), ("a.cel", &only_ls)]);
    let decide = |command| judge(&host, &shell_call(command));
    assert_eq!(decide("make {1..300}"), (Verdict::Deny, Cause::Default));
    assert_eq!(decide("ls; make {1..300}"), (Verdict::Ask, Cause::Policy));
}

#[test]
fn deep_and_long_commands_are_bounded() {
    let host = host_that_reads_facts();
    let openers = [
        "(",
        "( ",
        "$(",
        "\"$(",
        "${",
        "${a[",
        "$((",
        "a <(",
        "{ ",
        "{a,",
        "{a,b}",
        "a[",
        "if ",
        "case a in a) ",
        "[[ ! ",
        "[[ ( ",
        "eval ",
        "env ",
        "sh -c ",
        "a;",
        "a|",
        "a <<E ",
        "`",
        "for a in b; do cd c; ",
        "f() { ",
        "*/",
        "$(a <<E\n)\nE\n)",
    ];
    for opener in openers {
        for count in [12, 30, 900, 20_000, 300_000] {
            assert_examined(&host, &opener.repeat(count));
            assert_examined(&host, &(opener.repeat(count) + "a" + &")".repeat(count)));
        }
    }
}

#[test]
fn no_jumble_of_shell_syntax_stops_the_parser() {
    let parts = [
        "<<",
        "<<-",
        "<<<",
        "E",
        "\n",
        "\nE\n",
        "'",
        "\"",
        "''",
        "$(",
        "${",
        "$[",
        "$((",
        ")",
        "}",
        "]",
        "(",
        "{",
        " ",
        "\t",
        "\\",
        "`",
        "$",
        ";",
        "#",
        "|",
        "&",
        "<",
        ">",
        "=",
        "a",
        "é",
        "~",
        "9999999999",
        ",",
        "..",
        "*",
        "[",
        "case ",
        " in ",
        "[[ ",
        "-",
    ];
    let host = host_that_reads_facts();
    let jumble = prop::collection::vec(prop::sample::select(parts.to_vec()), 1..12)
        .prop_map(|parts| parts.concat());
    let config = Config {
        cases: 20_000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    };
    TestRunner::new(config)
        .run(&jumble, |command| {
            assert_examined(&host, &command);
            Ok(())
        })
        .unwrap();
}
