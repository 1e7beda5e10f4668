//! The built-in policy that runs a file of Cedar policies on each tool call.
//!
//! At load, `rules` parses the file and `entities` the data. For each call, `request` says who does
//! what, and `context` converts the parts of the event that the file names.
#![cfg(target_family = "wasm")]

mod check;
mod context;
mod entities;
mod request;
mod rules;
mod values;

use std::collections::BTreeMap;

use callward_policy::{ConfigError, Error, Event, Phase, Policy, Verdict};
use cedar_policy::Request;
use serde::Deserialize;
use serde_json::value::RawValue;

use context::Selection;
use entities::Store;
use request::{Parties, Types};
use rules::Rules;

/// Evaluation allocates for each value, and this allocator is quicker than the standard one.
#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();

/// Where the file's text is in the configuration.
const TEXT_POINTER: &str = "/policies";

/// What the host makes from a `.cedar` file and its settings.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    policies: String,
    /// The operator's `[config]` and `[data]`. Each value is a list of entities.
    #[serde(default)]
    config: BTreeMap<String, Box<RawValue>>,
}

struct Cedar {
    rules: Rules,
    store: Store,
    selection: Selection,
    types: Types,
}

impl Policy for Cedar {
    type Config = Config;
    const NAME: &str = "cedar";
    const VERSION: &str = "1.0.0";
    const PHASES: &[Phase] = &[Phase::ToolCall];

    fn configure(config: Config, _: &[Phase]) -> Result<Self, ConfigError> {
        let rules = Rules::parse(config.policies).map_err(|error| error.at(TEXT_POINTER))?;
        let store = Store::new(&config.config, &rules)?;
        let selection = Selection::named_in(&rules)?;
        let types = Types::new().map_err(|error| ConfigError::new(error.to_string()))?;
        check::warn_of_slips(&rules, &store, &selection, &types);
        Ok(Self {
            rules,
            store,
            selection,
            types,
        })
    }

    fn rules(&self) -> Vec<String> {
        self.rules.each().map(|rule| rule.name.clone()).collect()
    }

    fn evaluate(&self, event: &Event) -> Result<Verdict, Error> {
        let parties = Parties::of(event, &self.types)?;
        let entities = self.store.reachable_from(&parties)?;
        let context = self.selection.read(event)?;
        let Parties {
            principal,
            action,
            resource,
            ..
        } = parties;
        let request = Request::new(principal, action, resource, context, None)?;
        Ok(self.rules.decide(&request, &entities)?)
    }
}

callward_policy::export_policy!(Cedar);
