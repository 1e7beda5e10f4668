//! Compiles constant regexes once, at load. The `cel` crate would compile one for each call.

use std::cell::RefCell;

use callward_policy::ConfigError;
use cel::common::ast::{Expr, LiteralValue};
use cel::common::types::{CelBool, CelInt, CelString, DYN_TYPE, INT_TYPE};
use cel::common::value::CowVal;
use cel::{DeclarationError, Env, ExecutionError, IdedExpr};
use regex::Regex;

use super::argument;
use crate::check::Source;
use crate::tree;

/// `@matches(text, index)` runs the regex at that place in [`COMPILED`].
const MATCHES: &str = "@matches";

thread_local! {
    // An overload is a plain function, so it can reach only statics.
    static COMPILED: RefCell<Vec<Regex>> = const { RefCell::new(Vec::new()) };
}

pub(super) fn extension(env: &mut Env) -> Result<(), DeclarationError> {
    env.add_overload(MATCHES, MATCHES, vec![DYN_TYPE, INT_TYPE], |arguments| {
        let index = *argument::<CelInt>(&arguments, 1)?.inner() as usize;
        let text = argument::<CelString>(&arguments, 0).map_err(|_| {
            let given = arguments.first().map(|value| value.get_type().name()).unwrap_or_default();
            ExecutionError::function_error("matches", format!("it takes a string, not a {given}"))
        })?;
        let found = COMPILED.with_borrow(|regexes| Some(regexes.get(index)?.is_match(text.inner())));
        Ok(CowVal::owned(CelBool::from(found.ok_or(ExecutionError::MissingArgumentOrTarget)?)))
    })
}

/// Replaces each `matches` whose pattern is constant.
pub(crate) fn precompile(expression: &mut IdedExpr, source: &Source, errors: &mut Vec<ConfigError>) {
    tree::each_part_mut(expression, |part, _| precompile(part, source, errors));
    let Expr::Call(call) = &mut expression.expr else { return };
    if call.func_name != "matches" || call.args.len() + usize::from(call.target.is_some()) != 2 {
        return;
    }
    let Some(last) = call.args.last_mut() else { return };
    let Some(pattern) = constant(last) else { return };
    match Regex::new(&pattern) {
        Ok(regex) => {
            let index = COMPILED.with_borrow_mut(|regexes| {
                regexes.push(regex);
                regexes.len() - 1
            });
            last.expr = Expr::Literal(LiteralValue::Int(CelInt::from(index as i64)));
            call.args.splice(..0, call.target.take().map(|target| *target));
            call.func_name = MATCHES.to_owned();
        }
        Err(error) => {
            let error = error.to_string();
            let why = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            let help = r"the syntax is RE2's, with no look-around; match a symbol itself with a backslash, as in r'\('";
            errors.push(source.error(last, format!("the regex `{pattern}` does not compile: {why}")).help(help));
        }
    }
}

/// The value of a string literal, or of several joined with `+`.
fn constant(expression: &IdedExpr) -> Option<String> {
    match tree::operands(expression, cel::common::ast::operators::ADD) {
        Some([left, right]) => Some(constant(left)? + &constant(right)?),
        _ => tree::text(expression).map(str::to_owned),
    }
}
