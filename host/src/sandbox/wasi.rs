//! A WASI 0.2 with no authority, so that components from stock toolchains load.
//!
//! There are no files, sockets, variables or arguments. The clock shows the event's time, a sleep
//! returns at once, and output goes to the policy's capped log. Nothing here can wait.
//!
//! The few functions with something to do are written out. Every other one is given the emptiest
//! answer that its type allows: an error, none or an empty list.

use std::time::Duration;

use wasmtime::component::types::{ComponentItem, Type};
use wasmtime::component::{
    Component, ComponentType, Linker, LinkerInstance, Lower, Resource, ResourceType, Val, WasmList,
};

use super::imports::Caller;
use super::instance::Guest;
use crate::fault::Fault;
use crate::verdict::Cause;

const PACKAGES: [&str; 7] = [
    "cli",
    "clocks",
    "filesystem",
    "http",
    "io",
    "random",
    "sockets",
];
const MAX_RANDOM_BYTES: u64 = 1 << 16;

/// Every WASI resource. None of them stands for anything.
struct Nothing;
type Handle = Resource<Nothing>;

#[derive(ComponentType, Lower)]
#[component(record)]
struct Datetime {
    seconds: u64,
    nanoseconds: u32,
}

#[derive(ComponentType, Lower)]
#[component(variant)]
#[allow(dead_code, reason = "the type must be whole to link")]
enum StreamError {
    #[component(name = "last-operation-failed")]
    Failed(Handle),
    #[component(name = "closed")]
    Closed,
}

pub(super) fn offers(import: &str) -> bool {
    let name = import
        .strip_prefix("wasi:")
        .and_then(|name| Some((name.split_once('/')?.0, name.split_once('@')?.1)));
    name.is_some_and(|(package, version)| {
        PACKAGES.contains(&package) && version.starts_with("0.2.")
    })
}

/// Defines what this component imports of WASI, in the version that it asks for.
pub(super) fn add(linker: &mut Linker<Guest>, component: &Component) -> wasmtime::Result<()> {
    let engine = component.engine();
    for (import, item) in component
        .component_type()
        .imports(engine)
        .filter(|(import, _)| offers(import))
    {
        let ComponentItem::ComponentInstance(items) = item.ty else {
            continue;
        };
        let interface = import
            .split_once('@')
            .map_or(import, |(interface, _)| interface);
        let mut instance = linker.instance(import)?;
        for (name, item) in items.exports(engine) {
            match item.ty {
                ComponentItem::Resource(_) => {
                    instance.resource(name, ResourceType::host::<Nothing>(), |_, _| Ok(()))?
                }
                ComponentItem::ComponentFunc(_) => define(&mut instance, interface, name)?,
                _ => {}
            }
        }
    }
    Ok(())
}

fn define(linker: &mut LinkerInstance<Guest>, interface: &str, name: &str) -> wasmtime::Result<()> {
    match (interface, name) {
        ("wasi:clocks/wall-clock", "now") => linker.func_wrap(name, |caller: Caller, ()| {
            let now = Duration::from_nanos(now(caller.data()));
            Ok((Datetime {
                seconds: now.as_secs(),
                nanoseconds: now.subsec_nanos(),
            },))
        }),
        ("wasi:clocks/wall-clock", "resolution") => linker.func_wrap(name, |_: Caller, ()| {
            Ok((Datetime {
                seconds: 0,
                nanoseconds: 1_000_000,
            },))
        }),
        ("wasi:clocks/monotonic-clock", "now") => linker.func_wrap(name, |caller: Caller, ()| {
            Ok((now(caller.data()).saturating_add(caller.data().slept),))
        }),
        ("wasi:clocks/monotonic-clock", "resolution") => {
            linker.func_wrap(name, |_: Caller, ()| Ok((1_000_000_u64,)))
        }
        // The monotonic clock jumps, so that a loop that waits for it comes to an end.
        ("wasi:clocks/monotonic-clock", "subscribe-duration" | "subscribe-instant") => {
            let is_instant = name == "subscribe-instant";
            linker.func_wrap(name, move |mut caller: Caller, (when,): (u64,)| {
                let guest = caller.data_mut();
                guest.slept = if is_instant {
                    when.saturating_sub(now(guest)).max(guest.slept)
                } else {
                    guest.slept.saturating_add(when)
                };
                Ok((Handle::new_own(0),))
            })
        }
        ("wasi:io/poll", "poll") => {
            linker.func_wrap(name, |caller: Caller, (all,): (Vec<Handle>,)| {
                caller.data().timer.check()?;
                Ok(((0..all.len() as u32).collect::<Vec<_>>(),))
            })
        }
        ("wasi:io/poll", "[method]pollable.ready") => {
            linker.func_wrap(name, |_: Caller, (_,): (Handle,)| Ok((true,)))
        }
        ("wasi:io/streams", "[method]output-stream.check-write") => linker
            .func_wrap(name, |_: Caller, (_,): (Handle,)| {
                Ok((Ok::<u64, StreamError>(1 << 16),))
            }),
        (
            "wasi:io/streams",
            "[method]output-stream.write" | "[method]output-stream.blocking-write-and-flush",
        ) => linker.func_wrap(
            name,
            |mut caller: Caller, (_, bytes): (Handle, WasmList<u8>)| {
                let bytes: Vec<_> = bytes
                    .as_le_slice(&caller)
                    .iter()
                    .take(1 << 16)
                    .copied()
                    .collect();
                caller.data_mut().write(&bytes);
                caller.data().timer.check()?;
                Ok((Ok::<(), StreamError>(()),))
            },
        ),
        (
            "wasi:io/streams",
            "[method]output-stream.flush" | "[method]output-stream.blocking-flush",
        ) => linker.func_wrap(name, |_: Caller, (_,): (Handle,)| {
            Ok((Ok::<(), StreamError>(()),))
        }),
        (_, "get-random-bytes" | "get-insecure-random-bytes") => {
            linker.func_wrap(name, |caller: Caller, (count,): (u64,)| {
                if count > MAX_RANDOM_BYTES {
                    return Err(Fault::policy_error(
                        "it asked for more than 64 KiB of random bytes at once",
                    )
                    .into());
                }
                caller.data().timer.check()?;
                let mut bytes = vec![0_u8; count as usize];
                getrandom::fill(&mut bytes)?;
                Ok((bytes,))
            })
        }
        (_, "get-random-u64" | "get-insecure-random-u64") => {
            linker.func_wrap(name, |_: Caller, ()| Ok((getrandom::u64()?,)))
        }
        (_, "insecure-seed") => linker.func_wrap(name, |_: Caller, ()| {
            Ok(((getrandom::u64()?, getrandom::u64()?),))
        }),
        _ => {
            let full_name = format!("{interface}#{name}");
            let may_return = interface != "wasi:cli/exit";
            linker.func_new(name, move |mut caller, signature, arguments, results| {
                caller.data().timer.check()?;
                release(&mut caller, arguments)?;
                let refusal = || {
                    Fault::new(
                        Cause::Trap,
                        format!("it called {full_name}, which a policy cannot use"),
                    )
                };
                for (result, kind) in results.iter_mut().zip(signature.results()) {
                    *result = emptiest(&mut caller, &kind).ok_or_else(refusal)?;
                }
                if may_return {
                    Ok(())
                } else {
                    Err(refusal().into())
                }
            })
        }
    }
}

/// The event's time in nanoseconds, or 0 outside an evaluation.
fn now(guest: &Guest) -> u64 {
    guest.policy_view.as_ref().map_or(0, |policy_view| {
        policy_view
            .view
            .transaction
            .now
            .millis()
            .unsigned_abs()
            .saturating_mul(1_000_000)
    })
}

/// Gives back the handles that a call was lent.
fn release(caller: &mut Caller, arguments: &[Val]) -> wasmtime::Result<()> {
    arguments.iter().try_for_each(|argument| match argument {
        Val::Resource(handle) => handle.try_into_resource::<Nothing>(&mut *caller).map(drop),
        _ => Ok(()),
    })
}

fn emptiest(caller: &mut Caller, kind: &Type) -> Option<Val> {
    Some(match kind {
        Type::List(_) => Val::List(Vec::new()),
        Type::Option(_) => Val::Option(None),
        Type::String => Val::String(String::new()),
        Type::Own(_) => Val::Resource(Handle::new_own(0).try_into_resource_any(caller).ok()?),
        Type::Result(result) => match result.err() {
            Some(error) => Val::Result(Err(Some(Box::new(emptiest(caller, &error)?)))),
            None => Val::Result(Err(None)),
        },
        Type::Enum(errors) => Val::Enum(refusing(errors.names())?),
        Type::Variant(errors) => Val::Variant(
            refusing(
                errors
                    .cases()
                    .filter(|case| case.ty.is_none())
                    .map(|case| case.name),
            )?,
            None,
        ),
        _ => return None,
    })
}

/// The one of an error's cases that says no.
fn refusing<'a>(mut cases: impl Iterator<Item = &'a str>) -> Option<String> {
    cases
        .find(|case| {
            [
                "access",
                "access-denied",
                "closed",
                "forbidden",
                "HTTP-request-denied",
            ]
            .contains(case)
        })
        .map(str::to_owned)
}
