//! The event under judgement.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Error;
use crate::config::{child, without_position};
use crate::facts::Facts;

/// The step that an agent is about to take, or has just taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    /// A person's message, before the agent sees it.
    Request,
    /// A request to a model, before it is sent.
    LlmRequest,
    /// A tool call, before it runs.
    ToolCall,
    /// What a tool returned.
    ToolResult,
    /// What a model returned.
    LlmResponse,
    /// The agent's answer, before a person sees it.
    Response,
}

impl Phase {
    /// Every phase, for a policy whose [`PHASES`](crate::Policy::PHASES) are all of them.
    pub const ALL: &[Self] = &[
        Self::Request,
        Self::LlmRequest,
        Self::ToolCall,
        Self::ToolResult,
        Self::LlmResponse,
        Self::Response,
    ];

    /// The phase's name in an event's `type` and in the operator's `on`, such as `"tool_call"`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Request => "request",
            Self::LlmRequest => "llm_request",
            Self::ToolCall => "tool_call",
            Self::ToolResult => "tool_result",
            Self::LlmResponse => "llm_response",
            Self::Response => "response",
        }
    }
}

/// Who is acting.
///
/// The rest of the turn's context is under `/context`, which [`Event::get`] reads.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Turn {
    /// Names the whole tree of agents. Empty if the runtime gave none.
    pub session: String,
    /// Names this turn within the session. Empty if the runtime gave none.
    #[serde(rename = "turn")]
    pub id: String,
    /// The chain of agents from the root to the caller.
    pub agents: Vec<String>,
    /// Whether anyone can answer a question.
    pub interactive: bool,
    /// Whether the work runs apart from the turn that started it.
    pub background: bool,
}

/// The tool that is called. Both names are empty for a result whose call is not known.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Tool {
    /// The tool's own name, without its server's.
    pub name: String,
    /// The MCP server, or empty for one of the runtime's own tools.
    pub server: String,
}

/// The type of a JSON value, as [`Event::kind`] gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JsonKind {
    /// `null`.
    Null,
    /// `true` or `false`.
    Boolean,
    /// A number, whole or not.
    Number,
    /// A string.
    Text,
    /// A list of values.
    Array,
    /// A map from strings to values.
    Object,
}

/// The step that a policy is asked to judge.
///
/// The host holds the event as JSON, and a policy reads parts of it by JSON pointer. Only those
/// parts are copied into the sandbox, at one unit of fuel for each byte. So prefer
/// [`argument`](Self::argument) or [`get`](Self::get) to [`data`](Self::data) where one value will
/// do.
///
/// # Examples
///
/// ```
/// use callward_policy::{Error, Event, Phase, json};
///
/// let event = Event::tool_call("pay", json!({"amount": 250}))
///     .with("/session_state/spent", json!(1000));
///
/// assert_eq!(event.phase(), Phase::ToolCall);
/// assert_eq!(event.argument::<u64>("amount")?, Some(250));
/// assert_eq!(event.argument::<String>("note")?, None);
/// assert_eq!(event.state::<u64>("spent")?, Some(1000));
/// assert!(event.argument::<String>("amount").is_err());
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Event {
    pub(crate) phase: Phase,
    pub(crate) turn: Turn,
    pub(crate) tool: Option<Tool>,
    /// The JSON of an event that was built for a test. It is `None` where the host holds the JSON.
    pub(crate) sample: Option<Value>,
}

impl Event {
    /// The kind of step that is being judged.
    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// Who is acting.
    pub fn turn(&self) -> &Turn {
        &self.turn
    }

    /// The tool, in [`Phase::ToolCall`] and [`Phase::ToolResult`]. It is `None` in other phases.
    pub fn tool(&self) -> Option<&Tool> {
        self.tool.as_ref()
    }

    /// Reads the value at a JSON pointer, such as `/context/actor/run_as`.
    ///
    /// Returns `None` if the value is missing or null.
    ///
    /// # Errors
    ///
    /// Fails if the value cannot be read as a `T`. The message names the pointer.
    pub fn get<T: DeserializeOwned>(&self, pointer: &str) -> Result<Option<T>, Error> {
        let Some(json) = self.json(pointer) else {
            return Ok(None);
        };
        serde_json::from_str(&json)
            .map_err(|error| format!("{pointer}: {}", without_position(&error)).into())
    }

    /// Reads the whole payload: text, a call, a result or a model's message, by phase.
    ///
    /// # Errors
    ///
    /// Fails if `serde_json` cannot read the payload, as when it is nested too deeply.
    pub fn data(&self) -> Result<Value, Error> {
        Ok(self.get("/data")?.unwrap_or(Value::Null))
    }

    /// Reads one argument of the tool call, in either tool phase.
    ///
    /// Returns `None` if the argument is missing or null.
    ///
    /// # Errors
    ///
    /// Fails if the argument cannot be read as a `T`.
    pub fn argument<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Error> {
        let arguments = match self.phase {
            Phase::ToolResult => "/request_data/arguments",
            _ => "/data/arguments",
        };
        self.get(&child(arguments, name))
    }

    /// Reads one key of this policy's own state.
    ///
    /// Returns `None` if the key has not been set. To change it, use
    /// [`Verdict::set`](crate::Verdict::set) and the methods beside it.
    ///
    /// # Errors
    ///
    /// Fails if the value cannot be read as a `T`.
    pub fn state<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, Error> {
        self.get(&child("/session_state", key))
    }

    /// Reads one of the session's labels, which all of its policies share.
    ///
    /// Returns `None` if the label has not been set.
    ///
    /// # Errors
    ///
    /// Fails if the label is not a string.
    pub fn label(&self, name: &str) -> Result<Option<String>, Error> {
        self.get(&child("/context/labels", name))
    }

    /// Reads the commands, paths and URLs that the host found in the tool call.
    ///
    /// They are empty outside the two tool phases. Check [`Facts::unknown`] before you take an
    /// empty list to mean that the call does nothing.
    ///
    /// # Errors
    ///
    /// Fails if `/facts` does not have the shape of [`Facts`].
    pub fn facts(&self) -> Result<Facts, Error> {
        Ok(self.get("/facts")?.unwrap_or_default())
    }

    /// Reads the JSON text at a pointer, for a policy that parses it in its own way.
    ///
    /// Returns `None` if nothing is there. A null is the text `null`.
    pub fn json(&self, pointer: &str) -> Option<String> {
        #[cfg(target_family = "wasm")]
        if self.sample.is_none() {
            return crate::wasm::host::read(pointer);
        }
        self.sample_at(pointer).map(Value::to_string)
    }

    /// The type of the value at a pointer, or `None` if nothing is there.
    ///
    /// The value is not copied, so this is the cheap way to test whether a large one exists.
    pub fn kind(&self, pointer: &str) -> Option<JsonKind> {
        #[cfg(target_family = "wasm")]
        if self.sample.is_none() {
            return crate::wasm::host::kind(pointer).map(Into::into);
        }
        Some(match self.sample_at(pointer)? {
            Value::Null => JsonKind::Null,
            Value::Bool(_) => JsonKind::Boolean,
            Value::Number(_) => JsonKind::Number,
            Value::String(_) => JsonKind::Text,
            Value::Array(_) => JsonKind::Array,
            Value::Object(_) => JsonKind::Object,
        })
    }

    fn sample_at(&self, pointer: &str) -> Option<&Value> {
        self.sample.as_ref()?.pointer(pointer)
    }
}

/// Events for unit tests.
///
/// Each is in an anonymous, interactive turn, at the start of 1970, with no state and no facts.
/// [`with`](Self::with) changes any of that.
impl Event {
    /// Makes an event of any phase, with this payload.
    pub fn new(phase: Phase, data: Value) -> Self {
        let turn = Turn {
            session: String::new(),
            id: String::new(),
            agents: Vec::new(),
            interactive: true,
            background: false,
        };
        let context = json!({
            "session": turn.session,
            "turn": turn.id,
            "agents": turn.agents,
            "interactive": turn.interactive,
            "background": turn.background,
            "actor": {},
            "workspace": "",
            "cwd": "",
            "home": "",
            "model": "",
            "harness": "",
            "usage": {},
            "labels": {},
        });
        let sample = json!({
            "type": phase,
            "data": data,
            "call_id": "",
            "target": null,
            "time": "1970-01-01T00:00:00.000Z",
            "session_state": {},
            "facts": Facts::default(),
            "context": context,
        });
        Self {
            phase,
            turn,
            tool: None,
            sample: Some(sample),
        }
    }

    /// Makes a call of one of the runtime's own tools, which has no server.
    pub fn tool_call(name: &str, arguments: Value) -> Self {
        let call = json!({"name": name, "arguments": arguments});
        Self::new(Phase::ToolCall, call).with_tool(name)
    }

    /// Makes the successful result of such a call.
    pub fn tool_result(name: &str, arguments: Value, result: Value) -> Self {
        let call = json!({"name": name, "arguments": arguments});
        let data = json!({"result": result, "is_error": false});
        Self::new(Phase::ToolResult, data)
            .with("/request_data", call)
            .with_tool(name)
    }

    /// Sets the value at a pointer, such as `/session_state/spent` or `/context/agents`.
    ///
    /// Each parent on the way that is not an object is replaced by one, so a pointer cannot reach
    /// into a list. [`turn`](Self::turn) and [`tool`](Self::tool) follow changes to `/context` and
    /// `/tool`.
    pub fn with(mut self, pointer: &str, value: Value) -> Self {
        let sample = self.sample.get_or_insert_default();
        *make_path(sample, pointer) = value;
        self.tool = read_field(sample, "tool");
        if let Some(turn) = read_field(sample, "context") {
            self.turn = turn;
        }
        self
    }

    fn with_tool(self, name: &str) -> Self {
        self.with("/target", json!(name))
            .with("/tool", json!({"name": name, "server": ""}))
    }
}

/// The value at a pointer. It and its parents are made if they are missing.
fn make_path<'a>(root: &'a mut Value, pointer: &str) -> &'a mut Value {
    let mut value = root;
    for segment in pointer.split('/').skip(1) {
        if !value.is_object() {
            *value = json!({});
        }
        let key = segment.replace("~1", "/").replace("~0", "~");
        // Indexing an object adds the key.
        value = &mut value[key];
    }
    value
}

/// One field of an object, if it is there and is a `T`.
fn read_field<T: DeserializeOwned>(object: &Value, key: &str) -> Option<T> {
    T::deserialize(object.get(key)?).ok()
}
