//! Answers one policy's reads of the event.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};

use super::View;
use crate::event::json::{Builder, Data, Held, first_key};
use crate::event::{Payload, Phase};
use crate::facts::Facts;
use crate::fault::Fault;
use crate::state::{self, KeyPointer, Owner};

/// The fields that a policy gets when it reads the whole event.
const FIELDS: [&str; 11] = [
    "type",
    "call_id",
    "data",
    "request_data",
    "attachments",
    "target",
    "tool",
    "context",
    "time",
    "session_state",
    "facts",
];

/// A part of the event, or `None` if the event has no such part.
type Found<'a> = Option<Held<'a>>;

/// Whose names a call's arguments are shown under, where the two sources differ.
#[derive(Clone, Copy)]
pub(crate) enum Spelling {
    /// Those of callward's catalogue of known tools.
    Catalogue,
    /// Those of the tool's own JSON Schema.
    Schema,
}

/// A [`View`] as one policy sees it, with its own state.
pub(crate) struct PolicyView {
    pub(crate) view: Arc<View>,
    pub(crate) owner: Owner,
    spelling: Spelling,
    // The costly fields. Each is made when the policy first reads it.
    state: Option<Held<'static>>,
    labels: Option<Value>,
    has_read_facts: bool,
    /// The time that the host spent making them, which does not count against the policy.
    pub(crate) host_time: Duration,
}

impl PolicyView {
    pub(crate) fn new(view: Arc<View>, owner: Owner, spelling: Spelling) -> Self {
        Self {
            view,
            owner,
            spelling,
            state: None,
            labels: None,
            has_read_facts: false,
            host_time: Duration::ZERO,
        }
    }

    /// Narrows the policy's state to that of the event's key. It fails if the event has none.
    pub(crate) fn choose_state(&mut self, pointer: &KeyPointer) -> Result<(), Fault> {
        let found = self.at(&pointer.in_phase(self.view.payload.phase))?;
        self.owner.state_key = Some(pointer.key(found.as_ref().map(Held::node))?);
        Ok(())
    }

    /// The facts, if this policy has read them.
    pub(crate) fn facts_read(&self) -> Option<&Facts> {
        self.view.known_facts().filter(|_| self.has_read_facts)
    }

    /// The part of the event at a JSON pointer.
    ///
    /// It fails if the store cannot be read, or if the facts cannot be found in time.
    pub(crate) fn at(&mut self, pointer: &str) -> Result<Found<'_>, Fault> {
        if pointer.is_empty() {
            return Ok(Some(Held::Made(self.whole_event()?)));
        }
        match first_key(pointer) {
            Some((field, rest)) => self.field(&field, rest),
            None => Ok(None),
        }
    }

    fn whole_event(&mut self) -> Result<Data, Fault> {
        let mut event = Builder::new();
        for field in FIELDS {
            if let Some(value) = self.field(field, "")? {
                event.add_entry(field, value.node());
            }
        }
        Ok(event.into_object())
    }

    /// The part of one of the event's fields that `pointer` names.
    fn field(&mut self, field: &str, pointer: &str) -> Result<Found<'_>, Fault> {
        let value = match field {
            "context" => return self.context(pointer),
            "below" => return self.below(pointer),
            "session_state" => Some(Held::Borrowed(self.state()?.node())),
            "facts" => Some(Held::Borrowed(self.facts()?.node())),
            "data" => Some(data(&self.view.payload, self.spelling, pointer)),
            _ => plain_field(&self.view, field),
        };
        Ok(value.and_then(|value| value.into_part(pointer)))
    }

    /// The part of `context` that `pointer` names. That is the turn, with the session's labels.
    fn context(&mut self, pointer: &str) -> Result<Found<'_>, Fault> {
        let Some((key, rest)) = first_key(pointer) else {
            return Ok(Some(Held::Small(self.whole_context()?)));
        };
        let value = match &*key {
            "labels" => Some(Held::Borrowed(self.labels()?.into())),
            _ => self.view.turn.get(&key),
        };
        Ok(value.and_then(|value| value.into_part(rest)))
    }

    /// The part of `below` that `pointer` names. Its first two keys are a folder and a glob.
    fn below(&mut self, pointer: &str) -> Result<Found<'_>, Fault> {
        let Some((folder, rest)) = first_key(pointer) else {
            return Ok(None);
        };
        let Some((glob, rest)) = first_key(rest) else {
            return Ok(None);
        };
        let start = Instant::now();
        let named = self.view.named_below(&folder, &glob)?;
        self.host_time += start.elapsed();
        Ok(named.and_then(|named| Held::Small(named).into_part(rest)))
    }

    fn whole_context(&mut self) -> Result<Value, Fault> {
        let mut context = Map::new();
        for key in self.view.turn.keys() {
            if let Some(value) = self.view.turn.get(key) {
                context.insert(key.to_owned(), value.node().to_value());
            }
        }
        context.insert("labels".to_owned(), self.labels()?.clone());
        Ok(context.into())
    }

    fn state(&mut self) -> Result<&Held<'static>, Fault> {
        let View {
            turn, transaction, ..
        } = &*self.view;
        make_once(&mut self.state, &mut self.host_time, || {
            let key = self.owner.key(turn, transaction);
            Ok(state::look(transaction, &key)?.map_or(Held::Small(json!({})), Held::Made))
        })
    }

    /// The labels that the runtime gave, and over them those that policies have set. Those of
    /// later folders than the policy's own are left out.
    fn labels(&mut self) -> Result<&Value, Fault> {
        let View {
            turn, transaction, ..
        } = &*self.view;
        make_once(&mut self.labels, &mut self.host_time, || {
            let mut labels = turn.object("labels").cloned().unwrap_or_default();
            for layer in self.owner.layer.and_earlier() {
                let key = layer.labels_key(turn.session(), &transaction.tenant);
                labels.extend(state::read(transaction, &key)?);
            }
            Ok(labels.into())
        })
    }

    fn facts(&mut self) -> Result<&Data, Fault> {
        if !self.has_read_facts {
            let start = Instant::now();
            self.view.facts_as_data()?;
            self.host_time += start.elapsed();
            self.has_read_facts = true;
        }
        self.view.facts_as_data()
    }
}

/// Fills a slot if it is empty, and adds the time that this takes to `host_time`.
fn make_once<'a, T>(
    slot: &'a mut Option<T>,
    host_time: &mut Duration,
    make: impl FnOnce() -> Result<T, Fault>,
) -> Result<&'a T, Fault> {
    if let Some(value) = slot {
        return Ok(value);
    }
    let start = Instant::now();
    let value = make()?;
    *host_time += start.elapsed();
    Ok(slot.insert(value))
}

/// A field that costs nothing to make.
fn plain_field<'a>(view: &'a View, field: &str) -> Found<'a> {
    let payload = &*view.payload;
    let value = match field {
        "type" => json!(payload.phase),
        "call_id" => json!(view.call_id.as_deref().unwrap_or("")),
        "time" => json!(view.transaction.now),
        "is_confirmed" => json!(view.is_confirmed),
        "tool" => json!(payload.tool.as_ref()?),
        "target" if payload.phase.has_tool() => json!(payload.target),
        "target" => Value::Null,
        "request_data" => return Some(Held::Borrowed(payload.request_data.as_ref()?.node())),
        "attachments" if payload.phase == Phase::Request => {
            match payload.data.node().get("attachments") {
                Some(given) => return Some(Held::Borrowed(given)),
                None => json!([]),
            }
        }
        _ => return None,
    };
    Some(Held::Small(value))
}

/// The field `data`, or enough of it to hold the part that `pointer` names.
fn data<'a>(payload: &'a Payload, spelling: Spelling, pointer: &str) -> Held<'a> {
    let data = payload.data.node();
    if payload.phase == Phase::Request {
        return Held::Borrowed(data.get("user_content").unwrap_or(data));
    }

    // A result that does not say whether it is an error is shown as not being one.
    if payload.phase == Phase::ToolResult && data.get("is_error").is_none() {
        if pointer == "/is_error" {
            return Held::Small(json!({"is_error": false}));
        }
        if pointer.is_empty() {
            return Held::Made(payload.data.with("is_error", &json!(false)));
        }
    }

    let (shown, other) = match (payload.respelt.as_ref().map(Data::node), spelling) {
        (None, _) => return Held::Borrowed(data),
        (Some(respelt), Spelling::Catalogue) => (respelt, data),
        (Some(respelt), Spelling::Schema) => (data, respelt),
    };
    // An argument that is asked for by name is found under either spelling.
    match shown.pointer(pointer) {
        Some(_) => Held::Borrowed(shown),
        None => Held::Borrowed(other),
    }
}
