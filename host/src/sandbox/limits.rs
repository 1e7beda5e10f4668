//! How much fuel, time and memory a policy gets.

use std::time::Duration;

// The defaults suit a Python or JavaScript interpreter, and CEL reading all of the largest event.
// JavaScript is the costliest: a regex over a payload takes it about 2,800 fuel a byte.
const DEFAULT_FUEL: u64 = 250_000_000;
const FUEL_PER_BYTE: u64 = 4_000;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(1);
const TIMEOUT_PER_BYTE: Duration = Duration::from_micros(1);
const DEFAULT_MEMORY: usize = 128 << 20;
const MEMORY_PER_BYTE: usize = 48;

/// By default only the bytes past this size add fuel, so that for a small event the `fuel` setting
/// is the exact limit.
const SMALL_INPUT_BYTES: u64 = 1024;

/// Fuel for each byte of configuration. It is given once for the evaluation and again for each
/// fact, because a list of rules is tried on every command and path.
const FUEL_PER_CONFIG_BYTE: u64 = 4_000;
/// The time that comes with granted fuel. A slow machine burns about a billion units in a second.
const NANOS_PER_FUEL: u64 = 1;

const LOAD_FUEL: u64 = 2_000_000_000;
const LOAD_FUEL_PER_BYTE: u64 = 50_000;
const LOAD_TIMEOUT: Duration = Duration::from_secs(30);

/// The limits that the operator set. One that is `None` has a default that grows with the event.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Limits {
    pub(crate) fuel: Option<u64>,
    pub(crate) fuel_per_byte: Option<u64>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) memory: Option<usize>,
}

/// The limits of one call.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    pub(crate) fuel: u64,
    pub(crate) timeout: Duration,
    /// In bytes.
    pub(crate) memory: usize,
}

/// An addition to a budget, for work that the size of the event does not account for.
#[derive(Clone, Copy, Default)]
pub(super) struct Grant {
    pub(super) fuel: u64,
    pub(super) time: Duration,
}

impl Limits {
    /// The budget of one evaluation.
    pub(super) fn for_evaluation(&self, event_bytes: usize, config_bytes: usize) -> Budget {
        let budget = self.for_event(event_bytes);
        let grant = self.grant(fuel_for_config(config_bytes));
        Budget {
            fuel: budget.fuel.saturating_add(grant.fuel),
            timeout: budget.timeout + grant.time,
            // An instance holds its configuration, which data files can make large.
            memory: self
                .memory_for(event_bytes.saturating_add(bytes_past_small(config_bytes) as usize)),
        }
    }

    /// What an evaluation gets on top of its budget, once it has read the facts.
    pub(super) fn for_facts(&self, count: usize, bytes: usize, config_bytes: usize) -> Grant {
        let for_rules = fuel_for_config(config_bytes).saturating_mul(count as u64);
        let for_reading = FUEL_PER_BYTE * bytes_past_small(bytes);
        self.grant(for_rules.saturating_add(for_reading))
    }

    /// The budget of starting, describing or configuring. Of the operator's limits, only that on
    /// memory applies.
    pub(super) fn for_loading(&self, config_bytes: usize) -> Budget {
        Budget {
            fuel: LOAD_FUEL + LOAD_FUEL_PER_BYTE * config_bytes as u64,
            timeout: LOAD_TIMEOUT,
            memory: self.memory_for(config_bytes),
        }
    }

    /// Grants fuel, and the time to burn it. If the operator has set `fuel`, neither is granted. If
    /// the operator has set `timeout`, no time is.
    fn grant(&self, fuel: u64) -> Grant {
        if self.fuel.is_some() {
            return Grant::default();
        }
        let time = match self.timeout {
            Some(_) => Duration::ZERO,
            None => Duration::from_nanos(fuel.saturating_mul(NANOS_PER_FUEL)),
        };
        Grant { fuel, time }
    }

    fn for_event(&self, bytes: usize) -> Budget {
        let base_fuel = self.fuel.unwrap_or(DEFAULT_FUEL);
        let fuel_for_size = match self.fuel_per_byte {
            Some(rate) => rate.saturating_mul(bytes as u64),
            None => FUEL_PER_BYTE * bytes_past_small(bytes),
        };
        let default_timeout = DEFAULT_TIMEOUT + TIMEOUT_PER_BYTE * bytes as u32;
        Budget {
            fuel: base_fuel.saturating_add(fuel_for_size),
            timeout: self.timeout.unwrap_or(default_timeout),
            memory: self.memory_for(bytes),
        }
    }

    fn memory_for(&self, bytes: usize) -> usize {
        let default = DEFAULT_MEMORY.saturating_add(MEMORY_PER_BYTE.saturating_mul(bytes));
        self.memory.unwrap_or(default)
    }
}

fn fuel_for_config(config_bytes: usize) -> u64 {
    FUEL_PER_CONFIG_BYTE * bytes_past_small(config_bytes)
}

fn bytes_past_small(bytes: usize) -> u64 {
    (bytes as u64).saturating_sub(SMALL_INPUT_BYTES)
}
