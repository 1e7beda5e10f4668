//! How much fuel, time and memory a policy gets.

use std::time::Duration;

// The defaults suit a Python or JavaScript interpreter, and CEL reading all of the largest event.
// JavaScript is the costliest: a regex over a payload takes it about 2,800 fuel a byte.
const FUEL: u64 = 250_000_000;
const FUEL_PER_BYTE: u64 = 4_000;
const TIMEOUT: Duration = Duration::from_secs(1);
const TIMEOUT_PER_BYTE: Duration = Duration::from_micros(1);
const MEMORY: usize = 128 << 20;
const MEMORY_PER_BYTE: usize = 48;

/// The default allowance starts past this size, so that `fuel` alone means what it says for a small event.
const SMALL_EVENT: u64 = 1024;

/// For each byte of configuration, once and for each fact: a list of rules is tried on every command and path.
const FUEL_PER_CONFIG_BYTE: u64 = 4_000;
/// The time that comes with such fuel. A slow machine burns about a billion units in a second.
const NANOS_PER_FUEL: u64 = 1;

const LOAD_FUEL: u64 = 2_000_000_000;
const LOAD_FUEL_PER_BYTE: u64 = 50_000;
const LOAD_TIMEOUT: Duration = Duration::from_secs(30);

/// What the operator set. What is not set grows with the event.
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
    pub(crate) memory: usize,
}

/// What is added to a budget.
#[derive(Clone, Copy, Default)]
pub(super) struct Grant {
    pub(super) fuel: u64,
    pub(super) time: Duration,
}

impl Limits {
    /// For one evaluation. Where the operator has set `fuel` or `timeout`, the configuration adds nothing to it.
    pub(super) fn for_evaluation(&self, event_bytes: usize, config_bytes: usize) -> Budget {
        let budget = self.for_event(event_bytes);
        let grant = self.grant(FUEL_PER_CONFIG_BYTE * past_small(config_bytes));
        Budget {
            fuel: budget.fuel.saturating_add(grant.fuel),
            timeout: budget.timeout + grant.time,
            ..budget
        }
    }

    /// What a policy gets on top of that, once it has read the facts.
    pub(super) fn for_facts(&self, count: usize, bytes: usize, config_bytes: usize) -> Grant {
        let for_rules =
            (FUEL_PER_CONFIG_BYTE * past_small(config_bytes)).saturating_mul(count as u64);
        self.grant(for_rules.saturating_add(FUEL_PER_BYTE * past_small(bytes)))
    }

    fn grant(&self, fuel: u64) -> Grant {
        let fuel = if self.fuel.is_none() { fuel } else { 0 };
        let time = if self.timeout.is_none() {
            Duration::from_nanos(fuel.saturating_mul(NANOS_PER_FUEL))
        } else {
            Duration::ZERO
        };
        Grant { fuel, time }
    }

    pub(crate) fn for_event(&self, bytes: usize) -> Budget {
        let allowance = match self.fuel_per_byte {
            Some(rate) => rate.saturating_mul(bytes as u64),
            None => FUEL_PER_BYTE * past_small(bytes),
        };
        Budget {
            fuel: self.fuel.unwrap_or(FUEL).saturating_add(allowance),
            timeout: self
                .timeout
                .unwrap_or(TIMEOUT + TIMEOUT_PER_BYTE * bytes as u32),
            memory: self
                .memory
                .unwrap_or(MEMORY.saturating_add(MEMORY_PER_BYTE.saturating_mul(bytes))),
        }
    }

    pub(crate) fn for_loading(&self, config_bytes: usize) -> Budget {
        let fuel = LOAD_FUEL + LOAD_FUEL_PER_BYTE * config_bytes as u64;
        Budget {
            fuel,
            timeout: LOAD_TIMEOUT,
            memory: self.for_event(config_bytes).memory,
        }
    }
}

fn past_small(bytes: usize) -> u64 {
    (bytes as u64).saturating_sub(SMALL_EVENT)
}
