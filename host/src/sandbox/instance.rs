//! One running instance of a policy. Every call into it has limits on fuel, time and memory.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use serde_json::Value;
use wasmtime::Store;
use wasmtime::component::{self, WasmList};

use super::errors::{Crash, classify, out_of_fuel};
use super::guest::Guest;
use super::image::{self, Contents};
use super::template::Template;
use super::timer::Timer;
use super::{Budget, ConfigProblem, Limits, Refusal, Reply, bindings, reply, wit};
use crate::deadline::Deadline;
use crate::event::MAX_EVENT_BYTES;
use crate::fault::Fault;
use crate::verdict::Cause;
use crate::view::PolicyView;

/// The clock is read after each slice of this much fuel: about every tenth of a millisecond.
const FUEL_SLICE: u64 = 250_000;
/// The most that a guest may hand over at once: a replacement for the largest event, and the rest
/// of a verdict.
const MAX_RETURN_BYTES: usize = MAX_EVENT_BYTES + (1 << 20);
const MAX_HANDLES: usize = 4096;
const MAX_CONFIG_PROBLEMS: usize = 100;
/// An instance that has grown by more than this since it was configured is not reused.
const MAX_KEPT_GROWTH: usize = 16 << 20;

pub(super) struct Instance {
    store: Store<Guest>,
    instance: component::Instance,
    exports: bindings::Policy,
    /// How many bytes of memory it had once it was configured.
    configured_memory: usize,
}

impl Instance {
    /// Instantiates a component, which runs its start functions.
    pub(super) fn start(
        template: &Template,
        settings: &Arc<Value>,
        limits: Limits,
        budget: Budget,
        deadline: &Deadline,
    ) -> Result<Self, Crash> {
        let pre = &template.pre;
        let timer = Timer::new(budget.timeout, deadline);
        let guest = Guest::new(Arc::clone(settings), limits, timer);
        let mut store = Store::new(pre.engine(), guest);
        store.limiter(|guest| guest);
        store.set_hostcall_fuel(MAX_RETURN_BYTES);
        store.set_max_component_handles(MAX_HANDLES);
        store
            .fuel_async_yield_interval(Some(FUEL_SLICE))
            .map_err(|error| classify(&error, budget.fuel))?;
        let call = Call::prepare(&mut store, budget, deadline, deadline.now())?;
        let started = call.run(async {
            let instance = pre.instantiate_async(&mut store).await?;
            Ok((instance, template.indices.load(&mut store, &instance)?))
        });
        let (instance, exports) = started.map_err(|fault| Crash {
            fault,
            output: store.data_mut().take_output(),
        })?;
        Ok(Self {
            store,
            instance,
            exports,
            configured_memory: 0,
        })
    }

    pub(super) fn describe(
        &mut self,
        budget: Budget,
        deadline: &Deadline,
    ) -> Result<wit::Description, Fault> {
        let call = Call::prepare(&mut self.store, budget, deadline, deadline.now())?;
        let guard = self.exports.callward_policy_guard();
        call.run(guard.call_describe(&mut self.store))
    }

    /// Configures it, and returns the names of its rules.
    pub(super) fn configure(
        &mut self,
        config: &String,
        phases: &[wit::Phase],
        budget: Budget,
        deadline: &Deadline,
    ) -> Result<Vec<String>, Refusal> {
        let call = Call::prepare(&mut self.store, budget, deadline, deadline.now())?;
        let guard = self.exports.callward_policy_guard();
        let answer = call.run(guard.call_configure(&mut self.store, config, phases))?;

        self.note_configured(config.len());
        answer.map_err(|problems| {
            let first = problems.into_iter().take(MAX_CONFIG_PROBLEMS);
            Refusal::Problems(first.map(ConfigProblem::from).collect())
        })
    }

    /// Notes that it has its configuration, whether from `configure` or from its image.
    pub(super) fn note_configured(&mut self, config_bytes: usize) {
        let guest = self.store.data_mut();
        self.configured_memory = guest.memory;
        guest.config_bytes = config_bytes;
        // What it has printed so far belongs to no evaluation.
        guest.take_output();
    }

    pub(super) fn can_be_imaged(&self) -> bool {
        let guest = self.store.data();
        !guest.is_unique && guest.memory <= image::MAX_MEMORY_BYTES
    }

    /// The Wasm of an image of this instance, if one could stand in for it. Reading it spoils it.
    pub(super) fn into_image(mut self, budget: Budget) -> Option<Vec<u8>> {
        if !self.can_be_imaged() {
            return None;
        }
        let store = &mut self.store;
        let instance = self.instance;
        let read_word = instance.get_typed_func::<(u32,), (u64,)>(&mut *store, image::READ_WORD);
        let read_memory =
            instance.get_typed_func::<(), (WasmList<u8>,)>(&mut *store, image::READ_MEMORY);
        let (read_word, read_memory) = (read_word.ok()?, read_memory.ok()?);

        store.set_hostcall_fuel(image::MAX_MEMORY_BYTES);
        let deadline = Deadline::none();
        let call = Call::prepare(store, budget, &deadline, deadline.now()).ok()?;
        let mut words = Vec::new();
        let read = call.run(async {
            let (count,) = read_word.call_async(&mut *store, (0,)).await?;
            for index in 1..=u32::try_from(count)? {
                words.push(read_word.call_async(&mut *store, (index,)).await?.0);
            }
            read_memory.call_async(&mut *store, ()).await
        });
        let (memory,) = read.ok()?;
        let contents = Contents {
            words: &words,
            memory: memory.as_le_slice(&*store),
        };
        contents.to_image()
    }

    /// Has it judge an event. Its time is counted from `start`.
    pub(super) fn evaluate(
        &mut self,
        policy_view: PolicyView,
        budget: Budget,
        deadline: &Deadline,
        start: Instant,
    ) -> Result<Reply, Fault> {
        let call = Call::prepare(&mut self.store, budget, deadline, start)?;
        let view = Arc::clone(&policy_view.view);
        let agents: Vec<_> = view.turn.agents().iter().map(String::as_str).collect();
        let event = reply::wit_event(&view, &agents);

        self.store.data_mut().policy_view = Some(policy_view);
        let guard = self.exports.callward_policy_guard();
        let answer = call.run(guard.call_evaluate(&mut self.store, event));
        let guest = self.store.data_mut();
        guest.policy_view = None;
        let rules = std::mem::take(&mut guest.named_rules).rules;

        match answer {
            Ok(Ok(verdict)) => Reply::new(verdict, rules),
            Ok(Err(message)) => Err(Fault::policy_error(message)),
            // The message must count the fuel that was granted during the call.
            Err(fault) if fault.cause == Cause::OutOfFuel => {
                Err(out_of_fuel(self.fuel_budget(budget)))
            }
            Err(fault) => Err(fault),
        }
    }

    /// Adds what the policy has printed to a fault that it had at load.
    pub(super) fn explain(&mut self, fault: Fault) -> Fault {
        let output = self.take_output();
        Crash { fault, output }.explained()
    }

    /// Takes what the policy warned of while it was configured.
    pub(super) fn take_warnings(&mut self) -> Vec<ConfigProblem> {
        std::mem::take(&mut self.store.data_mut().warnings)
    }

    /// Takes what the policy logged or printed.
    pub(super) fn take_output(&mut self) -> String {
        self.store.data_mut().take_output()
    }

    /// Whether the last evaluation read the facts.
    pub(super) fn has_read_facts(&self) -> bool {
        self.store.data().has_read_facts
    }

    /// How much fuel the last evaluation could use: its budget, and what it was granted on top.
    pub(super) fn fuel_budget(&self, budget: Budget) -> u64 {
        budget.fuel.saturating_add(self.store.data().granted.fuel)
    }

    pub(super) fn fuel_left(&self) -> u64 {
        // This fails only on an engine that does not count fuel.
        self.store.get_fuel().unwrap_or(0)
    }

    /// Whether it has grown, since it was configured, by more than [`MAX_KEPT_GROWTH`] or by more
    /// than half of the room that it had.
    pub(super) fn has_grown_too_much(&self) -> bool {
        let guest = self.store.data();
        let growth = guest.memory - self.configured_memory;
        let room = guest.memory_limit.saturating_sub(self.configured_memory);
        growth > MAX_KEPT_GROWTH.min(room / 2)
    }
}

/// One call into a guest, for which the limits have been set.
struct Call {
    timer: Timer,
    fuel_budget: u64,
}

impl Call {
    fn prepare(
        store: &mut Store<Guest>,
        budget: Budget,
        deadline: &Deadline,
        start: Instant,
    ) -> Result<Self, Fault> {
        store
            .set_fuel(budget.fuel)
            .map_err(|error| classify(&error, budget.fuel))?;
        let guest = store.data_mut();
        guest.start_call(budget, deadline, start);
        Ok(Self {
            timer: guest.timer.clone(),
            fuel_budget: budget.fuel,
        })
    }

    /// Runs the call to its end on this thread.
    ///
    /// No host function waits, so the future is pending only when a slice of fuel is spent. It
    /// needs no waker: the clock is checked, and it is polled again at once.
    fn run<T>(self, future: impl Future<Output = wasmtime::Result<T>>) -> Result<T, Fault> {
        let mut future = pin!(future);
        let mut context = Context::from_waker(Waker::noop());
        loop {
            match future.as_mut().poll(&mut context) {
                Poll::Ready(Ok(value)) => return Ok(value),
                Poll::Ready(Err(error)) => return Err(classify(&error, self.fuel_budget)),
                Poll::Pending => self.timer.check()?,
            }
        }
    }
}
