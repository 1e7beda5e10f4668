//! What is known of a loaded policy, and of a component.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use super::files::File;
use super::{LoadError, Policy, Problem};
use crate::event::Phase;
use crate::sandbox::{Compiled, Compiler, Description, Isolation, Limits, Loading};
use crate::state::Scope;

/// A loaded policy, as [`Host::policies`](crate::Host::policies) lists it.
///
/// Its JSON also has `tools`, `state`, `isolation`, `fuel`, `timeout_ms`, `memory`, `digest` and `component`.
#[derive(Clone, Debug, Serialize)]
pub struct PolicyInfo {
    name: String,
    phases: Vec<Phase>,
    rules: Vec<String>,
    tools: Option<Vec<String>>,
    monitor: bool,
    state: Scope,
    isolation: &'static str,
    fuel: u64,
    timeout_ms: u64,
    memory: usize,
    digest: String,
    component: ComponentInfo,
}

/// What a component says of itself, and what it imports.
///
/// Its JSON has `name`, `version`, `phases`, `sha256`, `size` and `imports`.
#[derive(Clone, Debug, Serialize)]
pub struct ComponentInfo {
    name: String,
    version: String,
    phases: Vec<Phase>,
    sha256: String,
    size: usize,
    imports: Vec<String>,
}

impl ComponentInfo {
    /// Compiles a `.wasm` file and asks it, in the sandbox, to describe itself. It is not configured.
    pub fn inspect(file: impl AsRef<Path>, cache_dir: Option<&Path>) -> Result<Self, LoadError> {
        let _delay = crate::fork::delay();
        let path = file.as_ref();
        let problem = |message: String| Problem::in_file(path, message);
        let inspect = || {
            let File { bytes, digest, .. } =
                File::read(path).map_err(|error| problem(format!("cannot read it: {error}")))?;
            let compiled = (Compiler::new(cache_dir, None, None).file("", &bytes, digest))
                .map_err(|unusable| problem(unusable.message).with_help(unusable.help))?;
            let loading = Loading::start(Arc::clone(&compiled), Limits::default(), Scope::Session)
                .map_err(|fault| problem(format!("{} while starting: {fault}", fault.cause)))?;
            Ok(Self::of(&loading.description, &compiled))
        };
        inspect().map_err(|problem| LoadError::new(vec![problem]))
    }

    fn of(description: &Description, compiled: &Compiled) -> Self {
        let Description {
            name,
            version,
            phases,
        } = description.clone();
        Self {
            name,
            version,
            phases,
            sha256: compiled.digest.clone(),
            size: compiled.size,
            imports: compiled.imports.clone(),
        }
    }
}

impl PolicyInfo {
    pub(crate) fn of(policy: &Policy) -> Self {
        let budget = policy.sandbox.budget(0);
        Self {
            name: policy.owner.policy.to_string(),
            phases: policy.phases.clone(),
            rules: policy.rules.clone(),
            tools: policy
                .tools
                .as_ref()
                .map(|tools| tools.iter().map(|tool| tool.text.clone()).collect()),
            monitor: policy.is_monitor,
            state: policy.owner.scope,
            isolation: match policy.sandbox.isolation() {
                Isolation::Fresh => "fresh",
                Isolation::Reuse => "reuse",
            },
            fuel: budget.fuel,
            timeout_ms: u64::try_from(budget.timeout.as_millis()).unwrap_or(u64::MAX),
            memory: budget.memory,
            digest: policy.digest.clone(),
            component: ComponentInfo::of(&policy.description, &policy.compiled),
        }
    }

    /// Its path in the folder, without the file's ending.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The phases that it judges.
    pub fn phases(&self) -> &[Phase] {
        &self.phases
    }

    /// The names of its rules, if it declares them.
    pub fn rules(&self) -> &[String] {
        &self.rules
    }

    /// Whether it is only evaluated and recorded.
    pub fn is_monitor(&self) -> bool {
        self.monitor
    }

    /// Its wall-clock limit for a small event.
    pub fn timeout(&self) -> Duration {
        Duration::from_millis(self.timeout_ms)
    }
}
