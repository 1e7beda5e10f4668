//! The functions of the `callward:policy/host` interface.
//!
//! Running out of fuel cannot interrupt a host function, so each one checks the clock itself.

use wasmtime::component::Linker;
use wasmtime::{Result, Trap};

use super::guest::{Caller, Guest};
use super::wit::{self, JsonKind};
use crate::event::json::{Node, Shape};
use crate::fault::Fault;
use crate::verdict::Cause;

/// The first few reads of a call do not check the clock. Most evaluations read only a few values,
/// and a check costs as much as a read.
const UNTIMED_READS: u32 = 2;
const MAX_WARNINGS: usize = 100;
/// What is under this is not part of the event, and so can be read while configuring too.
const SETTINGS_POINTER: &str = "/settings/";

pub(super) fn add(linker: &mut Linker<Guest>) -> Result<()> {
    linker.instance("callward:policy/types@1.1.0")?;
    let mut host = linker.instance("callward:policy/host@1.1.0")?;
    host.func_wrap("read", read)?;
    host.func_wrap("kind", kind)?;
    host.func_wrap("name-rule", name_rule)?;
    host.func_wrap("warn", warn)?;
    host.func_wrap("log", log)?;
    host.func_wrap("abort", abort)
}

fn read(mut caller: Caller, (pointer,): (String,)) -> Result<(Option<String>,)> {
    let json = look_up(caller.data_mut(), &pointer, |value| {
        serde_json::to_string(&value)
    })?
    .transpose()?;
    grant_for_facts(&mut caller)?;
    let copied_bytes = pointer.len() + json.as_ref().map_or(0, String::len);
    charge(&mut caller, copied_bytes)?;
    Ok((json,))
}

fn kind(mut caller: Caller, (pointer,): (String,)) -> Result<(Option<JsonKind>,)> {
    let kind = look_up(caller.data_mut(), &pointer, kind_of)?;
    grant_for_facts(&mut caller)?;
    Ok((kind,))
}

fn name_rule(mut caller: Caller, (name, reason): (String, Option<String>)) -> Result<()> {
    let guest = caller.data_mut();
    guest.timer.check()?;
    guest.named_rules.add(name, reason)?;
    Ok(())
}

/// A warning is about the configuration, so one that comes during an evaluation is dropped.
fn warn(mut caller: Caller, (problem,): (wit::Problem,)) -> Result<()> {
    let guest = caller.data_mut();
    if guest.policy_view.is_none() && guest.warnings.len() < MAX_WARNINGS {
        guest.warnings.push(problem.into());
    }
    guest.timer.check()?;
    Ok(())
}

fn log(mut caller: Caller, (message,): (String,)) -> Result<()> {
    let guest = caller.data_mut();
    guest.write(message.as_bytes());
    guest.write(b"\n");
    guest.timer.check()?;
    Ok(())
}

fn abort(_: Caller, (message,): (String,)) -> Result<()> {
    Err(Fault::new(Cause::Trap, message).into())
}

/// Finds the value at a JSON pointer, and returns what `convert` makes of it.
fn look_up<T>(
    guest: &mut Guest,
    pointer: &str,
    convert: impl FnOnce(Node) -> T,
) -> Result<Option<T>, Fault> {
    guest.reads = guest.reads.saturating_add(1);
    if guest.reads > UNTIMED_READS {
        guest.timer.check()?;
    }
    if let Some(name) = pointer.strip_prefix(SETTINGS_POINTER) {
        return Ok(guest.settings.get(name).map(|value| convert(value.into())));
    }
    let Some(policy_view) = &mut guest.policy_view else {
        return Ok(None);
    };
    let found = policy_view.at(pointer)?.map(|value| convert(value.node()));
    let excluded_time = policy_view.host_time + guest.granted.time;
    guest.timer.set_excluded_time(excluded_time);
    Ok(found)
}

/// Adds to the budget when the policy first reads the facts. The budget follows the size of the
/// event, but a short command can have many facts.
fn grant_for_facts(caller: &mut Caller) -> Result<()> {
    let guest = caller.data_mut();
    if guest.has_read_facts {
        return Ok(());
    }
    let Some(policy_view) = &guest.policy_view else {
        return Ok(());
    };
    let Some(facts) = policy_view.facts_read() else {
        return Ok(());
    };
    let grant = guest
        .limits
        .for_facts(facts.count(), facts.bytes, guest.config_bytes);
    guest.has_read_facts = true;
    guest.granted = grant;
    let excluded_time = policy_view.host_time + grant.time;
    guest.timer.set_excluded_time(excluded_time);
    if grant.fuel > 0 {
        let fuel = caller.get_fuel()?.saturating_add(grant.fuel);
        caller.set_fuel(fuel)?;
    }
    Ok(())
}

/// Takes one unit of fuel for each byte that the host copied for the guest.
fn charge(caller: &mut Caller, bytes: usize) -> Result<()> {
    let Some(fuel_left) = caller.get_fuel()?.checked_sub(bytes as u64) else {
        caller.set_fuel(0)?;
        return Err(Trap::OutOfFuel.into());
    };
    caller.set_fuel(fuel_left)
}

fn kind_of(value: Node) -> JsonKind {
    match value.shape() {
        Shape::Null => JsonKind::Null,
        Shape::Bool(_) => JsonKind::Boolean,
        Shape::Number(_) => JsonKind::Number,
        Shape::Text(_) => JsonKind::Text,
        Shape::List(_) => JsonKind::Array,
        Shape::Object(_) => JsonKind::Object,
    }
}
