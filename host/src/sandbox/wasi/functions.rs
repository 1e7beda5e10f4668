//! The WASI functions that do something: clocks, polling, output and randomness.

use std::time::Duration;

use wasmtime::Result;
use wasmtime::component::{ComponentType, Lower, WasmList};

use super::{Handle, new_handle};
use crate::fault::Fault;
use crate::sandbox::guest::{Caller, Guest};

/// The event's time is in milliseconds, so this is also the resolution of both clocks.
const NANOS_PER_MILLI: u32 = 1_000_000;
const MAX_WRITE_BYTES: usize = 1 << 16;
const MAX_RANDOM_BYTES: u64 = 1 << 16;

#[derive(ComponentType, Lower)]
#[component(record)]
pub(super) struct Datetime {
    seconds: u64,
    nanoseconds: u32,
}

#[derive(ComponentType, Lower)]
#[component(variant)]
#[allow(dead_code, reason = "the type must be whole to link")]
pub(super) enum StreamError {
    #[component(name = "last-operation-failed")]
    Failed(Handle),
    #[component(name = "closed")]
    Closed,
}

/// The event's time in nanoseconds, or 0 outside an evaluation.
fn event_time(guest: &Guest) -> u64 {
    let Some(policy_view) = &guest.policy_view else {
        return 0;
    };
    let millis = policy_view.view.transaction.now.millis().unsigned_abs();
    millis.saturating_mul(NANOS_PER_MILLI.into())
}

pub(super) fn wall_clock_now(caller: Caller, (): ()) -> Result<(Datetime,)> {
    let since_epoch = Duration::from_nanos(event_time(caller.data()));
    let now = Datetime {
        seconds: since_epoch.as_secs(),
        nanoseconds: since_epoch.subsec_nanos(),
    };
    Ok((now,))
}

pub(super) fn wall_clock_resolution(_: Caller, (): ()) -> Result<(Datetime,)> {
    let resolution = Datetime {
        seconds: 0,
        nanoseconds: NANOS_PER_MILLI,
    };
    Ok((resolution,))
}

/// This clock jumps forward at each sleep, so that a loop that waits for it comes to an end.
///
/// It is never 0, which Go's runtime takes for a broken clock.
pub(super) fn monotonic_now(caller: Caller, (): ()) -> Result<(u64,)> {
    let guest = caller.data();
    let nanos = event_time(guest).saturating_add(guest.slept_nanos);
    Ok((nanos.max(1),))
}

pub(super) fn monotonic_resolution(_: Caller, (): ()) -> Result<(u64,)> {
    Ok((NANOS_PER_MILLI.into(),))
}

pub(super) fn sleep_for(mut caller: Caller, (nanos,): (u64,)) -> Result<(Handle,)> {
    let guest = caller.data_mut();
    guest.slept_nanos = guest.slept_nanos.saturating_add(nanos);
    Ok((new_handle(guest),))
}

pub(super) fn sleep_until(mut caller: Caller, (instant,): (u64,)) -> Result<(Handle,)> {
    let guest = caller.data_mut();
    let past_the_event = instant.saturating_sub(event_time(guest));
    guest.slept_nanos = guest.slept_nanos.max(past_the_event);
    Ok((new_handle(guest),))
}

/// Everything is always ready, so this returns every index.
pub(super) fn poll(caller: Caller, (pollables,): (Vec<Handle>,)) -> Result<(Vec<u32>,)> {
    caller.data().timer.check()?;
    let indices = (0..pollables.len() as u32).collect();
    Ok((indices,))
}

pub(super) fn ready(_: Caller, _pollable: (Handle,)) -> Result<(bool,)> {
    Ok((true,))
}

pub(super) fn check_write(_: Caller, _stream: (Handle,)) -> Result<(Result<u64, StreamError>,)> {
    Ok((Ok(MAX_WRITE_BYTES as u64),))
}

/// Every stream leads to the policy's log.
pub(super) fn write(
    mut caller: Caller,
    (_stream, contents): (Handle, WasmList<u8>),
) -> Result<(Result<(), StreamError>,)> {
    let in_guest = contents.as_le_slice(&caller);
    let bytes: Vec<_> = in_guest.iter().take(MAX_WRITE_BYTES).copied().collect();
    let guest = caller.data_mut();
    guest.write(&bytes);
    guest.timer.check()?;
    Ok((Ok(()),))
}

pub(super) fn flush(_: Caller, _stream: (Handle,)) -> Result<(Result<(), StreamError>,)> {
    Ok((Ok(()),))
}

pub(super) fn random_bytes(mut caller: Caller, (count,): (u64,)) -> Result<(Vec<u8>,)> {
    if count > MAX_RANDOM_BYTES {
        let message = "it asked for more than 64 KiB of random bytes at once";
        return Err(Fault::policy_error(message).into());
    }
    caller.data().timer.check()?;
    caller.data_mut().is_unique = true;
    let mut bytes = vec![0; count as usize];
    getrandom::fill(&mut bytes)?;
    Ok((bytes,))
}

pub(super) fn random_u64(mut caller: Caller, (): ()) -> Result<(u64,)> {
    caller.data_mut().is_unique = true;
    Ok((getrandom::u64()?,))
}

pub(super) fn random_seed(mut caller: Caller, (): ()) -> Result<((u64, u64),)> {
    caller.data_mut().is_unique = true;
    let seed = (getrandom::u64()?, getrandom::u64()?);
    Ok((seed,))
}
