//! What a runtime asks about: an event, in a turn.

mod exact;
pub(crate) mod json;
mod payload;
mod phase;
mod strict;
mod tool;
mod turn;

use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::fault::Fault;
use crate::verdict::Cause;
pub use json::MAX_EVENT_BYTES;
use json::{Entries, Parsed};
pub(crate) use payload::Payload;
pub use phase::Phase;
pub use tool::Tool;
pub(crate) use tool::ToolPattern;
pub use turn::Turn;

/// One step of an agent, to be judged. It is cheap to clone.
///
/// Making an event never fails. One that is malformed or too large is denied when it is evaluated,
/// so that the refusal is a decision and is recorded like any other.
#[derive(Clone, Debug)]
pub struct Event {
    pub(crate) turn: Turn,
    pub(crate) call_id: Option<Arc<str>>,
    /// Pairs the records of a call that has no id.
    pub(crate) stand_in_id: Option<Arc<str>>,
    pub(crate) payload: Result<Arc<Payload>, Fault>,
    delivery_check: Option<DeliveryCheck>,
}

type Check = dyn Fn(Option<&Value>) -> Result<(), String> + Send + Sync + RefUnwindSafe;

/// See [`Event::with_delivery_check`].
#[derive(Clone)]
struct DeliveryCheck(Arc<Check>);

impl fmt::Debug for DeliveryCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("DeliveryCheck")
    }
}

impl Event {
    /// An event of any phase, with `data` in that phase's shape.
    pub fn new(turn: &Turn, phase: Phase, data: Value) -> Self {
        Self::build(turn, data, |data, size| Payload::new(phase, data, size))
    }

    /// A person's message.
    pub fn request(turn: &Turn, text: &str) -> Self {
        Self::new(turn, Phase::Request, text.into())
    }

    /// A tool call, before it runs. A name of the form `mcp__S__T` is tool `T` of MCP server `S`.
    pub fn tool_call(turn: &Turn, name: &str, arguments: Value) -> Self {
        Self::new(
            turn,
            Phase::ToolCall,
            json::object([("name", name.into()), ("arguments", arguments)]),
        )
    }

    /// A call of an MCP server's tool.
    pub fn mcp_call(turn: &Turn, server: &str, name: &str, arguments: Value) -> Self {
        let call = [
            ("name", name.into()),
            ("server", server.into()),
            ("arguments", arguments),
        ];
        Self::new(turn, Phase::ToolCall, json::object(call))
    }

    /// The agent's answer.
    pub fn response(turn: &Turn, text: &str) -> Self {
        Self::new(turn, Phase::Response, text.into())
    }

    /// The result of this tool call, with the same turn, call id, tool and arguments.
    pub fn result(&self, result: Value, is_error: bool) -> Self {
        let data = json::object([("result", result), ("is_error", json!(is_error))]);
        let result = Self::build(&self.turn, data, |data, size| match &self.payload {
            Ok(call) if call.phase == Phase::ToolCall => {
                let result = Payload::new(Phase::ToolResult, data, size + call.size)?
                    .of_call(call.data.clone())?;
                Ok(Payload {
                    exact_numbers: call.exact_numbers.clone(),
                    ..result
                })
            }
            Ok(_) => Err(Fault::invalid_event("Only a tool call has a result.")),
            Err(fault) => Err(fault.clone()),
        });
        Self {
            payload: result.payload,
            delivery_check: None,
            ..self.clone()
        }
    }

    /// Reads one event from its JSON form.
    pub fn from_json(json: impl AsRef<[u8]>) -> Self {
        json::parse_event(json.as_ref()).map_or_else(Self::unreadable, |parsed| {
            Self::from_fields(parsed, json.as_ref().len())
        })
    }

    /// Reads one event from its JSON form, already parsed.
    pub fn from_value(value: Value) -> Self {
        match json::bounded(value, 0) {
            Ok((value, size)) => Self::from_fields(value.into(), size),
            Err(fault) => Self::unreadable(fault),
        }
    }

    /// Sets the runtime's own id for the call. An approval then covers that call only.
    #[must_use]
    pub fn with_call_id(self, id: &str) -> Self {
        Self {
            call_id: (!id.is_empty()).then(|| id.into()),
            ..self
        }
    }

    /// Sets an id that only pairs the call's records. Use it where a retry gets a new id, and must find its approval.
    #[must_use]
    pub fn with_record_id(self, id: &str) -> Self {
        Self {
            stand_in_id: (!id.is_empty()).then(|| id.into()),
            ..self
        }
    }

    /// Gives a tool call its tool's JSON Schema, so that the tool cannot coerce what a policy read differently.
    ///
    /// Arguments are made canonical by its names and types, as they are by the catalogue's. What does not fit is denied.
    #[must_use]
    pub fn with_input_schema(self, schema: Value) -> Self {
        let with_schema = |mut payload: Arc<Payload>| {
            if payload.phase == Phase::ToolCall {
                Arc::make_mut(&mut payload).schema = Some(Arc::new(json::bounded(schema, 0)?.0));
            }
            Ok(payload)
        };
        Self {
            payload: self.payload.and_then(with_schema),
            ..self
        }
    }

    /// Lets the runtime say that it could not carry a decision out, so that the record tells what really happened.
    ///
    /// Before an ALLOW or an ASK is committed, `check` is given what [`Decision::data`](crate::Decision::data) would be. If it fails, the
    /// result is a DENY with the cause `refused` and that reason. It may be called more than once, and must be quick.
    #[must_use]
    pub fn with_delivery_check(
        self,
        check: impl Fn(Option<&Value>) -> Result<(), String> + Send + Sync + RefUnwindSafe + 'static,
    ) -> Self {
        Self {
            delivery_check: Some(DeliveryCheck(Arc::new(check))),
            ..self
        }
    }

    /// The turn that it belongs to.
    pub fn turn(&self) -> &Turn {
        &self.turn
    }

    /// The runtime's id for the call.
    pub fn call_id(&self) -> Option<&str> {
        self.call_id.as_deref()
    }

    /// Its phase, unless it is malformed.
    pub fn phase(&self) -> Option<Phase> {
        Some(self.payload.as_ref().ok()?.phase)
    }

    /// Its tool, in the two tool phases.
    pub fn tool(&self) -> Option<&Tool> {
        self.payload.as_ref().ok()?.tool.as_ref()
    }

    /// Its `data`, unless it is malformed.
    pub fn data(&self) -> Option<&Value> {
        Some(&self.payload.as_ref().ok()?.data)
    }

    pub(crate) fn check_delivery(&self, data: Option<&Value>) -> Result<(), Fault> {
        let Some(DeliveryCheck(check)) = &self.delivery_check else {
            return Ok(());
        };
        check(data).map_err(|reason| Fault::of_host(Cause::Refused, reason))
    }

    pub(crate) fn record_id(&self) -> Option<&str> {
        self.call_id().or(self.stand_in_id.as_deref())
    }

    fn build(
        turn: &Turn,
        data: Value,
        make: impl FnOnce(Value, usize) -> Result<Payload, Fault>,
    ) -> Self {
        let payload =
            json::bounded(data, 1).and_then(|(data, size)| make(data, size + turn.checked_size()?));
        Self {
            turn: turn.clone(),
            call_id: None,
            stand_in_id: None,
            delivery_check: None,
            payload: payload.map(Arc::new),
        }
    }

    fn unreadable(fault: Fault) -> Self {
        Self {
            turn: Turn::interactive(""),
            call_id: None,
            stand_in_id: None,
            delivery_check: None,
            payload: Err(fault),
        }
    }

    /// Keeps the turn and the call id of a malformed event where it can, for the record.
    fn from_fields(
        Parsed {
            value,
            mut fields,
            context,
            exact_numbers,
        }: Parsed,
        size: usize,
    ) -> Self {
        if !value.is_object() {
            return Self::unreadable(Fault::invalid_event("An event must be a JSON object."));
        }
        if json::take(&mut fields, "context").is_some_and(|context| !context.is_object()) {
            return Self::unreadable(json::must_be("context", "an object"));
        }
        let turn = match Turn::from_context(context) {
            Ok(turn) => turn,
            Err(fault) => return Self::unreadable(fault),
        };
        match json::take_text(&mut fields, "call_id") {
            Ok(id) => {
                let payload = read_payload(fields, size).map(|payload| {
                    Arc::new(Payload {
                        exact_numbers,
                        ..payload
                    })
                });
                Self {
                    turn,
                    call_id: id.filter(|id| !id.is_empty()).map(Into::into),
                    stand_in_id: None,
                    delivery_check: None,
                    payload,
                }
            }
            Err(fault) => Self {
                turn,
                call_id: None,
                stand_in_id: None,
                delivery_check: None,
                payload: Err(fault),
            },
        }
    }
}

fn read_payload(mut fields: Entries, size: usize) -> Result<Payload, Fault> {
    let missing = |key| Fault::invalid_event(format!("The event has no `{key}`."));
    let phase = json::take_text(&mut fields, "type")?.ok_or_else(|| missing("type"))?;
    let phase = Phase::named(&phase)
        .map_err(|message| Fault::invalid_event(format!("The event has an {message}.")))?;
    let payload = Payload::new(
        phase,
        json::take(&mut fields, "data").ok_or_else(|| missing("data"))?,
        size,
    )?;
    if phase != Phase::ToolResult {
        let schema = json::take(&mut fields, "input_schema")
            .filter(|_| phase == Phase::ToolCall)
            .map(Arc::new);
        return Ok(Payload { schema, ..payload });
    }
    match json::take(&mut fields, "request_data") {
        Some(call) => payload.of_call(call),
        None => Ok(payload.of_target(
            json::take_text(&mut fields, "target")?
                .unwrap_or_default()
                .into(),
        )),
    }
}
