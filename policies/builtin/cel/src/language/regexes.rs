//! Compiles constant regexes once, at load. The `cel` crate would compile one for each call.
//!
//! `text.matches('…')` becomes `text in #0`, where the variable `#0` holds the compiled regex. An
//! operator is used because it costs much less than looking up a function.

use std::sync::{Arc, LazyLock};

use callward_policy::ConfigError;
use cel::common::ast::{CallExpr, Expr, operators};
use cel::common::traits::Container;
use cel::common::types::{CelString, Type};
use cel::common::value::Val;
use cel::{ExecutionError, IdedExpr};
use regex::Regex;

use crate::source::Source;
use crate::tree;

/// Starts the name of a regex's variable. A name that the author wrote cannot start with it.
const VARIABLE_PREFIX: char = '#';

const SYNTAX_HELP: &str = "the syntax is RE2's, with no look-around; \
    match a symbol itself with a backslash, as in r'\\('";

/// The constant regexes of a policy's expressions. A regex's index names its variable.
#[derive(Default)]
pub(crate) struct Regexes(Vec<Compiled>);

/// A regex as a CEL value, which contains the strings that it matches.
#[derive(Clone, Debug)]
struct Compiled(Arc<Regex>);

impl Regexes {
    /// The regex that a variable holds, if the name is that of one.
    pub(crate) fn get(&self, variable: &str) -> Option<&dyn Val> {
        let index: usize = variable.strip_prefix(VARIABLE_PREFIX)?.parse().ok()?;
        Some(self.0.get(index)?)
    }

    /// Replaces each `matches` whose pattern is constant, and reports those that do not compile.
    pub(crate) fn precompile(
        &mut self,
        expression: &mut IdedExpr,
        source: &Source,
        errors: &mut Vec<ConfigError>,
    ) {
        tree::each_part_mut(expression, |part, _| self.precompile(part, source, errors));
        if let Expr::Call(call) = &mut expression.expr
            && let Err(error) = self.precompile_call(call, source)
        {
            errors.push(error);
        }
    }

    fn precompile_call(&mut self, call: &mut CallExpr, source: &Source) -> Result<(), ConfigError> {
        if call.func_name != "matches" {
            return Ok(());
        }
        // It is either `text.matches(pattern)` or `matches(text, pattern)`.
        let argument = match (&call.target, call.args.as_mut_slice()) {
            (Some(_), [pattern]) | (None, [_, pattern]) => pattern,
            _ => return Ok(()),
        };
        let Some(pattern) = constant(argument) else {
            return Ok(());
        };
        let regex = Regex::new(&pattern).map_err(|error| {
            source
                .error(argument, explain(&pattern, &error))
                .help(SYNTAX_HELP)
        })?;

        argument.expr = Expr::Ident(format!("{VARIABLE_PREFIX}{}", self.0.len()));
        self.0.push(Compiled(Arc::new(regex)));
        if let Some(target) = call.target.take() {
            call.args.insert(0, *target);
        }
        call.func_name = operators::IN.to_owned();
        Ok(())
    }
}

/// The `regex` crate draws the pattern over several lines, and gives the reason in the last.
fn explain(pattern: &str, error: &regex::Error) -> String {
    let message = error.to_string();
    let last_line = message.lines().last().unwrap_or(&message);
    let reason = last_line.trim_start_matches("error: ");
    format!("the regex `{pattern}` does not compile: {reason}")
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
        let Some(text) = value.downcast_ref::<CelString>() else {
            let message = format!(
                "it takes a string, not the type {}",
                value.get_type().name()
            );
            return Err(ExecutionError::function_error("matches", message));
        };
        Ok(self.0.is_match(text.inner()))
    }
}

/// The value of a string literal, or of several joined with `+`.
fn constant(expression: &IdedExpr) -> Option<String> {
    match tree::operands(expression, operators::ADD) {
        Some([left, right]) => Some(constant(left)? + &constant(right)?),
        _ => tree::text(expression).map(str::to_owned),
    }
}
