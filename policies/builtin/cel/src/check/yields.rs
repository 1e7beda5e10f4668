//! Finds expressions that can never yield a verdict.

use callward_languages::suggest::one_of;
use callward_policy::{ConfigError, Outcome};
use cel::IdedExpr;
use cel::common::ast::{Expr, LiteralValue, MapExpr, operators};

use crate::source::Source;
use crate::{tree, verdict};

/// Operators and functions that always yield a boolean.
const BOOLEAN_CALLS: &[&str] = &[
    operators::EQUALS,
    operators::NOT_EQUALS,
    operators::LESS,
    operators::LESS_EQUALS,
    operators::GREATER,
    operators::GREATER_EQUALS,
    operators::LOGICAL_AND,
    operators::LOGICAL_OR,
    operators::LOGICAL_NOT,
    operators::IN,
    "bool",
    "contains",
    "containsCIDR",
    "containsIP",
    "endsWith",
    "hasValue",
    "isCIDR",
    "isCanonical",
    "isFinite",
    "isGlobalUnicast",
    "isIP",
    "isInf",
    "isLinkLocalMulticast",
    "isLinkLocalUnicast",
    "isLoopback",
    "isNaN",
    "isUnspecified",
    "matches",
    "startsWith",
];

/// Those that yield a number, a string or a list, and so never a verdict.
const OTHER_CALLS: &[&str] = &[
    operators::ADD,
    operators::SUBSTRACT,
    operators::MULTIPLY,
    operators::DIVIDE,
    operators::MODULO,
    operators::NEGATE,
    "double",
    "format",
    "int",
    "join",
    "lowerAscii",
    "replace",
    "size",
    "split",
    "string",
    "trim",
    "uint",
    "upperAscii",
];

/// Reports an expression that cannot yield a verdict, and mistakes in the verdicts that it spells.
pub(crate) fn never_a_verdict(expression: &IdedExpr, source: &Source) -> Vec<ConfigError> {
    let branches = branches(expression);
    let shapes: Vec<_> = branches.iter().copied().map(shape).collect();
    if shapes.iter().all(|shape| *shape == Shape::Boolean) {
        let message = "the expression can only yield a boolean, which is no verdict";
        let help = r#"say what should happen: CONDITION ? {"result": "DENY", "reason": "…"} : {}"#;
        return vec![source.error(expression, message).help(help)];
    }
    if !shapes.contains(&Shape::MaybeVerdict) {
        let message = "the expression can never yield a verdict";
        let help = r#"yield a map, such as {"result": "DENY"}"#;
        return vec![source.error(expression, message).help(help)];
    }
    let mut errors = Vec::new();
    for branch in branches {
        if let Expr::Map(map) = &branch.expr {
            errors.extend(mistakes_in(map, branch, source));
        }
    }
    errors
}

/// The parts of an expression whose value can become that of the whole.
fn branches(expression: &IdedExpr) -> Vec<&IdedExpr> {
    if let Some([_, then, otherwise]) = tree::operands(expression, operators::CONDITIONAL) {
        return [branches(then), branches(otherwise)].concat();
    }
    let Expr::Comprehension(fold) = &expression.expr else {
        return vec![expression];
    };
    match &fold.result.expr {
        // A loop's accumulator keeps the type that it starts with.
        Expr::Ident(name) if *name == fold.accu_var => branches(&fold.accu_init),
        _ => branches(&fold.result),
    }
}

/// What can be told about a value without running the expression.
#[derive(PartialEq)]
enum Shape {
    MaybeVerdict,
    Boolean,
    Other,
}

fn shape(expression: &IdedExpr) -> Shape {
    match &expression.expr {
        Expr::Literal(LiteralValue::Null) => Shape::MaybeVerdict,
        Expr::Literal(LiteralValue::Boolean(_)) => Shape::Boolean,
        Expr::Literal(_) | Expr::List(_) => Shape::Other,
        Expr::Select(select) if select.test => Shape::Boolean,
        Expr::Call(call) if BOOLEAN_CALLS.contains(&call.func_name.as_str()) => Shape::Boolean,
        Expr::Call(call) if OTHER_CALLS.contains(&call.func_name.as_str()) => Shape::Other,
        _ => shape_of_path(expression),
    }
}

fn shape_of_path(expression: &IdedExpr) -> Shape {
    match tree::path(expression).as_deref() {
        Some(["event", "context", "interactive" | "background"]) => Shape::Boolean,
        Some(["event", "type" | "target" | "call_id" | "time"]) => Shape::Other,
        Some(["event", "tool", _]) => Shape::Other,
        _ => Shape::MaybeVerdict,
    }
}

/// Checks the keys and the `result` of a verdict that is written as a map.
fn mistakes_in(map: &MapExpr, expression: &IdedExpr, source: &Source) -> Vec<ConfigError> {
    let mut errors = Vec::new();
    // `{}` abstains, so it needs no `result`.
    let mut lacks_result = !map.entries.is_empty();
    for (written_key, value) in tree::entries(map) {
        match tree::text(written_key) {
            // A computed key may turn out to be `result`.
            None => lacks_result = false,
            Some("result") => {
                lacks_result = false;
                errors.extend(unknown_results(value, source));
            }
            Some(key) if verdict::KEYS.contains(&key) => {}
            Some(key) => {
                let error = source.error(written_key, format!("a verdict has no key `{key}`"));
                errors.push(error.help(&one_of(key, verdict::KEYS)));
            }
        }
    }
    if lacks_result && errors.is_empty() {
        let error = source.error(expression, "this verdict has no `result`");
        let help = r#"to count or mask without allowing, add "result": "ABSTAIN""#;
        errors.push(error.help(help));
    }
    errors
}

/// Reports each string that `result` can be and that names no outcome.
fn unknown_results(result: &IdedExpr, source: &Source) -> Vec<ConfigError> {
    let mut errors = Vec::new();
    for branch in branches(result) {
        if let Some(name) = tree::text(branch)
            && Outcome::try_from(name.to_owned()).is_err()
        {
            let error = source.error(branch, format!("unknown verdict `{name}`"));
            errors.push(error.help(&one_of(name, &["ALLOW", "ASK", "DENY", "ABSTAIN"])));
        }
    }
    errors
}
