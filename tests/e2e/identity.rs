//! An answer covers the rules that were asked about, whatever is shown of them and whoever else
//! shares the store.

use callward::{Answer, ApprovalError, Cause, Event, Host, Remember, Store, Verdict};
use serde_json::{Value, json};

use crate::support::*;

fn bash(command: &str) -> Event {
    call("Bash", json!({"command": command}))
}

fn shell_asks(patterns: &str) -> Host {
    host(&[(
        "p.toml",
        &format!(
            "builtin = 'permissions'\nconfig = {{ default = 'allow', shell.ask = {patterns} }}"
        ),
    )])
}

#[track_caller]
fn remember(host: &Host, event: &Event, answer: Answer) {
    host.store()
        .answer(&ask(host, event), &answer.remember(Remember::Tool))
        .unwrap();
}

fn asks(host: &Host, event: &Event) -> Value {
    json!(host.evaluate(event))["approval"]["asks"].clone()
}

#[test]
fn passing_a_rule_off_as_a_secret_changes_neither_what_is_remembered_nor_what_is_shown() {
    let host = shell_asks("['git push', 'terraform destroy', 'sudo']");
    let decision = host.evaluate(&bash("TOKEN='git push' git push"));
    assert_eq!(decision.rule(), Some("shell: git push"));
    assert_eq!(
        decision.reason(),
        Some("Running `git push` needs approval, by the rule `shell: git push`.")
    );
    remember(&host, &bash("TOKEN='git push' git push"), Answer::approve());
    remember(&host, &bash("sudo true"), Answer::reject());
    let commands = [
        "git push origin",
        "TOKEN='terraform destroy' terraform destroy",
        "TOKEN=sudo sudo reboot",
    ];
    assert_eq!(
        commands.map(|command| host.evaluate(&bash(command)).cause()),
        [Cause::Approved, Cause::Policy, Cause::Rejected]
    );
}

#[test]
fn rules_whose_names_are_masked_alike_stay_apart_and_the_secret_is_shown_nowhere() {
    let named = "{'result': 'ASK', 'rule': event.data.arguments.password, 'reason': 'Use ' + event.data.arguments.password}";
    let host = host(&[("a.cel", named)]);
    let login = |password| call("login", json!({"password": password}));
    remember(&host, &login("hunter-one"), Answer::approve());
    assert_eq!(
        judge(&host, &login("hunter-one")),
        (Verdict::Allow, Cause::Approved)
    );
    let other = host.evaluate(&login("hunter-two"));
    assert_eq!(
        (other.result(), other.rule(), other.reason()),
        (Verdict::Ask, Some("[masked]"), Some("Use [masked]"))
    );
    let store = host.store();
    let all = json!([
        store.approvals().unwrap(),
        store.remembered().unwrap(),
        records(store, "decision"),
        records(store, "answer")
    ]);
    assert!(!format!("{all} {other:?}").contains("hunter"));
}

#[test]
fn tools_whose_names_are_masked_alike_stay_apart() {
    let host = host(&[("a.cel", ASK)]);
    let one = call(TOKEN, json!({}));
    let other = call(&TOKEN.replace('a', "b"), json!({}));
    remember(&host, &one, Answer::approve());
    assert_eq!(
        [&one, &other].map(|event| host.evaluate(event).result()),
        [Verdict::Allow, Verdict::Ask]
    );
    let store = host.store();
    let shown = json!([
        store.approvals().unwrap(),
        store.remembered().unwrap(),
        records(store, "answer")
    ]);
    assert!(!shown.to_string().contains("ghp_"), "{shown}");
}

#[test]
fn a_name_that_looks_like_two_is_one() {
    let host = host(&[(
        "a.cel",
        "{'result': 'ASK', 'rule': event.data.arguments.name}",
    )]);
    let named = |name| call("t", json!({"name": name}));
    remember(&host, &named("read + erase"), Answer::approve());
    assert_eq!(
        ["read + erase", "read", "erase"].map(|name| host.evaluate(&named(name)).is_allowed()),
        [true, false, false]
    );
}

#[test]
fn a_yes_to_one_cel_rule_does_not_pass_what_the_later_ones_stop() {
    let rules = "on = ['tool_call']
        rules = [
            { name = 'large', when = 'event.data.arguments.amount > 100', result = 'ask' },
            { name = 'outside', when = 'event.data.arguments.outside', result = 'ask', reason = 'It leaves.' },
            { name = 'huge', when = 'event.data.arguments.amount > 9000', result = 'deny' },
            { name = 'else', when = 'true', result = 'deny' },
        ]";
    let host = host(&[("pay.toml", rules)]);
    let pay = |amount, outside: Value| call("pay", json!({"amount": amount, "outside": outside}));
    assert_eq!(host.evaluate(&pay(200, json!(true))).rule(), Some("large"));
    assert_eq!(asks(&host, &pay(200, json!(false))), json!(["pay:large"]));
    remember(&host, &pay(200, json!(false)), Answer::approve());
    assert!(host.evaluate(&pay(300, json!(false))).is_allowed());

    let outside = host.evaluate(&pay(300, json!(true)));
    assert_eq!(
        (outside.result(), outside.rule(), outside.reason()),
        (Verdict::Ask, Some("outside"), Some("It leaves."))
    );
    assert_eq!(
        asks(&host, &pay(9001, json!(false))),
        json!(["pay:large", "pay:huge"])
    );
    assert_has(
        host.evaluate(&pay(9001, json!(false))).reason().unwrap(),
        "A yes overrides the rule `huge`, which denies",
    );
    assert_eq!(
        asks(&host, &pay(300, json!("yes"))),
        json!(["pay:large", "pay:outside (not checked)"])
    );
}

#[test]
fn each_built_in_names_every_rule_that_asks() {
    let host = shell_asks("['git push', 'git push --tags', 'sudo']");
    let both = host.evaluate(&bash("git push; sudo true"));
    assert_eq!(both.rule(), Some("shell: git push + shell: sudo"));
    assert_eq!(
        both.steps()[0].rules().collect::<Vec<_>>(),
        ["shell: git push", "shell: sudo"]
    );
    remember(&host, &bash("git push"), Answer::approve());
    assert_eq!(
        host.evaluate(&bash("git push --tags")).rule(),
        Some("shell: git push --tags")
    );
    remember(&host, &bash("sudo true"), Answer::reject());
    assert_eq!(
        judge(&host, &bash("git push --tags; sudo true")),
        (Verdict::Deny, Cause::Rejected)
    );

    let secrets = policies(&[(
        "s.toml",
        "builtin = 'secrets'\nconfig = { action = 'ask', personal = ['email'] }",
    )])
    .host();
    assert_eq!(
        asks(
            &secrets,
            &call("t", json!({"a": TOKEN, "b": "a@example.com"}))
        ),
        json!(["s:tokens", "s:email"])
    );
    let limits =
        "builtin = 'limits'\nconfig.sub_agents = { per_turn = 0, depth = 0, result = 'ask' }";
    let limits = policies(&[("l.toml", limits)]).host();
    assert_eq!(
        asks(&limits, &call("Task", json!({}))),
        json!(["l:sub-agent depth", "l:sub-agents per turn"])
    );
}

#[test]
fn a_remembered_yes_stays_with_its_folder_and_with_copies_of_its_policy() {
    let store = Store::memory();
    let plain = "builtin = 'permissions'";
    let edited = "builtin = 'permissions'\nconfig.shell.allow = ['ls']";
    let own = policies(&[("permissions.toml", plain)]);
    remember(&own.host_on(&store), &bash("make"), Answer::approve());
    let allows = |folder: Scratch| folder.host_on(&store).evaluate(&bash("psql")).is_allowed();
    assert!(!allows(policies(&[("permissions.toml", edited)])));
    assert!(allows(policies(&[("permissions.toml", plain)])));
    assert!(allows(own.with("permissions.toml", edited)));

    let named = |text| {
        policies(&[
            ("permissions.toml", text),
            ("callward.toml", "namespace = 'team'"),
        ])
    };
    remember(
        &named(plain).host_on(&store),
        &bash("make"),
        Answer::approve(),
    );
    assert!(allows(named(edited)));
}

#[test]
fn an_approvers_late_yes_does_not_reverse_a_no() {
    let host = host(&[("a.cel", ASK)]);
    let store = host.store().clone();
    let host = host.with_approver(move |approval: callward::Approval| {
        store
            .answer(approval.id(), &Answer::reject().by("operator"))
            .unwrap();
        assert_eq!(
            store.answer(approval.id(), &Answer::approve().unless_answered()),
            Err(ApprovalError::Answered)
        );
        async { Ok(Answer::approve().remember(Remember::Tool)) }
    });
    assert_eq!(
        outcome(&host.settle(&call("t", json!({})))),
        (Verdict::Deny, Cause::Rejected)
    );
    assert!(host.store().remembered().unwrap().is_empty());
}
