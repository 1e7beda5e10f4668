//! Fails each fallible step of a decision in turn. Each time the result must be a DENY that is on record.

use std::collections::BTreeSet;

use serde_json::json;

use crate::approval::{Answer, Remember};
use crate::event::{Event, Turn};
use crate::fault::injection::{Failure, PLAN, Plan};
use crate::host::Host;
use crate::store::{RecordFilter, Store};
use crate::verdict::Verdict;

/// Between them these read facts, state and labels, update both, replace the payload, ask, and fail open.
const FILES: [(&str, &str); 5] = [
    (
        "a.cel",
        "{'result': 'ALLOW', 'reason': string(size(event.facts.unknown) + size(event.context.labels)),
          'set_labels': {'seen': 'yes'}, 'state_updates': [{'key': 'n', 'action': 'increment', 'value': 1}]}",
    ),
    ("a.toml", "on = ['tool_call', 'tool_result']\nfail_open = ['tool_result']"),
    (
        "b.cel",
        "event.type == 'tool_result' ? {'result': 'ALLOW', 'data': {'result': 'short'}} :
         event.data.arguments.command == 'ls' ? {} : {'result': 'ASK'}",
    ),
    ("c.toml", "builtin = 'limits'\nconfig.calls = [{ max = 1000, per = '1h' }]"),
    ("d.toml", "builtin = 'permissions'\nconfig.default = 'allow'"),
];

#[test]
fn each_step_that_fails_gives_a_denial_with_a_record_and_uses_nothing_up() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in FILES {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let loaded = Host::load(&folder).unwrap();
    let bash = |command| {
        Event::tool_call(
            &Turn::interactive("s1"),
            "Bash",
            json!({"command": command}),
        )
    };
    let approve = Answer::approve();
    let always = Answer::approve().remember(Remember::Tool);
    let cases = [
        (loaded.clone(), bash("ls"), None, Verdict::Allow),
        (
            loaded.clone(),
            bash("ls").result(json!("long"), false),
            None,
            Verdict::Allow,
        ),
        (loaded.clone(), bash("make"), None, Verdict::Ask),
        (loaded.clone(), bash("make"), Some(&approve), Verdict::Allow),
        (loaded.clone(), bash("make"), Some(&always), Verdict::Allow),
        (
            loaded.with_runtime_asking(),
            bash("make"),
            None,
            Verdict::Ask,
        ),
    ];

    let mut failed_steps = BTreeSet::new();
    for (host, event, answer, healthy) in cases {
        for failure in [Failure::Error, Failure::Panic] {
            for passes in 0.. {
                let host = host.with_store(Store::memory());
                if let Some(answer) = answer {
                    host.store()
                        .answer(host.evaluate(&event).approval().unwrap().id(), answer)
                        .unwrap();
                }
                PLAN.set(Some(Plan {
                    passes,
                    failure,
                    failed: None,
                }));
                let decision = host.evaluate(&event);
                let Some(step) = PLAN.take().unwrap().failed else {
                    assert_eq!(decision.result(), healthy);
                    break;
                };
                assert_eq!(
                    decision.result(),
                    Verdict::Deny,
                    "{failure:?} in {step}: {decision:?}"
                );
                let records = host
                    .store()
                    .records(&RecordFilter::default().id(decision.id()))
                    .unwrap();
                let recorded: Vec<_> = records
                    .iter()
                    .map(|record| (record.result(), record.cause()))
                    .collect();
                assert_eq!(
                    recorded,
                    [(Some(Verdict::Deny), Some(decision.cause()))],
                    "{failure:?} in {step}"
                );
                assert_eq!(
                    host.evaluate(&event).result(),
                    healthy,
                    "after {failure:?} in {step}"
                );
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
