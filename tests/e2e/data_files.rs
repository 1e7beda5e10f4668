//! `[data]` in a policy's settings.

use callward::{Host, Verdict};
use serde_json::json;

use crate::support::*;

const DENIES_LISTED: &str = "event.data.arguments.x in config.list ? {'result': 'DENY'} : {}";

fn listing(file: &str, content: impl AsRef<[u8]>) -> Scratch {
    policies(&[("a.cel", DENIES_LISTED)])
        .with(
            "a.toml",
            format!("on = ['tool_call']\n[data]\nlist = '{file}'"),
        )
        .with(file, content)
}

fn is_listed(host: &Host, x: impl Into<serde_json::Value>) -> bool {
    let decision = host.evaluate(&call("t", json!({"x": x.into()})));
    assert!(
        decision.steps().iter().all(|step| step.fault().is_none()),
        "{decision:?}"
    );
    decision.result() == Verdict::Deny
}

#[test]
fn each_format_is_read_as_people_save_it() {
    let utf16: Vec<u8> = "\u{feff}a\r\nb#1\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for (file, content) in [
        ("l.txt", "\u{feff}# c\r\n a \r\n\r\nb#1 # c\r\n".as_bytes()),
        ("lists/l", b"a\nb#1"),
        ("l.txt", &utf16),
        ("l.JSON", "\u{feff}[\"a\", \"b#1\"]".as_bytes()),
        ("l.toml", b"a = 1\n'b#1' = 2"),
    ] {
        let host = listing(file, content).host();
        let found = ["a", "b#1", "b", "c", "# c", ""].map(|x| is_listed(&host, x));
        assert_eq!(found, [true, true, false, false, false, false], "{file}");
    }
}

#[test]
fn a_list_holds_a_number_whatever_its_type() {
    let host = listing("l.json", "[1, 2.0, 2.5, [3], null]").host();
    let tried = [
        json!(1.0),
        json!(2),
        json!(2.5),
        json!([3.0]),
        json!("1"),
        json!(3),
    ];
    assert_eq!(
        tried.map(|x| is_listed(&host, x)),
        [true, true, true, true, false, false]
    );
}

#[test]
fn a_data_file_counts_toward_the_revision_and_reloads() {
    let scratch = listing("l.txt", "a");
    let host = scratch.host();
    let before = host.revision();
    let scratch = scratch.with("l.txt", "b");
    assert!(host.reload().error().is_none());
    assert_ne!(host.revision(), before);
    assert_eq!(["a", "b"].map(|x| is_listed(&host, x)), [false, true]);

    std::fs::remove_file(scratch.path("policies/l.txt")).unwrap();
    assert!(host.reload().error().is_some());
    assert!(is_listed(&host, "b"));
}

#[test]
fn a_mistake_is_shown_where_it_is() {
    let named =
        |path: &str| listing("l.txt", "a").with("a.toml", format!("[data]\nlist = '{path}'"));
    let cases = [
        (named("l.text"), "a.toml:2: there is no data file `l.text`"),
        (named("../l.txt"), "not within the policies folder"),
        (named("/etc/hosts"), "not within the policies folder"),
        (
            listing("l.json", "[1,\n2,,]"),
            "l.json:2: this is not valid JSON",
        ),
        (listing("l.json", r#"{"a": 1, "a": 2}"#), "l.json:1"),
        (listing("l.yaml", "- a"), "a .yaml file cannot be data"),
        (listing("l.txt", "a").with("other.json", "[]"), "other.json"),
        (
            listing("l.txt", vec![b'a'; (16 << 20) + 1]),
            "can be 16 MiB",
        ),
        (
            listing("l.txt", "a").with("a.cel", "config.lsit"),
            "did you mean `list`?",
        ),
        (
            listing("l.txt", "a").with("a.toml", "config.list = []\ndata.list = 'l.txt'"),
            "in both [config] and [data]",
        ),
    ];
    for (scratch, problem) in cases {
        assert_has(&scratch.problems(), problem);
    }
}

#[test]
fn naming_a_policy_as_data_does_not_turn_it_off() {
    let denies = "on = ['tool_call']\n[[rules]]\nname = 'no'\nwhen = 'true'\nresult = 'deny'";
    assert_has(
        &listing("b.toml", denies).problems(),
        "cannot name a policy's own file",
    );
}

#[test]
fn a_component_gets_its_data_in_its_configuration() {
    let component = std::fs::read(repository("tests/fixtures/refund-guard.wasm")).unwrap();
    let settings = "config.ask_above = 5\ndata.budget = 'budget.json'";
    let scratch =
        policies(&[("a.toml", settings), ("budget.json", "10")]).with("a.wasm", component);
    let decision = scratch
        .host()
        .evaluate(&call("refund", json!({"cents": 11})));
    assert_eq!(decision.reason(), Some("Only 10 cents are left to refund."));
}

#[test]
fn the_fuel_for_membership_does_not_grow_with_the_list() {
    let rego = "package p\ndeny if input.data.arguments.x in data.list";
    for (file, text) in [("a.cel", DENIES_LISTED), ("a.rego", rego)] {
        let fuel = |entries: usize| {
            let list: Vec<_> = (0..entries).map(|n| format!("host-{n}.example")).collect();
            let settings = "on = ['tool_call']\ndata.list = 'l.txt'";
            let host = host(&[
                (file, text),
                ("a.toml", settings),
                ("l.txt", &list.join("\n")),
            ]);
            assert!(is_listed(&host, format!("host-{}.example", entries - 1)));
            host.evaluate(&call("t", json!({"x": "host-5.other"})))
                .steps()[0]
                .fuel()
        };
        assert!(fuel(100_000) <= 2 * fuel(10), "{file}");
    }
}
