//! What is known of a loaded policy, and of a component.

use std::path::Path;
use std::time::Duration;

use serde::Serialize;

use super::document::Document;
use super::files::File;
use super::settings::shown_to_policy;
use super::{LoadError, Policy, Problem};
use crate::event::Phase;
use crate::sandbox::{Compiler, Compiling, Description, Isolation, Limits, Loading, Terms, Wasm};
use crate::state::Scope;

/// A loaded policy, as [`Host::policies`](crate::Host::policies) lists it.
///
/// Its JSON has `name`, `phases`, `rules`, `tools`, `monitor`, `state`, `isolation`, `fuel`,
/// `timeout_ms`, `memory`, `digest` and `component`. It has `state_key` and `state_ttl_ms` if the
/// policy has those settings.
///
/// # Examples
///
/// ```no_run
/// let host = callward::Host::load("policies")?;
/// for policy in host.policies() {
///     println!("{} runs on {}", policy.name(), policy.component().name());
/// }
/// # Ok::<(), callward::LoadError>(())
/// ```
#[derive(Clone, Debug, Serialize)]
pub struct PolicyInfo {
    name: String,
    phases: Vec<Phase>,
    rules: Vec<String>,
    tools: Option<Vec<String>>,
    monitor: bool,
    state: Scope,
    #[serde(skip_serializing_if = "Option::is_none")]
    state_key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    state_ttl_ms: Option<u64>,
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
///
/// # Examples
///
/// ```no_run
/// let component = callward::ComponentInfo::inspect("policies/payments.wasm", None)?;
/// println!("{} {} imports {:?}", component.name(), component.version(), component.imports());
/// # Ok::<(), callward::LoadError>(())
/// ```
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
    /// Compiles a `.wasm` file and asks it, in the sandbox, to describe itself.
    ///
    /// The component is not configured, and judges nothing. Its compiled code is kept in
    /// `cache_dir`, if one is given.
    ///
    /// # Errors
    ///
    /// Fails if the file cannot be read, is not a policy component, or faults while it starts.
    pub fn inspect(file: impl AsRef<Path>, cache_dir: Option<&Path>) -> Result<Self, LoadError> {
        let _delay = crate::fork::delay();
        Self::from_file(file.as_ref(), cache_dir).map_err(|problem| LoadError::new(vec![problem]))
    }

    fn from_file(path: &Path, cache_dir: Option<&Path>) -> Result<Self, Problem> {
        let problem = |message: String| Problem::in_file(path, message);
        let file = File::read(path).map_err(|error| problem(format!("cannot read it: {error}")))?;
        let options = Compiling {
            cache_dir: cache_dir.map(Path::to_owned),
            ..Compiling::default()
        };
        let wasm = Wasm::File {
            name: "",
            bytes: &file.bytes,
            digest: &file.digest,
        };
        let compiled = Compiler::new(options, &[])
            .compile(wasm)
            .map_err(|unusable| problem(unusable.message).with_help(unusable.help))?;
        let terms = Terms {
            limits: Limits::default(),
            isolation: Isolation::Fresh,
            settings: &shown_to_policy(&Document::default()),
        };
        let loading = Loading::start(compiled, terms)
            .map_err(|fault| problem(format!("{} while starting: {fault}", fault.cause)))?;
        Ok(Self::of(&loading.description))
    }

    fn of(description: &Description) -> Self {
        Self {
            name: description.name.clone(),
            version: description.version.clone(),
            phases: description.phases.clone(),
            sha256: description.digest.clone(),
            size: description.size,
            imports: description.imports.clone(),
        }
    }

    /// The name that the component gives itself. A policy is named for its file instead.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The version that the component gives itself.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The phases that the component says it judges.
    ///
    /// [`PolicyInfo::phases`] has the ones that a policy judges once its settings are applied.
    pub fn phases(&self) -> &[Phase] {
        &self.phases
    }

    /// The SHA-256 digest of its file, in hexadecimal.
    pub fn sha256(&self) -> &str {
        &self.sha256
    }

    /// The size of its file, in bytes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// The names of all that it imports.
    pub fn imports(&self) -> &[String] {
        &self.imports
    }
}

fn millis(time: Duration) -> u64 {
    u64::try_from(time.as_millis()).unwrap_or(u64::MAX)
}

impl PolicyInfo {
    pub(crate) fn of(policy: &Policy) -> Self {
        // The budget grows with the size of the event. This is the least that the policy gets.
        let budget = policy.sandbox.budget(0);
        let isolation = match policy.sandbox.isolation() {
            Isolation::Fresh => "fresh",
            Isolation::Reuse => "reuse",
        };
        Self {
            name: policy.owner.policy.to_string(),
            phases: policy.phases.clone(),
            rules: policy.rules.clone(),
            tools: policy.tool_texts(),
            monitor: policy.is_monitor,
            state: policy.owner.scope,
            state_key: policy.keeping.key.as_ref().map(|key| key.as_str().into()),
            state_ttl_ms: policy.keeping.ttl.map(millis),
            isolation,
            fuel: budget.fuel,
            timeout_ms: millis(budget.timeout),
            memory: budget.memory,
            digest: policy.digest.clone(),
            component: ComponentInfo::of(&policy.description),
        }
    }

    /// Its path in the folder, without the file's extension.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The phases that it judges.
    pub fn phases(&self) -> &[Phase] {
        &self.phases
    }

    /// The names of its rules. The list is empty if it declares none.
    pub fn rules(&self) -> &[String] {
        &self.rules
    }

    /// The patterns in its `tools` setting, or `None` if it is not limited to certain tools.
    pub fn tools(&self) -> Option<&[String]> {
        self.tools.as_deref()
    }

    /// Whether it is a monitor: its verdicts are recorded, and have no effect on the decision.
    pub fn is_monitor(&self) -> bool {
        self.monitor
    }

    /// Whose state it keeps, as its `state` setting spells it: `session`, `actor` or `global`.
    ///
    /// The default is `session`.
    pub fn state_scope(&self) -> &str {
        match self.state {
            Scope::Session => "session",
            Scope::Actor => "actor",
            Scope::Global => "global",
        }
    }

    /// Its `state_key` setting: where in the event the value is that it keeps a state for.
    pub fn state_key(&self) -> Option<&str> {
        self.state_key.as_deref()
    }

    /// Its `state_ttl` setting: how long after its last change a state is forgotten.
    pub fn state_ttl(&self) -> Option<Duration> {
        self.state_ttl_ms.map(Duration::from_millis)
    }

    /// Whether its memory survives from one call to the next, as its `isolation` setting spells it:
    /// `reuse` if it may, and `fresh` if it does not.
    pub fn isolation(&self) -> &str {
        self.isolation
    }

    /// Its limit on fuel, for a small event.
    pub fn fuel(&self) -> u64 {
        self.fuel
    }

    /// Its limit on wall-clock time, for a small event.
    pub fn timeout(&self) -> Duration {
        Duration::from_millis(self.timeout_ms)
    }

    /// Its limit on memory, in bytes, for a small event.
    pub fn memory(&self) -> usize {
        self.memory
    }

    /// A digest of its files and its component, which changes whenever one of those does.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// The component that runs it. For a CEL policy, that is the built-in CEL evaluator.
    pub fn component(&self) -> &ComponentInfo {
        &self.component
    }
}
