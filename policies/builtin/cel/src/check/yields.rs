//! Finds expressions that can never yield a verdict.

use callward_policy::{ConfigError, Outcome};
use cel::IdedExpr;
use cel::common::ast::{EntryExpr, Expr, LiteralValue, MapExpr, operators};

use super::{Source, one_of};
use crate::{tree, verdict};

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

/// Other calls that never yield a map or null.
const PLAIN_CALLS: &[&str] = &[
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

pub(crate) fn never_a_verdict(expression: &IdedExpr, source: &Source) -> Vec<ConfigError> {
    let mut endings = Vec::new();
    collect_endings(expression, &mut endings);
    let shapes: Vec<_> = endings.iter().map(|ending| shape(ending)).collect();
    let error = |message: &str, help| vec![source.error(expression, message.to_owned()).help(help)];
    if shapes.iter().all(|shape| *shape == Shape::Boolean) {
        let help = r#"say what should happen: CONDITION ? {"result": "DENY", "reason": "…"} : {}"#;
        return error(
            "the expression can only yield a boolean, which is no verdict",
            help,
        );
    }
    if !shapes.contains(&Shape::MaybeVerdict) {
        return error(
            "the expression can never yield a verdict",
            r#"yield a map, such as {"result": "DENY"}"#,
        );
    }
    let maps = endings.iter().filter_map(|ending| match &ending.expr {
        Expr::Map(map) => Some((ending, map)),
        _ => None,
    });
    maps.flat_map(|(at, map)| mistakes_in(map, at, source))
        .collect()
}

/// Collects the parts of an expression whose value can become the whole's.
fn collect_endings<'e>(expression: &'e IdedExpr, endings: &mut Vec<&'e IdedExpr>) {
    match (
        &expression.expr,
        tree::operands(expression, operators::CONDITIONAL),
    ) {
        (_, Some([_, then, otherwise])) => {
            collect_endings(then, endings);
            collect_endings(otherwise, endings);
        }
        (Expr::Comprehension(fold), _) => match &fold.result.expr {
            Expr::Ident(name) if *name == fold.accu_var => {
                collect_endings(&fold.accu_init, endings)
            }
            _ => collect_endings(&fold.result, endings),
        },
        _ => endings.push(expression),
    }
}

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
        Expr::Call(call) if PLAIN_CALLS.contains(&call.func_name.as_str()) => Shape::Other,
        _ => match tree::path(expression).as_deref() {
            Some(["event", "context", "interactive" | "background"]) => Shape::Boolean,
            Some(["event", "type" | "target" | "call_id" | "time"] | ["event", "tool", _]) => {
                Shape::Other
            }
            _ => Shape::MaybeVerdict,
        },
    }
}

/// Checks the keys and the `result` that a verdict spells out.
fn mistakes_in(map: &MapExpr, at: &IdedExpr, source: &Source) -> Vec<ConfigError> {
    let mut errors = Vec::new();
    let mut may_have_result = map.entries.is_empty();
    for entry in &map.entries {
        let EntryExpr::MapEntry(entry) = &entry.expr else {
            continue;
        };
        match tree::text(&entry.key) {
            None => may_have_result = true,
            Some("result") => {
                may_have_result = true;
                errors.extend(unknown_results(&entry.value, source));
            }
            Some(key) if verdict::KEYS.contains(&key) => {}
            Some(key) => errors.push(
                source
                    .error(&entry.key, format!("a verdict has no key `{key}`"))
                    .help(&one_of(key, verdict::KEYS)),
            ),
        }
    }
    if !may_have_result && errors.is_empty() {
        let help = r#"to count or mask without allowing, add "result": "ABSTAIN""#;
        errors.push(
            source
                .error(at, "this verdict has no `result`".to_owned())
                .help(help),
        );
    }
    errors
}

fn unknown_results(result: &IdedExpr, source: &Source) -> Vec<ConfigError> {
    let mut endings = Vec::new();
    collect_endings(result, &mut endings);
    let unknown = |ending: &IdedExpr| {
        let name =
            tree::text(ending).filter(|&name| Outcome::try_from(name.to_owned()).is_err())?;
        let help = one_of(name, &["ALLOW", "ASK", "DENY", "ABSTAIN"]);
        Some(
            source
                .error(ending, format!("unknown verdict `{name}`"))
                .help(&help),
        )
    };
    endings.into_iter().filter_map(unknown).collect()
}
