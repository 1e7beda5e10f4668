//! The built-in policy that runs CEL: one expression that yields a verdict, or a list of rules.
//!
//! At load, `program` parses each expression and `check` looks for mistakes in it. For each
//! event, `rules` picks the rule that decides, or `verdict` reads what the expression yielded.
//! If an expression fails, `culprit` finds where, and `failure` says why.

mod check;
mod config;
mod constants;
mod culprit;
mod event;
mod failure;
mod language;
mod program;
mod quick;
mod rules;
mod run;
mod source;
mod tree;
mod values;
mod verdict;

use callward_policy::{ConfigError, Error, Event, Phase, Policy, Verdict};

use config::Config;
use constants::Constants;
use program::{Compiler, Program, Yields};
use rules::CompiledRule;
use run::Runner;

/// Evaluation allocates for each value, and this allocator is quicker than the standard one.
#[cfg(target_family = "wasm")]
#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();

struct Cel {
    runner: Runner,
    expression: Option<Program>,
    rules: Vec<CompiledRule>,
}

impl Policy for Cel {
    type Config = Config;
    const NAME: &str = "cel";
    const VERSION: &str = "1.0.0";
    const PHASES: &[Phase] = Phase::ALL;

    fn configure(config: Config, phases: &[Phase]) -> Result<Self, ConfigError> {
        let mut compiler = Compiler::new(phases, Constants::new(config.config))?;
        let mut errors = check::rules::mistakes(&config.rules);
        check::rules::warn_of_placeholders(&config.rules);

        let mut expression = None;
        if let Some(text) = &config.expression {
            match compiler.compile(text, Yields::Verdict, "/expression") {
                Ok(program) => expression = Some(program),
                Err(error) => errors.push(error),
            }
        }
        let mut rules = Vec::new();
        for (index, rule) in config.rules.into_iter().enumerate() {
            match CompiledRule::new(rule, index, &mut compiler) {
                Ok(rule) => rules.push(rule),
                Err(error) => errors.push(error),
            }
        }
        ConfigError::all(errors)?;
        Ok(Self {
            runner: compiler.finish(),
            expression,
            rules,
        })
    }

    fn rules(&self) -> Vec<String> {
        self.rules.iter().map(|rule| rule.name.clone()).collect()
    }

    fn evaluate(&self, event: &Event) -> Result<Verdict, Error> {
        let run = self.runner.start(event);
        if let Some(verdict) = rules::first_match(&self.rules, &run)? {
            return Ok(verdict);
        }
        match &self.expression {
            Some(expression) => run
                .execute(expression, verdict::read)
                .map_err(|failure| run.explain(failure).into()),
            None => Ok(Verdict::abstain()),
        }
    }
}

callward_policy::export_policy!(Cel);
