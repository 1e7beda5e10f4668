//! `callward import`

use callward::{Event, Verdict};
use serde_json::json;

use crate::support::*;

/// Policies in both of omnigent's spellings: a bundle's, and a single-file agent's.
const TRANSLATABLE: &str = r#"
guardrails:
  labels: {taint: {initial: "0"}}
  policies:
    no_rm:
      type: function
      function:
        path: omnigent.policies.builtins.cel.cel_policy
        arguments:
          expression: |
            event.target == "rm" ? {"result": "deny"} : {"result": "ALLOW"}  // Not rm.
          reason: Keep it.
    ../tainted:
      function:
        path: omnigent.policies.function.make_fixed_action_callable
        arguments: {action: ask, on_tools: [send]}
      condition: {taint: ["1"]}
policies:
  loops:
    type: function
    handler: omnigent.policies.builtins.safety.detect_loop
    factory_params: {threshold: 3}
  shell:
    type: function
    handler: omnigent.policies.builtins.safety.ask_on_os_tools
  pii:
    handler: omnigent.policies.builtins.safety.deny_pii_in_llm_request
    factory_params: {pii_types: [ssn]}
  cost:
    handler: omnigent.policies.builtins.cost.user_daily_cost_budget
    factory_params: {max_cost_usd: 5}
  calls:
    handler: omnigent.policies.builtins.safety.max_tool_calls_per_session
  fan:
    handler: omnigent.inner.nessie.policies.spawn_bounds
    factory_params: {max_dispatches_per_turn: 1}
"#;

/// Only `good` can be translated.
const PARTLY_TRANSLATABLE: &str = r#"
policies:
  good: {handler: omnigent.policies.builtins.orchestration.read_only_os}
  mine: {handler: my.module.check}
  model: {handler: omnigent.policies.builtins.prompt.prompt_policy}
  models:
    handler: omnigent.policies.builtins.cost.cost_budget
    factory_params: {max_cost_usd: 1, expensive_models: [big]}
  boolean:
    handler: omnigent.policies.builtins.cel.cel_policy
    factory_params: {expression: 'event.target == "rm"', reason: x}
"#;

fn import(yaml: &str) -> (Scratch, Ran) {
    let scratch = policies(&[]);
    scratch.write("config.yaml", yaml);
    let ran = callward(&scratch, "import config.yaml", "");
    (scratch, ran)
}

#[test]
fn both_spellings_become_a_folder_that_decides_as_they_did() {
    let (scratch, ran) = import(TRANSLATABLE);
    assert_has(&ran.ok().stdout, "allows. Here it denies.");
    let settings = std::fs::read_to_string(scratch.path("policies/callward.toml")).unwrap();
    assert_has(&settings, "strict = true");

    let host = scratch.host();
    assert_eq!(
        host.evaluate(&call("rm", json!({}))).reason(),
        Some("Keep it.")
    );
    let calls_in_order = [
        ("send", Verdict::Allow),
        ("Bash", Verdict::Ask),
        ("ls", Verdict::Allow),
        ("ls", Verdict::Allow),
        ("ls", Verdict::Ask),
        ("sys_session_send", Verdict::Allow),
        ("sys_session_send", Verdict::Deny),
    ];
    for (index, (tool, expected)) in calls_in_order.into_iter().enumerate() {
        let decision = host.evaluate(&call(tool, json!({})));
        assert_eq!(decision.result(), expected, "call {index}, of {tool}");
    }

    let tainted = turn().with("labels", json!({"taint": "1"}));
    let at_budget = turn().with("usage", json!({"total_cost_usd": 5}));
    let others = [
        (Event::tool_call(&tainted, "send", json!({})), Verdict::Ask),
        (Event::request(&turn(), "123-45-6789"), Verdict::Deny),
        (Event::request(&turn(), "op@example.com"), Verdict::Allow),
        (Event::request(&at_budget, "more"), Verdict::Deny),
    ];
    for (event, expected) in others {
        let decision = host.evaluate(&event);
        assert_eq!(decision.result(), expected, "{:?}", event.data());
    }
}

#[test]
fn what_cannot_be_translated_is_listed_and_fails_the_command() {
    let (scratch, ran) = import(PARTLY_TRANSLATABLE);
    assert_eq!(ran.status, 1);
    for part in [
        "mine: `my.module.check` is Python",
        "model: `prompt.prompt_policy` has no equal",
        "`expensive_models`",
        "not translated  boolean",
    ] {
        assert_has(&ran.stdout, part);
    }
    let loaded = scratch.host().policies();
    let names: Vec<_> = loaded.iter().map(|policy| policy.name()).collect();
    assert_eq!(names, ["good"]);
}

#[test]
fn a_file_with_no_policies_is_refused() {
    for yaml in [
        "name: x",
        "policies: [",
        "policies: [a]",
        "policies:\n  a: {handler: x}\n  a: {handler: y}",
    ] {
        let (_scratch, ran) = import(yaml);
        assert_eq!(ran.status, 2, "{yaml}");
    }
}
