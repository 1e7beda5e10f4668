//! Fails each fallible step of a decision in turn. Each time the result must be a DENY that is on
//! record.

use std::collections::BTreeSet;

use serde_json::json;

use super::Host;
use crate::approval::{Answer, Remember};
use crate::decide::Decision;
use crate::event::{Event, Turn};
use crate::fault::injection::{Failure, PLAN, Plan};
use crate::store::{RecordFilter, Store};
use crate::verdict::{Cause, Verdict};

/// Reads facts, state and labels, and updates both of the latter.
const COUNTING: &str = "{
    'result': 'ALLOW',
    'reason': string(size(event.facts.unknown) + size(event.context.labels)),
    'set_labels': {'seen': 'yes'},
    'state_updates': [{'key': 'n', 'action': 'increment', 'value': 1}]
}";
const FAILING_OPEN: &str = "on = ['tool_call', 'tool_result']\nfail_open = ['tool_result']";
const REPLACING_AND_ASKING: &str = "
    event.type == 'tool_result' ? {'result': 'ALLOW', 'data': {'result': 'short'}} :
    event.data.arguments.command == 'ls' ? {} : {'result': 'ASK'}";
const LIMITS: &str = "builtin = 'limits'\nconfig.calls = [{ max = 1000, per = '1h' }]";
const PERMISSIONS: &str = "builtin = 'permissions'\nconfig.default = 'allow'";

fn load() -> Host {
    let folder = tempfile::tempdir().unwrap();
    let files = [
        ("a.cel", COUNTING),
        ("a.toml", FAILING_OPEN),
        ("b.cel", REPLACING_AND_ASKING),
        ("c.toml", LIMITS),
        ("d.toml", PERMISSIONS),
    ];
    for (name, text) in files {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    Host::load(&folder).unwrap()
}

fn bash(command: &str) -> Event {
    let turn = Turn::interactive("s1");
    Event::tool_call(&turn, "Bash", json!({"command": command}))
}

/// Evaluates with one step made to fail. Also returns that step's name, unless there were too few.
fn evaluate_failing(
    host: &Host,
    event: &Event,
    passes: usize,
    failure: Failure,
) -> (Decision, Option<&'static str>) {
    PLAN.set(Some(Plan {
        passes,
        failure,
        failed: None,
    }));
    let decision = host.evaluate(event);
    (decision, PLAN.take().unwrap().failed)
}

fn assert_denied_on_record(host: &Host, decision: &Decision, when: &str) {
    assert_eq!(decision.result(), Verdict::Deny, "{when}: {decision:?}");
    let filter = RecordFilter::default().id(decision.id());
    let records = host.store().records(&filter).unwrap();
    assert_eq!(records.len(), 1, "{when}");
    assert_eq!(records[0].result(), Some(Verdict::Deny), "{when}");
    assert_eq!(records[0].cause(), Some(decision.cause()), "{when}");
    if decision.steps().is_empty() {
        // No policy has had the chance to take anything out of the payload.
        assert_eq!(records[0].json().get("data"), None, "{when}");
    }
}

#[test]
fn each_step_that_fails_gives_a_denial_with_a_record_and_uses_nothing_up() {
    let host = load();
    let runtime_asking = host.with_runtime_asking();
    let result = bash("ls").result(json!("long"), false);
    let approve = Answer::approve();
    let always = Answer::approve().remember(Remember::Tool);
    let cases = [
        (&host, bash("ls"), None, Verdict::Allow),
        (&host, result, None, Verdict::Allow),
        (&host, bash("make"), None, Verdict::Ask),
        (&host, bash("make"), Some(&approve), Verdict::Allow),
        (&host, bash("make"), Some(&always), Verdict::Allow),
        (&runtime_asking, bash("make"), None, Verdict::Ask),
    ];

    let mut failed_steps = BTreeSet::new();
    for (host, event, answer, healthy) in cases {
        for failure in [Failure::Error, Failure::Panic] {
            for passes in 0.. {
                let host = host.with_store(Store::memory());
                if let Some(answer) = answer {
                    let asked = host.evaluate(&event);
                    let id = asked.approval().unwrap().id();
                    host.store().answer(id, answer).unwrap();
                }
                let (decision, failed) = evaluate_failing(&host, &event, passes, failure);
                let Some(step) = failed else {
                    assert_eq!(decision.result(), healthy);
                    break;
                };
                let when = format!("{failure:?} in {step}");
                assert_denied_on_record(&host, &decision, &when);
                assert_eq!(host.evaluate(&event).result(), healthy, "after {when}");
                failed_steps.insert(step);
            }
        }
    }
    let all = [
        "committing",
        "drawing random bytes",
        "examining the call",
        "reaching the store",
        "reading an entry",
        "starting an instance",
    ];
    assert_eq!(failed_steps, all.into());
}

#[test]
fn a_store_that_got_no_secret_denies_every_decision() {
    let host = load();
    PLAN.set(Some(Plan {
        passes: 0,
        failure: Failure::Error,
        failed: None,
    }));
    let host = host.with_store(Store::memory());
    assert_eq!(PLAN.take().unwrap().failed, Some("drawing random bytes"));
    for decision in [
        host.evaluate(&bash("ls")),
        host.dry_run(&bash("ls")).decision,
    ] {
        assert_eq!(decision.result(), Verdict::Deny);
        assert_eq!(decision.cause(), Cause::StoreUnavailable);
    }
}
