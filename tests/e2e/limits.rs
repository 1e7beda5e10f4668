//! The `limits` built-in where it meets other features. Its own scenarios are in
//! `policies/examples/builtins`.

use callward::{Cause, Event, Store, Turn, Verdict};
use serde_json::json;

use crate::support::*;

#[test]
fn confirming_a_call_counts_it_and_rewinds_nothing() {
    for per in ["10m", "turn", "session"] {
        let limits = format!(
            "builtin = 'limits'
            config.calls = [
                {{ tools = ['pay', 'small'], max = 3, per = '{per}' }},
                {{ max = 5, per = '{per}' }},
            ]"
        );
        let files = [
            ("l.toml", limits.as_str()),
            ("pay.cel", ASK),
            ("pay.toml", "on = ['tool_call']\ntools = ['pay']"),
        ];
        let host = host(&files).with_runtime_asking();
        let allowed = |name| host.evaluate(&call(name, json!({}))).is_allowed();
        let pay = call("pay", json!({})).with_call_id("a");
        assert_eq!(host.evaluate(&pay).result(), Verdict::Ask);
        assert_eq!(["small"; 4].map(allowed), [true, true, true, false]);
        assert!(host.confirm(&pay.result(json!("paid"), false)).unwrap());
        assert_eq!(
            ["small", "other", "other"].map(allowed),
            [false, true, false],
            "{per}"
        );
    }
}

#[test]
fn a_days_spend_is_exact_for_thousands_of_sessions() {
    let limits = "builtin = 'limits'\nstate = 'global'\nconfig.spend = { max = 100, per = 'day' }";
    let store = Store::memory().with_clock(StillClock::default());
    let host = policies(&[("l.toml", limits)]).host_on(&store);
    let report = |session: i32, total: f64| {
        let turn = Turn::interactive(&format!("{session:036}"))
            .with("usage", json!({"total_cost_usd": total}));
        host.evaluate(&Event::request(&turn, "hello"))
    };
    // The first hundred report the same total again, which adds nothing.
    for session in (0..1500).chain(0..100) {
        assert!(report(session, 0.03).is_allowed(), "session {session}");
    }
    assert_eq!(
        report(-1, 55.0).reason(),
        Some("$100.00 has been spent today, and the cap is $100.")
    );
}

/// Whether a limit of no calls of the tools in this pattern refuses each of these tools.
fn counted<const N: usize>(pattern: &str, tools: [&str; N]) -> [bool; N] {
    let limit = format!("{{ tools = ['{pattern}'], max = 0 }}");
    let settings = format!("builtin = 'limits'\nconfig.calls = [{limit}]");
    let host = host(&[("l.toml", &settings)]);
    tools.map(|name| match host.evaluate(&call(name, json!({}))).cause() {
        Cause::Policy => true,
        Cause::Default => false,
        other => panic!("{name}: {other:?}"),
    })
}

#[test]
fn braces_choose_tools_as_they_do_in_a_policys_settings() {
    let tools = [
        "mcp__ci__deploy",
        "mcp__cd__release",
        "mcp__ci__search",
        "deploy",
    ];
    assert_eq!(
        counted("{ci,cd}/{deploy,rel*}", tools),
        [true, true, false, false]
    );
}

#[test]
fn a_choice_in_braces_may_be_empty_or_hold_a_slash() {
    let tools = ["run", "run_all", "mcp__ci__deploy", "deploy"];
    assert_eq!(
        counted("{run{,_all},ci/deploy}", tools),
        [true, true, true, false]
    );
}

#[test]
fn the_mcp_prefix_chooses_tools_as_it_does_in_a_policys_settings() {
    let tools = ["mcp__ci__deploy", "mcp__cd__deploy", "deploy", "ci"];
    assert_eq!(counted("mcp__*", tools), [true, true, false, false]);
    assert_eq!(counted("mcp__ci", tools), [true, false, false, false]);
}

#[test]
fn only_an_mcp_pattern_that_stops_before_its_name_is_refused() {
    assert_eq!(counted("{*__/*__,rm}", ["rm", "ls"]), [true, false]);
    let settings = "builtin = 'limits'\nconfig.calls = [{ tools = ['mcp__ci__'], max = 0 }]";
    let problems = policies(&[("l.toml", settings)]).problems();
    assert_has(&problems, "`mcp__ci__` names no tool");
}
