//! Remembers a result: that it taints, the values that it vouches for, and the links that it holds.

mod echo;
mod envelope;
mod links;

use std::collections::BTreeSet;

use callward_policy::{Error, Event, Tool};
use serde_json::value::RawValue;

use crate::Flow;
use crate::memory::{Claim, Memory, Shelf};
use crate::path::Selection;
use crate::tools::Described;
use crate::{secret, spoil, text};
use echo::Echo;

/// How many records and values of one result are looked at, for all its paths together. As the
/// fuel does, that grows with its size.
const FIRST_VISITS: usize = 50_000;
const BYTES_PER_VISIT: usize = 16;

pub(crate) fn remember(
    flow: &Flow,
    event: &Event,
    tool: &Tool,
    memory: &mut Memory,
) -> Result<(), Error> {
    let described = flow.tools.describe(event, tool);
    if !memory.is_tainted() && described.taints(event)? {
        memory.set_taint(&described.source());
    }
    spoil::note_result(event, &described, memory);

    // What a result merely repeats can be told only from its call.
    let has_call = event.kind("/request_data/arguments").is_some();
    let may_vouch = may_vouch(flow, event, &described, memory);
    if !has_call || !memory.has_session() || !(may_vouch || described.brings_links()) {
        return Ok(());
    }
    let result = RawValue::from_string(event.json("/data/result").unwrap_or("null".to_owned()))?;
    let mut echo = Echo::of(event);
    if may_vouch && let Some(data) = envelope::open(&result) {
        vouch(event, &described, &data, &mut echo, memory)?;
    }
    if described.brings_links() {
        links::remember(&flow.allow, &result, &mut echo, memory)?;
    }
    Ok(())
}

fn may_vouch(flow: &Flow, event: &Event, described: &Described, memory: &Memory) -> bool {
    described.vouches().next().is_some()
        && event
            .json("/data/is_error")
            .is_none_or(|flag| flag == "false")
        && !spoil::is_spoiled(&flow.tools, described, memory)
}

fn vouch(
    event: &Event,
    described: &Described,
    data: &RawValue,
    echo: &mut Echo,
    memory: &mut Memory,
) -> Result<(), Error> {
    let mut selection = Selection {
        actor: actor(event),
        visits_left: FIRST_VISITS + data.get().len() / BYTES_PER_VISIT,
    };
    let mut seen = BTreeSet::new();
    let mut found = Vec::new();
    for vouching in described.vouches() {
        let kind = vouching.kind.as_str();
        for path in &vouching.paths {
            selection.each(path, data, &mut |value| {
                if found.len() < Shelf::VOUCHED.capacity() && !value.trim_ascii().is_empty() {
                    let entry = (kind, text::normal_as(kind, value));
                    if seen.insert(entry.clone()) && !secret::is_in(value) {
                        found.push(entry);
                    }
                }
            });
        }
    }
    // If they do not all fit, the first are the last to be forgotten.
    for (kind, value) in found.iter().rev() {
        if !echo.has(value)? {
            memory.learn(Claim::Vouched(kind, value));
        }
    }
    Ok(())
}

/// What `$actor` stands for. It is `None` unless the turn has an actor whose name is text.
fn actor(event: &Event) -> Option<String> {
    ["/context/actor/run_as", "/context/actor/client_id"]
        .into_iter()
        .filter_map(|pointer| event.get::<String>(pointer).ok()?)
        .find(|name| !name.is_empty())
}
