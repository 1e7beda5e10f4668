//! `callward import`

use callward::{Event, Verdict};
use serde_json::json;

use crate::support::*;

fn import(yaml: &str) -> (Scratch, Ran) {
    let scratch = policies(&[]);
    scratch.write("config.yaml", yaml);
    let ran = callward(&scratch, "import config.yaml", "");
    (scratch, ran)
}

#[test]
fn both_spellings_become_a_folder_that_decides_as_they_did() {
    let (scratch, ran) = import(
        r#"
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
      function: {path: omnigent.policies.function.make_fixed_action_callable, arguments: {action: ask, on_tools: [send]}}
      condition: {taint: ["1"]}
policies:
  loops: {type: function, handler: omnigent.policies.builtins.safety.detect_loop, factory_params: {threshold: 3}}
  shell: {type: function, handler: omnigent.policies.builtins.safety.ask_on_os_tools}
  pii: {handler: omnigent.policies.builtins.safety.deny_pii_in_llm_request, factory_params: {pii_types: [ssn]}}
  cost: {handler: omnigent.policies.builtins.cost.user_daily_cost_budget, factory_params: {max_cost_usd: 5}}
  calls: {handler: omnigent.policies.builtins.safety.max_tool_calls_per_session}
  fan: {handler: omnigent.inner.nessie.policies.spawn_bounds, factory_params: {max_dispatches_per_turn: 1}}
"#,
    );
    assert_has(&ran.ok().stdout, "allows. Here it denies.");
    assert_has(
        &std::fs::read_to_string(scratch.path("policies/callward.toml")).unwrap(),
        "strict = true",
    );
    let host = scratch.host();
    assert_eq!(
        host.evaluate(&call("rm", json!({}))).reason(),
        Some("Keep it.")
    );
    let results = [
        "send",
        "Bash",
        "ls",
        "ls",
        "ls",
        "sys_session_send",
        "sys_session_send",
    ]
    .map(|name| host.evaluate(&call(name, json!({}))).result().as_str());
    assert_eq!(
        results,
        ["ALLOW", "ASK", "ALLOW", "ALLOW", "ASK", "ALLOW", "DENY"]
    );
    let others = [
        Event::tool_call(
            &turn().with("labels", json!({"taint": "1"})),
            "send",
            json!({}),
        ),
        Event::request(&turn(), "123-45-6789"),
        Event::request(&turn(), "op@example.com"),
        Event::request(&turn().with("usage", json!({"total_cost_usd": 5})), "more"),
    ];
    assert_eq!(
        others.map(|event| host.evaluate(&event).result()),
        [Verdict::Ask, Verdict::Deny, Verdict::Allow, Verdict::Deny]
    );
}

#[test]
fn what_cannot_be_translated_is_listed_and_fails_the_command() {
    let (scratch, ran) = import(
        r#"
policies:
  good: {handler: omnigent.policies.builtins.orchestration.read_only_os}
  mine: {handler: my.module.check}
  model: {handler: omnigent.policies.builtins.prompt.prompt_policy}
  models: {handler: omnigent.policies.builtins.cost.cost_budget, factory_params: {max_cost_usd: 1, expensive_models: [big]}}
  boolean: {handler: omnigent.policies.builtins.cel.cel_policy, factory_params: {expression: 'event.target == "rm"', reason: x}}
"#,
    );
    assert_eq!(ran.status, 1);
    for part in [
        "mine: `my.module.check` is Python",
        "model: `prompt.prompt_policy` has no equal",
        "`expensive_models`",
        "not translated  boolean",
    ] {
        assert_has(&ran.stdout, part);
    }
    assert_eq!(
        scratch
            .host()
            .policies()
            .iter()
            .map(|policy| policy.name())
            .collect::<Vec<_>>(),
        ["good"]
    );
}

#[test]
fn a_file_with_no_policies_is_refused() {
    for yaml in [
        "name: x",
        "policies: [",
        "policies: [a]",
        "policies:\n  a: {handler: x}\n  a: {handler: y}",
    ] {
        assert_eq!(import(yaml).1.status, 2, "{yaml}");
    }
}
