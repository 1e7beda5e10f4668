//! The built-in policy that runs CEL: one expression that yields a verdict, or a list of rules.

mod asking;
mod check;
mod event;
mod language;
mod program;
mod quick;
mod tree;
mod values;
mod verdict;

use callward_policy::{ConfigError, Error, Event, Outcome, Phase, Policy, Verdict};
use serde::Deserialize;

use program::{Compiler, Program, Runner, Yields};

/// Quicker than the standard one, and evaluation allocates for each value.
#[cfg(target_family = "wasm")]
#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    expression: Option<String>,
    #[serde(default)]
    rules: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    name: String,
    when: String,
    result: Outcome,
    reason: Option<String>,
}

struct Cel {
    runner: Runner,
    expression: Option<Program>,
    rules: Vec<(Program, Verdict)>,
}

impl Policy for Cel {
    type Config = Config;
    const NAME: &str = "cel";
    const VERSION: &str = "1.0.0";
    const PHASES: &[Phase] = Phase::ALL;

    fn configure(config: Config, phases: &[Phase]) -> Result<Self, ConfigError> {
        let mut compiler = Compiler::new(phases)?;
        let mut errors: Vec<_> = check::rules::badly_named(&config.rules).collect();
        let mut compile = |source: &str, yields, pointer: &str| {
            compiler
                .compile(source, yields, pointer)
                .map_err(|error| errors.push(error.at(pointer)))
                .ok()
        };
        let expression = config
            .expression
            .and_then(|source| compile(&source, Yields::Verdict, "/expression"));
        let rules = (config.rules.into_iter().enumerate())
            .filter_map(|(index, rule)| {
                let when = compile(
                    &rule.when,
                    Yields::Condition,
                    &format!("/rules/{index}/when"),
                )?;
                let mut verdict = Verdict::new(rule.result).rule(rule.name);
                verdict.reason = rule.reason;
                Some((when, verdict))
            })
            .collect();
        ConfigError::all(errors)?;
        compiler
            .unknown_check
            .warning()
            .into_iter()
            .for_each(callward_policy::warn);
        Ok(Self {
            runner: compiler.finish(),
            expression,
            rules,
        })
    }

    fn rules(&self) -> Vec<String> {
        self.rules
            .iter()
            .filter_map(|(_, verdict)| verdict.rule.clone())
            .collect()
    }

    fn evaluate(&self, event: &Event) -> Result<Verdict, Error> {
        let run = self.runner.start(event);
        let mut rules = self.rules.iter();
        while let Some((when, verdict)) = rules.next() {
            let name = verdict.rule.as_deref().unwrap_or_default();
            if run
                .execute(when, verdict::condition)
                .map_err(|error| format!("rule `{name}`: {error}"))?
            {
                let is_ask = verdict.outcome == Outcome::Ask;
                return Ok(if is_ask {
                    asking::with_later_rules(verdict, rules, &run)
                } else {
                    verdict.clone()
                });
            }
        }
        match &self.expression {
            Some(expression) => Ok(run.execute(expression, verdict::read)?),
            None => Ok(Verdict::abstain()),
        }
    }
}

callward_policy::export_policy!(Cel);
