//! Stops a tool from vouching once a tainted call may have planted a value in its results.

use callward_policy::Event;

use crate::memory::Memory;
use crate::tools::{Described, Tools};

/// With a pattern of `spoils`, the flag that those tools no longer vouch.
const SPOILED: &str = "spoiled";
/// With a tool and its arguments, the flag that this call tainted a clean session. Its result then
/// comes in a tainted one, but the call was no tainted write.
const UNTAINTED_CALL: &str = "untainted call";

/// Notes a call that taints a clean session.
pub(crate) fn note_untainted_call(event: &Event, described: &Described, memory: &mut Memory) {
    if described.spoils().next().is_some()
        && let Some(arguments) = event.json("/data/arguments")
    {
        memory.set_flag(&[UNTAINTED_CALL, &described.name(), &arguments]);
    }
}

pub(crate) fn note_tainted_call(described: &Described, memory: &mut Memory) {
    for spoiled in described.spoils() {
        memory.set_flag(&[SPOILED, &spoiled.text]);
    }
}

/// The call has been noted already, unless it went ahead without a yes that callward heard of.
pub(crate) fn note_result(event: &Event, described: &Described, memory: &mut Memory) {
    if !memory.is_tainted() || described.spoils().next().is_none() {
        return;
    }
    if let Some(arguments) = event.json("/request_data/arguments")
        && memory.has_flag(&[UNTAINTED_CALL, &described.name(), &arguments])
    {
        return;
    }
    note_tainted_call(described, memory);
}

pub(crate) fn is_spoiled(tools: &Tools, described: &Described, memory: &Memory) -> bool {
    let mut spoilers = tools.spoilers_of(described.tool);
    spoilers.any(|spoiler| memory.has_flag(&[SPOILED, &spoiler.text]))
}
