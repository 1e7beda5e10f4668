//! Finds out what a function makes of operands of known types, by calling it on samples of them.
//!
//! The `cel` crate has no type checker, and does not list its functions.

use callward_languages::shape::Type;
use cel::common::ast::{CallExpr, Expr, ListExpr, LiteralValue, MapExpr};
use cel::{Context, ExecutionError, IdedExpr, Value};

use crate::values;

/// What a call would do.
pub(super) enum Trial {
    Yields(Type),
    /// The function takes no operands of these types.
    WrongTypes,
    /// It was given a time zone that does not exist.
    UnknownZone,
}

/// Tries a call whose target, if it has one, is the first of `operands`.
///
/// The argument of a timestamp's method is a time zone, and a constant one is tried as it is.
pub(super) fn try_call(call: &CallExpr, operands: &[Type], context: &Context) -> Trial {
    let Some(mut args) = operands.iter().map(sample).collect::<Option<Vec<_>>>() else {
        return Trial::Yields(Type::Any);
    };
    let target = call.target.is_some().then(|| Box::new(args.remove(0)));
    if let ([Type::Time, Type::Text], [zone], Some(_)) = (operands, call.args.as_slice(), &target)
        && matches!(zone.expr, Expr::Literal(_))
    {
        args = vec![zone.clone()];
    }
    let trial = node(Expr::Call(CallExpr {
        func_name: call.func_name.clone(),
        target,
        args,
    }));
    match Value::resolve_val(&trial, context) {
        Ok(value) => Trial::Yields(values::type_of(value.as_ref())),
        Err(error) if values::is_about_types(&error) => Trial::WrongTypes,
        Err(ExecutionError::FunctionError { function, .. }) if function == "timezone" => {
            Trial::UnknownZone
        }
        Err(_) => Trial::Yields(Type::Any),
    }
}

/// An expression that yields a value of this type, if the type is known.
fn sample(of: &Type) -> Option<IdedExpr> {
    let literal = |value| node(Expr::Literal(value));
    Some(match of {
        Type::Any | Type::Payload => return None,
        Type::Bool => literal(LiteralValue::Boolean(true.into())),
        Type::Int => literal(LiteralValue::Int(1.into())),
        Type::Double => literal(LiteralValue::Double(1.0.into())),
        Type::Text => literal(LiteralValue::String(String::new().into())),
        Type::List(_) => node(Expr::List(ListExpr::new(Vec::new()))),
        Type::Map(_) | Type::Record(_) => node(Expr::Map(MapExpr {
            entries: Vec::new(),
        })),
        Type::Time => node(Expr::Call(CallExpr {
            func_name: "timestamp".to_owned(),
            target: None,
            args: vec![literal(LiteralValue::String(
                "2026-01-01T00:00:00Z".to_owned().into(),
            ))],
        })),
    })
}

fn node(expr: Expr) -> IdedExpr {
    IdedExpr { id: 0, expr }
}
