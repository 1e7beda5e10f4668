//! CEL warns of slips at load, and explains its errors at run time.

use callward::Cause;
use serde_json::json;

use crate::support::*;

fn denying(condition: &str) -> Scratch {
    let rule = format!("[[rules]]\nname = 'r'\nwhen = '''{condition} '''\nresult = 'deny'");
    policies(&[]).with("a.toml", format!("on = ['tool_call']\n{rule}"))
}

#[test]
fn a_slip_on_the_hosts_own_fields_is_a_warning() {
    for (condition, part) in [
        ("event.tool == 'pay'", "event.tool.name"),
        ("'pay' != event.tool", "event.tool.name"),
        ("event.tool in ['pay']", "event.tool.name"),
        ("event.tool.name == 'mcp__shop__pay'", "without `mcp__`"),
        (
            "event.tool.name in ['a', 'mcp__shop__pay']",
            "without `mcp__`",
        ),
        ("cel.bind(t, event.tool, t == 'pay')", ".name"),
        ("event.context.actor == 'u'", "run_as"),
        (
            "event.context.interactive == 'true'",
            "event.context.interactive",
        ),
        ("event.context.agents == 'lead'", "event.context.agents"),
        ("event.data.args.x == 1", "arguments"),
        (
            "event.time.getHours('America/NewYork') > 17",
            "no such time zone",
        ),
        ("event.time.substring(0, 4) == '2026'", "string(event.time)"),
        (
            "'rm' in event.facts.commands || size(event.facts.unknown) > 0",
            "event.facts.commands",
        ),
        (
            "event.facts.urls.exists(u, u.port == '80') || size(event.facts.unknown) > 0",
            "u.port",
        ),
        (
            "'untrused' in event.context.labels",
            "no policy sets the label `untrused`",
        ),
    ] {
        let warnings = denying(condition).warnings();
        assert_has(&warnings, "a.toml:4");
        assert_has(&warnings, part);
    }
}

#[test]
fn what_may_be_right_gets_no_warning() {
    for condition in [
        "event.tool.name == 'pay' && event.data.arguments.x == 'a' && event.data.arguments.x > 1",
        "event.context.actor.?run_as.orValue('') == 'u' || event.context.?tier.orValue(0) == 2",
        "event.time.getHours('America/New_York') > 17.0",
        "event.tool == {'name': 'pay', 'server': ''}",
    ] {
        assert_eq!(denying(condition).warnings(), "", "{condition}");
    }
}

#[test]
fn a_label_is_known_if_a_policy_sets_it_or_the_folder_lists_it() {
    let reads = || denying("'untrused' in event.context.labels");
    let sets = |name| format!("{{'result': 'ABSTAIN', 'set_labels': {{'{name}': 'yes'}}}}");
    assert_eq!(reads().with("b.cel", sets("untrused")).warnings(), "");
    assert_eq!(
        reads()
            .with("callward.toml", "labels = ['untrused']")
            .warnings(),
        ""
    );

    // A runtime may give any label, so only a near miss stops a strict folder.
    let strict = reads().with("callward.toml", "strict = true");
    assert_has(&strict.warnings(), "untrused");
    assert_has(
        &strict.with("b.cel", sets("untrusted")).problems(),
        "did you mean `untrusted`?",
    );
}

#[test]
fn reading_the_facts_of_a_tool_that_has_none_is_pointed_out() {
    let reads = "size(event.facts.urls + event.facts.unknown) > 0 ? {'result': 'DENY'} : {}";
    let scratch = policies(&[("a.cel", reads), ("a.toml", "tools = ['fetch_page']")]);
    let event = json!({"type": "tool_call", "data": {"name": "fetch_page", "arguments": {}}});
    let explained =
        |scratch: &Scratch| callward(scratch, "eval --explain --text", event.to_string());
    assert_has(&scratch.warnings(), "none of these tools has any");
    assert_has(&explained(&scratch).stdout, "This tool has no facts");

    let scratch = scratch.with("callward.toml", "tools.fetch_page.urls = ['url']");
    assert_eq!(scratch.warnings(), "");
    assert!(!explained(&scratch).stdout.contains("no facts"));
}

#[test]
fn an_error_at_run_time_has_its_place_and_a_remedy() {
    let arguments = json!({"amount": 19.99, "count": 250, "cc": null, "to": ["a"]});
    for (condition, place, remedy) in [
        (
            "true &&\n0 + event.data.arguments.amount > 1",
            "0 + event.data.arguments.amount",
            "double(",
        ),
        (
            "event.data.arguments.count * 1.2 > 1.0",
            "count * 1.2",
            "double(",
        ),
        (
            "size(event.data.arguments.to + event.data.arguments.?cc.orValue([])) > 1",
            "cc",
            "== null",
        ),
        (
            "event.data.arguments.missing > 1",
            "event.data.arguments.missing",
            "`has(",
        ),
        ("event.data.arguments.to[3] == 'a'", "to[3]", "`size`"),
        ("double('NaN') < 1.0", "NaN", "is no number"),
    ] {
        let decision = denying(condition)
            .host()
            .evaluate(&call("t", arguments.clone()));
        assert_eq!(decision.cause(), Cause::PolicyError);
        let reason = decision.reason().unwrap();
        assert_has(reason, place);
        assert_has(reason, remedy);
        assert!(
            !reason.contains("Int(") && !reason.contains("List("),
            "{reason}"
        );
    }
}
