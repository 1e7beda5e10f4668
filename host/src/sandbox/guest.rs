//! What the host keeps for one instance, and the limit on that instance's memory.

use std::sync::Arc;
use std::time::Instant;

use bytesize::ByteSize;
use serde_json::Value;
use wasmtime::{ResourceLimiter, StoreContextMut};

use super::limits::Grant;
use super::reply::NamedRules;
use super::timer::Timer;
use super::{Budget, ConfigProblem, Limits};
use crate::deadline::Deadline;
use crate::fault::Fault;
use crate::verdict::Cause;
use crate::view::PolicyView;

/// What a guest logs or prints past this, in one call, is dropped.
const MAX_OUTPUT_BYTES: usize = 16 << 10;

// How many core instances, tables and memories one component may be made of.
const MAX_CORE_INSTANCES: usize = 256;
const MAX_TABLES: usize = 64;
const MAX_MEMORIES: usize = 8;

/// The first parameter of every host function.
pub(super) type Caller<'a> = StoreContextMut<'a, Guest>;

/// The data of an instance's store. It is all that the host's functions can reach.
pub(super) struct Guest {
    /// The event. It is `Some` only during `evaluate`.
    pub(super) policy_view: Option<PolicyView>,
    /// What it reads under `/settings`.
    pub(super) settings: Arc<Value>,
    pub(super) limits: Limits,
    pub(super) config_bytes: usize,
    /// What it warned of while it was configured.
    pub(super) warnings: Vec<ConfigProblem>,
    /// How long it believes that it has slept.
    pub(super) slept_nanos: u64,
    /// Whether it has been given a handle or random bytes. An image would lose the former, and
    /// would give every instance the same of the latter.
    pub(super) is_unique: bool,
    /// The bytes of all its memories and tables.
    pub(super) memory: usize,
    output: Vec<u8>,

    // The rest is set afresh for each call, by `start_call`.
    pub(super) memory_limit: usize,
    pub(super) timer: Timer,
    /// How many values it has looked up.
    pub(super) reads: u32,
    pub(super) has_read_facts: bool,
    /// What reading the facts has added to its budget.
    pub(super) granted: Grant,
    pub(super) named_rules: NamedRules,
}

impl Guest {
    pub(super) fn new(settings: Arc<Value>, limits: Limits, timer: Timer) -> Self {
        Self {
            policy_view: None,
            settings,
            limits,
            config_bytes: 0,
            warnings: Vec::new(),
            slept_nanos: 0,
            is_unique: false,
            memory: 0,
            output: Vec::new(),
            memory_limit: 0,
            timer,
            reads: 0,
            has_read_facts: false,
            granted: Grant::default(),
            named_rules: NamedRules::default(),
        }
    }

    /// Sets the limits on memory and time, and forgets what the last call read and was granted.
    pub(super) fn start_call(&mut self, budget: Budget, deadline: &Deadline, now: Instant) {
        self.memory_limit = budget.memory;
        self.timer.restart(now, budget.timeout, deadline);
        self.reads = 0;
        self.has_read_facts = false;
        self.granted = Grant::default();
        self.named_rules = NamedRules::default();
    }

    /// Adds to its output, as far as there is room.
    pub(super) fn write(&mut self, bytes: &[u8]) {
        let room = MAX_OUTPUT_BYTES - self.output.len();
        self.output.extend(bytes.iter().take(room));
    }

    pub(super) fn take_output(&mut self) -> String {
        let output = std::mem::take(&mut self.output);
        String::from_utf8_lossy(&output).into_owned()
    }

    /// Counts more memory, or fails if that passes the limit.
    ///
    /// It never returns `Ok(false)`. The guest would see that as -1, and could carry on and allow.
    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        let total = self.memory.saturating_add(bytes);
        if total > self.memory_limit {
            let limit = ByteSize(self.memory_limit as u64);
            let message = format!("it needed more than its `memory` of {limit}");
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
        _maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current))
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        _maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        // Each element is a pointer.
        let elements = desired.saturating_sub(current);
        self.grow(elements.saturating_mul(size_of::<usize>()))
    }

    fn memory_grow_failed(&mut self, _: wasmtime::Error) -> wasmtime::Result<()> {
        Err(Fault::new(Cause::OutOfMemory, "its memory or a table could not grow").into())
    }

    fn table_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        self.memory_grow_failed(error)
    }

    fn instances(&self) -> usize {
        MAX_CORE_INSTANCES
    }

    fn tables(&self) -> usize {
        MAX_TABLES
    }

    fn memories(&self) -> usize {
        MAX_MEMORIES
    }
}
