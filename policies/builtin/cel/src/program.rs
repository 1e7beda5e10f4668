//! Compiling an expression at load, and running it on an event.

use std::sync::Arc;

use callward_policy::{ConfigError, Event, Phase};
use cel::common::value::Val;
use cel::{Context, Env, ExecutionError, IdedExpr, Value};

use crate::check::{self, Source};
use crate::event::{Paths, Reader};
use crate::language;

/// What an expression is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Yields {
    Verdict,
    Condition,
}

pub(crate) struct Program(IdedExpr);

pub(crate) struct Compiler<'a> {
    env: Arc<Env>,
    phases: &'a [Phase],
    paths: Paths,
}

impl<'a> Compiler<'a> {
    pub(crate) fn new(phases: &'a [Phase]) -> Result<Self, ConfigError> {
        let env = language::environment().map_err(|error| ConfigError::new(error.to_string()))?;
        Ok(Self { env: Arc::new(env), phases, paths: Paths::default() })
    }

    pub(crate) fn compile(&mut self, text: &str, yields: Yields) -> Result<Program, ConfigError> {
        let parser = self.env.parser().enable_ident_escape_syntax(true);
        let (mut expression, info) =
            parser.parse_with_source_info(text).map_err(|errors| check::syntax::explain(text, &errors))?;
        let source = Source::new(text, info);
        let mut errors = check::names::unknown(&expression, &source, &self.env, self.phases);
        if yields == Yields::Verdict {
            errors.extend(check::yields::never_a_verdict(&expression, &source));
        }
        language::regexes::precompile(&mut expression, &source, &mut errors);
        ConfigError::all(errors)?;
        self.paths.extract(&mut expression);
        Ok(Program(expression))
    }

    pub(crate) fn finish(self) -> Runner {
        Runner { env: self.env, paths: self.paths }
    }
}

/// Runs the programs of one [`Compiler`].
pub(crate) struct Runner {
    env: Arc<Env>,
    paths: Paths,
}

impl Runner {
    pub(crate) fn start<'a>(&'a self, event: &'a Event) -> Run<'a> {
        Run { env: &self.env, reader: self.paths.reader(event) }
    }
}

/// One event's evaluation. Its programs share what has been read of the event.
pub(crate) struct Run<'a> {
    env: &'a Arc<Env>,
    reader: Reader<'a>,
}

impl Run<'_> {
    pub(crate) fn execute<T>(&self, program: &Program, read: fn(&dyn Val) -> Result<T, String>) -> Result<T, String> {
        let mut context = Context::with_env(Arc::clone(self.env));
        context.set_variable_resolver(&self.reader);
        match Value::resolve_val(&program.0, &context) {
            Ok(value) => read(value.as_ref()),
            Err(ExecutionError::UndeclaredReference(name)) => Err(self.reader.missing(&name)),
            Err(error) => Err(error.to_string()),
        }
    }
}
