//! What a runtime asks about: an [`Event`], which belongs to a [`Turn`].
//!
//! An event is only data. This module checks its shape and its size, and nothing in it depends on
//! a policy or a store.

mod context;
mod exact;
pub(crate) mod json;
mod payload;
mod phase;
mod read;
mod tool;
mod turn;

use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::Arc;

use serde_json::Value;

use crate::fault::Fault;
use crate::verdict::Cause;
use json::Data;
pub use json::MAX_EVENT_BYTES;
pub(crate) use payload::Payload;
pub use phase::Phase;
pub use tool::Tool;
pub(crate) use tool::ToolPattern;
pub use turn::Turn;

/// One step of an agent, to be judged by [`Host::evaluate`](crate::Host::evaluate).
///
/// An event has a [`Phase`], some `data` in the shape of that phase, and the [`Turn`] that it
/// belongs to. Cloning it is cheap, and does not copy its data.
///
/// # Malformed events
///
/// Making an event never fails. An event that is malformed is denied when it is evaluated, with
/// the cause [`Cause::InvalidEvent`], so that the refusal is recorded like any other decision. One
/// that is larger than [`MAX_EVENT_BYTES`], or nested more than 64 levels deep, is denied with
/// [`Cause::TooLarge`].
///
/// # Examples
///
/// A tool call, and then its result:
///
/// ```
/// use callward::{Event, Phase, Turn};
/// use serde_json::json;
///
/// let turn = Turn::interactive("session-1");
/// let call = Event::tool_call(&turn, "Bash", json!({"command": "ls"})).with_call_id("call-1");
/// assert_eq!(call.phase(), Some(Phase::ToolCall));
///
/// let result = call.result(json!("README.md"), false);
/// assert_eq!(result.phase(), Some(Phase::ToolResult));
/// assert_eq!(result.call_id(), Some("call-1"));
/// assert_eq!(result.tool(), call.tool());
/// ```
#[derive(Clone, Debug)]
pub struct Event {
    pub(crate) turn: Turn,
    pub(crate) call_id: Option<Arc<str>>,
    /// Pairs the records of a call that has no `call_id`.
    pub(crate) fallback_record_id: Option<Arc<str>>,
    /// See [`Event::with_attempt_id`].
    pub(crate) attempt_id: Option<Arc<str>>,
    /// The event's data, or the fault for which it will be denied.
    pub(crate) payload: Result<Arc<Payload>, Fault>,
    delivery_check: Option<DeliveryCheck>,
}

impl Event {
    /// Creates an event of any phase. Each variant of [`Phase`] gives the shape of its `data`.
    ///
    /// The phases that are used most have shorter constructors, such as [`Event::tool_call`].
    ///
    /// # Examples
    ///
    /// ```
    /// use callward::{Event, Phase, Turn};
    /// use serde_json::json;
    ///
    /// let turn = Turn::interactive("session-1");
    /// let event = Event::new(&turn, Phase::LlmRequest, json!({"model": "small"}));
    /// assert_eq!(event.data(), Some(&json!({"model": "small"})));
    /// ```
    pub fn new(turn: &Turn, phase: Phase, data: Value) -> Self {
        let payload = measure(turn, data).and_then(|(data, size)| Payload::new(phase, data, size));
        Self::with_payload(turn.clone(), payload)
    }

    /// Creates the event for a person's message, before the agent sees it.
    pub fn request(turn: &Turn, text: &str) -> Self {
        Self::new(turn, Phase::Request, text.into())
    }

    /// Creates the event for a tool call, before it runs.
    ///
    /// A `name` of the form `mcp__S__T` is the tool `T` of the MCP server `S`. `arguments` must be
    /// an object, or null if there are none.
    pub fn tool_call(turn: &Turn, name: &str, arguments: Value) -> Self {
        let call = json::object([("name", name.into()), ("arguments", arguments)]);
        Self::new(turn, Phase::ToolCall, call)
    }

    /// Creates the event for a call of the tool `name` on the MCP server `server`.
    ///
    /// This is [`Event::tool_call`] for a runtime that knows the two names separately.
    pub fn mcp_call(turn: &Turn, server: &str, name: &str, arguments: Value) -> Self {
        let call = json::object([
            ("name", name.into()),
            ("server", server.into()),
            ("arguments", arguments),
        ]);
        Self::new(turn, Phase::ToolCall, call)
    }

    /// Creates the event for the agent's answer, before a person sees it.
    pub fn response(turn: &Turn, text: &str) -> Self {
        Self::new(turn, Phase::Response, text.into())
    }

    /// Creates the event for what this tool call returned. `is_error` says whether the tool failed.
    ///
    /// The new event has the same turn, ids, tool and arguments. It does not inherit a
    /// [delivery check](Event::with_delivery_check). It is malformed if this event is malformed, or
    /// is not a tool call.
    pub fn result(&self, result: Value, is_error: bool) -> Self {
        let data = json::object([("result", result), ("is_error", is_error.into())]);
        Self {
            payload: self.result_payload(data).map(Arc::new),
            delivery_check: None,
            ..self.clone()
        }
    }

    /// Reads one event from JSON text.
    ///
    /// The text is an object with the keys `type` and `data`, and optionally `context`, `call_id`
    /// and `input_schema`. A result may also have `request_data` or `target`. If `context` does not
    /// say otherwise, the turn is interactive.
    ///
    /// A repeated key makes the event malformed, because a policy and a tool might each read a
    /// different one of its values.
    ///
    /// # Examples
    ///
    /// ```
    /// use callward::{Event, Phase};
    ///
    /// let event = Event::from_json(
    ///     r#"{"type": "request", "data": "Hello", "context": {"session": "session-1"}}"#,
    /// );
    /// assert_eq!(event.phase(), Some(Phase::Request));
    /// assert_eq!(event.turn().session(), "session-1");
    ///
    /// let malformed = Event::from_json(r#"{"type": "request"}"#);
    /// assert_eq!(malformed.phase(), None);
    /// ```
    pub fn from_json(json: impl AsRef<[u8]>) -> Self {
        let bytes = json.as_ref();
        read::text(bytes).unwrap_or_else(Self::unreadable)
    }

    /// Reads one event from JSON that has already been parsed.
    ///
    /// Prefer [`Event::from_json`] if you have the text. A [`Value`] has already lost any repeated
    /// key, and the last digits of an integer that does not fit in 64 bits.
    pub fn from_value(value: Value) -> Self {
        json::bounded(value, 0)
            .and_then(|(value, size)| read::event(&Data::copy_of(&value), size))
            .unwrap_or_else(Self::unreadable)
    }

    /// Sets the runtime's own id for the call. An approval then covers only the call with that id.
    ///
    /// By default an event has no id. An empty `id` counts as none.
    #[must_use]
    pub fn with_call_id(mut self, id: &str) -> Self {
        self.call_id = non_empty(id);
        self
    }

    /// Sets an id that pairs the call's records in the audit log, and has no effect on approvals.
    ///
    /// Use this instead of [`Event::with_call_id`] if the runtime gives a retried call a new id,
    /// since the retry must still find its approval. By default there is none, and an empty `id`
    /// counts as none. It is not used if the event has a call id.
    #[must_use]
    pub fn with_record_id(mut self, id: &str) -> Self {
        self.fallback_record_id = non_empty(id);
        self
    }

    /// Names this attempt at the step, where several hosts with one store each judge it.
    ///
    /// A runtime with two hooks is such a case. The hosts then share one pending approval, and its
    /// yes lets each of them allow one attempt, the same one. Hosts are told apart by their folders
    /// and their [partition](crate::HostBuilder::partition). An empty `id` counts as none.
    #[must_use]
    pub fn with_attempt_id(mut self, id: &str) -> Self {
        self.attempt_id = non_empty(id);
        self
    }

    /// Gives a tool call the JSON Schema of its tool's arguments. Other events ignore it.
    ///
    /// Before any policy sees the arguments, they get the schema's spellings and types, so that
    /// the tool cannot coerce a value that a policy read differently. For example, `"true"` becomes
    /// `true` where the schema wants a boolean. A call that cannot be made to fit is denied, with
    /// the cause [`Cause::InvalidArguments`].
    ///
    /// By default there is no schema, and only the catalogue of tools is applied.
    #[must_use]
    pub fn with_input_schema(mut self, schema: Value) -> Self {
        if let Ok(payload) = &mut self.payload
            && payload.phase == Phase::ToolCall
        {
            match json::bounded(schema, 0) {
                Ok((schema, _)) => Arc::make_mut(payload).schema = Some(Arc::new(schema)),
                Err(fault) => self.payload = Err(fault),
            }
        }
        self
    }

    /// Lets the runtime refuse a decision that it could not carry out, so that the audit log says
    /// what really happened.
    ///
    /// Before an ALLOW or an ASK is committed, `check` is given what
    /// [`Decision::data`](crate::Decision::data) would return. If it returns an error, the decision
    /// becomes a DENY with the cause [`Cause::Refused`], and the error is its reason. `check` may
    /// be called more than once, and must be quick.
    ///
    /// By default there is no check.
    ///
    /// # Examples
    ///
    /// A runtime that has no way to change a call's arguments:
    ///
    /// ```
    /// use callward::{Event, Turn};
    /// use serde_json::json;
    ///
    /// let turn = Turn::interactive("session-1");
    /// let call = Event::tool_call(&turn, "Bash", json!({"command": "ls"}));
    /// let call = call.with_delivery_check(|replacement| match replacement {
    ///     Some(_) => Err("This runtime cannot change a call.".to_owned()),
    ///     None => Ok(()),
    /// });
    /// ```
    #[must_use]
    pub fn with_delivery_check(
        mut self,
        check: impl Fn(Option<&Value>) -> Result<(), String> + Send + Sync + RefUnwindSafe + 'static,
    ) -> Self {
        self.delivery_check = Some(DeliveryCheck(Arc::new(check)));
        self
    }

    /// Returns the turn that this event belongs to.
    ///
    /// If the event's `context` could not be read, this is an interactive turn with no session.
    pub fn turn(&self) -> &Turn {
        &self.turn
    }

    /// Returns the runtime's id for the call, if it has one.
    pub fn call_id(&self) -> Option<&str> {
        self.call_id.as_deref()
    }

    /// Returns the event's phase, or `None` if the event is malformed.
    pub fn phase(&self) -> Option<Phase> {
        let payload = self.payload.as_ref().ok()?;
        Some(payload.phase)
    }

    /// Returns the tool of a call or a result. Returns `None` in any other phase, or if the event
    /// is malformed.
    pub fn tool(&self) -> Option<&Tool> {
        let payload = self.payload.as_ref().ok()?;
        payload.tool.as_ref()
    }

    /// Returns the event's `data`, or `None` if the event is malformed.
    ///
    /// Evaluating an event does not change it. A replacement is in
    /// [`Decision::data`](crate::Decision::data).
    pub fn data(&self) -> Option<&Value> {
        let payload = self.payload.as_ref().ok()?;
        Some(payload.data.value())
    }

    /// Runs the check from [`Event::with_delivery_check`], if there is one.
    pub(crate) fn check_delivery(&self, data: Option<&Data>) -> Result<(), Fault> {
        let Some(DeliveryCheck(check)) = &self.delivery_check else {
            return Ok(());
        };
        check(data.map(Data::value)).map_err(|reason| Fault::of_host(Cause::Refused, reason))
    }

    /// The id that pairs this call's records.
    pub(crate) fn record_id(&self) -> Option<&str> {
        self.call_id().or(self.fallback_record_id.as_deref())
    }

    fn with_payload(turn: Turn, payload: Result<Payload, Fault>) -> Self {
        Self {
            turn,
            call_id: None,
            fallback_record_id: None,
            attempt_id: None,
            payload: payload.map(Arc::new),
            delivery_check: None,
        }
    }

    /// An event of which not even the turn is known.
    fn unreadable(fault: Fault) -> Self {
        Self::with_payload(Turn::interactive(""), Err(fault))
    }

    fn result_payload(&self, data: Value) -> Result<Payload, Fault> {
        let (data, size) = measure(&self.turn, data)?;
        let call = self.payload.clone()?;
        if call.phase != Phase::ToolCall {
            return Err(Fault::invalid_event("Only a tool call has a result."));
        }
        let mut result = Payload::new(Phase::ToolResult, data, size + call.size)?;
        result.exact_numbers = call.exact_numbers.clone();
        result.with_call(call.data.clone())
    }
}

/// Checks an event's `data` and its turn, and returns the data with the size of the two together.
fn measure(turn: &Turn, data: Value) -> Result<(Data, usize), Fault> {
    let (data, size) = json::bounded(data, json::DATA_DEPTH)?;
    Ok((Data::copy_of(&data), size + turn.checked_size()?))
}

fn non_empty(id: &str) -> Option<Arc<str>> {
    if id.is_empty() { None } else { Some(id.into()) }
}

type CheckFn = dyn Fn(Option<&Value>) -> Result<(), String> + Send + Sync + RefUnwindSafe;

/// The closure that was given to [`Event::with_delivery_check`].
#[derive(Clone)]
struct DeliveryCheck(Arc<CheckFn>);

impl fmt::Debug for DeliveryCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("DeliveryCheck")
    }
}
