//! Compiling an expression at load, and running it on an event.

use std::sync::Arc;

use callward_policy::{ConfigError, Event, Phase};
use cel::common::ast::{Expr, LiteralValue, SourceInfo};
use cel::common::value::{CowVal, Val};
use cel::context::VariableResolver;
use cel::{Context, Env, ExecutionError, IdedExpr, Value};

use crate::check;
use crate::check::unknown::UnknownCheck;
use crate::event::{Paths, Reader};
use crate::language::{self, regexes::Regexes};
use crate::quick;
use crate::source::Source;

/// What an expression must yield.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Yields {
    /// A map with a `result`, as a `.cel` file does.
    Verdict,
    /// A boolean, as a rule's `when` does.
    Condition,
}

/// An expression that has been checked. Only the [`Runner`] of its own compiler can run it.
pub(crate) struct Program(IdedExpr);

impl Program {
    /// Whether it is just `true`.
    pub(crate) fn is_always_true(&self) -> bool {
        matches!(&self.0.expr, Expr::Literal(LiteralValue::Boolean(flag)) if *flag.inner())
    }
}

/// Compiles all of one policy's expressions, which share their paths and regexes.
pub(crate) struct Compiler<'a> {
    env: Arc<Env>,
    phases: &'a [Phase],
    paths: Paths,
    regexes: Regexes,
    unknown_check: UnknownCheck,
}

impl<'a> Compiler<'a> {
    pub(crate) fn new(phases: &'a [Phase]) -> Result<Self, ConfigError> {
        let env = language::environment().map_err(|error| ConfigError::new(error.to_string()))?;
        Ok(Self {
            env: Arc::new(env),
            phases,
            paths: Paths::default(),
            regexes: Regexes::default(),
            unknown_check: UnknownCheck::default(),
        })
    }

    /// Compiles the expression that stands at `pointer` in the configuration.
    pub(crate) fn compile(
        &mut self,
        text: &str,
        yields: Yields,
        pointer: &str,
    ) -> Result<Program, ConfigError> {
        // The quick parser records no positions. If there is any mistake, the full one starts
        // again, so that the mistake can be marked.
        if let Some(expression) = quick::parse(text) {
            let source = Source::new(text, SourceInfo::default());
            if let Ok(program) = self.prepare(expression, &source, yields, pointer) {
                return Ok(program);
            }
        }
        let parser = self.env.parser().enable_ident_escape_syntax(true);
        let (expression, positions) = parser
            .parse_with_source_info(text)
            .map_err(|errors| check::syntax::explain(text, &errors).at(pointer))?;
        let source = Source::new(text, positions);
        self.prepare(expression, &source, yields, pointer)
            .map_err(|error| error.at(pointer))
    }

    /// Checks a parsed expression, and replaces its constant regexes and its paths with variables.
    fn prepare(
        &mut self,
        mut expression: IdedExpr,
        source: &Source,
        yields: Yields,
        pointer: &str,
    ) -> Result<Program, ConfigError> {
        let mut errors = check::names::unknown(&expression, source, &self.env, self.phases);
        if yields == Yields::Verdict {
            errors.extend(check::yields::never_a_verdict(&expression, source));
        }
        self.regexes
            .precompile(&mut expression, source, &mut errors);
        ConfigError::all(errors)?;
        self.unknown_check.add(&expression, source, pointer);
        self.paths.extract(&mut expression);
        Ok(Program(expression))
    }

    /// A likely mistake in the expressions taken together, once all have been compiled.
    pub(crate) fn take_warning(&mut self) -> Option<ConfigError> {
        self.unknown_check.take_warning()
    }

    pub(crate) fn finish(self) -> Runner {
        Runner {
            env: self.env,
            paths: self.paths,
            regexes: self.regexes,
        }
    }
}

/// Runs the programs of one [`Compiler`].
pub(crate) struct Runner {
    env: Arc<Env>,
    paths: Paths,
    regexes: Regexes,
}

impl Runner {
    pub(crate) fn start<'a>(&'a self, event: &'a Event) -> Run<'a> {
        Run {
            env: &self.env,
            regexes: &self.regexes,
            reader: self.paths.reader(event),
        }
    }
}

/// One event's evaluation. Its programs share what has been read of the event.
pub(crate) struct Run<'a> {
    env: &'a Arc<Env>,
    regexes: &'a Regexes,
    reader: Reader<'a>,
}

impl VariableResolver for Run<'_> {
    fn resolve<'b>(&'b self, variable: &str) -> Option<CowVal<'b, 'b>> {
        self.reader
            .get(variable)
            .or_else(|| self.regexes.get(variable))
            .map(CowVal::Borrowed)
    }
}

impl Run<'_> {
    /// Evaluates a program, and turns its value into a `T` with `read`.
    pub(crate) fn execute<T>(
        &self,
        program: &Program,
        read: fn(&dyn Val) -> Result<T, String>,
    ) -> Result<T, String> {
        let mut context = Context::with_env(Arc::clone(self.env));
        context.set_variable_resolver(self);
        match Value::resolve_val(&program.0, &context) {
            Ok(value) => read(value.as_ref()),
            Err(ExecutionError::UndeclaredReference(name)) => {
                Err(self.reader.explain_missing(&name))
            }
            Err(error) => Err(error.to_string()),
        }
    }
}
