//! Finds the part of an expression that fails. The `cel` crate's errors do not say where they are.
//!
//! It runs only after a failure, and evaluates each part again on the way down.

use cel::common::ast::{ComprehensionExpr, Expr, operators};
use cel::common::types::CelBool;
use cel::common::value::Val;
use cel::{Context, ExecutionError, IdedExpr, Value};

use crate::tree;

/// The innermost part that fails.
pub(crate) struct Culprit<'v> {
    pub(crate) id: u64,
    pub(crate) error: ExecutionError,
    /// The values of its own parts that were evaluated, each with the part's id.
    pub(crate) operands: Vec<(u64, Box<dyn Val + 'v>)>,
}

/// Looks within an expression that is known to fail with this error.
pub(crate) fn find<'v>(
    expression: &IdedExpr,
    error: ExecutionError,
    context: &Context<'_, 'v>,
) -> Culprit<'v> {
    let mut operands = Vec::new();
    let inner = match &expression.expr {
        Expr::Comprehension(fold) => in_comprehension(fold, context).err(),
        _ => in_parts(expression, context, &mut operands).err(),
    };
    inner.map_or(
        Culprit {
            id: expression.id,
            error,
            operands,
        },
        |culprit| *culprit,
    )
}

fn evaluate<'v>(
    expression: &IdedExpr,
    context: &Context<'_, 'v>,
) -> Result<Box<dyn Val + 'v>, Box<Culprit<'v>>> {
    match Value::resolve_val(expression, context) {
        Ok(value) => Ok(value.into_owned()),
        Err(error) => Err(Box::new(find(expression, error, context))),
    }
}

fn in_parts<'v>(
    expression: &IdedExpr,
    context: &Context<'_, 'v>,
    operands: &mut Vec<(u64, Box<dyn Val + 'v>)>,
) -> Result<(), Box<Culprit<'v>>> {
    if let Some([condition, then, otherwise]) = tree::operands(expression, operators::CONDITIONAL) {
        let value = evaluate(condition, context)?;
        if let Some(flag) = value.downcast_ref::<CelBool>() {
            evaluate(if *flag.inner() { then } else { otherwise }, context)?;
        }
        operands.push((condition.id, value));
        return Ok(());
    }
    let mut parts = Vec::new();
    tree::each_part(expression, |part, _| parts.push(part));
    for part in parts {
        match evaluate(part, context) {
            Ok(value) => operands.push((part.id, value)),
            // The target of a call may be only a namespace, such as `math`.
            Err(culprit) if is_namespace(&culprit.error) => {}
            Err(culprit) => return Err(culprit),
        }
    }
    Ok(())
}

/// Every other name that an author can write was checked at load.
fn is_namespace(error: &ExecutionError) -> bool {
    matches!(error, ExecutionError::UndeclaredReference(name) if name.starts_with(char::is_alphabetic))
}

fn in_comprehension<'v>(
    fold: &ComprehensionExpr,
    outer: &Context<'_, 'v>,
) -> Result<(), Box<Culprit<'v>>> {
    let range = evaluate(&fold.iter_range, outer)?;
    let Some(iterable) = range.as_iterable() else {
        return Ok(());
    };
    let mut context = outer.new_inner_scope();
    context.add_variable_as_val(&fold.accu_var, evaluate(&fold.accu_init, outer)?);
    let mut items = iterable.iter();
    while let Some(item) = items.next() {
        let goes_on = evaluate(&fold.loop_cond, &context)?;
        if goes_on
            .downcast_ref::<CelBool>()
            .is_some_and(|flag| !*flag.inner())
        {
            break;
        }
        context.add_variable_as_val(&fold.iter_var, item.clone_as_boxed());
        let next = evaluate(&fold.loop_step, &context)?;
        // A list that `map` or `filter` builds is not kept, since each step would copy it.
        if next.as_iterable().is_none() {
            context.add_variable_as_val(&fold.accu_var, next);
        }
    }
    evaluate(&fold.result, &context)?;
    Ok(())
}
