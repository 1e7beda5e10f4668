//! CEL runs in the sandbox, and its mistakes are found at load where they can be.

use callward::{Cause, Problem, Verdict};
use serde_json::json;

use crate::support::*;

/// The part of the file that a problem points at.
fn marked_text(problem: &Problem) -> &str {
    let text = problem.text().unwrap();
    text.get(problem.span().unwrap()).unwrap()
}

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
        assert_has(marked_text(problem), marked);
        assert_has(problem.help().unwrap(), help);
    }
}

#[test]
fn a_mistake_in_a_rule_is_marked_in_the_toml() {
    let rules = "on = ['tool_call']
        [[rules]]
        name = 'a'
        result = 'deny'
        when = '''
        true &&
          evnt.x
        '''";
    let error = policies(&[("a.toml", rules)]).builder().load().unwrap_err();
    let problem = &error.problems()[0];
    assert_eq!(problem.line(), Some(7));
    assert_eq!(marked_text(problem), "evnt");
}

#[test]
fn a_syntax_error_has_its_line() {
    let scratch = policies(&[("a.cel", "true ?\n  {} :\n  {) ")]);
    assert_has(&scratch.problems(), "a.cel:3:");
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
}

#[test]
fn a_string_in_triple_quotes_may_span_lines() {
    let expression = format!("'''a\nb''' == 'a\\nb' ? {ALLOW} : {DENY}");
    let host = host(&[("a.cel", &expression)]);
    let decided = judge(&host, &call("t", json!({})));
    assert_eq!(decided, (Verdict::Allow, Cause::Policy));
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
        let host = host(&[("a.cel", expression)]);
        let decided = judge(&host, &call("t", json!({"zero": 0})));
        assert_eq!(decided, (Verdict::Deny, Cause::PolicyError), "{expression}");
    }
}

#[test]
fn the_first_rule_that_matches_decides() {
    let rules = "on = ['tool_call']
        [[rules]]
        name = 'small'
        when = 'event.data.arguments.n < 5'
        result = 'allow'
        [[rules]]
        name = 'any'
        when = 'event.data.arguments.n < 50'
        result = 'ask'";
    let host = host(&[("a.toml", rules)]);
    for (n, rule) in [(1, Some("small")), (10, Some("any")), (100, None)] {
        let decision = host.evaluate(&call("t", json!({"n": n})));
        assert_eq!(decision.rule(), rule, "{n}");
    }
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
        let host = host(&[("a.cel", &format!("{truth} ? {ALLOW} : {DENY}"))]);
        let decided = judge(&host, &call("t", json!({"n": 1})));
        assert_eq!(decided, (Verdict::Allow, Cause::Policy), "{truth}");
    }
}

#[test]
fn costly_cel_runs_out_of_fuel() {
    let expression = "cel.bind(l, event.data.arguments.l, \
        l.all(a, l.all(b, l.all(c, a + b + c >= 0)))) ? {} : {}";
    let host = host(&[("a.cel", expression), ("a.toml", "fuel = 5_000_000")]);
    let long = call("t", json!({"l": vec![1; 200]}));
    assert_eq!(judge(&host, &long), (Verdict::Deny, Cause::OutOfFuel));
    let short = call("t", json!({"l": [1]}));
    assert_eq!(judge(&host, &short), (Verdict::Allow, Cause::Default));
}
