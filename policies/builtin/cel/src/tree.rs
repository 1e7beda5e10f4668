//! Walking and recognising parts of a parsed expression.

use cel::IdedExpr;
use cel::common::ast::{EntryExpr, Expr, LiteralValue, operators};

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
