//! Builds an event from the fields of its JSON form.

use std::sync::Arc;

use callward_plumbing::json::without_lone_surrogates;
use serde_json::Value;

use super::json::{self, Entries, Parsed, must_be};
use super::{Event, Payload, Phase, Turn, non_empty};
use crate::fault::Fault;

/// Builds an event from its JSON text, in which a lone surrogate is read as U+FFFD.
pub(super) fn text(bytes: &[u8]) -> Result<Event, Fault> {
    let fault = match json::parse_event(bytes) {
        Ok(parsed) => return event(parsed, bytes.len()),
        Err(fault) => fault,
    };
    let Some(mended) = without_lone_surrogates(bytes) else {
        return Err(fault);
    };
    let mut event = event(json::parse_event(&mended)?, bytes.len())?;
    if let Ok(payload) = &mut event.payload
        && payload.phase == Phase::ToolCall
    {
        Arc::make_mut(payload).is_mended = true;
    }
    Ok(event)
}

/// Builds the event whose JSON text has `size` bytes.
///
/// Fails only if there is no turn to be read. Any later fault is kept inside the event, so that
/// the record of its refusal still has its turn and, where possible, its call id.
pub(super) fn event(parsed: Parsed, size: usize) -> Result<Event, Fault> {
    if !parsed.value.is_object() {
        return Err(Fault::invalid_event("An event must be a JSON object."));
    }
    let mut fields = Fields(parsed.fields);
    if let Some(context) = fields.take("context")
        && !context.is_object()
    {
        return Err(must_be("context", "an object"));
    }
    let turn = Turn::from_context(parsed.context)?;

    let (call_id, record_id) = match (fields.take_text("call_id"), fields.take_text("record_id")) {
        (Ok(call_id), Ok(record_id)) => (call_id, record_id),
        (Err(fault), _) | (_, Err(fault)) => return Ok(Event::with_payload(turn, Err(fault))),
    };
    let mut payload = payload(fields, size);
    if let Ok(payload) = &mut payload {
        payload.exact_numbers = parsed.exact_numbers;
    }
    Ok(Event {
        call_id: call_id.as_deref().and_then(non_empty),
        fallback_record_id: record_id.as_deref().and_then(non_empty),
        ..Event::with_payload(turn, payload)
    })
}

fn payload(mut fields: Fields, size: usize) -> Result<Payload, Fault> {
    let missing = |key| Fault::invalid_event(format!("The event has no `{key}`."));
    let name = fields.take_text("type")?.ok_or_else(|| missing("type"))?;
    let phase = Phase::named(&name)
        .map_err(|message| Fault::invalid_event(format!("The event has an {message}.")))?;
    let data = fields.take("data").ok_or_else(|| missing("data"))?;

    let mut payload = Payload::new(phase, data, size)?;
    if phase == Phase::ToolCall {
        payload.schema = fields.take("input_schema").map(Arc::new);
    } else if phase == Phase::ToolResult {
        if let Some(call) = fields.take("request_data") {
            payload = payload.with_call(call)?;
        } else if let Some(target) = fields.take_text("target")? {
            payload = payload.with_target(&target);
        }
    }
    Ok(payload)
}

/// The top-level fields of an event.
struct Fields<'a>(Entries<'a>);

impl Fields<'_> {
    /// Takes a field's value. Null counts as absent.
    fn take(&mut self, key: &str) -> Option<Value> {
        let (_, value) = self.0.iter_mut().find(|(name, _)| name == key)?;
        match value.take() {
            Value::Null => None,
            value => Some(value),
        }
    }

    fn take_text(&mut self, key: &str) -> Result<Option<String>, Fault> {
        match self.take(key) {
            None => Ok(None),
            Some(Value::String(text)) => Ok(Some(text)),
            Some(_) => Err(must_be(key, "a string")),
        }
    }
}
