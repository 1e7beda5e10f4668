//! Takes a compiled component through its first two calls, `describe` and `configure`.

use std::sync::Arc;

use serde_json::Value;

use super::errors::Crash;
use super::instance::Instance;
use super::pool::Pool;
use super::{Compiled, ConfigProblem, Description, Isolation, Limits, Refusal, Sandbox, wit};
use crate::deadline::Deadline;
use crate::event::Phase;
use crate::fault::Fault;

/// A component that has started and described itself, and is yet to be configured.
pub(crate) struct Loading {
    pub(crate) description: Description,
    compiled: Arc<Compiled>,
    limits: Limits,
    settings: Arc<Value>,
    instance: Instance,
}

/// A policy that is ready to run, and what it reported as it took its configuration.
pub(crate) struct Configured {
    pub(crate) sandbox: Sandbox,
    /// The names of its rules.
    pub(crate) rules: Vec<String>,
    pub(crate) warnings: Vec<ConfigProblem>,
}

impl Loading {
    pub(crate) fn start(
        compiled: Arc<Compiled>,
        limits: Limits,
        settings: &Arc<Value>,
    ) -> Result<Self, Fault> {
        let budget = limits.for_loading(0);
        let deadline = Deadline::none();
        let mut instance = Instance::start(&compiled.pre, settings, limits, budget, &deadline)
            .map_err(Crash::explained)?;
        let description = instance
            .describe(budget, &deadline)
            .map_err(|fault| instance.explain(fault))?;
        Ok(Self {
            description,
            compiled,
            limits,
            settings: Arc::clone(settings),
            instance,
        })
    }

    /// Gives the component its configuration, and the phases in which it will be called.
    pub(crate) fn configure(
        mut self,
        config: &Value,
        phases: &[Phase],
        isolation: Isolation,
    ) -> Result<Configured, Refusal> {
        let config = config.to_string();
        let phases: Vec<wit::Phase> = phases.iter().map(|&phase| phase.into()).collect();
        let budget = self.limits.for_loading(config.len());
        let deadline = Deadline::none();
        let rules = match self.instance.configure(&config, &phases, budget, &deadline) {
            Err(Refusal::Fault(fault)) => return Err(self.instance.explain(fault).into()),
            answer => answer?,
        };
        let warnings = self.instance.take_warnings();
        let idle = match isolation {
            Isolation::Reuse => Some(Pool::with(Box::new(self.instance))),
            Isolation::Fresh => None,
        };
        let sandbox = Sandbox {
            compiled: self.compiled,
            config,
            phases,
            limits: self.limits,
            settings: self.settings,
            idle,
        };
        Ok(Configured {
            sandbox,
            rules,
            warnings,
        })
    }
}
