//! A WASI 0.2 with no authority, so that components from stock toolchains load.
//!
//! There are no files, sockets, variables or arguments. The clock shows the event's time, a sleep
//! returns at once, and output goes to the policy's capped log. Nothing here can wait.
//!
//! The few functions with something to do are in [`functions`]. Every other one is a [`stub`].

mod functions;
mod stub;

use wasmtime::Result;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, Linker, LinkerInstance, Resource, ResourceType};

use super::guest::Guest;

const PACKAGES: [&str; 7] = [
    "cli",
    "clocks",
    "filesystem",
    "http",
    "io",
    "random",
    "sockets",
];

/// The type of every WASI resource. None of them stands for anything.
struct Nothing;
type Handle = Resource<Nothing>;

fn new_handle(guest: &mut Guest) -> Handle {
    guest.is_unique = true;
    Handle::new_own(0)
}

/// Whether an import, such as `wasi:io/poll@0.2.3`, is an interface of WASI 0.2.
pub(super) fn offers(import: &str) -> bool {
    if let Some(name) = import.strip_prefix("wasi:")
        && let Some((package, _)) = name.split_once('/')
        && let Some((_, version)) = name.split_once('@')
    {
        return PACKAGES.contains(&package) && version.starts_with("0.2.");
    }
    false
}

/// Defines what this component imports of WASI, in the version that it asks for.
pub(super) fn add(linker: &mut Linker<Guest>, component: &Component) -> Result<()> {
    let engine = component.engine();
    for (import, item) in component.component_type().imports(engine) {
        if !offers(import) {
            continue;
        }
        let ComponentItem::ComponentInstance(items) = item.ty else {
            continue;
        };
        let interface = match import.split_once('@') {
            Some((interface, _version)) => interface,
            None => import,
        };
        let mut instance = linker.instance(import)?;
        for (name, item) in items.exports(engine) {
            match item.ty {
                ComponentItem::Resource(_) => {
                    instance.resource(name, ResourceType::host::<Nothing>(), |_, _| Ok(()))?;
                }
                ComponentItem::ComponentFunc(_) => define(&mut instance, interface, name)?,
                _ => {}
            }
        }
    }
    Ok(())
}

fn define(linker: &mut LinkerInstance<Guest>, interface: &str, name: &str) -> Result<()> {
    const WALL_CLOCK: &str = "wasi:clocks/wall-clock";
    const MONOTONIC: &str = "wasi:clocks/monotonic-clock";
    const POLL: &str = "wasi:io/poll";
    const STREAMS: &str = "wasi:io/streams";

    match (interface, name) {
        (WALL_CLOCK, "now") => linker.func_wrap(name, functions::wall_clock_now),
        (WALL_CLOCK, "resolution") => linker.func_wrap(name, functions::wall_clock_resolution),
        (MONOTONIC, "now") => linker.func_wrap(name, functions::monotonic_now),
        (MONOTONIC, "resolution") => linker.func_wrap(name, functions::monotonic_resolution),
        (MONOTONIC, "subscribe-duration") => linker.func_wrap(name, functions::sleep_for),
        (MONOTONIC, "subscribe-instant") => linker.func_wrap(name, functions::sleep_until),
        (POLL, "poll") => linker.func_wrap(name, functions::poll),
        (POLL, "[method]pollable.ready") => linker.func_wrap(name, functions::ready),
        (STREAMS, "[method]output-stream.check-write") => {
            linker.func_wrap(name, functions::check_write)
        }
        (STREAMS, "[method]output-stream.write")
        | (STREAMS, "[method]output-stream.blocking-write-and-flush") => {
            linker.func_wrap(name, functions::write)
        }
        (STREAMS, "[method]output-stream.flush" | "[method]output-stream.blocking-flush") => {
            linker.func_wrap(name, functions::flush)
        }
        (_, "get-random-bytes" | "get-insecure-random-bytes") => {
            linker.func_wrap(name, functions::random_bytes)
        }
        (_, "get-random-u64" | "get-insecure-random-u64") => {
            linker.func_wrap(name, functions::random_u64)
        }
        (_, "insecure-seed") => linker.func_wrap(name, functions::random_seed),
        _ => stub::define(linker, interface, name),
    }
}
