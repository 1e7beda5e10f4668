//! Compiles, starts and configures a policy's component, or finds all that done in the cache.

use callward_secrets::Personal;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::loader::Loader;
use super::source::{Definition, Problems, Source};
use super::{Expected, OwnFiles, Problem, policy};
use crate::event::Phase;
use crate::fault::{Fault, shorten};
use crate::sandbox::{Compiler, ConfigProblem, Description, Loading, Refusal, Sandbox, Terms};

const MAX_FAULT_MESSAGE_BYTES: usize = 2048;
/// The built-in whose `personal` setting the log follows too.
const SECRETS_BUILTIN: &str = "secrets";
/// The built-in whose rules may name callward's [own files](OwnFiles).
const PERMISSIONS_BUILTIN: &str = "permissions";

/// What starting and configuring a policy showed. It is saved with the policy's image.
#[derive(Serialize, Deserialize)]
pub(super) struct Report {
    pub(super) description: Description,
    pub(super) phases: Vec<Phase>,
    pub(super) rules: Vec<String>,
    pub(super) warnings: Vec<ConfigProblem>,
    /// See [`Policy::personal`](super::Policy::personal).
    pub(super) personal: Vec<Personal>,
    /// See [`Policy::written_config`](super::Policy::written_config).
    pub(super) written_config: String,
}

/// A policy whose settings have been read.
pub(super) struct Starting<'a> {
    pub(super) definition: &'a Definition<'a>,
    pub(super) source: &'a Source<'a>,
    pub(super) loader: &'a Loader<'a>,
    pub(super) terms: Terms<'a>,
}

impl Starting<'_> {
    /// Takes the configured policy from the cache, or else configures it.
    pub(super) fn start(&self) -> Result<(Sandbox, Report), Problems> {
        let wasm = self.definition.wasm(self.source);
        if self.loader.expected.is_some()
            && let Some(restored) =
                Sandbox::restore(self.loader.compiler, wasm, &self.digest(), self.terms)
        {
            return Ok(restored);
        }
        self.configure()
    }

    fn configure(&self) -> Result<(Sandbox, Report), Problems> {
        let Self {
            definition, source, ..
        } = *self;
        let compiler = self.loader.compiler;
        let compiled = compiler.compile(definition.wasm(source)).map_err(|error| {
            vec![Problem::in_file(definition.path, error.message).with_help(error.help)]
        })?;
        let loading = Loading::start(compiled, self.terms)
            .map_err(|fault| faulted(definition, "starting", fault))?;
        let description = loading.description.clone();
        let phases = phases(definition, &description.phases)?;
        check_state_key(definition, &phases)?;

        let mut config = definition.config(source, definition.data()?);
        let personal = personal(source, &config);
        let machines_rules = match self.own_files() {
            Some(own_files) => own_files.fill_in(&mut config),
            None => Vec::new(),
        };
        let mut configured = loading
            .configure(&config, &phases)
            .map_err(|refusal| refused(definition, source, refusal))?;
        let mut rules = std::mem::take(&mut configured.rules);
        // No scenario that is shared could reach these.
        rules.retain(|rule| !machines_rules.contains(rule));
        if !definition.files.data.is_empty() {
            config = definition.config(source, Map::new());
        }
        let report = Report {
            description,
            phases,
            rules,
            warnings: std::mem::take(&mut configured.warnings),
            personal: personal
                .or_else(|error| definition.refuse("/config/personal", &error.to_string(), ""))?,
            written_config: config.to_string(),
        };
        let sandbox = if self.is_expected(&report.phases) {
            configured.into_saved_sandbox(compiler, &self.digest(), &report)
        } else {
            configured.into_sandbox(compiler)
        };
        Ok((sandbox, report))
    }

    /// callward's own files, if the policy's rules may name them.
    fn own_files(&self) -> Option<&OwnFiles> {
        let is_permissions =
            matches!(self.source, Source::Builtin(builtin) if builtin.name == PERMISSIONS_BUILTIN);
        is_permissions.then_some(self.loader.own_files)
    }

    /// Whether the host is for certain events, and the policy judges one of them. Only then is its
    /// image worth its room in the cache.
    fn is_expected(&self, phases: &[Phase]) -> bool {
        let tools = self.definition.settings.tools.as_deref();
        let expected = self.loader.expected;
        expected.is_some_and(|events| events.any(phases, |tool| policy::admits(tools, tool)))
    }

    /// The digest of all that a [`Report`] and an image are made from.
    fn digest(&self) -> String {
        let definition = self.definition;
        let data_files = definition.files.data.values();
        let inputs = (
            Expected::program(),
            definition.wasm(self.source).digest(),
            definition.files.digests(),
            // A data file's name says how it is read.
            Vec::from_iter(data_files.map(|file| &file.path)),
            self.own_files(),
        );
        Compiler::digest(format!("{inputs:?}").as_bytes())
    }
}

/// The phases that the policy judges, out of those that its component has `declared`.
fn phases(definition: &Definition, declared: &[Phase]) -> Result<Vec<Phase>, Problems> {
    let settings = definition.settings;
    let has_tools = settings.tools.is_some();
    let is_chosen = |phase: &Phase| match &settings.on {
        Some(on) => on.contains(phase),
        None => declared.contains(phase) && (!has_tools || phase.has_tool()),
    };
    let phases: Vec<_> = Phase::ALL.into_iter().filter(is_chosen).collect();

    if let Some(phase) = first_missing(&phases, declared) {
        let message = format!("`on` holds `{phase}`, which this component does not judge");
        let help = format!("it judges {}", Phase::list(declared));
        return definition.refuse("/on", &message, &help);
    }
    if settings.on.as_ref().is_some_and(Vec::is_empty) {
        // This was reported when the settings were read.
        return Err(Problems::new());
    }
    if has_tools && !phases.iter().any(|phase| phase.has_tool()) {
        let message = "`tools` has no effect in this policy's phases";
        return definition.refuse("/tools", message, r#"add "tool_call" to `on`"#);
    }
    if phases.is_empty() {
        let message = "it declares no phase, so it would never run";
        return Err(vec![Problem::in_file(definition.path, message)]);
    }
    if let Some(phase) = first_missing(&settings.fail_open, &phases) {
        let message = format!("`fail_open` holds `{phase}`, which this policy does not judge");
        return definition.refuse("/fail_open", &message, "remove it");
    }
    Ok(phases)
}

/// The policy would deny every event of a phase that never has its key.
fn check_state_key(definition: &Definition, phases: &[Phase]) -> Result<(), Problems> {
    let Some(key) = &definition.settings.keeping.key else {
        return Ok(());
    };
    let Some(phase) = phases.iter().find(|phase| !key.may_be_in(**phase)) else {
        return Ok(());
    };
    let message = format!("no `{phase}` has this key, so the policy would deny each one");
    let help = r#"name only the phases that have it, as in on = ["tool_call"]"#;
    definition.refuse("/state_key", &message, help)
}

fn first_missing<'a>(wanted: &'a [Phase], available: &[Phase]) -> Option<&'a Phase> {
    wanted.iter().find(|phase| !available.contains(phase))
}

/// See [`Policy::personal`](super::Policy::personal).
fn personal(source: &Source, config: &Value) -> serde_json::Result<Vec<Personal>> {
    if let Source::Builtin(builtin) = source
        && builtin.name == SECRETS_BUILTIN
        && let Some(kinds) = config.get("personal")
    {
        return Vec::deserialize(kinds);
    }
    Ok(Vec::new())
}

fn refused(definition: &Definition, source: &Source, refusal: Refusal) -> Problems {
    match refusal {
        Refusal::Fault(fault) => faulted(definition, "checking its configuration", fault),
        // A refusal without a reason must still stop the folder from loading.
        Refusal::Problems(found) if found.is_empty() => {
            let message = "it refused its configuration";
            vec![Problem::in_file(definition.path, message)]
        }
        Refusal::Problems(found) => definition.locate_all(source, found),
    }
}

fn faulted(definition: &Definition, activity: &str, fault: Fault) -> Problems {
    let detail = shorten(fault.message, MAX_FAULT_MESSAGE_BYTES);
    let message = format!("{} while {activity}: {detail}", fault.cause);
    vec![Problem::in_file(definition.path, message)]
}
