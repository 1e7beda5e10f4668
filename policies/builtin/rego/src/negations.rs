//! Makes `not f(x)` fail where `x` is undefined, as it does in OPA.
//!
//! In regorus it holds, so `allow if not startswith(input.path, "/etc")` would allow a call with no
//! path. The text becomes `1 in [1 | is_array([x]); not f(x)]`. A negation that stands directly in
//! `deny` or `ask` is left alone, since there holding is the stricter choice.

use regorus::unstable::{ArithOp, BoolOp, Expr, Ref};

use crate::outline::{self, Negation, Outline};

/// Returns `None` if there is nothing to change. Each line stays where it was.
pub(crate) fn guard(outline: &Outline, text: &str) -> Option<String> {
    let mut insertions = Vec::new();
    for Negation { span, expression } in &outline.negations {
        let needed = needed_by(expression);
        if !needed.is_empty() {
            let start = format!("1 in [1 | is_array([{}]); ", needed.join(", "));
            insertions.extend([(span.start, start), (span.end, "]".to_owned())]);
        }
    }
    if insertions.is_empty() {
        return None;
    }
    insertions.sort_by_key(|(offset, _)| *offset);
    let mut text = text.to_owned();
    for (offset, insertion) in insertions.into_iter().rev() {
        text.insert_str(offset, &insertion);
    }
    Some(text)
}

/// The references that OPA evaluates before it negates an expression.
fn needed_by(negated: &Expr) -> Vec<String> {
    match negated {
        Expr::BoolExpr {
            op: BoolOp::Eq,
            lhs,
            rhs,
            ..
        }
        | Expr::AssignExpr { lhs, rhs, .. } => [within(lhs), within(rhs)].concat(),
        other => within(other),
    }
}

/// The references in the parts of an expression. A comprehension has a value even without them.
fn within(expression: &Expr) -> Vec<String> {
    let parts: Vec<_> = match expression {
        Expr::RefDot { refr, .. } => return within(refr),
        Expr::RefBrack { refr, index, .. } => return [within(refr), references(index)].concat(),
        Expr::Call { params: items, .. } | Expr::Array { items, .. } | Expr::Set { items, .. } => {
            items.iter().collect()
        }
        Expr::Object { fields, .. } => {
            let parts = fields.iter().flat_map(|(_, key, value)| [key, value]);
            parts.collect()
        }
        Expr::UnaryExpr { expr, .. } => vec![expr],
        Expr::BinExpr { lhs, rhs, .. }
        | Expr::BoolExpr { lhs, rhs, .. }
        | Expr::ArithExpr { lhs, rhs, .. } => vec![lhs, rhs],
        Expr::Membership {
            key,
            value,
            collection,
            ..
        } => key.iter().chain([value, collection]).collect(),
        _ => Vec::new(),
    };
    parts
        .into_iter()
        .flat_map(|part| references(part))
        .collect()
}

fn references(expression: &Expr) -> Vec<String> {
    match expression {
        Expr::Var { .. } | Expr::RefDot { .. } | Expr::RefBrack { .. } | Expr::Call { .. } => {
            spelt(expression).map_or_else(|| within(expression), |text| vec![text])
        }
        other => within(other),
    }
}

/// An expression as text on one line, unless it has a comprehension, a wildcard or a comparison.
fn spelt(expression: &Expr) -> Option<String> {
    let joined = |parts: Option<Vec<String>>| Some(parts?.join(", "));
    let each = |items: &[Ref<Expr>]| joined(items.iter().map(|item| spelt(item)).collect());
    Some(match expression {
        Expr::Var { span, .. } if span.text() == "_" => return None,
        Expr::Var { span, .. }
        | Expr::Number { span, .. }
        | Expr::Bool { span, .. }
        | Expr::Null { span, .. } => span.text().to_owned(),
        Expr::RefDot { refr, field, .. } => format!("{}.{}", spelt(refr)?, field.0.text()),
        Expr::RefBrack { refr, index, .. } => format!("{}[{}]", spelt(refr)?, spelt(index)?),
        Expr::Call { fcn, params, .. } => format!("{}({})", spelt(fcn)?, each(params)?),
        Expr::Array { items, .. } => format!("[{}]", each(items)?),
        Expr::Set { items, .. } if items.is_empty() => "set()".to_owned(),
        Expr::Set { items, .. } => format!("{{{}}}", each(items)?),
        Expr::Object { fields, .. } => {
            let field = |key, value| Some(format!("{}: {}", spelt(key)?, spelt(value)?));
            let fields = fields.iter().map(|(_, key, value)| field(key, value));
            format!("{{{}}}", joined(fields.collect())?)
        }
        Expr::ArithExpr { op, lhs, rhs, .. } => {
            let sign = match op {
                ArithOp::Add => '+',
                ArithOp::Sub => '-',
                ArithOp::Mul => '*',
                ArithOp::Div => '/',
                ArithOp::Mod => '%',
            };
            format!("({} {sign} {})", spelt(lhs)?, spelt(rhs)?)
        }
        other => callward_policy::json!(outline::text(other)?).to_string(),
    })
}
