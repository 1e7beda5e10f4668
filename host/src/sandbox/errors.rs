//! The ways in which a component fails: when it is compiled, configured or called.

use std::error::Error;
use std::io;

use wasmtime::Trap;

use super::ConfigProblem;
use crate::fault::{Fault, shorten};
use crate::verdict::Cause;

/// These messages can quote names from the component, which may be of any length.
const MAX_UNUSABLE_MESSAGE_BYTES: usize = 600;
const MAX_MALFORMED_MESSAGE_BYTES: usize = 400;

pub(super) const BUILD_HELP: &str =
    "start from `callward new NAME --lang LANG`, and build with `callward build`";
pub(super) const COPY_AGAIN_HELP: &str = "if it was being copied, copy it again";

/// Why a file cannot be a policy.
pub(crate) struct Unusable {
    pub(crate) message: String,
    pub(crate) help: String,
}

impl Unusable {
    pub(super) fn new(message: impl Into<String>, help: &str) -> Self {
        Self {
            message: shorten(message.into(), MAX_UNUSABLE_MESSAGE_BYTES),
            help: help.to_owned(),
        }
    }
}

/// Why a component did not take its configuration.
pub(crate) enum Refusal {
    Problems(Vec<ConfigProblem>),
    Fault(Fault),
}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

/// A fault before any evaluation, and what the guest had printed by then.
pub(super) struct Crash {
    pub(super) fault: Fault,
    pub(super) output: String,
}

impl Crash {
    /// The fault, with the output added on the same line. A runtime that gives up says why there.
    pub(super) fn explained(self) -> Fault {
        let Self { mut fault, output } = self;
        let lines = output.lines().map(str::trim);
        let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
        if !lines.is_empty() {
            fault.message += &format!(". It printed: {}", lines.join(" | "));
        }
        fault
    }
}

impl From<Fault> for Crash {
    fn from(fault: Fault) -> Self {
        Self {
            fault,
            output: String::new(),
        }
    }
}

/// Turns the error of a call into a fault. This is the one place where wasmtime's errors get their
/// cause.
pub(super) fn classify(error: &wasmtime::Error, fuel_budget: u64) -> Fault {
    // The host's own functions and limits stop a guest with a fault.
    if let Some(fault) = error.downcast_ref::<Fault>() {
        return fault.clone();
    }
    match error.downcast_ref::<Trap>() {
        Some(Trap::OutOfFuel) => out_of_fuel(fuel_budget),
        Some(trap) => Fault::new(Cause::Trap, format!("it crashed: {trap}")),
        None if is_host_out_of_memory(error) => {
            Fault::of_host(Cause::OutOfMemory, "the host has no memory left for it")
        }
        None => {
            let message = format!("it gave the host something malformed or too large: {error:#}");
            Fault::policy_error(shorten(message, MAX_MALFORMED_MESSAGE_BYTES))
        }
    }
}

pub(super) fn out_of_fuel(fuel_budget: u64) -> Fault {
    let message = format!("it used all of its {fuel_budget} units of `fuel`");
    Fault::new(Cause::OutOfFuel, message)
}

fn is_host_out_of_memory(error: &wasmtime::Error) -> bool {
    error.is::<wasmtime::OutOfMemory>() || error.chain().any(is_system_out_of_memory)
}

fn is_system_out_of_memory(error: &(dyn Error + 'static)) -> bool {
    #[cfg(unix)]
    if error.downcast_ref() == Some(&rustix::io::Errno::NOMEM) {
        return true;
    }
    error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::OutOfMemory)
}
