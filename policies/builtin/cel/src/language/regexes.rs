//! Compiles constant regexes once, at load. The `cel` crate would compile one for each call.

use std::sync::{Arc, LazyLock};

use callward_policy::ConfigError;
use cel::common::ast::{Expr, operators};
use cel::common::traits::Container;
use cel::common::types::{CelString, Type};
use cel::common::value::Val;
use cel::{ExecutionError, IdedExpr};
use regex::Regex;

use crate::check::Source;
use crate::tree;

/// `text.matches('…')` becomes `text in #0`, since an operator costs much less than finding a function.
#[derive(Default)]
pub(crate) struct Regexes(Vec<Compiled>);

#[derive(Clone, Debug)]
struct Compiled(Arc<Regex>);

impl Regexes {
    /// The value of such a variable.
    pub(crate) fn get(&self, variable: &str) -> Option<&dyn Val> {
        Some(
            self.0
                .get(variable.strip_prefix('#')?.parse::<usize>().ok()?)?,
        )
    }

    /// Replaces each `matches` whose pattern is constant.
    pub(crate) fn precompile(
        &mut self,
        expression: &mut IdedExpr,
        source: &Source,
        errors: &mut Vec<ConfigError>,
    ) {
        tree::each_part_mut(expression, |part, _| self.precompile(part, source, errors));
        let Expr::Call(call) = &mut expression.expr else {
            return;
        };
        if call.func_name != "matches" || call.args.len() + usize::from(call.target.is_some()) != 2
        {
            return;
        }
        let Some(last) = call.args.last_mut() else {
            return;
        };
        let Some(pattern) = constant(last) else {
            return;
        };
        match Regex::new(&pattern) {
            Ok(regex) => {
                last.expr = Expr::Ident(format!("#{}", self.0.len()));
                self.0.push(Compiled(regex.into()));
                call.args
                    .splice(..0, call.target.take().map(|target| *target));
                call.func_name = operators::IN.to_owned();
            }
            Err(error) => {
                let error = error.to_string();
                let why = error
                    .lines()
                    .last()
                    .unwrap_or_default()
                    .trim_start_matches("error: ");
                let help = r"the syntax is RE2's, with no look-around; match a symbol itself with a backslash, as in r'\('";
                errors.push(
                    source
                        .error(
                            last,
                            format!("the regex `{pattern}` does not compile: {why}"),
                        )
                        .help(help),
                );
            }
        }
    }
}

impl Val for Compiled {
    fn get_type(&self) -> &Type {
        Self::cel_type()
    }

    fn cel_type() -> &'static Type {
        static TYPE: LazyLock<Type> = LazyLock::new(|| Type::new_opaque_type("regex"));
        &TYPE
    }

    fn as_container(&self) -> Option<&dyn Container> {
        Some(self)
    }

    fn clone_as_boxed<'v>(&self) -> Box<dyn Val + 'v> {
        Box::new(self.clone())
    }
}

impl Container for Compiled {
    fn contains(&self, value: &dyn Val) -> Result<bool, ExecutionError> {
        let wrong = || {
            ExecutionError::function_error(
                "matches",
                format!("it takes a string, not a {}", value.get_type().name()),
            )
        };
        Ok(self
            .0
            .is_match(value.downcast_ref::<CelString>().ok_or_else(wrong)?.inner()))
    }
}

/// The value of a string literal, or of several joined with `+`.
fn constant(expression: &IdedExpr) -> Option<String> {
    match tree::operands(expression, cel::common::ast::operators::ADD) {
        Some([left, right]) => Some(constant(left)? + &constant(right)?),
        _ => tree::text(expression).map(str::to_owned),
    }
}
