//! Warns of each `input.…` that the event never has, and of comparisons that can never hold.

use callward_languages::notes;
use callward_languages::shape::{self, Type, Written};
use callward_languages::suggest::one_of;
use callward_policy::{ConfigError, Phase};
use regorus::unstable::{AssignOp, BoolOp, Expr};

use crate::TEXT_POINTER;
use crate::outline::{self, Outline, Reference};

/// What a value's type follows from.
struct Known<'a> {
    outline: &'a Outline<'a>,
    phases: &'a [Phase],
}

pub(super) fn warn_of_slips(outline: &Outline, phases: &[Phase]) {
    let known = &Known { outline, phases };
    for Reference { path, expression } in &outline.references {
        let span = outline::span(expression);
        if let Err(warning) = type_of(expression, known) {
            super::warn(warning.span(span));
        } else if let ["input", "context", "labels", label, ..] = path.as_slice() {
            notes::reads_label(label, TEXT_POINTER, span);
        }
    }
    for operation in &outline.operations {
        if let Some((part, warning)) = never_holds(operation, known) {
            super::warn(warning.span(outline::span(part)));
        }
    }
    check_facts(outline);
}

fn check_facts(outline: &Outline) {
    let mut references = outline.references_to("input");
    let Some((_, first)) = references.find(|(keys, _)| keys.first() == Some(&"facts")) else {
        return;
    };
    notes::reads_facts();
    // Any parent counts, since the facts may have been given another name.
    if !outline
        .references
        .iter()
        .any(|each| each.path.contains(&"unknown"))
    {
        let warning = notes::ignores_unknown("input.facts", "count(input.facts.unknown) > 0");
        super::warn(warning.span(outline::span(first)));
    }
}

/// The warning for a comparison that can never hold, and the part to show it at.
fn never_holds<'e>(operation: &'e Expr, known: &Known) -> Option<(&'e Expr, ConfigError)> {
    let (left, right, is_membership) = match operation {
        Expr::BoolExpr {
            op: BoolOp::Eq | BoolOp::Ne,
            lhs,
            rhs,
            ..
        }
        | Expr::AssignExpr {
            op: AssignOp::Eq,
            lhs,
            rhs,
            ..
        } => (lhs, rhs, false),
        Expr::Membership {
            key: None,
            value,
            collection,
            ..
        } => (value, collection, true),
        _ => return None,
    };
    let compared = match &**right {
        Expr::Array { items, .. } | Expr::Set { items, .. } if is_membership => items.as_slice(),
        _ => std::slice::from_ref(right),
    };
    for text in compared {
        if let Some(warning) = never_that_text(left, text).or_else(|| never_that_text(text, left)) {
            return Some((text, warning));
        }
    }
    let of_left = type_of(left, known).ok()?;
    let of_right = match (type_of(right, known).ok()?, is_membership) {
        // In Rego, `in` looks among a map's values.
        (Type::List(item) | Type::Map(item), true) => *item,
        (_, true) => Type::Any,
        (whole, false) => whole,
    };
    if !of_left.differs_from(of_right) {
        return None;
    }
    if let Some(path) = outline::path(left) {
        return Some((left, shape::never_equal(&path.join("."), of_left, of_right)));
    }
    let name = outline::path(right)?.join(".");
    let describe = if is_membership {
        shape::never_an_item
    } else {
        shape::never_equal
    };
    Some((right, describe(&name, of_right, of_left)))
}

fn never_that_text(field: &Expr, text: &Expr) -> Option<ConfigError> {
    let (path, text) = (outline::path(field)?, outline::text(text)?);
    let keys = path.strip_prefix(&["input"])?;
    let phases: Vec<_> = Phase::ALL.iter().map(|phase| phase.as_str()).collect();
    if keys == ["type"] && !phases.contains(&text) {
        let warning = ConfigError::new(format!("`{text}` is no phase"));
        return Some(warning.help(&one_of(text, &phases)));
    }
    shape::never_holds_text(keys, text)
}

/// The type of a variable, if it goes through one of the host's lists here.
fn type_of_item(variable: &Expr, known: &Known) -> Type {
    let name = variable.span().text();
    let place = outline::span(variable).start;
    let loops = known.outline.loops.iter();
    let around = loops.filter(|each| each.variable == name && each.scope.contains(&place));
    let Some(innermost) = around.max_by_key(|each| each.scope.start) else {
        return Type::Any;
    };
    // A comprehension may give the name another value.
    let is_assigned = known.outline.operations.iter().any(|operation| {
        matches!(operation, Expr::AssignExpr { lhs, op: AssignOp::ColEq, .. }
            if lhs.span().text() == name && innermost.scope.contains(&outline::span(lhs).start))
    });
    match type_of(innermost.collection, known) {
        Ok(Type::List(item)) if !is_assigned => *item,
        _ => Type::Any,
    }
}

fn type_of(expression: &Expr, known: &Known) -> Result<Type, ConfigError> {
    let (parent, key, written) = match expression {
        Expr::Var { span, .. } if span.text() == "input" => return Ok(Type::Record(&shape::EVENT)),
        Expr::Var { .. } => return Ok(type_of_item(expression, known)),
        Expr::String { .. } | Expr::RawString { .. } => return Ok(Type::Text),
        Expr::Number { .. } => return Ok(Type::Int),
        Expr::Bool { .. } => return Ok(Type::Bool),
        Expr::Array { items, .. } | Expr::Set { items, .. } => {
            let are_texts =
                !items.is_empty() && items.iter().all(|item| outline::text(item).is_some());
            return Ok(if are_texts { Type::Text } else { Type::Any }.list());
        }
        Expr::RefDot { refr, field, .. } => (refr, Some(field.0.text()), Written::AfterDot),
        Expr::RefBrack { refr, index, .. } => (refr, outline::text(index), Written::InBrackets),
        _ => return Ok(Type::Any),
    };
    let (Some(key), Some(path)) = (key, outline::path(parent)) else {
        return Ok(Type::Any);
    };
    match type_of(parent, known)?.field(&path.join("."), key, written, known.phases)? {
        Type::Time => Ok(Type::Text),
        other => Ok(other),
    }
}
