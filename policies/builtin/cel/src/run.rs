//! Running an expression on an event, and saying where it failed.

use std::sync::Arc;

use callward_policy::Event;
use cel::common::ast::Expr;
use cel::common::types::CelDouble;
use cel::common::value::{CowVal, Val};
use cel::context::VariableResolver;
use cel::{Context, Env, ExecutionError, IdedExpr, Value};

use crate::constants::Constants;
use crate::culprit::{self, Culprit};
use crate::event::{Paths, Reader};
use crate::failure::{self, Operand};
use crate::language::regexes::Regexes;
use crate::program::{self, Program};
use crate::source::Source;
use crate::{tree, values};

/// Runs the programs of one [`Compiler`](crate::program::Compiler).
pub(crate) struct Runner {
    pub(crate) env: Arc<Env>,
    pub(crate) paths: Paths,
    pub(crate) regexes: Regexes,
    pub(crate) constants: Constants,
}

impl Runner {
    pub(crate) fn start<'a>(&'a self, event: &'a Event) -> Run<'a> {
        Run {
            runner: self,
            event,
            regexes: &self.regexes,
            reader: self.paths.reader(event),
        }
    }
}

/// One event's evaluation. Its programs share what has been read of the event.
pub(crate) struct Run<'a> {
    runner: &'a Runner,
    pub(crate) event: &'a Event,
    regexes: &'a Regexes,
    reader: Reader<'a>,
}

/// Why a program gave no value of use. Putting that into words is costly, and is done on demand.
pub(crate) enum Failure<'p> {
    Error(&'p Program, ExecutionError),
    WrongValue(String),
}

impl VariableResolver for Run<'_> {
    fn resolve<'b>(&'b self, variable: &str) -> Option<CowVal<'b, 'b>> {
        self.reader
            .get(variable)
            .or_else(|| self.regexes.get(variable))
            .or_else(|| self.runner.constants.get(variable))
            .map(CowVal::Borrowed)
    }
}

impl Run<'_> {
    /// Evaluates a program, and turns its value into a `T` with `read`.
    pub(crate) fn execute<'p, T>(
        &self,
        program: &'p Program,
        read: fn(&dyn Val) -> Result<T, String>,
    ) -> Result<T, Failure<'p>> {
        match Value::resolve_val(&program.expression, &self.context()) {
            Ok(value) => read(value.as_ref()).map_err(Failure::WrongValue),
            Err(error) => Err(Failure::Error(program, error)),
        }
    }

    /// Says where a program failed, why, and how to mend it.
    pub(crate) fn explain(&self, failure: Failure) -> String {
        match failure {
            Failure::WrongValue(message) => message,
            Failure::Error(program, error) => self
                .explain_with_place(program, error.clone())
                .unwrap_or_else(|| self.describe(&error)),
        }
    }

    fn context(&self) -> Context<'_, '_> {
        let mut context = Context::with_env(Arc::clone(&self.runner.env));
        context.set_variable_resolver(self);
        context
    }

    /// Parses the text again, this time with positions, and runs that.
    fn explain_with_place(&self, program: &Program, error: ExecutionError) -> Option<String> {
        let (written, source) =
            program::parse_with_positions(&self.runner.env, &program.text).ok()?;
        let mut prepared = written.clone();
        let mut regexes = Regexes::default();
        regexes.precompile(&mut prepared, &source, &mut Vec::new());
        let mut paths = Paths::default();
        paths.extract(&mut prepared);
        let again = Run {
            regexes: &regexes,
            reader: paths.reader(self.event),
            ..*self
        };

        let culprit = culprit::find(&prepared, error, &again.context());
        let part = part_with_id(&written, culprit.id)?;
        let (line, column) = source.position(part);
        let what = describe_call(part, &culprit, &source)
            .unwrap_or_else(|| again.describe(&culprit.error));
        let quote = source
            .quote(part)
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        Some(format!(
            "line {line}, column {column}, at `{quote}`: {what}"
        ))
    }

    fn describe(&self, error: &ExecutionError) -> String {
        if let ExecutionError::UndeclaredReference(name) = error
            && let Some(missing) = self.reader.explain_missing(name)
        {
            return missing;
        }
        failure::describe(error)
    }
}

/// Describes a call that was given operands of the wrong types, if that is the failure.
fn describe_call(part: &IdedExpr, culprit: &Culprit, source: &Source) -> Option<String> {
    let Expr::Call(call) = &part.expr else {
        return None;
    };
    if !values::is_about_types(&culprit.error) {
        return None;
    }
    let mut operands = Vec::new();
    for (id, value) in &culprit.operands {
        let text = source.quote(part_with_id(part, *id)?);
        let number = value.downcast_ref::<CelDouble>();
        if number.is_some_and(|number| number.inner().is_nan()) {
            return Some(format!("`{text}` is NaN, which is no number"));
        }
        operands.push(Operand::of_value(text, value.as_ref()));
    }
    let mismatch = failure::mismatch(call, &operands);
    Some(format!("{}; {}", mismatch.message, mismatch.help))
}

fn part_with_id(expression: &IdedExpr, id: u64) -> Option<&IdedExpr> {
    let mut found = None;
    tree::each_node(expression, &mut |part| {
        if part.id == id {
            found.get_or_insert(part);
        }
    });
    found
}
