//! Walking and recognising parts of a parsed expression.

use cel::IdedExpr;
use cel::common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, operators};

/// Calls `$visit` on each direct part of an expression, with the variables that it binds there.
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
                let (item, total) = (fold.iter_var.as_str(), fold.accu_var.as_str());
                $visit(&$($mutable)? fold.iter_range, &[]);
                $visit(&$($mutable)? fold.accu_init, &[]);
                $visit(&$($mutable)? fold.loop_cond, &[item, total]);
                $visit(&$($mutable)? fold.loop_step, &[item, total]);
                $visit(&$($mutable)? fold.result, &[total]);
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

pub(crate) fn each_part<'e>(
    expression: &'e IdedExpr,
    mut visit: impl FnMut(&'e IdedExpr, &[&'e str]),
) {
    parts!(expression, visit,);
}

pub(crate) fn each_part_mut(
    expression: &mut IdedExpr,
    mut visit: impl FnMut(&mut IdedExpr, &[&str]),
) {
    parts!(expression, visit, mut);
}

/// Whether it is at most this many levels deep.
pub(crate) fn is_within(expression: &IdedExpr, levels: u16) -> bool {
    let mut fits = levels > 0;
    each_part(expression, |part, _| {
        fits = fits && is_within(part, levels - 1)
    });
    fits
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
        Expr::Call(CallExpr {
            func_name, args, ..
        }) if func_name == operator => Some(args),
        _ => None,
    }
}

/// The parent and key of `a.b` or `a["b"]`.
pub(crate) fn field(expression: &IdedExpr) -> Option<(&IdedExpr, &str)> {
    match (&expression.expr, operands(expression, operators::INDEX)) {
        (Expr::Select(select), _) if !select.test => Some((&select.operand, &select.field)),
        (_, Some([parent, key])) => Some((parent, text(key)?)),
        _ => None,
    }
}

/// The names in `a.b["c"]`, starting with the variable's.
pub(crate) fn path(expression: &IdedExpr) -> Option<Vec<&str>> {
    if let Expr::Ident(name) = &expression.expr {
        return Some(vec![name]);
    }
    let (parent, key) = field(expression)?;
    let mut names = path(parent)?;
    names.push(key);
    Some(names)
}
