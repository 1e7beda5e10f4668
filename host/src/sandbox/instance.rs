//! One running instance of a policy, and the limits that hold it.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use wasmtime::{ResourceLimiter, Store, Trap};

use super::limits::Grant;
use super::reply::NamedRules;
use super::{Budget, ConfigProblem, Description, Limits, Refusal, Reply, bindings, reply, wit};
use crate::deadline::Deadline;
use crate::event::MAX_EVENT_BYTES;
use crate::fault::{Fault, shorten};
use crate::state::Scope;
use crate::verdict::Cause;
use crate::view::PolicyView;

/// The clock is read after each slice of this much fuel: about every tenth of a millisecond.
const FUEL_SLICE: u64 = 250_000;
const MAX_OUTPUT_BYTES: usize = 16 << 10;
/// The most that a guest may hand over at once: a replacement for the largest event, and the rest of a verdict.
const MAX_RETURN_BYTES: usize = MAX_EVENT_BYTES + (1 << 20);
const MAX_HANDLES: usize = 4096;
/// An instance that has grown by more than this since it was configured is not reused.
const MAX_KEPT_GROWTH: usize = 16 << 20;

pub(super) struct Instance {
    store: Store<Guest>,
    exports: bindings::Policy,
    configured_memory: usize,
}

/// What the host's functions can reach of one instance.
pub(super) struct Guest {
    /// The event, during `evaluate`.
    pub(super) policy_view: Option<PolicyView>,
    pub(super) scope: Scope,
    pub(super) timer: Timer,
    /// How long the guest believes that it has slept, in nanoseconds.
    pub(super) slept: u64,
    /// How often it has read in this call.
    pub(super) reads: u32,
    pub(super) has_read_facts: bool,
    pub(super) limits: Limits,
    pub(super) config_bytes: usize,
    /// What reading the facts has added to this call's budget.
    pub(super) granted: Grant,
    pub(super) named_rules: NamedRules,
    pub(super) warnings: Vec<ConfigProblem>,
    output: Vec<u8>,
    memory: usize,
    memory_limit: usize,
}

/// The clock of one call.
#[derive(Clone)]
pub(super) struct Timer {
    start: Instant,
    timeout: Duration,
    /// Nanoseconds that do not count against the guest: those that the host spent on state and facts, or granted.
    host_time: Arc<AtomicU64>,
    decision: Deadline,
}

impl Timer {
    pub(super) fn check(&self) -> Result<(), Fault> {
        let now = self.decision.now();
        let own_time = (now - self.start)
            .saturating_sub(Duration::from_nanos(self.host_time.load(Ordering::Relaxed)));
        if own_time > self.timeout {
            return Err(Fault::new(
                Cause::Timeout,
                format!("it ran past its `timeout` of {:.0?}", self.timeout),
            ));
        }
        self.decision.check(now)
    }

    pub(super) fn set_host_time(&self, time: Duration) {
        self.host_time
            .store(time.as_nanos() as u64, Ordering::Relaxed);
    }
}

impl Instance {
    pub(super) fn start(
        pre: &bindings::PolicyPre<Guest>,
        scope: Scope,
        limits: Limits,
        budget: Budget,
        deadline: &Deadline,
    ) -> Result<Self, Fault> {
        let timer = Timer {
            start: deadline.now(),
            timeout: budget.timeout,
            host_time: Arc::default(),
            decision: deadline.clone(),
        };
        let guest = Guest {
            policy_view: None,
            scope,
            timer,
            slept: 0,
            reads: 0,
            has_read_facts: false,
            limits,
            config_bytes: 0,
            granted: Grant::default(),
            named_rules: NamedRules::default(),
            warnings: Vec::new(),
            output: Vec::new(),
            memory: 0,
            memory_limit: 0,
        };
        let mut store = Store::new(pre.engine(), guest);
        store.limiter(|guest| guest);
        store.set_hostcall_fuel(MAX_RETURN_BYTES);
        store.set_max_component_handles(MAX_HANDLES);
        store
            .fuel_async_yield_interval(Some(FUEL_SLICE))
            .map_err(|error| classify(&error, budget))?;
        let timer = arm(&mut store, budget, deadline, deadline.now())?;
        let exports = drive(pre.instantiate_async(&mut store), &timer, budget)?;
        Ok(Self {
            store,
            exports,
            configured_memory: 0,
        })
    }

    pub(super) fn describe(
        &mut self,
        budget: Budget,
        deadline: &Deadline,
    ) -> Result<Description, Fault> {
        let timer = arm(&mut self.store, budget, deadline, deadline.now())?;
        drive(
            self.exports
                .callward_policy_guard()
                .call_describe(&mut self.store),
            &timer,
            budget,
        )
        .map(Into::into)
    }

    pub(super) fn configure(
        &mut self,
        config: &String,
        phases: &[wit::Phase],
        budget: Budget,
        deadline: &Deadline,
    ) -> Result<Vec<String>, Refusal> {
        let timer =
            arm(&mut self.store, budget, deadline, deadline.now()).map_err(Refusal::Fault)?;
        let call =
            self.exports
                .callward_policy_guard()
                .call_configure(&mut self.store, config, phases);
        let answer = drive(call, &timer, budget).map_err(Refusal::Fault)?;
        self.configured_memory = self.store.data().memory;
        self.store.data_mut().config_bytes = config.len();
        self.take_output();
        answer.map_err(|problems| {
            Refusal::Problems(problems.into_iter().take(100).map(Into::into).collect())
        })
    }

    pub(super) fn evaluate(
        &mut self,
        policy_view: PolicyView,
        budget: Budget,
        deadline: &Deadline,
        now: Instant,
    ) -> Result<Reply, Fault> {
        let timer = arm(&mut self.store, budget, deadline, now)?;
        let view = Arc::clone(&policy_view.view);
        let agents: Vec<_> = view.turn.agents().iter().map(String::as_str).collect();
        let event = reply::core_of(&view, &agents);
        self.store.data_mut().policy_view = Some(policy_view);
        let answer = drive(
            self.exports
                .callward_policy_guard()
                .call_evaluate(&mut self.store, event),
            &timer,
            budget,
        );
        let guest = self.store.data_mut();
        guest.policy_view = None;
        let rules = std::mem::take(&mut guest.named_rules).rules;
        let granted = Budget {
            fuel: budget.fuel.saturating_add(guest.granted.fuel),
            ..budget
        };
        let verdict = answer.map_err(|fault| {
            if fault.cause == Cause::OutOfFuel {
                out_of_fuel(granted)
            } else {
                fault
            }
        })?;
        Ok(Reply {
            rules,
            ..verdict.map_err(Fault::policy_error)?.try_into()?
        })
    }

    /// What the policy warned of while it was configured.
    pub(super) fn take_warnings(&mut self) -> Vec<ConfigProblem> {
        std::mem::take(&mut self.store.data_mut().warnings)
    }

    /// In the last evaluation.
    pub(super) fn has_read_facts(&self) -> bool {
        self.store.data().has_read_facts
    }

    /// How much the last evaluation used, and how much it could have used.
    pub(super) fn fuel(&self, budget: Budget) -> (u64, u64) {
        let whole = budget.fuel.saturating_add(self.store.data().granted.fuel);
        (
            whole.saturating_sub(self.store.get_fuel().unwrap_or(0)),
            whole,
        )
    }

    pub(super) fn take_output(&mut self) -> String {
        let output = std::mem::take(&mut self.store.data_mut().output);
        String::from_utf8(output)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
    }

    pub(super) fn has_swollen(&self) -> bool {
        let guest = self.store.data();
        guest.memory - self.configured_memory
            > MAX_KEPT_GROWTH.min(guest.memory_limit.saturating_sub(self.configured_memory) / 2)
    }
}

/// Sets the limits of the next call.
fn arm(
    store: &mut Store<Guest>,
    budget: Budget,
    deadline: &Deadline,
    now: Instant,
) -> Result<Timer, Fault> {
    store
        .set_fuel(budget.fuel)
        .map_err(|error| classify(&error, budget))?;
    let guest = store.data_mut();
    (guest.memory_limit, guest.reads) = (budget.memory, 0);
    guest.has_read_facts = false;
    guest.granted = Grant::default();
    guest.named_rules = NamedRules::default();
    (guest.timer.start, guest.timer.timeout, guest.timer.decision) =
        (now, budget.timeout, deadline.clone());
    guest.timer.set_host_time(Duration::ZERO);
    Ok(guest.timer.clone())
}

/// Runs a call to its end on this thread. It pauses only when a slice of fuel is spent: no import waits.
fn drive<T>(
    call: impl Future<Output = wasmtime::Result<T>>,
    timer: &Timer,
    budget: Budget,
) -> Result<T, Fault> {
    let mut call = pin!(call);
    loop {
        match call.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(result) => return result.map_err(|error| classify(&error, budget)),
            Poll::Pending => timer.check()?,
        }
    }
}

/// The one place where wasmtime's errors get their cause.
fn classify(error: &wasmtime::Error, budget: Budget) -> Fault {
    if let Some(fault) = error.downcast_ref::<Fault>() {
        return fault.clone();
    }
    match error.downcast_ref::<Trap>() {
        Some(Trap::OutOfFuel) => out_of_fuel(budget),
        Some(trap) => Fault::new(Cause::Trap, format!("it crashed: {trap}")),
        None if error.is::<wasmtime::OutOfMemory>()
            || error.chain().any(is_refused_by_the_system) =>
        {
            Fault::of_host(Cause::OutOfMemory, "the host has no memory left for it")
        }
        None => Fault::policy_error(shorten(
            format!("it gave the host something malformed or too large: {error:#}"),
            400,
        )),
    }
}

fn out_of_fuel(budget: Budget) -> Fault {
    Fault::new(
        Cause::OutOfFuel,
        format!("it used all of its {} units of `fuel`", budget.fuel),
    )
}

fn is_refused_by_the_system(error: &(dyn std::error::Error + 'static)) -> bool {
    #[cfg(unix)]
    if error.downcast_ref() == Some(&rustix::io::Errno::NOMEM) {
        return true;
    }
    error
        .downcast_ref::<std::io::Error>()
        .is_some_and(|error| error.kind() == std::io::ErrorKind::OutOfMemory)
}

impl Guest {
    pub(super) fn write(&mut self, bytes: &[u8]) {
        self.output
            .extend(bytes.iter().take(MAX_OUTPUT_BYTES - self.output.len()));
    }

    /// Refusing with a trap, and not with -1, leaves the guest no way to carry on and allow.
    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        let total = self.memory.saturating_add(bytes);
        if total > self.memory_limit {
            let message = format!(
                "it needed more than its `memory` of {}",
                ByteSize(self.memory_limit as u64)
            );
            return Err(Fault::new(Cause::OutOfMemory, message).into());
        }
        self.memory = total;
        Ok(true)
    }
}

/// Counts all of an instance's memories and tables together.
impl ResourceLimiter for Guest {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current))
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(
            desired
                .saturating_sub(current)
                .saturating_mul(size_of::<usize>()),
        )
    }

    fn memory_grow_failed(&mut self, _: wasmtime::Error) -> wasmtime::Result<()> {
        Err(Fault::new(Cause::OutOfMemory, "its memory or a table could not grow").into())
    }

    fn table_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        self.memory_grow_failed(error)
    }

    fn instances(&self) -> usize {
        256
    }

    fn tables(&self) -> usize {
        64
    }

    fn memories(&self) -> usize {
        8
    }
}
