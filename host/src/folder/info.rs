//! What is known of a loaded policy.

use std::time::Duration;

use serde::Serialize;

use super::Policy;
use crate::Phase;
use crate::sandbox::Isolation;

/// A loaded policy, as [`Host::policies`](crate::Host::policies) lists it.
#[derive(Clone, Debug, Serialize)]
pub struct PolicyInfo {
    name: String,
    phases: Vec<Phase>,
    rules: Vec<String>,
    monitor: bool,
    isolation: &'static str,
    fuel: u64,
    timeout_ms: u64,
    memory: usize,
    digest: String,
    component: Component,
}

#[derive(Clone, Debug, Serialize)]
struct Component {
    name: String,
    version: String,
    sha256: String,
    size: usize,
    imports: Vec<String>,
}

impl PolicyInfo {
    pub(crate) fn of(policy: &Policy) -> Self {
        let budget = policy.sandbox.limits.for_event(0);
        Self {
            name: policy.owner.policy.to_string(),
            phases: policy.phases.clone(),
            rules: policy.rules.clone(),
            monitor: policy.is_monitor,
            isolation: match policy.sandbox.isolation() {
                Isolation::Fresh => "fresh",
                Isolation::Reuse => "reuse",
            },
            fuel: budget.fuel,
            timeout_ms: u64::try_from(budget.timeout.as_millis()).unwrap_or(u64::MAX),
            memory: budget.memory,
            digest: policy.digest.clone(),
            component: Component {
                name: policy.description.name.clone(),
                version: policy.description.version.clone(),
                sha256: policy.compiled.digest.clone(),
                size: policy.compiled.size,
                imports: policy.compiled.imports.clone(),
            },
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
