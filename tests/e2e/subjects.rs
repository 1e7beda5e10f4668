//! `reason_expression` and `subject_expression`.

use callward::{Answer, Cause, Host, Remember, Verdict};
use serde_json::{Value, json};

use crate::support::*;

fn asking(keys: &str) -> Scratch {
    let rule = "on = ['tool_call']\n[[rules]]\nname = 'r'\nwhen = 'true'\nresult = 'ask'";
    policies(&[]).with("a.toml", format!("{rule}\n{keys}"))
}

fn result_for(host: &Host, x: &Value) -> Verdict {
    host.evaluate(&call("t", json!({"x": x}))).result()
}

#[test]
fn a_remembered_answer_covers_only_its_subject() {
    let long = "x".repeat(300);
    let other_token = TOKEN.replace("a1B2", "z9Y8");
    for (approved, other) in [
        (json!("one"), json!("two")),
        (json!("1"), json!(1)),
        (json!(["a", "b"]), json!(["a", "c"])),
        (json!(["a", "b"]), json!("a + b")),
        (json!(format!("{long}a")), json!(format!("{long}b"))),
        (json!(TOKEN), json!(other_token)),
    ] {
        let host = asking("subject_expression = 'event.data.arguments.x'").host();
        let id = ask(&host, &call("t", json!({"x": approved, "more": 1})));
        host.store()
            .answer(&id, &Answer::approve().remember(Remember::Tool))
            .unwrap();
        let results = [&approved, &other].map(|x| result_for(&host, x));
        assert_eq!(results, [Verdict::Allow, Verdict::Ask], "{approved}");
        let log = json!(host.store().records(&Default::default()).unwrap());
        assert!(!log.to_string().contains(TOKEN));
    }
}

#[test]
fn a_reason_or_a_subject_that_cannot_be_worked_out_denies() {
    for key in ["reason_expression", "subject_expression"] {
        let host = asking(&format!("{key} = 'event.data.arguments.x'")).host();
        for arguments in [json!({}), json!({"x": null}), json!({"x": []})] {
            let decision = host.evaluate(&call("t", arguments));
            assert_eq!(outcome(&decision), (Verdict::Deny, Cause::PolicyError));
            assert_has(decision.reason().unwrap(), key);
        }
    }
}

#[test]
fn a_computed_reason_is_masked() {
    let host = asking("reason_expression = '\"Use \" + event.data.arguments.x'").host();
    let reason = |x: &str| {
        host.evaluate(&call("t", json!({"x": x})))
            .reason()
            .unwrap()
            .to_owned()
    };
    assert_eq!(reason("this"), "Use this");
    assert!(!reason(TOKEN).contains(TOKEN));
}

#[test]
fn their_mistakes_are_found_at_load() {
    assert_has(
        &asking("reason_expression = 'evnt.target'").problems(),
        "a.toml:6",
    );
    let both = asking("reason = 'a'\nreason_expression = 'event.target'");
    assert_has(&both.problems(), "reason_expression");
    let placeholder = asking("reason = 'Mail to ${event.target}.'");
    assert_has(&placeholder.warnings(), "reason_expression");
}
