//! The event as a policy sees it: one JSON document, whose costly parts are made only when read.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};

use crate::catalogue::Catalogue;
use crate::event::{Event, Payload, Phase, Turn};
use crate::facts::{Facts, Wrappers};
use crate::fault::Fault;
use crate::state::{self, Owner};
use crate::store::{Key, Transaction};
use crate::time::Time;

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

/// What all the policies that judge one payload share.
pub(crate) struct View {
    pub(crate) turn: Turn,
    pub(crate) call_id: Option<Arc<str>>,
    pub(crate) payload: Arc<Payload>,
    pub(crate) time: Time,
    pub(crate) catalogue: Arc<Catalogue>,
    wrappers: Arc<Wrappers>,
    pub(crate) transaction: Arc<Transaction>,
    /// Whether the step has gone ahead already, and is judged again only for its updates.
    pub(crate) is_confirmed: bool,
    facts: OnceLock<Result<Facts, Fault>>,
}

impl View {
    pub(crate) fn new(
        event: &Event,
        payload: Arc<Payload>,
        catalogue: &Arc<Catalogue>,
        wrappers: &Arc<Wrappers>,
        transaction: &Arc<Transaction>,
    ) -> Self {
        Self {
            turn: event.turn.clone(),
            call_id: event.call_id.clone(),
            payload,
            time: transaction.now,
            catalogue: Arc::clone(catalogue),
            wrappers: Arc::clone(wrappers),
            transaction: Arc::clone(transaction),
            is_confirmed: false,
            facts: OnceLock::new(),
        }
    }

    /// The same event with another payload.
    pub(crate) fn with_payload(&self, payload: Arc<Payload>) -> Self {
        Self {
            turn: self.turn.clone(),
            call_id: self.call_id.clone(),
            payload,
            time: self.time,
            catalogue: Arc::clone(&self.catalogue),
            wrappers: Arc::clone(&self.wrappers),
            transaction: Arc::clone(&self.transaction),
            is_confirmed: self.is_confirmed,
            facts: OnceLock::new(),
        }
    }

    pub(crate) fn facts(&self) -> Result<&Facts, Fault> {
        let examine = || {
            Facts::of(
                &self.payload,
                &self.turn,
                &self.catalogue,
                &self.wrappers,
                self.transaction.deadline(),
            )
        };
        self.facts
            .get_or_init(examine)
            .as_ref()
            .map_err(Clone::clone)
    }

    /// The facts, if something has needed them.
    pub(crate) fn known_facts(&self) -> Option<&Facts> {
        self.facts.get()?.as_ref().ok()
    }
}

/// One policy's sight of a [`View`], with its own state.
pub(crate) struct PolicyView {
    pub(crate) view: Arc<View>,
    owner: Owner,
    spelling: Spelling,
    /// The fields that have been made so far.
    made: Vec<(Made, Value)>,
    /// The time that the host spent making them, which is not the policy's.
    pub(crate) host_time: Duration,
}

/// Whose names a call's arguments are shown under, where the catalogue's and the tool's schema's differ.
#[derive(Clone, Copy)]
pub(crate) enum Spelling {
    Catalogue,
    Schema,
}

#[derive(Clone, Copy, PartialEq)]
enum Made {
    State,
    Labels,
    Facts,
}

type Found<'a> = Option<Cow<'a, Value>>;

impl PolicyView {
    pub(crate) fn new(view: Arc<View>, owner: Owner) -> Self {
        Self {
            view,
            owner,
            spelling: Spelling::Catalogue,
            made: Vec::new(),
            host_time: Duration::ZERO,
        }
    }

    pub(crate) fn with_spelling(self, spelling: Spelling) -> Self {
        Self { spelling, ..self }
    }

    /// The facts, if this policy has read them.
    pub(crate) fn facts_read(&self) -> Option<&Facts> {
        self.view
            .known_facts()
            .filter(|_| self.made.iter().any(|(made, _)| *made == Made::Facts))
    }

    /// The value at a JSON pointer.
    pub(crate) fn at(&mut self, pointer: &str) -> Result<Found<'_>, Fault> {
        if pointer.is_empty() {
            let mut event = Map::new();
            for field in FIELDS {
                event.extend(
                    self.field(field, "")?
                        .map(|value| (field.to_owned(), value.into_owned())),
                );
            }
            return Ok(Some(Cow::Owned(event.into())));
        }
        match first_key(pointer) {
            Some((field, rest)) => self.field(&field, rest),
            None => Ok(None),
        }
    }

    fn field(&mut self, field: &str, rest: &str) -> Result<Found<'_>, Fault> {
        let value = match field {
            "session_state" => Some(Cow::Borrowed(self.make(Made::State)?)),
            "facts" => Some(Cow::Borrowed(self.make(Made::Facts)?)),
            "context" => return self.context(rest),
            _ => plain_field(&self.view, self.spelling, field, rest),
        };
        Ok(value.and_then(|value| descend(value, rest)))
    }

    fn context(&mut self, pointer: &str) -> Result<Found<'_>, Fault> {
        let Some((key, rest)) = first_key(pointer) else {
            let labels = self.make(Made::Labels)?.clone();
            let turn = &self.view.turn;
            let keys = turn
                .keys()
                .filter_map(|key| Some((key, turn.get(key)?.into_owned())));
            return Ok(Some(Cow::Owned(keys.chain([("labels", labels)]).collect())));
        };
        let value = if key == "labels" {
            Some(Cow::Borrowed(self.make(Made::Labels)?))
        } else {
            self.view.turn.get(&key)
        };
        Ok(value.and_then(|value| descend(value, rest)))
    }

    fn make(&mut self, wanted: Made) -> Result<&Value, Fault> {
        if !self.made.iter().any(|(made, _)| *made == wanted) {
            let (start, view) = (Instant::now(), &self.view);
            let value = match wanted {
                Made::State => state::read(
                    &view.transaction,
                    &self.owner.key(&view.turn, &view.transaction.tenant),
                )?
                .into(),
                Made::Facts => json!(view.facts()?),
                Made::Labels => {
                    let mut labels = view.turn.object("labels").cloned().unwrap_or_default();
                    labels.extend(state::read(
                        &view.transaction,
                        &Key::labels(view.turn.session(), &view.transaction.tenant),
                    )?);
                    labels.into()
                }
            };
            self.made.push((wanted, value));
            self.host_time += start.elapsed();
        }
        Ok(self
            .made
            .iter()
            .find(|(made, _)| *made == wanted)
            .map_or(&Value::Null, |(_, value)| value))
    }
}

/// A field that costs nothing to make. `rest` is the part of it that is wanted.
fn plain_field<'a>(view: &'a View, spelling: Spelling, field: &str, rest: &str) -> Found<'a> {
    let payload = &*view.payload;
    let made = match (field, payload.phase) {
        ("type", phase) => json!(phase),
        ("call_id", _) => json!(view.call_id.as_deref().unwrap_or_default()),
        ("time", _) => json!(view.time),
        ("is_confirmed", _) => json!(view.is_confirmed),
        ("tool", _) => json!(payload.tool.as_ref()?),
        ("target", phase) => json!(phase.has_tool().then_some(&payload.target)),
        ("request_data", _) => return payload.request_data.as_ref().map(Cow::Borrowed),
        ("attachments", Phase::Request) => match payload.data.get("attachments") {
            Some(given) => return Some(Cow::Borrowed(given)),
            None => json!([]),
        },
        ("data", Phase::Request) => {
            return Some(Cow::Borrowed(
                payload.data.get("user_content").unwrap_or(&payload.data),
            ));
        }
        ("data", Phase::ToolResult)
            if payload.data.get("is_error").is_none() && matches!(rest, "" | "/is_error") =>
        {
            let mut result = payload
                .data
                .as_object()
                .filter(|_| rest.is_empty())
                .cloned()
                .unwrap_or_default();
            result.insert("is_error".to_owned(), false.into());
            result.into()
        }
        ("data", _) => {
            let (shown, other) = match (&payload.respelt, spelling) {
                (None, _) => return Some(Cow::Borrowed(&payload.data)),
                (Some(respelt), Spelling::Catalogue) => (respelt, &payload.data),
                (Some(respelt), Spelling::Schema) => (&payload.data, respelt),
            };
            // An argument that is asked for by name is found under either.
            return Some(Cow::Borrowed(if part(shown, rest).is_some() {
                shown
            } else {
                other
            }));
        }
        _ => return None,
    };
    Some(Cow::Owned(made))
}

/// A pointer's first key, and the pointer from there on.
fn first_key(pointer: &str) -> Option<(Cow<'_, str>, &str)> {
    let pointer = pointer.strip_prefix('/')?;
    let (key, rest) =
        pointer.split_at_checked(pointer.bytes().take_while(|byte| *byte != b'/').count())?;
    Some((
        if key.contains('~') {
            key.replace("~1", "/").replace("~0", "~").into()
        } else {
            key.into()
        },
        rest,
    ))
}

fn descend<'a>(value: Cow<'a, Value>, pointer: &str) -> Found<'a> {
    match value {
        Cow::Borrowed(value) => part(value, pointer).map(Cow::Borrowed),
        Cow::Owned(mut value) => value
            .pointer_mut(pointer)
            .map(|part| Cow::Owned(part.take())),
    }
}

/// As `Value::pointer`, which copies each key.
fn part<'a>(value: &'a Value, pointer: &str) -> Option<&'a Value> {
    match (value, first_key(pointer)) {
        (Value::Object(map), Some((key, rest))) => part(map.get(&*key)?, rest),
        _ if pointer.is_empty() => Some(value),
        _ => value.pointer(pointer),
    }
}
