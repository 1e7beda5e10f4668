//! One tool call, and the events about it.
//!
//! Payloads go to the host as they were written, so that the host's own strict reader sees them.

use callward::{Event, Turn};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::Config;
use super::tools::{Schema, Tool};
use crate::adapters::mcp::message::{self, Message, ProtocolVersion, VERSION_KEY};
use crate::io::raw_object::RawObject;

#[derive(Clone)]
pub(super) struct Call {
    /// The request as the client sent it.
    pub(super) request: Message,
    pub(super) tool: Tool,
    /// The arguments that the decision allowed, if they are not the request's own.
    pub(super) replaced_arguments: Option<RawObject>,
    /// Whether its client can move the folder that the server's relative paths start from.
    pub(super) has_roots: bool,
}

impl Call {
    /// A call to a tool of which nothing is known yet.
    pub(super) fn new(request: Message) -> Self {
        Self {
            request,
            tool: Tool::default(),
            replaced_arguments: None,
            has_roots: false,
        }
    }

    pub(super) fn id(&self) -> Option<&Value> {
        self.request.id.as_ref()
    }

    /// The tool's name. It is empty if the request gives none, and the host denies such a call.
    pub(super) fn name(&self) -> String {
        self.request.params().get("name").unwrap_or_default()
    }

    pub(super) fn meta(&self) -> RawObject {
        self.request.params().get("_meta").unwrap_or_default()
    }

    pub(super) fn version(&self) -> ProtocolVersion {
        if self.meta().has(VERSION_KEY) {
            ProtocolVersion::V2026_07_28
        } else {
            ProtocolVersion::V2025_11_25
        }
    }

    /// Whether the client sent both calls with the same tool and arguments.
    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        let arguments = |call: &Self| call.request.params().get::<Value>("arguments");
        self.name() == other.name() && arguments(self) == arguments(other)
    }

    /// Has the server get these arguments. Each that is as it was keeps its text, and so all the
    /// digits of a long number.
    pub(super) fn replace_arguments(&mut self, arguments: &Map<String, Value>) {
        let given: RawObject = self.request.params().get("arguments").unwrap_or_default();
        let mut replaced = RawObject::default();
        for (name, value) in arguments {
            // Text with a lone surrogate does not parse here, and so gives way to what was judged.
            let is_same = |raw: &&RawValue| {
                serde_json::from_str(raw.get()).is_ok_and(|old: Value| old == *value)
            };
            match given.raw(name).filter(is_same) {
                Some(raw) => replaced.set_raw(name, raw.to_owned()),
                None => replaced.set(name, value),
            }
        }
        self.replaced_arguments = Some(replaced);
    }

    /// The `params` that the server gets in the first round of the call.
    pub(super) fn server_params(&self) -> RawObject {
        let mut params = self.request.params();
        params.remove("requestState");
        params.remove("inputResponses");
        if let Some(arguments) = &self.replaced_arguments {
            params.set("arguments", arguments);
        }
        params
    }

    /// The `tool_call` event. It cannot be allowed if the tool's schema is unreadable.
    pub(super) fn call_event(&self, config: &Config) -> Event {
        let fields = RawObject::default()
            .with("context", &self.context(config))
            .with("type", "tool_call")
            .with("data", &self.data(config));
        let event = self.event(&fields);
        match &self.tool.schema {
            Schema::Absent => event.with_input_schema(Value::Null),
            Schema::Given(schema) => event.with_input_schema(schema.clone()),
            Schema::Unreadable => event.with_delivery_check(|_| {
                Err("The server's schema for this tool cannot be read.".to_owned())
            }),
        }
    }

    /// The `tool_result` event with this `data`.
    pub(super) fn result_event(&self, config: &Config, data: &RawObject) -> Event {
        // The call has no name if it stands for a task that was started before this session.
        let request_data = if self.name().is_empty() {
            None
        } else {
            Some(self.data(config))
        };
        let fields = RawObject::default()
            .with("context", &self.context(config))
            .with("type", "tool_result")
            .with("data", data)
            .with("request_data", &request_data);
        self.event(&fields)
    }

    fn event(&self, fields: &RawObject) -> Event {
        let event = Event::from_json(fields.text());
        match self.id() {
            // The id only pairs records, because a retry has a new id and must find its approval.
            Some(id) => event.with_record_id(&message::plain_text(id)),
            None => event,
        }
    }

    fn data(&self, config: &Config) -> RawObject {
        let params = self.server_params();
        RawObject::default()
            .with("name", &params.raw("name"))
            .with("arguments", &params.raw("arguments"))
            .with("server", &config.server)
    }

    fn context(&self, config: &Config) -> Turn {
        let claims = json!({"annotations": self.tool.annotations});
        let turn = config.turn.clone().with("server_claims", claims);
        if config.knows_server_folder && !self.has_roots {
            return turn;
        }
        turn.with("server_folder_is_unknown", true.into())
    }
}
