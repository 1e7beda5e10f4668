//! Loads one policy from its files: compiles it, starts it and configures it.

use std::sync::Arc;

use callward_secrets::Personal;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::draft::Draft;
use super::settings::{Mode, Settings};
use super::source::{Definition, Problems, Source};
use super::usage::Usage;
use super::{OwnFiles, Policy, Problem};
use crate::event::Phase;
use crate::fault::{Fault, shorten};
use crate::sandbox::{Compiler, Configured, Isolation, Loading, Refusal};
use crate::state::{KeyPointer, Layer, Owner};

const MAX_FAULT_MESSAGE_BYTES: usize = 2048;
/// The built-in whose `personal` setting the log follows too.
const SECRETS_BUILTIN: &str = "secrets";
/// The built-in whose rules may name callward's [own files](OwnFiles).
const PERMISSIONS_BUILTIN: &str = "permissions";

/// Loads the policies of one folder.
pub(super) struct Loader<'a> {
    pub(super) compiler: &'a Compiler,
    pub(super) own_files: &'a OwnFiles,
    pub(super) layer: Layer,
}

impl Loader<'_> {
    /// Loads a policy, and adds its mistakes to `problems`.
    ///
    /// Loading goes on past a bad setting to find further mistakes. So a policy may be returned
    /// even though problems were added, and it must not then be used.
    pub(super) fn load(
        &self,
        name: &str,
        draft: Draft,
        problems: &mut Vec<Problem>,
    ) -> Option<Policy> {
        let files = &draft.files;
        // A policy has no file only if none could be read, which has been reported.
        let main_file = files.main()?;
        let mut document = match draft.document {
            Ok(document) => document,
            Err(problem) => {
                problems.push(problem);
                return None;
            }
        };
        // Without one of its data files, the policy would seem to have mistakes that it has not.
        let lacks_data = document.has("/data") && !document.problems.is_empty();
        let settings = Settings::read(&mut document);
        if lacks_data {
            problems.append(&mut document.problems);
            return None;
        }
        let definition = Definition {
            name,
            files,
            path: &main_file.path,
            document: &document,
            settings: &settings,
        };
        let policy = match build(&definition, self) {
            Ok(policy) => Some(policy),
            Err(found) => {
                problems.extend(found);
                None
            }
        };
        problems.append(&mut document.problems);
        policy
    }
}

fn build(definition: &Definition, loader: &Loader) -> Result<Policy, Problems> {
    let compiler = loader.compiler;
    let settings = definition.settings;
    let source = definition.source()?;
    let compiled = definition.compile(&source, compiler)?;
    let loading = Loading::start(Arc::clone(&compiled), settings.limits, &settings.shown)
        .map_err(|fault| faulted(definition, "starting", fault))?;
    let description = loading.description.clone();
    let phases = phases(definition, &description.phases)?;
    check_state_key(definition, &phases)?;
    let trust = Trust::of(&source, settings);
    let mut config = definition.config(&source, definition.data()?);
    let personal = personal(&source, &config);
    let is_permissions =
        matches!(&source, Source::Builtin(builtin) if builtin.name == PERMISSIONS_BUILTIN);
    let machines_rules = if is_permissions {
        loader.own_files.fill_in(&mut config)
    } else {
        Vec::new()
    };
    let Configured {
        sandbox,
        mut rules,
        mut warnings,
    } = loading
        .configure(&config, &phases, trust.isolation)
        .map_err(|refusal| refused(definition, &source, refusal))?;
    // No scenario that is shared could reach these.
    rules.retain(|rule| !machines_rules.contains(rule));
    if !compiler.is_short_lived {
        sandbox.prepare_for_many_calls();
    }

    let files = definition.files.digests();
    Ok(Policy {
        owner: Owner {
            policy: loader.layer.qualify(definition.name),
            scope: settings.state,
            layer: loader.layer,
            state_key: None,
            is_key_secret: settings
                .keeping
                .key
                .as_ref()
                .is_some_and(KeyPointer::is_to_a_secret),
        },
        keeping: settings.keeping.clone(),
        phases,
        tools: settings.tools.clone(),
        fail_open: settings.fail_open.clone(),
        is_monitor: settings.mode == Mode::Monitor,
        may_rewrite: trust.may_rewrite,
        labels: trust.labels,
        sandbox,
        rules,
        usage: Usage::take(&mut warnings, definition, &source),
        warnings: definition.locate_all(&source, warnings),
        personal: personal
            .or_else(|error| definition.refuse("/config/personal", &error.to_string(), ""))?,
        config_without_data: (!definition.files.data.is_empty())
            .then(|| definition.config(&source, Map::new()).to_string()),
        description,
        digest: Compiler::digest(format!("{} {files}", compiled.digest).as_bytes()),
        files,
        compiled,
    })
}

/// The settings whose defaults depend on whose code runs.
struct Trust {
    isolation: Isolation,
    may_rewrite: bool,
    /// `None` means any label.
    labels: Option<Vec<String>>,
}

impl Trust {
    const FULL: Self = Self {
        isolation: Isolation::Reuse,
        may_rewrite: true,
        labels: None,
    };
    const NONE: Self = Self {
        isolation: Isolation::Fresh,
        may_rewrite: false,
        labels: Some(Vec::new()),
    };

    fn of(source: &Source, settings: &Settings) -> Self {
        let default = if source.is_trusted() {
            Self::FULL
        } else {
            Self::NONE
        };
        Self {
            isolation: settings.isolation.unwrap_or(default.isolation),
            may_rewrite: settings.rewrite.unwrap_or(default.may_rewrite),
            labels: settings.labels.clone().or(default.labels),
        }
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

/// See [`Policy::personal`].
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
