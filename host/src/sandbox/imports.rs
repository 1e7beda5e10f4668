//! The `callward:policy/host` interface.
//!
//! Fuel does not interrupt a host function, so each one looks at the clock itself.

use serde_json::Value;
use wasmtime::component::Linker;
use wasmtime::{StoreContextMut, Trap};

use super::instance::Guest;
use super::wit::{self, JsonKind};
use crate::fault::Fault;
use crate::verdict::Cause;

/// Most evaluations read only a few values, and the clock costs as much as one of those.
const UNTIMED_READS: u32 = 2;
const MAX_WARNINGS: usize = 100;

pub(super) type Caller<'a> = StoreContextMut<'a, Guest>;

pub(super) fn add(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    linker.instance("callward:policy/types@1.1.0")?;
    let mut host = linker.instance("callward:policy/host@1.1.0")?;
    host.func_wrap("read", |mut caller: Caller, (pointer,): (String,)| {
        let json =
            look_up(caller.data_mut(), &pointer, serde_json::to_string::<Value>)?.transpose()?;
        grant_for_facts(&mut caller)?;
        charge(
            &mut caller,
            pointer.len() + json.as_ref().map_or(0, String::len),
        )?;
        Ok((json,))
    })?;
    host.func_wrap("kind", |mut caller: Caller, (pointer,): (String,)| {
        let found = look_up(caller.data_mut(), &pointer, kind)?;
        grant_for_facts(&mut caller)?;
        Ok((found,))
    })?;
    host.func_wrap(
        "name-rule",
        |mut caller: Caller, (name, reason): (String, Option<String>)| {
            let guest = caller.data_mut();
            guest.timer.check()?;
            Ok(guest.named_rules.add(name, reason)?)
        },
    )?;
    host.func_wrap("warn", |mut caller: Caller, (problem,): (wit::Problem,)| {
        let guest = caller.data_mut();
        if guest.policy_view.is_none() && guest.warnings.len() < MAX_WARNINGS {
            guest.warnings.push(problem.into());
        }
        Ok(guest.timer.check()?)
    })?;
    host.func_wrap("log", |mut caller: Caller, (message,): (String,)| {
        caller.data_mut().write(message.as_bytes());
        caller.data_mut().write(b"\n");
        Ok(caller.data().timer.check()?)
    })?;
    host.func_wrap("abort", |_: Caller, (message,): (String,)| {
        Err::<(), _>(Fault::new(Cause::Trap, message).into())
    })
}

fn look_up<T>(
    guest: &mut Guest,
    pointer: &str,
    read: impl FnOnce(&Value) -> T,
) -> Result<Option<T>, Fault> {
    guest.reads = guest.reads.saturating_add(1);
    if guest.reads > UNTIMED_READS {
        guest.timer.check()?;
    }
    if pointer == "/settings/state" {
        return Ok(Some(read(&serde_json::json!(guest.scope))));
    }
    let Some(policy_view) = &mut guest.policy_view else {
        return Ok(None);
    };
    let found = policy_view.at(pointer)?.map(|value| read(&value));
    guest
        .timer
        .set_host_time(policy_view.host_time + guest.granted.time);
    Ok(found)
}

/// A short command can have many facts, so the budget grows once the policy has read them.
fn grant_for_facts(caller: &mut Caller) -> wasmtime::Result<()> {
    let guest = caller.data_mut();
    let Some(policy_view) = guest.policy_view.as_ref().filter(|_| !guest.has_read_facts) else {
        return Ok(());
    };
    let Some(facts) = policy_view.facts_read() else {
        return Ok(());
    };
    guest.has_read_facts = true;
    guest.granted = guest
        .limits
        .for_facts(facts.count(), facts.bytes, guest.config_bytes);
    guest
        .timer
        .set_host_time(policy_view.host_time + guest.granted.time);
    let extra = guest.granted.fuel;
    if extra > 0 {
        let fuel = caller.get_fuel()?.saturating_add(extra);
        caller.set_fuel(fuel)?;
    }
    Ok(())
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
