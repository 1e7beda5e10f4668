//! The built-in policy that runs CEL: one expression that yields a verdict, or a list of rules.
//!
//! At load, `program` parses each expression and `check` looks for mistakes in it. For each
//! event, `rules` picks the rule that decides, or `verdict` reads what the expression yielded.

mod check;
mod config;
mod event;
mod language;
mod program;
mod quick;
mod rules;
mod source;
mod tree;
mod values;
mod verdict;

use callward_policy::{ConfigError, Error, Event, Phase, Policy, Verdict};

use config::Config;
use program::{Compiler, Program, Runner, Yields};
use rules::CompiledRule;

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
        let mut compiler = Compiler::new(phases)?;
        let mut errors = check::rules::bad_names(&config.rules);

        let mut expression = None;
        if let Some(text) = &config.expression {
            match compiler.compile(text, Yields::Verdict, "/expression") {
                Ok(program) => expression = Some(program),
                Err(error) => errors.push(error),
            }
        }
        let mut rules = Vec::new();
        for (index, rule) in config.rules.into_iter().enumerate() {
            let pointer = format!("/rules/{index}/when");
            match compiler.compile(&rule.when, Yields::Condition, &pointer) {
                Ok(when) => rules.push(CompiledRule::new(rule, when)),
                Err(error) => errors.push(error),
            }
        }
        ConfigError::all(errors)?;

        if let Some(warning) = compiler.take_warning() {
            callward_policy::warn(warning);
        }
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
            Some(expression) => Ok(run.execute(expression, verdict::read)?),
            None => Ok(Verdict::abstain()),
        }
    }
}

callward_policy::export_policy!(Cel);
