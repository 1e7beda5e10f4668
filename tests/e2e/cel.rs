//! CEL runs in the sandbox, and its mistakes are found at load where they can be.

use callward::{Cause, Verdict};
use serde_json::json;

use crate::support::*;

#[test]
fn mistakes_are_marked_at_load_with_a_suggestion() {
    let cases = [
        ("evnt.type == 'x' ? {} : {}", "evnt", "`event`"),
        ("event.dta == 'x' ? {} : {}", "dta", "`data`"),
        ("has(event.contxt) ? {} : {}", "contxt", "`context`"),
        (
            "event.target.startWith('x') ? {} : {}",
            "startWith",
            "`startsWith`",
        ),
        (
            "event.data.result == 'x' ? {} : {}",
            "result",
            "tool_result",
        ),
        ("event.target.matches('a(') ? {} : {}", "'a('", ""),
        ("event.target == 'rm'", "==", "result"),
    ];
    for (expression, marked, help) in cases {
        let scratch = policies(&[
            ("a.cel", &format!("// Note.\n{expression}")),
            ("a.toml", "on = ['tool_call']"),
        ]);
        let error = scratch.builder().load().unwrap_err();
        let [problem] = error.problems() else {
            panic!("{error}")
        };
        assert_has(
            problem
                .text()
                .unwrap()
                .get(problem.span().unwrap())
                .unwrap(),
            marked,
        );
        assert_has(problem.help().unwrap(), help);
    }
}

#[test]
fn a_mistake_in_a_rule_is_marked_in_the_toml() {
    let rules = "on = ['tool_call']\n[[rules]]\nname = 'a'\nresult = 'deny'\nwhen = '''\ntrue &&\n  evnt.x\n'''";
    let error = policies(&[("a.toml", rules)]).builder().load().unwrap_err();
    let problem = &error.problems()[0];
    assert_eq!(
        (
            problem.line(),
            problem.text().unwrap().get(problem.span().unwrap())
        ),
        (Some(7), Some("evnt"))
    );
}

#[test]
fn a_syntax_error_has_its_line() {
    assert_has(
        &policies(&[("a.cel", "true ?\n  {} :\n  {) ")]).problems(),
        "a.cel:3:",
    );
}

#[test]
fn text_that_is_nearly_cel_is_refused() {
    let deep = format!("{}1{}", "(".repeat(200), ")".repeat(200));
    let nearly = [
        "'a\nb'",
        "r'a\rb'",
        "b'a\nb'",
        "-!true",
        "! // Note.\n --true",
        "0X1F",
        "rb'a'",
        "1\x0b+ 1",
        &deep,
    ];
    for text in nearly {
        let scratch = policies(&[("a.cel", &format!("[{text}] == [] ? {{}} : {{}}"))]);
        assert_has(&scratch.problems(), "a.cel:");
    }
    let lines = host(&[(
        "a.cel",
        &format!("'''a\nb''' == 'a\\nb' ? {ALLOW} : {DENY}"),
    )]);
    assert_eq!(
        judge(&lines, &call("t", json!({}))),
        (Verdict::Allow, Cause::Policy)
    );
}

#[test]
fn an_error_or_a_value_that_is_no_verdict_denies() {
    let expressions = [
        "event.data.arguments.missing == 1 ? {} : {}",
        "1 / event.data.arguments.zero == 1 ? {} : {}",
        "event.data.arguments.zero",
        "{'result': event.data.name}",
    ];
    for expression in expressions {
        let decided = judge(
            &host(&[("a.cel", expression)]),
            &call("t", json!({"zero": 0})),
        );
        assert_eq!(decided, (Verdict::Deny, Cause::PolicyError), "{expression}");
    }
}

#[test]
fn the_first_rule_that_matches_decides() {
    let rule = |name, when, result| {
        format!("[[rules]]\nname = '{name}'\nwhen = '{when}'\nresult = '{result}'\n")
    };
    let rules = rule("small", "event.data.arguments.n < 5", "allow")
        + &rule("any", "event.data.arguments.n < 50", "ask");
    let host = host(&[("a.toml", &format!("on = ['tool_call']\n{rules}"))]);
    let rules = [1, 10, 100].map(|n| {
        host.evaluate(&call("t", json!({"n": n})))
            .rule()
            .map(str::to_owned)
    });
    assert_eq!(
        rules,
        [Some("small".to_owned()), Some("any".to_owned()), None]
    );
}

#[test]
fn the_extensions_are_there() {
    let truths = [
        "'AB'.lowerAscii() == 'ab'",
        "[3, 1].sort() == [1, 3]",
        "math.greatest(1, 2) == 2",
        "base64.encode(b'a') == 'YQ=='",
        "event.data.arguments.?x.orValue(1) == 1",
        "timestamp(event.time) > timestamp('2020-01-01T00:00:00Z')",
        "cel.bind(n, event.data.arguments.n, n + 1 == 2)",
        "{'a': 1}.all(k, v, k == 'a' && v == 1)",
        "cidr('10.0.0.0/8').containsIP('10.1.2.3')",
        "size(event.context.agents) == 0 && event.context.model == ''",
    ];
    for truth in truths {
        let decided = judge(
            &host(&[("a.cel", &format!("{truth} ? {ALLOW} : {DENY}"))]),
            &call("t", json!({"n": 1})),
        );
        assert_eq!(decided, (Verdict::Allow, Cause::Policy), "{truth}");
    }
}

#[test]
fn costly_cel_runs_out_of_fuel() {
    let expression = "cel.bind(l, event.data.arguments.l, l.all(a, l.all(b, l.all(c, a + b + c >= 0)))) ? {} : {}";
    let host = host(&[("a.cel", expression), ("a.toml", "fuel = 5_000_000")]);
    assert_eq!(
        judge(&host, &call("t", json!({"l": vec![1; 200]}))),
        (Verdict::Deny, Cause::OutOfFuel)
    );
    assert_eq!(
        judge(&host, &call("t", json!({"l": [1]}))),
        (Verdict::Allow, Cause::Default)
    );
}
