//! Every decision is recorded, and never with a secret.

use callward::{Answer, Event, Remember};
use serde_json::json;

use crate::support::*;

#[test]
fn a_record_holds_what_the_policies_saw_and_said() {
    let host = host(&[("a.cel", THREE_CALLS)]);
    let event = Event::mcp_call(&turn().with_actor("op"), "github", "push", json!({"n": 1}))
        .with_call_id("c1");
    let [_, decision] = [(); 2].map(|()| host.evaluate(&event));
    let mut record = records(host.store(), "decision").remove(1).json().clone();
    assert!(record["time"].take().is_string());
    assert!(
        ["fuel", "micros"]
            .iter()
            .all(|key| record["policies"][0][key].take().is_u64())
    );
    let expected = json!({
        "kind": "decision", "id": decision.id(), "time": null, "session": "s1", "type": "tool_call", "call_id": "c1",
        "tool": {"name": "push", "server": "github"}, "result": "ALLOW", "cause": "default",
        "context": {"session": "s1", "turn": "", "agents": [], "interactive": true, "background": false, "actor": {"run_as": "op"}},
        "data": {"name": "push", "server": "github", "arguments": {"n": 1}}, "state": {"a": {"n": 1}},
        "policies": [{"policy": "a", "pass": "first", "result": "ABSTAIN", "fuel": null, "fuel_budget": 250_000_000, "micros": null}],
        "revision": host.revision(), "masked": false, "cut": false,
    });
    assert_eq!(record, expected);
}

#[test]
fn no_secret_reaches_the_store_by_any_path() {
    let scratch = policies(&[(
        "a.cel",
        "{'result': 'ASK', 'reason': 'Use ' + event.data.arguments.api_key + '?'}",
    )]);
    let host = scratch.host_on(&scratch.store());
    let command = format!(
        "DB_PASSWORD=in-variable curl -H 'Authorization: Bearer in-header' --token in-flag https://u:in-url@a.example/{TOKEN}"
    );
    let turn = turn().with("client_secret", json!("in-context"));
    let id = ask(
        &host,
        &Event::tool_call(
            &turn,
            "Bash",
            json!({"command": command, "api_key": "in-argument"}),
        ),
    );
    host.store()
        .answer(
            &id,
            &Answer::reject()
                .message(format!("Not {TOKEN}"))
                .remember(Remember::Arguments),
        )
        .unwrap();
    drop(host.evaluate(&Event::from_json(format!(
        r#"{{"type": "{TOKEN}", "data": "x"}}"#
    ))));

    let files = ["store.db", "store.db-wal"]
        .map(|name| std::fs::read(scratch.path(name)).unwrap())
        .concat();
    let stored = String::from_utf8_lossy(&files);
    assert!(stored.contains("curl"));
    for secret in [
        TOKEN,
        "in-variable",
        "in-header",
        "in-flag",
        "in-url",
        "in-context",
        "in-argument",
    ] {
        assert!(!stored.contains(secret), "{secret} was stored");
    }
}

#[test]
fn two_keys_that_are_masked_alike_stay_two_keys() {
    let host = host(&[("a.cel", ALLOW)]);
    let [first, second] = ["a", "b"].map(|letter| format!("ghp_{}", letter.repeat(36)));
    let turn = turn()
        .with(&first, json!("one"))
        .with(&second, json!("two"));
    drop(host.evaluate(&Event::tool_call(
        &turn,
        "t",
        json!({&first: 1, &second: 2}),
    )));
    let record = records(host.store(), "decision").remove(0).json().clone();
    assert!(!record.to_string().contains(&first));
    let sizes = [&record["context"], &record["data"]["arguments"]]
        .map(|object| object.as_object().unwrap().len());
    assert_eq!(sizes, [5 + 2, 2], "{record}");
}

#[test]
fn masking_never_hides_what_a_command_does() {
    let host = host(&[("a.cel", ASK)]);
    for command in [
        "TOKEN=x;rm -rf data",
        "TOKEN=$(rm -rf data) ls",
        "ls --password \"$(rm -rf data)\"",
        "echo password:\nrm -rf data",
    ] {
        let decision = host.evaluate(&call(
            "Bash",
            json!({"command": command, "password": "rm -rf data"}),
        ));
        assert_has(
            decision.approval().unwrap().data()["arguments"]["command"]
                .as_str()
                .unwrap(),
            "rm -rf data",
        );
    }
}

#[test]
fn a_large_payload_is_cut_in_its_record_and_whole_in_its_approval() {
    let host = host(&[("a.cel", ASK)]);
    let text = "word ".repeat(100_000);
    let id = ask(&host, &Event::request(&turn(), &text));
    assert_eq!(
        host.store().approval(&id).unwrap().unwrap().data(),
        &json!(text)
    );
    let record = records(host.store(), "decision").remove(0);
    assert_eq!(record.json()["cut"], true);
    assert_has(
        record.json()["data"]["$cut"]["excerpt"].as_str().unwrap(),
        "word word",
    );
    assert!(record.json().to_string().len() < 5000);
}

#[test]
fn the_log_masks_the_personal_data_that_the_folder_names_or_looks_for() {
    let looks = "builtin = 'secrets'\nconfig = { action = 'deny', personal = ['card'] }";
    let echoes = "{'result': 'ASK', 'reason': 'Mail ' + event.data.arguments.to + '?'}";
    let host = host(&[
        ("a.toml", looks),
        ("b.cel", echoes),
        ("callward.toml", "personal = ['email']"),
    ]);
    let mail = |note| {
        let arguments = json!({"to": "ann@example.com", "note": note, "phone": "212-555-0123"});
        callward::Event::tool_call(&turn().with_actor("op@example.com"), "mail", arguments)
    };
    for card in [
        json!("4111 1111 1111 1111"),
        json!(4_111_111_111_111_111_u64),
    ] {
        assert_eq!(host.evaluate(&mail(card)).policy(), Some("a"));
    }
    let question = host
        .store()
        .answer(
            &ask(&host, &mail(json!("hi"))),
            &callward::Answer::approve(),
        )
        .unwrap();
    assert_eq!(question.data()["arguments"]["to"], "ann@example.com");

    let log = host
        .store()
        .records(&callward::RecordFilter::default())
        .unwrap();
    let text = json!(log).to_string();
    assert!(
        !text.contains("4111 1111") && !text.contains("411111111") && !text.contains("ann@"),
        "{text}"
    );
    let first = log[0].json();
    assert_eq!(
        first["data"]["arguments"],
        json!({"to": "[masked]", "note": "[masked]", "phone": "212-555-0123"})
    );
    assert_eq!(
        (&first["masked"], &first["context"]["actor"]["run_as"]),
        (&json!(true), &json!("op@example.com"))
    );
}
