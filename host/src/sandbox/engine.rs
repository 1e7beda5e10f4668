//! The wasmtime engines of this process. They have the same limits and give the same results, and
//! differ only in how they compile, and in where an instance's memory comes from.

use std::sync::LazyLock;

use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, Strategy};

/// Guests run on stacks of their own, so a caller's small stack cannot overflow.
const GUEST_STACK_BYTES: usize = 1 << 20;
/// Room on top of that for the host's functions, the shell parser among them.
const HOST_STACK_BYTES: usize = 3 << 20;

// The size of the pooling engine. A slot holds one instance.
const SLOTS_PER_CORE: usize = 2;
const MAX_SLOTS: usize = 64;
const TABLES_PER_SLOT: u32 = 4;
const MAX_TABLE_ELEMENTS: usize = 1 << 20;
// How much of a slot's memory and of each table is cleared in place, and not given back to the
// system, when an instance is dropped.
const RESIDENT_MEMORY_BYTES: usize = 4 << 20;
const RESIDENT_TABLE_BYTES: usize = 256 << 10;

// What is reserved around each memory, if the process has a limit on its address space.
const SMALL_GUARD_BYTES: u64 = 64 << 10;
const SMALL_GROWTH_RESERVE_BYTES: u64 = 8 << 20;

/// The ordinary engine, which maps memory anew for each instance.
pub(super) fn engine() -> Result<&'static Engine, String> {
    static ENGINE: LazyLock<Result<Engine, String>> = LazyLock::new(|| {
        Engine::new(&config())
            .map_err(|error| format!("WebAssembly cannot run on this machine: {error:#}"))
    });
    ENGINE.as_ref().map_err(Clone::clone)
}

/// The engine that compiles in one pass, with no optimising. Not every processor has it.
///
/// It is given only the built-ins, since its compiler is younger than the ordinary one.
pub(super) fn unoptimized() -> Option<&'static Engine> {
    static ENGINE: LazyLock<Option<Engine>> =
        LazyLock::new(|| Engine::new(config().strategy(Strategy::Winch)).ok());
    ENGINE.as_ref()
}

/// The engine that keeps its memories mapped, which makes a fresh instance several times quicker.
///
/// It only saves time. What does not fit, or comes while it is full, runs on the ordinary engine.
pub(super) fn pooling() -> Option<&'static Engine> {
    static ENGINE: LazyLock<Option<Engine>> = LazyLock::new(|| {
        if address_space_is_limited() {
            return None;
        }
        Engine::new(config().allocation_strategy(pool_config())).ok()
    });
    ENGINE.as_ref()
}

fn pool_config() -> PoolingAllocationConfig {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let slots = cores.saturating_mul(SLOTS_PER_CORE).min(MAX_SLOTS) as u32;
    let mut pool = PoolingAllocationConfig::new();
    pool.total_memories(slots)
        .total_stacks(slots)
        .total_tables(slots * TABLES_PER_SLOT)
        .table_elements(MAX_TABLE_ELEMENTS)
        .max_tables_per_module(TABLES_PER_SLOT)
        .pagemap_scan(Enabled::Auto)
        .linear_memory_keep_resident(RESIDENT_MEMORY_BYTES)
        .table_keep_resident(RESIDENT_TABLE_BYTES);
    pool
}

fn config() -> Config {
    let mut config = Config::new();
    // Epochs are not used. A guest yields after each slice of fuel and the caller checks the
    // clock, which needs no ticking thread and so works after `fork`.
    config
        .consume_fuel(true)
        .max_wasm_stack(GUEST_STACK_BYTES)
        .async_stack_size(GUEST_STACK_BYTES + HOST_STACK_BYTES);
    // The same event must get the same verdict on every machine.
    config
        .cranelift_nan_canonicalization(true)
        .wasm_relaxed_simd(false);
    config.wasm_memory64(false);
    // A fault carries no backtrace, so the tables for one are left out of the compiled code.
    config
        .wasm_backtrace_max_frames(None)
        .generate_address_map(false);
    if cfg!(target_os = "linux") {
        config.native_unwind_info(false);
    }
    // Mach ports do not survive `fork`.
    config.macos_use_mach_ports(false);
    if address_space_is_limited() {
        // Check bounds in code, instead of reserving 4 GiB for each memory.
        config
            .memory_reservation(0)
            .memory_guard_size(SMALL_GUARD_BYTES)
            .memory_reservation_for_growth(SMALL_GROWTH_RESERVE_BYTES);
    }
    config
}

/// Whether the process runs under `ulimit -v`.
#[cfg(target_os = "linux")]
fn address_space_is_limited() -> bool {
    use rustix::process::{Resource, getrlimit};
    getrlimit(Resource::As).current.is_some()
}

#[cfg(not(target_os = "linux"))]
fn address_space_is_limited() -> bool {
    false
}
