//! The `callward:policy/host` interface.
//!
//! Fuel does not interrupt a host function, so each one looks at the clock itself.

use serde_json::Value;
use wasmtime::component::Linker;
use wasmtime::{StoreContextMut, Trap};

use super::instance::Guest;
use super::wit::JsonKind;
use crate::Cause;
use crate::fault::Fault;

/// Most evaluations read only a few values, and the clock costs as much as one of those.
const UNTIMED_READS: u32 = 2;

pub(super) type Caller<'a> = StoreContextMut<'a, Guest>;

pub(super) fn add(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    linker.instance("callward:policy/types@1.0.0")?;
    let mut host = linker.instance("callward:policy/host@1.0.0")?;
    host.func_wrap("read", |mut caller: Caller, (pointer,): (String,)| {
        let json = look_up(caller.data_mut(), &pointer, serde_json::to_string::<Value>)?.transpose()?;
        charge(&mut caller, pointer.len() + json.as_ref().map_or(0, String::len))?;
        Ok((json,))
    })?;
    host.func_wrap("kind", |mut caller: Caller, (pointer,): (String,)| {
        Ok((look_up(caller.data_mut(), &pointer, kind)?,))
    })?;
    host.func_wrap("log", |mut caller: Caller, (message,): (String,)| {
        caller.data_mut().write(message.as_bytes());
        caller.data_mut().write(b"\n");
        Ok(caller.data().timer.check()?)
    })?;
    host.func_wrap("abort", |_: Caller, (message,): (String,)| Err::<(), _>(Fault::new(Cause::Trap, message).into()))
}

fn look_up<T>(guest: &mut Guest, pointer: &str, read: impl FnOnce(&Value) -> T) -> Result<Option<T>, Fault> {
    guest.reads = guest.reads.saturating_add(1);
    if guest.reads > UNTIMED_READS {
        guest.timer.check()?;
    }
    if pointer == "/settings/state" {
        return Ok(Some(read(&serde_json::json!(guest.scope))));
    }
    let Some(window) = &mut guest.window else { return Ok(None) };
    let found = window.at(pointer)?.map(|value| read(&value));
    guest.timer.set_host_time(window.host_time);
    Ok(found)
}

fn charge(caller: &mut Caller, bytes: usize) -> wasmtime::Result<()> {
    let left = caller.get_fuel()?.checked_sub(bytes as u64);
    caller.set_fuel(left.unwrap_or(0))?;
    left.map(drop).ok_or_else(|| Trap::OutOfFuel.into())
}

fn kind(value: &Value) -> JsonKind {
    match value {
        Value::Null => JsonKind::Null,
        Value::Bool(_) => JsonKind::Boolean,
        Value::Number(_) => JsonKind::Number,
        Value::String(_) => JsonKind::Text,
        Value::Array(_) => JsonKind::Array,
        Value::Object(_) => JsonKind::Object,
    }
}
