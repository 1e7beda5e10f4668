//! Walking and recognising parts of a parsed expression.

use cel::IdedExpr;
use cel::common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, MapExpr, operators};

/// The body of both [`each_part`] and [`each_part_mut`]. `$mutable` is `mut` or nothing.
macro_rules! parts {
    ($expr:expr, $visit:ident, $($mutable:tt)?) => {
        match &$($mutable)? $expr.expr {
            Expr::Call(call) => {
                if let Some(target) = &$($mutable)? call.target {
                    $visit(target, &[]);
                }
                for argument in &$($mutable)? call.args {
                    $visit(argument, &[]);
                }
            }
            Expr::Comprehension(fold) => {
                let item = fold.iter_var.as_str();
                let accumulator = fold.accu_var.as_str();
                $visit(&$($mutable)? fold.iter_range, &[]);
                $visit(&$($mutable)? fold.accu_init, &[]);
                $visit(&$($mutable)? fold.loop_cond, &[item, accumulator]);
                $visit(&$($mutable)? fold.loop_step, &[item, accumulator]);
                $visit(&$($mutable)? fold.result, &[accumulator]);
            }
            Expr::List(list) => {
                for element in &$($mutable)? list.elements {
                    $visit(element, &[]);
                }
            }
            Expr::Map(map) => {
                for entry in &$($mutable)? map.entries {
                    if let EntryExpr::MapEntry(entry) = &$($mutable)? entry.expr {
                        $visit(&$($mutable)? entry.key, &[]);
                        $visit(&$($mutable)? entry.value, &[]);
                    }
                }
            }
            Expr::Select(select) => $visit(&$($mutable)? select.operand, &[]),
            Expr::Ident(_) | Expr::Literal(_) | Expr::Struct(_) | Expr::Unspecified => {}
        }
    };
}

/// Visits each direct part of an expression, with the local variables that it binds in that part.
pub(crate) fn each_part<'e>(
    expression: &'e IdedExpr,
    mut visit: impl FnMut(&'e IdedExpr, &[&'e str]),
) {
    parts!(expression, visit,);
}

/// Like [`each_part`], for a visitor that changes the parts.
pub(crate) fn each_part_mut(
    expression: &mut IdedExpr,
    mut visit: impl FnMut(&mut IdedExpr, &[&str]),
) {
    parts!(expression, visit, mut);
}

/// Whether the expression is at most this many levels deep.
pub(crate) fn is_within_depth(expression: &IdedExpr, levels: u16) -> bool {
    if levels == 0 {
        return false;
    }
    let mut fits = true;
    each_part(expression, |part, _| {
        fits = fits && is_within_depth(part, levels - 1);
    });
    fits
}

/// Whether this is the event's variable. A leading dot is CEL's way to name a global.
pub(crate) fn is_event(name: &str) -> bool {
    matches!(name, "event" | ".event")
}

/// The value of a string literal.
pub(crate) fn text(expression: &IdedExpr) -> Option<&str> {
    match &expression.expr {
        Expr::Literal(LiteralValue::String(text)) => Some(text.inner()),
        _ => None,
    }
}

/// The operands of a call of this operator.
pub(crate) fn operands<'e>(expression: &'e IdedExpr, operator: &str) -> Option<&'e [IdedExpr]> {
    match &expression.expr {
        Expr::Call(call) if call.func_name == operator => Some(&call.args),
        _ => None,
    }
}

/// One field of a value, named by a key that is known at load.
pub(crate) struct Access<'e> {
    pub(crate) parent: &'e IdedExpr,
    pub(crate) key: &'e str,
}

impl<'e> Access<'e> {
    /// `None` unless the key is a string literal.
    pub(crate) fn with_literal_key(parent: &'e IdedExpr, key: &'e IdedExpr) -> Option<Self> {
        let key = text(key)?;
        Some(Self { parent, key })
    }
}

/// The parent and key of `a.b` or `a["b"]`.
pub(crate) fn access(expression: &IdedExpr) -> Option<Access<'_>> {
    if let Some([parent, key]) = operands(expression, operators::INDEX) {
        return Access::with_literal_key(parent, key);
    }
    match &expression.expr {
        // With `test` set, this is `has(a.b)`.
        Expr::Select(select) if !select.test => Some(Access {
            parent: &select.operand,
            key: &select.field,
        }),
        _ => None,
    }
}

/// The names in `a.b["c"]`, starting with the variable's.
pub(crate) fn path(expression: &IdedExpr) -> Option<Vec<&str>> {
    if let Expr::Ident(name) = &expression.expr {
        return Some(vec![name]);
    }
    let Access { parent, key } = access(expression)?;
    let mut names = path(parent)?;
    names.push(key);
    Some(names)
}

/// The parser writes operators as calls, under names such as `_+_` and `@in`.
pub(crate) fn is_operator(call: &CallExpr) -> bool {
    !call
        .func_name
        .starts_with(|c: char| c.is_alphabetic() || c == '.')
}

/// The field that an expression reads or tests for: `a.b`, `has(a.b)`, `a["b"]`, their optional
/// forms, or `"b" in a`.
pub(crate) fn named_field(expression: &IdedExpr) -> Option<Access<'_>> {
    use operators::{IN, INDEX, OPT_INDEX, OPT_SELECT};
    match &expression.expr {
        Expr::Select(select) => Some(Access {
            parent: &select.operand,
            key: &select.field,
        }),
        Expr::Call(call) => match (call.func_name.as_str(), call.args.as_slice()) {
            (INDEX | OPT_INDEX | OPT_SELECT, [parent, key]) | (IN, [key, parent]) => {
                Access::with_literal_key(parent, key)
            }
            _ => None,
        },
        _ => None,
    }
}

/// The entries of a map that is written out, as keys and values.
pub(crate) fn entries(map: &MapExpr) -> impl Iterator<Item = (&IdedExpr, &IdedExpr)> {
    map.entries.iter().filter_map(|entry| match &entry.expr {
        EntryExpr::MapEntry(entry) => Some((&entry.key, &entry.value)),
        EntryExpr::StructField(_) => None,
    })
}

/// Visits an expression and all that is within it.
pub(crate) fn each_node<'e>(expression: &'e IdedExpr, visit: &mut impl FnMut(&'e IdedExpr)) {
    visit(expression);
    each_part(expression, |part, _| each_node(part, visit));
}
