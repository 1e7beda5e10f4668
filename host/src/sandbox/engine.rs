//! The wasmtime engines of this process. They run the same code, and differ in where its memory comes from.

use std::sync::LazyLock;

use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig};

/// Guests run on stacks of their own, so a caller's small stack cannot overflow.
const GUEST_STACK: usize = 1 << 20;
/// Room on top of that for the host's functions, the shell parser among them.
const HOST_STACK: usize = 3 << 20;

pub(super) fn engine() -> Result<&'static Engine, String> {
    static ENGINE: LazyLock<Result<Engine, String>> = LazyLock::new(|| {
        Engine::new(&config())
            .map_err(|error| format!("WebAssembly cannot run on this machine: {error:#}"))
    });
    ENGINE.as_ref().map_err(Clone::clone)
}

/// Keeps its memories mapped between instances, which makes a fresh one several times quicker.
///
/// It only saves time. What does not fit, or comes while the pool is full, runs on the other engine.
pub(super) fn pooling() -> Option<&'static Engine> {
    static ENGINE: LazyLock<Option<Engine>> = LazyLock::new(|| {
        let slots = std::thread::available_parallelism()
            .map_or(1, usize::from)
            .saturating_mul(2)
            .min(64) as u32;
        let mut pool = PoolingAllocationConfig::new();
        pool.total_memories(slots)
            .total_stacks(slots)
            .total_tables(slots * 4)
            .table_elements(1 << 20);
        pool.max_tables_per_module(4).pagemap_scan(Enabled::Auto);
        pool.linear_memory_keep_resident(4 << 20)
            .table_keep_resident(256 << 10);
        (!address_space_is_limited())
            .then(|| Engine::new(config().allocation_strategy(pool)).ok())?
    });
    ENGINE.as_ref()
}

fn config() -> Config {
    let mut config = Config::new();
    // There are no epochs. A guest yields after each slice of fuel and the caller looks at the
    // clock, which needs no ticking thread and so works after `fork`.
    config
        .consume_fuel(true)
        .max_wasm_stack(GUEST_STACK)
        .async_stack_size(GUEST_STACK + HOST_STACK);
    // The same event must get the same verdict on every machine.
    config
        .cranelift_nan_canonicalization(true)
        .wasm_relaxed_simd(false);
    config
        .wasm_memory64(false)
        .wasm_backtrace_max_frames(None)
        .generate_address_map(false);
    // Mach ports do not survive `fork`.
    config.macos_use_mach_ports(false);
    if cfg!(target_os = "linux") {
        config.native_unwind_info(false);
    }
    if address_space_is_limited() {
        // Check bounds in code, in place of reserving 4 GiB for each memory.
        config
            .memory_reservation(0)
            .memory_guard_size(64 << 10)
            .memory_reservation_for_growth(8 << 20);
    }
    config
}

fn address_space_is_limited() -> bool {
    #[cfg(target_os = "linux")]
    return rustix::process::getrlimit(rustix::process::Resource::As)
        .current
        .is_some();
    #[cfg(not(target_os = "linux"))]
    false
}
