//! An event's `data`, checked against the shape of its phase.

use std::sync::Arc;

use serde_json::{Map, Value};
use smol_str::SmolStr;

use super::exact::ExactNumbers;
use super::json::{self, DATA_DEPTH, must_be};
use super::{Phase, Tool};
use crate::fault::Fault;

/// What policies judge, and may replace: an event without its turn and its ids.
#[derive(Clone, Debug)]
pub(crate) struct Payload {
    pub(crate) phase: Phase,
    /// The data in the shape that the runtime gave, except that a call always has `arguments`.
    pub(crate) data: Value,
    /// A call's `data` in the catalogue's spelling, if the tool's schema spells an argument
    /// differently. Policies see this, and the tool gets `data`.
    pub(crate) respelt: Option<Value>,
    /// The call that a result belongs to.
    pub(crate) request_data: Option<Value>,
    /// The tool, in the two tool phases. Its name is empty for a result whose call is not known.
    pub(crate) tool: Option<Tool>,
    /// The tool's name as the runtime gave it, such as `mcp__files__read`.
    pub(crate) target: SmolStr,
    /// The JSON Schema of a call's arguments.
    pub(crate) schema: Option<Arc<Value>>,
    /// The size of the whole event in bytes. A policy's limits grow with it.
    pub(crate) size: usize,
    /// Set if `data` holds a rounded integer. An approval is bound to it, so that rounding cannot
    /// make two calls look like one.
    pub(crate) exact_numbers: Option<Arc<ExactNumbers>>,
    /// Set if a call's text had a lone surrogate. Python takes some of those for raw bytes in a
    /// path, so the tool must get `data` and not that text.
    pub(crate) is_mended: bool,
}

impl Payload {
    /// Checks that `data` has the shape of `phase`, and removes its optional fields that are null.
    pub(crate) fn new(phase: Phase, data: Value, size: usize) -> Result<Self, Fault> {
        let mut payload = Self {
            phase,
            data,
            respelt: None,
            request_data: None,
            tool: None,
            target: SmolStr::default(),
            schema: None,
            size,
            exact_numbers: None,
            is_mended: false,
        };
        let data = &mut payload.data;
        match phase {
            Phase::Request => check_request(data)?,
            Phase::ToolCall => {
                let callee = check_call(data, "data")?;
                payload.set_callee(callee);
            }
            Phase::ToolResult => {
                check_result(data)?;
                payload.tool = Some(Tool::default());
            }
            Phase::LlmRequest | Phase::LlmResponse if !data.is_object() => {
                return Err(must_be("data", "an object"));
            }
            Phase::Response if !data.is_string() => return Err(must_be("data", "text")),
            Phase::LlmRequest | Phase::LlmResponse | Phase::Response => {}
        }
        Ok(payload)
    }

    /// Gives a result the call that it belongs to.
    pub(super) fn with_call(mut self, mut call: Value) -> Result<Self, Fault> {
        self.set_callee(check_call(&mut call, "request_data")?);
        self.request_data = Some(call);
        Ok(self)
    }

    /// Gives a result the name of its tool, when that is all that is known of its call.
    pub(super) fn with_target(mut self, target: &str) -> Self {
        self.set_callee(Callee::new(target, ""));
        self
    }

    /// The tool call, in either tool phase.
    pub(crate) fn call(&self) -> Option<&Value> {
        match self.phase {
            Phase::ToolCall => Some(&self.data),
            _ => self.request_data.as_ref(),
        }
    }

    /// A result's call, as a payload of its own.
    pub(crate) fn call_of_result(&self) -> Option<Self> {
        let call = self.request_data.clone()?;
        Self::new(Phase::ToolCall, call, self.size).ok()
    }

    /// The arguments of the tool call, in either tool phase.
    pub(crate) fn arguments(&self) -> Option<&Map<String, Value>> {
        self.call()?.get("arguments")?.as_object()
    }

    pub(crate) fn arguments_mut(&mut self) -> Option<&mut Map<String, Value>> {
        let call = match self.phase {
            Phase::ToolCall => &mut self.data,
            _ => self.request_data.as_mut()?,
        };
        call.get_mut("arguments")?.as_object_mut()
    }

    /// Gives a call the arguments that its tool gets, and those that policies see if they differ.
    pub(crate) fn set_arguments(
        &mut self,
        arguments: Map<String, Value>,
        respelt: Option<Map<String, Value>>,
    ) {
        self.respelt = respelt.map(|respelt| with_arguments(self.data.clone(), respelt));
        self.data = with_arguments(self.data.take(), arguments);
    }

    /// This payload with a policy's replacement for its `data`.
    ///
    /// Fails if the replacement has the wrong shape, or would call another tool.
    pub(crate) fn replaced(&self, replacement: Value) -> Result<Self, Fault> {
        let data = self.complete(replacement).map_err(bad_replacement)?;
        let size = json::measure(&data, DATA_DEPTH).map_err(bad_replacement)?;
        let new = Self::new(self.phase, data, size.max(self.size)).map_err(bad_replacement)?;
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

    /// Whether two payloads of one event look the same to a policy.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        if std::ptr::eq(self, other) {
            return true;
        }
        match (self.phase, &self.data, &other.data) {
            (Phase::ToolResult, Value::Object(a), Value::Object(b)) => is_same_result(a, b),
            (_, a, b) => a == b,
        }
    }

    /// Adds to a replacement what a policy need not repeat: a request's attachments, a call's
    /// server, and the mark on a result that is an error.
    fn complete(&self, mut replacement: Value) -> Result<Value, Fault> {
        match (self.phase, &self.data, &mut replacement) {
            (Phase::Request, Value::Object(request), Value::String(_)) => {
                let mut request = request.clone();
                request.insert("user_content".to_owned(), replacement);
                return Ok(Value::Object(request));
            }
            // A runtime that gave text expects text back.
            (Phase::Request, Value::String(_), Value::Object(_)) => {
                return Err(must_be("data", "text"));
            }
            (Phase::ToolCall, old, Value::Object(new)) => {
                if let Some(server) = old.get("server") {
                    new.entry("server").or_insert_with(|| server.clone());
                }
            }
            (Phase::ToolResult, old, Value::Object(new))
                if old.get("is_error") == Some(&Value::Bool(true)) =>
            {
                new.entry("is_error").or_insert(Value::Bool(true));
            }
            _ => {}
        }
        Ok(replacement)
    }

    fn set_callee(&mut self, callee: Callee) {
        self.tool = Some(callee.tool);
        self.target = callee.target;
    }
}

/// The tool that a call names.
struct Callee {
    tool: Tool,
    /// Its name as the runtime gave it.
    target: SmolStr,
}

impl Callee {
    fn new(name: &str, server: &str) -> Self {
        Self {
            tool: Tool::identify(name, server),
            target: name.into(),
        }
    }
}

/// Checks a call, and gives it empty `arguments` if it has none. `field` names it in a message.
fn check_call(call: &mut Value, field: &str) -> Result<Callee, Fault> {
    let Value::Object(call) = call else {
        return Err(must_be(field, "an object with the tool's `name`"));
    };
    let wrong_type = |key: &str, expected: &str| must_be(&format!("{field}.{key}"), expected);

    remove_if_null(call, "server");
    let server = match call.get("server") {
        None => "",
        Some(Value::String(server)) => server,
        Some(_) => return Err(wrong_type("server", "a string")),
    };
    let has_arguments = match call.get("arguments") {
        None | Some(Value::Null) => false,
        Some(Value::Object(_)) => true,
        Some(_) => return Err(wrong_type("arguments", "an object")),
    };
    let callee = match call.get("name") {
        Some(Value::String(name)) if !name.trim().is_empty() => Callee::new(name, server),
        _ => return Err(wrong_type("name", "the tool's name")),
    };
    if !has_arguments {
        call.insert("arguments".to_owned(), Map::new().into());
    }
    Ok(callee)
}

fn check_request(data: &mut Value) -> Result<(), Fault> {
    let request = match data {
        Value::String(_) => return Ok(()),
        Value::Object(request) if request.get("user_content").is_some_and(Value::is_string) => {
            request
        }
        _ => {
            let expected = "text, or an object with text in `user_content`";
            return Err(must_be("data", expected));
        }
    };
    remove_if_null(request, "attachments");
    match request.get("attachments") {
        None | Some(Value::Array(_)) => Ok(()),
        Some(_) => Err(must_be("data.attachments", "a list")),
    }
}

fn check_result(data: &mut Value) -> Result<(), Fault> {
    let Value::Object(result) = data else {
        return Err(must_be("data", "an object"));
    };
    remove_if_null(result, "is_error");
    match result.get("is_error") {
        None | Some(Value::Bool(_)) => Ok(()),
        Some(_) => Err(must_be("data.is_error", "true or false")),
    }
}

fn remove_if_null(object: &mut Map<String, Value>, key: &str) {
    if object.get(key).is_some_and(Value::is_null) {
        object.remove(key);
    }
}

fn with_arguments(mut call: Value, arguments: Map<String, Value>) -> Value {
    if let Value::Object(fields) = &mut call {
        fields.insert("arguments".to_owned(), arguments.into());
    }
    call
}

/// Compares two results. An `is_error` that is false is the same as none.
fn is_same_result(a: &Map<String, Value>, b: &Map<String, Value>) -> bool {
    significant_fields(a).count() == significant_fields(b).count()
        && significant_fields(a).all(|(key, value)| b.get(key) == Some(value))
}

fn significant_fields(result: &Map<String, Value>) -> impl Iterator<Item = (&String, &Value)> {
    let fields = result.iter();
    fields.filter(|(key, value)| *key != "is_error" || **value == Value::Bool(true))
}

fn bad_replacement(fault: Fault) -> Fault {
    Fault::policy_error(format!("its replacement is not valid. {}", fault.message))
}
