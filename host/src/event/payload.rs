//! An event's `data`, checked against the shape of its phase.

use std::sync::Arc;

use serde_json::{Map, Value};
use smol_str::SmolStr;

use super::exact::ExactNumbers;
use super::json::{self, must_be};
use super::{Phase, Tool};
use crate::fault::Fault;

#[derive(Clone, Debug)]
pub(crate) struct Payload {
    pub(crate) phase: Phase,
    /// In the shape that the runtime gave. A call always has `arguments`.
    pub(crate) data: Value,
    /// A call's `data` as policies see it, where its schema and the catalogue spell an argument differently.
    pub(crate) respelt: Option<Value>,
    /// The call that a result belongs to.
    pub(crate) request_data: Option<Value>,
    pub(crate) tool: Option<Tool>,
    /// The tool's name as given.
    pub(crate) target: SmolStr,
    /// The JSON Schema of a call's arguments.
    pub(crate) schema: Option<Arc<Value>>,
    /// The size of the whole event, which the limits grow with.
    pub(crate) size: usize,
    /// See [`json::Parsed`]. An approval is bound to it, so that rounding cannot make two calls one.
    pub(crate) exact_numbers: Option<Arc<ExactNumbers>>,
}

impl Payload {
    pub(crate) fn new(phase: Phase, mut data: Value, size: usize) -> Result<Self, Fault> {
        let (mut tool, mut target) = (None, SmolStr::default());
        match (phase, &mut data) {
            (Phase::ToolCall, call) => {
                let (identity, name) = check_call(call, "data")?;
                (tool, target) = (Some(identity), name);
            }
            (Phase::ToolResult, Value::Object(result)) => {
                check_optional(
                    result,
                    "data",
                    "is_error",
                    Value::is_boolean,
                    "true or false",
                )?;
                tool = Some(Tool::default());
            }
            (Phase::Request, Value::Object(request))
                if request.get("user_content").is_some_and(Value::is_string) =>
            {
                check_optional(request, "data", "attachments", Value::is_array, "a list")?;
            }
            (Phase::Request | Phase::Response, Value::String(_))
            | (Phase::LlmRequest | Phase::LlmResponse, Value::Object(_)) => {}
            (Phase::Request, _) => {
                return Err(must_be(
                    "data",
                    "text, or an object with text in `user_content`",
                ));
            }
            (Phase::Response, _) => return Err(must_be("data", "text")),
            (Phase::ToolResult | Phase::LlmRequest | Phase::LlmResponse, _) => {
                return Err(must_be("data", "an object"));
            }
        }
        Ok(Self {
            phase,
            data,
            respelt: None,
            request_data: None,
            tool,
            target,
            schema: None,
            size,
            exact_numbers: None,
        })
    }

    /// Gives a result its call.
    pub(crate) fn of_call(self, mut call: Value) -> Result<Self, Fault> {
        let (tool, target) = check_call(&mut call, "request_data")?;
        Ok(Self {
            request_data: Some(call),
            tool: Some(tool),
            target,
            ..self
        })
    }

    /// Gives a result its tool, when that is all that is known of its call.
    pub(crate) fn of_target(self, target: SmolStr) -> Self {
        Self {
            tool: Some(Tool::identify(&target, "")),
            target,
            ..self
        }
    }

    /// The tool call, in either tool phase.
    pub(crate) fn call(&self) -> Option<&Value> {
        if self.phase == Phase::ToolCall {
            Some(&self.data)
        } else {
            self.request_data.as_ref()
        }
    }

    /// A result's call, as a payload of its own.
    pub(crate) fn its_call(&self) -> Option<Self> {
        Self::new(Phase::ToolCall, self.request_data.clone()?, self.size).ok()
    }

    pub(crate) fn arguments(&self) -> Option<&Map<String, Value>> {
        self.call()?.get("arguments")?.as_object()
    }

    pub(crate) fn arguments_mut(&mut self) -> Option<&mut Map<String, Value>> {
        let call = if self.phase == Phase::ToolCall {
            Some(&mut self.data)
        } else {
            self.request_data.as_mut()
        };
        call?.get_mut("arguments")?.as_object_mut()
    }

    /// Gives a call the arguments that its tool gets, and those that policies see if they differ.
    pub(crate) fn set_arguments(
        &mut self,
        arguments: Map<String, Value>,
        respelt: Option<Map<String, Value>>,
    ) {
        let with = |mut call: Value, arguments: Map<String, Value>| {
            if let Value::Object(fields) = &mut call {
                fields.insert("arguments".to_owned(), arguments.into());
            }
            call
        };
        self.respelt = respelt.map(|respelt| with(self.data.clone(), respelt));
        self.data = with(self.data.take(), arguments);
    }

    /// This payload with a policy's replacement. What the replacement leaves out of the envelope is kept.
    pub(crate) fn replaced(&self, mut data: Value) -> Result<Self, Fault> {
        match (self.phase, &self.data, &mut data) {
            (Phase::Request, Value::Object(old), text @ Value::String(_)) => {
                let mut request = old.clone();
                request.insert("user_content".to_owned(), text.take());
                data = Value::Object(request);
            }
            (Phase::Request, Value::String(_), Value::Object(_)) => {
                return Err(bad_replacement(must_be("data", "text")));
            }
            (Phase::ToolCall, _, Value::Object(new)) => self.keep("server", new),
            (Phase::ToolResult, old, Value::Object(new))
                if old.get("is_error") == Some(&Value::Bool(true)) =>
            {
                self.keep("is_error", new);
            }
            _ => {}
        }
        let size = self
            .size
            .max(json::measure(&data, 1).map_err(bad_replacement)?);
        let new = Self::new(self.phase, data, size).map_err(bad_replacement)?;
        if self.phase == Phase::ToolCall && new.tool != self.tool {
            return Err(Fault::policy_error("its replacement changes the tool"));
        }
        Ok(Self {
            request_data: self.request_data.clone(),
            tool: self.tool.clone(),
            target: self.target.clone(),
            schema: self.schema.clone(),
            exact_numbers: self.exact_numbers.clone(),
            ..new
        })
    }

    fn keep(&self, key: &str, new: &mut Map<String, Value>) {
        if let Some(old) = self.data.get(key) {
            new.entry(key).or_insert_with(|| old.clone());
        }
    }

    /// Whether two payloads of one event are the same to a policy.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        fn telling(result: &Map<String, Value>) -> impl Iterator<Item = (&String, &Value)> {
            result
                .iter()
                .filter(|(key, value)| *key != "is_error" || **value == Value::Bool(true))
        }
        match (self.phase, &self.data, &other.data) {
            (Phase::ToolResult, Value::Object(a), Value::Object(b)) => {
                telling(a).count() == telling(b).count()
                    && telling(a).all(|(key, value)| b.get(key) == Some(value))
            }
            (_, a, b) => a == b,
        }
    }
}

fn bad_replacement(fault: Fault) -> Fault {
    Fault::policy_error(format!("its replacement is not valid. {}", fault.message))
}

/// Checks a call, fills in its `arguments`, and returns its tool and its name as given.
fn check_call(call: &mut Value, place: &str) -> Result<(Tool, SmolStr), Fault> {
    let Value::Object(call) = call else {
        return Err(must_be(place, "an object with the tool's `name`"));
    };
    let [mut name, mut server, mut arguments] = [None; 3];
    for (key, value) in &*call {
        match key.as_str() {
            "name" => name = Some(value),
            "server" => server = Some(value),
            "arguments" => arguments = Some(value),
            _ => {}
        }
    }
    let wrong = |key, kind| Err(must_be(&format!("{place}.{key}"), kind));
    let identity = match (
        name,
        server.unwrap_or(&Value::Null),
        arguments.unwrap_or(&Value::Null),
    ) {
        (_, server, _) if !server.is_string() && !server.is_null() => {
            return wrong("server", "a string");
        }
        (.., arguments) if !arguments.is_object() && !arguments.is_null() => {
            return wrong("arguments", "an object");
        }
        (Some(Value::String(name)), server, _) if !name.trim().is_empty() => (
            Tool::identify(name, server.as_str().unwrap_or_default()),
            name.into(),
        ),
        _ => return wrong("name", "the tool's name"),
    };
    let (has_null_server, lacks_arguments) = (
        server.is_some_and(Value::is_null),
        arguments.is_none_or(Value::is_null),
    );
    if has_null_server {
        call.remove("server");
    }
    if lacks_arguments {
        call.insert("arguments".to_owned(), Map::new().into());
    }
    Ok(identity)
}

fn check_optional(
    map: &mut Map<String, Value>,
    place: &str,
    key: &str,
    fits: fn(&Value) -> bool,
    kind: &str,
) -> Result<(), Fault> {
    match map.get(key) {
        Some(Value::Null) => drop(map.remove(key)),
        Some(value) if !fits(value) => return Err(must_be(&format!("{place}.{key}"), kind)),
        _ => {}
    }
    Ok(())
}
