//! `replay`, `log show`, `log scenario`, `log stats` and `policies`.

use serde_json::{Value, json};

use crate::support::*;

/// A policy with one rule for each tool, which is named for the tool and gives this result.
fn rules(results: &[(&str, &str)]) -> String {
    let mut policy = "on = ['tool_call']\n".to_owned();
    for (tool, result) in results {
        policy += &format!("[[rules]]\nname = '{tool}'\n");
        policy += &format!("when = 'event.target == \"{tool}\"'\nresult = '{result}'\n");
    }
    policy
}

fn run(scratch: &Scratch, words: &str) -> Ran {
    callward(scratch, &format!("{words} --store store.db"), "").ok()
}

/// Records a call of each tool, and returns the decisions.
fn record(scratch: &Scratch, calls: &[(&str, Value)]) -> Vec<Value> {
    let mut events = Vec::new();
    for (name, arguments) in calls {
        events.push(json!({
            "type": "tool_call",
            "data": {"name": name, "arguments": arguments},
            "context": {"session": "s1"},
        }));
    }
    callward(scratch, "eval --store store.db", json!(events).to_string()).lines()
}

/// Approves or rejects what a decision asked.
fn answer(scratch: &Scratch, verb: &str, decision: &Value) {
    let id = decision["approval"]["id"].as_str().unwrap();
    run(scratch, &format!("approvals {verb} {id}"));
}

#[test]
fn replay_shows_only_what_would_change_and_changes_nothing() {
    let scratch = policies(&[("a.toml", &rules(&[("push", "ask"), ("erase", "deny")]))]);
    scratch.write("draft/a.toml", rules(&[("push", "ask"), ("send", "deny")]));
    let asked = record(&scratch, &[("push", json!({}))]);
    answer(&scratch, "approve", &asked[0]);
    let calls = [
        ("push", json!({})),
        ("erase", json!({})),
        ("send", json!({"token": TOKEN})),
        ("send", json!({"text": "x ".repeat(9000)})),
    ];
    let ids: Vec<_> = record(&scratch, &calls)
        .iter()
        .map(|decision| decision["id"].clone())
        .collect();
    let export = run(&scratch, "log").stdout;

    let lines = run(&scratch, "replay --policies draft").lines();
    let brief = |line: &Value| {
        json!([
            line["id"],
            line["rule"],
            line["from"],
            line["to"],
            line["why"]
        ])
    };
    let expected = json!([
        [ids[1], "a:erase", "DENY", "ALLOW", null],
        [ids[2], "a:send", "ALLOW", "DENY", null],
        [ids[2], null, null, null, ["masked"]],
        [ids[3], null, null, null, ["cut"]],
    ]);
    assert_eq!(lines.iter().map(brief).collect::<Value>(), expected);
    assert_eq!(
        callward(&scratch, "replay --policies draft -", &export).lines(),
        lines
    );
    assert_has(
        &run(&scratch, "replay --policies draft --text").stdout,
        "2 of 4 decisions would change.",
    );
    assert_eq!(run(&scratch, "log").stdout, export);
}

#[test]
fn replay_gives_a_policy_its_recorded_state_and_lets_a_new_one_count() {
    let scratch = policies(&[("a.cel", THREE_CALLS)]);
    scratch.write("tighter/a.cel", THREE_CALLS.replace(">= 3", ">= 2"));
    scratch.write("renamed/b.cel", THREE_CALLS);
    let decisions = record(&scratch, &vec![("t", json!({})); 4]);
    assert_eq!(
        run(&scratch, "replay --policies tighter").column("id"),
        [decisions[2]["id"].as_str().unwrap()]
    );
    let changes = run(&scratch, "replay --policies renamed").lines();
    assert!(changes.is_empty());
    assert!(run(&scratch, "replay --result deny").lines().is_empty());
}

#[test]
fn a_record_is_explained_and_becomes_a_scenario_that_passes() {
    let scratch = policies(&[("a.cel", THREE_CALLS)]);
    let awkward = json!({"text": "it's\n\u{1b}", "none": null});
    let decisions = record(&scratch, &vec![("t", awkward); 4]);
    let id = decisions[3]["id"].as_str().unwrap();
    let shown = run(&scratch, &format!("log show {id} --text")).stdout;
    for part in ["DENY  tool_call t", "a  DENY", "fuel", "\"n\": 3"] {
        assert_has(&shown, part);
    }
    scratch.write(
        "policies/a.test.toml",
        run(&scratch, &format!("log scenario {id}")).stdout,
    );
    callward(&scratch, "test", "").ok();
    assert_eq!(
        callward(&scratch.with("a.cel", ALLOW), "test", "").status,
        1
    );
}

#[test]
fn stats_count_what_monitors_would_have_done_and_what_people_always_approve() {
    let monitor = format!("mode = 'monitor'\n{}", rules(&[("read", "deny")]));
    let scratch = policies(&[
        ("a.toml", &rules(&[("push", "ask"), ("send", "ask")])),
        ("m.toml", &monitor),
    ]);
    let decisions = record(
        &scratch,
        &["push", "send", "read", "read"].map(|name| (name, json!({}))),
    );
    answer(&scratch, "approve", &decisions[0]);
    answer(&scratch, "approve", &decisions[1]);
    answer(&scratch, "reject", &decisions[1]);
    let expected = json!({
        "decisions": 4,
        "results": {"ALLOW": 2, "ASK": 2},
        "causes": {"default": 2, "policy": 2},
        "rules": {"(default)": {"ALLOW": 2}, "a:push": {"ASK": 1}, "a:send": {"ASK": 1}},
        "tools": {"push": {"ASK": 1}, "read": {"ALLOW": 2}, "send": {"ASK": 1}},
        "monitored": {"m:read": {"DENY": 2}},
        "answers": {"a:push": {"approve": 1}, "a:send": {"reject": 1}},
        "always_approved": ["a:push"],
    });
    assert_eq!(run(&scratch, "log stats").lines(), [expected]);
}

#[test]
fn policies_are_listed_in_order_with_their_limits() {
    let scratch = policies(&[
        ("b.cel", ALLOW),
        ("a/z.cel", ALLOW),
        ("b.toml", "tools = ['x*']\nfuel = 5000"),
    ]);
    let lines = callward(&scratch, "policies", "").lines();
    let brief = |line: &Value| {
        json!([
            line["name"],
            line["phases"].as_array().unwrap().len(),
            line["tools"],
            line["fuel"]
        ])
    };
    assert_eq!(
        lines.iter().map(brief).collect::<Value>(),
        json!([["a/z", 6, null, 250_000_000], ["b", 2, ["x*"], 5000]])
    );
    assert_has(
        &callward(&scratch, "policies --text", "").stdout,
        lines[1]["digest"].as_str().unwrap(),
    );
}

#[test]
fn the_accessors_of_a_policy_agree_with_its_json() {
    let settings = "tools = ['x*']\nstate = 'actor'\nisolation = 'fresh'";
    let host = host(&[("a.cel", ALLOW), ("a.toml", settings), ("b.cel", ALLOW)]);
    for policy in host.policies() {
        let component = policy.component();
        let from_accessors = json!({
            "name": policy.name(),
            "phases": policy.phases(),
            "rules": policy.rules(),
            "tools": policy.tools(),
            "monitor": policy.is_monitor(),
            "state": policy.state_scope(),
            "isolation": policy.isolation(),
            "fuel": policy.fuel(),
            "timeout_ms": policy.timeout().as_millis(),
            "memory": policy.memory(),
            "digest": policy.digest(),
            "component": {
                "name": component.name(),
                "version": component.version(),
                "phases": component.phases(),
                "sha256": component.sha256(),
                "size": component.size(),
                "imports": component.imports(),
            },
        });
        assert_eq!(from_accessors, json!(policy));
    }
}
