//! Builds an event from the fields of its JSON form.

use std::sync::Arc;

use callward_plumbing::json::without_lone_surrogates;

use super::exact::ExactNumbers;
use super::json::{self, Data, Parsed, must_be};
use super::{Event, Payload, Phase, Turn, non_empty};
use crate::fault::Fault;

/// Builds an event from its JSON text, in which a lone surrogate is read as U+FFFD.
pub(super) fn text(bytes: &[u8]) -> Result<Event, Fault> {
    let fault = match json::parse(bytes) {
        Ok(parsed) => return parsed_event(&parsed, bytes.len()),
        Err(fault) => fault,
    };
    let Some(mended) = without_lone_surrogates(bytes) else {
        return Err(fault);
    };
    let mut event = parsed_event(&json::parse(&mended)?, bytes.len())?;
    if let Ok(payload) = &mut event.payload
        && payload.phase == Phase::ToolCall
    {
        Arc::make_mut(payload).is_mended = true;
    }
    Ok(event)
}

fn parsed_event(parsed: &Parsed, size: usize) -> Result<Event, Fault> {
    let mut event = event(&parsed.data, size)?;
    if let (Some(text), Ok(payload)) = (parsed.text_if_rounded, &mut event.payload) {
        Arc::make_mut(payload).exact_numbers = Some(Arc::new(ExactNumbers::of(text)?));
    }
    Ok(event)
}

/// Builds the event whose JSON text has `size` bytes. In all of its fields, null counts as absent.
///
/// Fails only if there is no turn to be read. Any later fault is kept inside the event, so that
/// the record of its refusal still has its turn and, where possible, its call id.
pub(super) fn event(fields: &Data, size: usize) -> Result<Event, Fault> {
    if fields.node().as_object().is_none() {
        return Err(Fault::invalid_event("An event must be a JSON object."));
    }
    let context = match fields.node().get("context") {
        Some(context) if !context.is_null() => {
            let context = context.as_object();
            Some(context.ok_or_else(|| must_be("context", "an object"))?)
        }
        _ => None,
    };
    let entries = context.into_iter().flat_map(|context| context.iter());
    let turn = Turn::from_context(entries.map(|(key, value)| (key, value.to_value())))?;

    let (call_id, record_id) = match (text_of(fields, "call_id"), text_of(fields, "record_id")) {
        (Ok(call_id), Ok(record_id)) => (call_id, record_id),
        (Err(fault), _) | (_, Err(fault)) => return Ok(Event::with_payload(turn, Err(fault))),
    };
    Ok(Event {
        call_id: call_id.and_then(non_empty),
        fallback_record_id: record_id.and_then(non_empty),
        ..Event::with_payload(turn, payload(fields, size))
    })
}

fn payload(fields: &Data, size: usize) -> Result<Payload, Fault> {
    let missing = |key| Fault::invalid_event(format!("The event has no `{key}`."));
    let name = text_of(fields, "type")?.ok_or_else(|| missing("type"))?;
    let phase = Phase::named(name)
        .map_err(|message| Fault::invalid_event(format!("The event has an {message}.")))?;
    let data = fields.field("data").ok_or_else(|| missing("data"))?;

    let mut payload = Payload::new(phase, data, size)?;
    if phase == Phase::ToolCall {
        let schema = fields.field("input_schema");
        payload.schema = schema.map(|schema| Arc::new(schema.node().to_value()));
    } else if phase == Phase::ToolResult {
        if let Some(call) = fields.field("request_data") {
            payload = payload.with_call(call)?;
        } else if let Some(target) = text_of(fields, "target")? {
            payload = payload.with_target(target);
        }
    }
    Ok(payload)
}

fn text_of<'a>(fields: &'a Data, key: &str) -> Result<Option<&'a str>, Fault> {
    let value = fields.node().get(key).filter(|value| !value.is_null());
    let text = value.map(|value| value.as_str().ok_or_else(|| must_be(key, "a string")));
    text.transpose()
}
