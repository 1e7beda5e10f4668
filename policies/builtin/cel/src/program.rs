//! Compiling an expression at load.

use std::sync::Arc;

use callward_policy::{ConfigError, Phase};
use cel::common::ast::{Expr, LiteralValue, SourceInfo};
use cel::{Env, IdedExpr};

use crate::check;
use crate::check::types::Known;
use crate::check::unknown::UnknownCheck;
use crate::constants::Constants;
use crate::event::Paths;
use crate::language::{self, regexes::Regexes};
use crate::quick;
use crate::run::Runner;
use crate::source::Source;

/// What an expression must yield.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Yields {
    /// A map with a `result`, as a `.cel` file does.
    Verdict,
    /// A boolean, as a rule's `when` does.
    Condition,
    /// A string.
    Reason,
    /// What a question is about.
    Subject,
}

/// An expression that has been checked. Only the [`Runner`] of its own compiler can run it.
pub(crate) struct Program {
    pub(crate) expression: IdedExpr,
    /// It is parsed again if it fails, to find where.
    pub(crate) text: String,
}

impl Program {
    /// Whether it is just `true`.
    pub(crate) fn is_always_true(&self) -> bool {
        matches!(&self.expression.expr, Expr::Literal(LiteralValue::Boolean(flag)) if *flag.inner())
    }
}

/// Compiles all of one policy's expressions, which share their paths, regexes and constants.
pub(crate) struct Compiler<'a> {
    runner: Runner,
    phases: &'a [Phase],
    unknown_check: UnknownCheck,
}

impl<'a> Compiler<'a> {
    pub(crate) fn new(phases: &'a [Phase], constants: Constants) -> Result<Self, ConfigError> {
        let env = language::environment().map_err(|error| ConfigError::new(error.to_string()))?;
        let runner = Runner {
            env: Arc::new(env),
            paths: Paths::default(),
            regexes: Regexes::default(),
            constants,
        };
        Ok(Self {
            runner,
            phases,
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
        // The quick parser records no positions. If there is any mistake or warning, the full one
        // starts again, so that it can be marked.
        if let Some(mut expression) = quick::parse(text) {
            let source = Source::new(text, SourceInfo::default());
            if let Ok(warnings) = self.check(&mut expression, &source, yields)
                && warnings.is_empty()
            {
                return Ok(self.prepare(expression, &source, pointer));
            }
        }
        let (mut expression, source) =
            parse_with_positions(&self.runner.env, text).map_err(|error| error.at(pointer))?;
        let warnings = self
            .check(&mut expression, &source, yields)
            .map_err(|error| error.at(pointer))?;
        for warning in warnings {
            callward_policy::warn(warning.at(pointer));
        }
        Ok(self.prepare(expression, &source, pointer))
    }

    /// Checks a parsed expression, compiles its constant regexes, and returns its warnings.
    fn check(
        &mut self,
        expression: &mut IdedExpr,
        source: &Source,
        yields: Yields,
    ) -> Result<Vec<ConfigError>, ConfigError> {
        let runner = &mut self.runner;
        let mut errors = check::names::unknown(expression, source, &runner.env, self.phases);
        if yields == Yields::Verdict {
            errors.extend(check::yields::never_a_verdict(expression, source));
        }
        runner.constants.check(expression, source, &mut errors);
        let known = Known {
            env: &runner.env,
            phases: self.phases,
            constants: &runner.constants,
        };
        let warnings = check::types::slips(expression, yields, source, &known);
        runner.regexes.precompile(expression, source, &mut errors);
        ConfigError::all(errors)?;
        Ok(warnings)
    }

    /// Notes what a sound expression uses, and replaces its paths and lists with variables.
    fn prepare(&mut self, mut expression: IdedExpr, source: &Source, pointer: &str) -> Program {
        self.unknown_check.add(&expression, source, pointer);
        check::labels::note(&expression, source.text, pointer);
        self.runner.constants.index_lists(&mut expression);
        self.runner.paths.extract(&mut expression);
        Program {
            expression,
            text: source.text.to_owned(),
        }
    }

    /// Warns of the likely mistakes in the expressions taken together.
    pub(crate) fn finish(self) -> Runner {
        self.unknown_check.report();
        self.runner.constants.warn_of_unread();
        self.runner
    }
}

/// Parses with the full parser.
pub(crate) fn parse_with_positions<'t>(
    env: &Env,
    text: &'t str,
) -> Result<(IdedExpr, Source<'t>), ConfigError> {
    let parser = env.parser().enable_ident_escape_syntax(true);
    let (expression, positions) = parser
        .parse_with_source_info(text)
        .map_err(|errors| check::syntax::explain(text, &errors))?;
    Ok((expression, Source::new(text, positions)))
}
