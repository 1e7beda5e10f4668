//! The built-in policy that runs a Rego module, on regorus.
//!
//! At load, `outline` lists what the module names and `check` looks for mistakes in that. For each
//! event, `input` reads the parts that the module names, and `verdict` reads its rules' values.
#![cfg(target_family = "wasm")]

mod check;
mod errors;
mod functions;
mod input;
mod lists;
mod negations;
mod outline;
mod verdict;

use std::cell::RefCell;
use std::num::{NonZeroU32, NonZeroUsize};

use callward_policy::{ConfigError, Error, Event, Phase, Policy, Verdict};
use regorus::unstable::{Module, Ref};
use regorus::{Engine, PolicyLengthConfig, Value};
use serde::Deserialize;

use input::Input;
use outline::Outline;

/// Evaluation allocates for each value, and this allocator is quicker than the standard one.
#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();

/// Where the module's text is in the configuration.
const TEXT_POINTER: &str = "/module";

/// What the host makes from a `.rego` file and its settings.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    module: String,
    /// The operator's `[config]` and `[data]`, as one map. It is the module's `data`.
    #[serde(default = "Value::new_object")]
    config: Value,
}

struct Rego {
    engine: RefCell<Engine>,
    text: String,
    input: Input,
    /// Each of the [`verdict::RULES`] that the module has, and its full path.
    rules: Vec<(&'static str, String)>,
}

impl Policy for Rego {
    type Config = Config;
    const NAME: &str = "rego";
    const VERSION: &str = "1.0.0";
    const PHASES: &[Phase] = Phase::ALL;

    fn configure(config: Config, phases: &[Phase]) -> Result<Self, ConfigError> {
        let text = config.module;
        let data = config.config;
        let at_load = |error| errors::at_load(&error, &text).at(TEXT_POINTER);
        let mut engine = parse(&text).map_err(at_load)?;
        let module = module_of(&mut engine).map_err(at_load)?;
        let outline = Outline::of(&module);
        check::all(&outline, &data, phases).map_err(|error| error.at(TEXT_POINTER))?;

        let present = verdict::RULES
            .into_iter()
            .filter(|name| outline.has_rule(name));
        let rules: Vec<_> = present
            .map(|name| (name, outline.path_of_rule(name)))
            .collect();
        prepare(&mut engine, &data, &rules).map_err(at_load)?;
        if let Some(rewritten) = rewrite(&outline, &text, &data).map_err(at_load)? {
            engine = rewritten;
            prepare(&mut engine, &data, &rules).map_err(at_load)?;
        }
        Ok(Self {
            engine: RefCell::new(engine),
            input: Input::named_in(&outline),
            text,
            rules,
        })
    }

    fn rules(&self) -> Vec<String> {
        self.rules
            .iter()
            .map(|(name, _)| (*name).to_owned())
            .collect()
    }

    fn evaluate(&self, event: &Event) -> Result<Verdict, Error> {
        let mut engine = self.engine.try_borrow_mut()?;
        engine.set_input(self.input.read(event)?);
        let verdict = verdict::decide(|wanted| {
            let Some((_, path)) = self.rules.iter().find(|(name, _)| *name == wanted) else {
                return Ok(Value::Undefined);
            };
            let value = engine.eval_rule(path.clone());
            value.map_err(|error| errors::at_run_time(&error, &self.text))
        });
        for line in engine.take_prints()? {
            callward_policy::log(&line);
        }
        Ok(verdict?)
    }
}

fn parse(text: &str) -> anyhow::Result<Engine> {
    let mut engine = Engine::new();
    // The host limits the file's size.
    engine.set_policy_length_config(PolicyLengthConfig {
        max_col: NonZeroU32::MAX,
        max_file_bytes: NonZeroUsize::MAX,
        max_lines: NonZeroUsize::MAX,
    });
    engine.add_policy(errors::FILE_NAME.to_owned(), text.to_owned())?;
    Ok(engine)
}

fn module_of(engine: &mut Engine) -> anyhow::Result<Ref<Module>> {
    let module = engine.get_modules().first().cloned();
    module.ok_or_else(|| anyhow::anyhow!("there is no module"))
}

/// An engine for the module as `negations` and `lists` change it, if either does.
fn rewrite(outline: &Outline, text: &str, data: &Value) -> anyhow::Result<Option<Engine>> {
    let (guarded, indexed) = match negations::guard(outline, text) {
        Some(text) => {
            let mut engine = parse(&text)?;
            let module = module_of(&mut engine)?;
            (
                Some(engine),
                lists::index(&Outline::of(&module), &text, data),
            )
        }
        None => (None, lists::index(outline, text, data)),
    };
    let Some(indexed) = indexed else {
        return Ok(guarded);
    };
    let mut engine = parse(&indexed.text)?;
    indexed.add_to(&mut engine)?;
    Ok(Some(engine))
}

/// Does all that comes before an evaluation, which finds such mistakes as an unsafe variable.
fn prepare(engine: &mut Engine, data: &Value, rules: &[(&str, String)]) -> anyhow::Result<()> {
    engine.set_strict_builtin_errors(true);
    engine.set_gather_prints(true);
    functions::add_to(engine)?;
    engine.add_data(data.clone())?;
    for (_, path) in rules {
        engine.compile_with_entrypoint(&path.as_str().into())?;
    }
    Ok(())
}

callward_policy::export_policy!(Rego);
