//! Runs policies as WebAssembly components. Only this module names wasmtime.
//!
//! Each type lasts for a shorter time than the one before it:
//!
//! | Type | What it is | Made |
//! |---|---|---|
//! | [`Compiled`] | A component's native code, linked to the host | By [`Compiler`], once a file |
//! | [`Sandbox`] | That code with a policy's configuration and limits | By [`Loading`], at load |
//! | [`Instance`] | A running copy, with its own memory | For each call, or reused |
//!
//! An instance is configured when it starts, or starts from the [`image`] of one that was.
//!
//! All that a guest can call is in [`imports`] and [`wasi`]. All that it returns is checked in
//! [`reply`].

mod builtin;
mod cache;
mod compile;
mod engine;
mod errors;
mod features;
mod guest;
mod image;
mod imports;
mod instance;
mod limits;
mod link;
mod loading;
mod module;
mod origin;
mod pool;
mod reply;
mod template;
mod timer;
mod translate;
mod wasi;

use std::time::{Duration, Instant};

use serde::Deserialize;

use crate::deadline::Deadline;
use crate::fault::{Fault, may_fail};
use crate::verdict::Cause;
use crate::view::PolicyView;
pub(crate) use builtin::{Builtin, embed};
pub(crate) use compile::{Compiled, Compiler, Compiling, Wasm};
pub(crate) use errors::Refusal;
use instance::Instance;
pub(crate) use limits::{Budget, Limits};
pub(crate) use loading::{Loading, Terms};
use origin::Origin;
use pool::Pool;
pub(crate) use reply::{ConfigProblem, Description, NamedRule, Reply};

#[allow(unsafe_code, unreachable_pub, clippy::all, clippy::restriction)]
mod bindings {
    wasmtime::component::bindgen!({
        path: "wit",
        world: "policy",
        exports: { default: async },
        ownership: Borrowing { duplicate_if_necessary: false },
    });
}
use bindings::callward::policy::types as wit;

/// Whether anything in a policy's memory survives from one call to the next.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Isolation {
    /// Every call gets a new instance.
    Fresh,
    /// An instance that answered without a fault may serve a later call.
    Reuse,
}

/// A configured policy. Any number of threads can run it at once.
pub(crate) struct Sandbox {
    origin: Origin,
    /// The instances that wait to be reused. `None` if every call gets a fresh one.
    idle: Option<Pool<Box<Instance>>>,
}

/// One evaluation, and what it cost.
pub(crate) struct Run {
    pub(crate) reply: Result<Reply, Fault>,
    /// How much fuel it used.
    pub(crate) fuel: u64,
    /// How much fuel it could have used.
    pub(crate) fuel_budget: u64,
    pub(crate) time: Duration,
    /// What the policy logged or printed.
    pub(crate) output: String,
    pub(crate) has_read_facts: bool,
}

/// A configured instance, and the time at which its evaluation starts.
struct Ready {
    instance: Box<Instance>,
    since: Instant,
}

impl Sandbox {
    fn new(origin: Origin, isolation: Isolation) -> Self {
        let idle = (isolation == Isolation::Reuse).then(Pool::new);
        Self { origin, idle }
    }

    /// Has the policy evaluate an event. Any failure is a fault in the [`Run`].
    pub(crate) fn run(&self, policy_view: PolicyView, deadline: &Deadline) -> Run {
        let start = deadline.now();
        let budget = self.budget(policy_view.view.payload.size);
        let Ready {
            mut instance,
            since,
        } = match self.ready_instance(deadline, start) {
            Ok(ready) => ready,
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

        let reply = instance.evaluate(policy_view, budget, deadline, since);
        let fuel_budget = instance.fuel_budget(budget);
        let fuel = fuel_budget.saturating_sub(instance.fuel_left());
        let output = instance.take_output();
        let has_read_facts = instance.has_read_facts();
        // After a fault an instance may be in any state. And memory never shrinks, so one that a
        // large event made grow is not worth keeping.
        match &self.idle {
            Some(idle) if reply.is_ok() && !instance.has_grown_too_much() => idle.put(instance),
            _ => drop(instance),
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

    /// Its limits for an event of this size.
    pub(crate) fn budget(&self, event_bytes: usize) -> Budget {
        let Origin {
            limits,
            config_bytes,
            ..
        } = self.origin;
        limits.for_evaluation(event_bytes, config_bytes)
    }

    pub(crate) fn isolation(&self) -> Isolation {
        match self.idle {
            Some(_) => Isolation::Reuse,
            None => Isolation::Fresh,
        }
    }

    /// Takes an idle instance, or starts and configures a new one.
    ///
    /// Starting and configuring have the budget of loading, and the evaluation's own time is
    /// counted from when they end. So an evaluation has the same limits on either kind of instance.
    fn ready_instance(&self, deadline: &Deadline, now: Instant) -> Result<Ready, Fault> {
        deadline.check(now)?;
        may_fail("starting an instance", || {
            Fault::of_host(Cause::OutOfMemory, "a test made it fail")
        })?;
        if let Some(instance) = self.idle.as_ref().and_then(Pool::take) {
            return Ok(Ready {
                instance,
                since: now,
            });
        }
        Ok(Ready {
            instance: Box::new(self.origin.instance(deadline)?),
            since: deadline.now(),
        })
    }
}
