//! The event under judgement.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::config::without_position;
use crate::{Error, Facts};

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
    /// Every phase.
    pub const ALL: &[Self] = &[
        Self::Request,
        Self::LlmRequest,
        Self::ToolCall,
        Self::ToolResult,
        Self::LlmResponse,
        Self::Response,
    ];

    /// Its name in an event's `type`.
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

/// Who is acting. The rest of the turn's context is under `/context`.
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

/// Which tool.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Tool {
    /// The tool's own name, without its server's.
    pub name: String,
    /// The MCP server, or empty for one of the runtime's own tools.
    pub server: String,
}

/// The type of a JSON value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum JsonKind {
    Null,
    Boolean,
    Number,
    Text,
    Array,
    Object,
}

/// An event. Only the parts that a policy reads are copied into its sandbox.
#[derive(Clone, Debug)]
pub struct Event {
    pub(crate) phase: Phase,
    pub(crate) turn: Turn,
    pub(crate) tool: Option<Tool>,
    /// All of an event that was built for a test. The host holds a real one.
    pub(crate) sample: Option<Value>,
}

impl Event {
    /// The step that is being judged.
    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// Who is acting.
    pub fn turn(&self) -> &Turn {
        &self.turn
    }

    /// The tool, in the two tool phases.
    pub fn tool(&self) -> Option<&Tool> {
        self.tool.as_ref()
    }

    /// The value at a JSON pointer, such as `/context/actor/run_as`.
    ///
    /// Null is `None`. A value of another type is an error.
    pub fn get<T: DeserializeOwned>(&self, pointer: &str) -> Result<Option<T>, Error> {
        let Some(json) = self.json(pointer) else {
            return Ok(None);
        };
        serde_json::from_str(&json)
            .map_err(|error| format!("{pointer}: {}", without_position(&error)).into())
    }

    /// The payload: text, a call, a result or a model's message, by phase.
    pub fn data(&self) -> Result<Value, Error> {
        Ok(self.get("/data")?.unwrap_or_default())
    }

    /// One argument of the tool call, in either tool phase.
    pub fn argument<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>, Error> {
        let arguments = match self.phase {
            Phase::ToolResult => "/request_data/arguments",
            _ => "/data/arguments",
        };
        self.get(&child(arguments, name))
    }

    /// One key of this policy's own state.
    pub fn state<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, Error> {
        self.get(&child("/session_state", key))
    }

    /// One of the session's labels.
    pub fn label(&self, name: &str) -> Result<Option<String>, Error> {
        self.get(&child("/context/labels", name))
    }

    /// The commands, paths and URLs in the tool call.
    pub fn facts(&self) -> Result<Facts, Error> {
        Ok(self.get("/facts")?.unwrap_or_default())
    }

    /// The JSON text at a pointer, for a policy that parses it in its own way.
    pub fn json(&self, pointer: &str) -> Option<String> {
        #[cfg(target_family = "wasm")]
        if self.sample.is_none() {
            return crate::wasm::host::read(pointer);
        }
        Some(self.sample.as_ref()?.pointer(pointer)?.to_string())
    }

    /// The type of the value at a pointer, without copying it.
    pub fn kind(&self, pointer: &str) -> Option<JsonKind> {
        #[cfg(target_family = "wasm")]
        if self.sample.is_none() {
            return crate::wasm::host::kind(pointer).map(Into::into);
        }
        Some(match self.sample.as_ref()?.pointer(pointer)? {
            Value::Null => JsonKind::Null,
            Value::Bool(_) => JsonKind::Boolean,
            Value::Number(_) => JsonKind::Number,
            Value::String(_) => JsonKind::Text,
            Value::Array(_) => JsonKind::Array,
            Value::Object(_) => JsonKind::Object,
        })
    }
}

/// Events for unit tests. Each is in an anonymous, interactive turn, with no state and no facts.
impl Event {
    /// An event of any phase.
    pub fn new(phase: Phase, data: Value) -> Self {
        let turn = Turn {
            session: String::new(),
            id: String::new(),
            agents: Vec::new(),
            interactive: true,
            background: false,
        };
        let sample = json!({
            "type": phase, "data": data, "call_id": "", "target": null, "time": "1970-01-01T00:00:00.000Z",
            "session_state": {}, "facts": Facts::default(),
            "context": {
                "session": "", "turn": "", "agents": [], "interactive": true, "background": false, "actor": {},
                "workspace": "", "cwd": "", "home": "", "model": "", "harness": "", "usage": {}, "labels": {},
            },
        });
        Self {
            phase,
            turn,
            tool: None,
            sample: Some(sample),
        }
    }

    /// A call of one of the runtime's own tools.
    pub fn tool_call(name: &str, arguments: Value) -> Self {
        Self::new(
            Phase::ToolCall,
            json!({"name": name, "arguments": arguments}),
        )
        .of_tool(name)
    }

    /// The result of such a call.
    pub fn tool_result(name: &str, arguments: Value, result: Value) -> Self {
        Self::new(
            Phase::ToolResult,
            json!({"result": result, "is_error": false}),
        )
        .with(
            "/request_data",
            json!({"name": name, "arguments": arguments}),
        )
        .of_tool(name)
    }

    /// Sets the value at a pointer, such as `/session_state/spent` or `/context/agents`.
    pub fn with(mut self, pointer: &str, value: Value) -> Self {
        let sample = self.sample.get_or_insert_default();
        let slot = pointer
            .split('/')
            .skip(1)
            .fold(&mut *sample, |parent, key| {
                if !parent.is_object() {
                    *parent = json!({});
                }
                #[allow(clippy::indexing_slicing, reason = "indexing an object adds the key")]
                &mut parent[key.replace("~1", "/").replace("~0", "~")]
            });
        *slot = value;
        self.tool = sample
            .get("tool")
            .and_then(|tool| Tool::deserialize(tool).ok());
        if let Some(turn) = sample
            .get("context")
            .and_then(|context| Turn::deserialize(context).ok())
        {
            self.turn = turn;
        }
        self
    }

    fn of_tool(self, name: &str) -> Self {
        self.with("/target", json!(name))
            .with("/tool", json!({"name": name, "server": ""}))
    }
}

/// The pointer to one key of an object.
pub(crate) fn child(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}
