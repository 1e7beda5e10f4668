//! Runs policies as WebAssembly components. Only this module names wasmtime.
//!
//! It has a prepared half, [`Compiler`] and [`Sandbox`], and a half for each call, `instance`.

mod builtin;
mod cache;
mod compile;
mod engine;
mod imports;
mod instance;
mod limits;
mod module;
mod pool;
mod reply;
mod wasi;

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::Value;

use crate::deadline::Deadline;
use crate::event::Phase;
use crate::fault::{Fault, may_fail};
use crate::state::Scope;
use crate::verdict::Cause;
use crate::view::PolicyView;
pub(crate) use builtin::Builtin;
pub(crate) use compile::{Compiled, Compiler, Progress, Unusable};
use instance::Instance;
pub(crate) use limits::{Budget, Limits};
use pool::Pool;
pub(crate) use reply::{ConfigProblem, Description, NamedRule, Reply};

#[allow(unsafe_code, unreachable_pub, clippy::all, clippy::restriction)]
mod bindings {
    wasmtime::component::bindgen!({
        path: "wit", world: "policy", exports: { default: async }, ownership: Borrowing { duplicate_if_necessary: false },
    });
}
use bindings::callward::policy::types as wit;

/// Whether anything in a policy's memory survives from one call to the next.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Isolation {
    Fresh,
    Reuse,
}

/// A component that has started and described itself, and is yet to be configured.
pub(crate) struct Loading {
    pub(crate) description: Description,
    compiled: Arc<Compiled>,
    limits: Limits,
    scope: Scope,
    instance: Instance,
}

/// A policy that is ready to run, and what it said as it took its configuration.
pub(crate) struct Configured {
    pub(crate) sandbox: Sandbox,
    /// The names of its rules.
    pub(crate) rules: Vec<String>,
    pub(crate) warnings: Vec<ConfigProblem>,
}

/// Why a component refused its configuration.
pub(crate) enum Refusal {
    Problems(Vec<ConfigProblem>),
    Fault(Fault),
}

impl Loading {
    pub(crate) fn start(
        compiled: Arc<Compiled>,
        limits: Limits,
        scope: Scope,
    ) -> Result<Self, Fault> {
        let (budget, deadline) = (limits.for_loading(0), Deadline::none());
        let mut instance = Instance::start(&compiled.pre, scope, limits, budget, &deadline)?;
        let description = instance.describe(budget, &deadline)?;
        Ok(Self {
            description,
            compiled,
            limits,
            scope,
            instance,
        })
    }

    pub(crate) fn configure(
        self,
        config: &Value,
        phases: &[Phase],
        isolation: Isolation,
        is_short_lived: bool,
    ) -> Result<Configured, Refusal> {
        let Self {
            compiled,
            limits,
            scope,
            mut instance,
            ..
        } = self;
        let (config, phases) = (
            config.to_string(),
            phases.iter().map(|&phase| phase.into()).collect::<Vec<_>>(),
        );
        let rules = instance.configure(
            &config,
            &phases,
            limits.for_loading(config.len()),
            &Deadline::none(),
        )?;
        if isolation == Isolation::Fresh && !is_short_lived {
            compiled.add_to_pool();
        }
        let warnings = instance.take_warnings();
        let idle = (isolation == Isolation::Reuse).then(|| Pool::with(Box::new(instance)));
        Ok(Configured {
            sandbox: Sandbox {
                compiled,
                config,
                phases,
                limits,
                scope,
                idle,
            },
            rules,
            warnings,
        })
    }
}

/// A configured policy. Any number of threads can run it at once.
pub(crate) struct Sandbox {
    compiled: Arc<Compiled>,
    config: String,
    phases: Vec<wit::Phase>,
    limits: Limits,
    scope: Scope,
    /// `None` if every call gets a fresh instance.
    idle: Option<Pool<Box<Instance>>>,
}

/// One evaluation, and what it cost.
pub(crate) struct Run {
    pub(crate) reply: Result<Reply, Fault>,
    pub(crate) fuel: u64,
    pub(crate) fuel_budget: u64,
    pub(crate) time: Duration,
    pub(crate) output: String,
    pub(crate) has_read_facts: bool,
}

impl Sandbox {
    pub(crate) fn run(&self, policy_view: PolicyView, deadline: &Deadline) -> Run {
        let start = deadline.now();
        let budget = self.budget(policy_view.view.payload.size);
        let (mut instance, ready) = match deadline
            .check(start)
            .and_then(|()| self.instance(deadline, start))
        {
            Ok(started) => started,
            Err(fault) => {
                return Run {
                    reply: Err(fault),
                    fuel: 0,
                    fuel_budget: budget.fuel,
                    time: deadline.now() - start,
                    output: String::new(),
                    has_read_facts: false,
                };
            }
        };
        let reply = instance.evaluate(policy_view, budget, deadline, ready);
        let (fuel, fuel_budget) = instance.fuel(budget);
        let output = instance.take_output();
        let has_read_facts = instance.has_read_facts();
        // Memory never shrinks, so an instance that a large event swelled is not worth keeping.
        if let Some(idle) = self
            .idle
            .as_ref()
            .filter(|_| reply.is_ok() && !instance.has_swollen())
        {
            idle.put(instance);
        } else {
            drop(instance);
        }
        Run {
            reply,
            fuel,
            fuel_budget,
            time: deadline.now() - start,
            output,
            has_read_facts,
        }
    }

    pub(crate) fn budget(&self, event_bytes: usize) -> Budget {
        self.limits.for_evaluation(event_bytes, self.config.len())
    }

    /// Its configuration, as JSON.
    pub(crate) fn config(&self) -> &str {
        &self.config
    }

    pub(crate) fn isolation(&self) -> Isolation {
        if self.idle.is_some() {
            Isolation::Reuse
        } else {
            Isolation::Fresh
        }
    }

    /// Starting and configuring have the budget of loading, so that an evaluation's is the same either way.
    /// So this also returns when the instance was ready.
    fn instance(
        &self,
        deadline: &Deadline,
        now: Instant,
    ) -> Result<(Box<Instance>, Instant), Fault> {
        may_fail("starting an instance", || {
            Fault::of_host(Cause::OutOfMemory, "a test made it fail")
        })?;
        if let Some(instance) = self.idle.as_ref().and_then(Pool::take) {
            return Ok((instance, now));
        }
        let budget = self.limits.for_loading(self.config.len());
        let start = |pre| Instance::start(pre, self.scope, self.limits, budget, deadline);
        // Only a fresh instance gives its place in the pool back.
        let pooled = self
            .compiled
            .pooled
            .get()
            .and_then(Option::as_ref)
            .filter(|_| self.idle.is_none());
        let mut instance = pooled
            .and_then(|pre| start(pre).ok())
            .map_or_else(|| start(&self.compiled.pre), Ok)?;
        match instance.configure(&self.config, &self.phases, budget, deadline) {
            Ok(_) => Ok((Box::new(instance), deadline.now())),
            Err(Refusal::Fault(fault)) => Err(fault),
            Err(Refusal::Problems(_)) => Err(Fault::policy_error(
                "it refused the configuration that it took at load",
            )),
        }
    }
}
