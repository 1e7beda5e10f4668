//! An event's `data`, checked against the shape of its phase.

use std::sync::Arc;

use serde_json::{Value, json};
use smol_str::SmolStr;

use super::exact::ExactNumbers;
use super::json::{self, DATA_DEPTH, Data, Node, Object, Shape, must_be};
use super::{Phase, Tool};
use crate::fault::Fault;

/// What policies judge, and may replace: an event without its turn and its ids.
#[derive(Clone, Debug)]
pub(crate) struct Payload {
    pub(crate) phase: Phase,
    /// The data in the shape that the runtime gave, except that a call always has `arguments`.
    pub(crate) data: Data,
    /// A call's `data` in the catalogue's spelling, if the tool's schema spells an argument
    /// differently. Policies see this, and the tool gets `data`.
    pub(crate) respelt: Option<Data>,
    /// The call that a result belongs to.
    pub(crate) request_data: Option<Data>,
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
    pub(crate) fn new(phase: Phase, data: Data, size: usize) -> Result<Self, Fault> {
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
            Phase::LlmRequest | Phase::LlmResponse if data.node().as_object().is_none() => {
                return Err(must_be("data", "an object"));
            }
            Phase::Response if data.node().as_str().is_none() => {
                return Err(must_be("data", "text"));
            }
            Phase::LlmRequest | Phase::LlmResponse | Phase::Response => {}
        }
        Ok(payload)
    }

    /// Gives a result the call that it belongs to.
    pub(super) fn with_call(mut self, mut call: Data) -> Result<Self, Fault> {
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
    pub(crate) fn call(&self) -> Option<&Data> {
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
    pub(crate) fn arguments(&self) -> Option<Object<'_>> {
        self.call()?.node().get("arguments")?.as_object()
    }

    /// Gives the tool call other arguments, in either tool phase.
    pub(crate) fn set_arguments(&mut self, arguments: Node) {
        let call = match self.phase {
            Phase::ToolCall => Some(&mut self.data),
            _ => self.request_data.as_mut(),
        };
        if let Some(call) = call {
            *call = call.with("arguments", arguments);
        }
    }

    /// Sets the arguments that policies see, if they are not those that the tool gets.
    pub(crate) fn set_respelt(&mut self, arguments: Option<Data>) {
        self.respelt = arguments.map(|arguments| self.data.with("arguments", &arguments));
    }

    /// This payload with a policy's replacement for its `data`.
    ///
    /// Fails if the replacement has the wrong shape, or would call another tool.
    pub(crate) fn replaced(&self, replacement: Data) -> Result<Self, Fault> {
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
        let (own, others) = (self.data.node(), other.data.node());
        match (self.phase, own.as_object(), others.as_object()) {
            (Phase::ToolResult, Some(a), Some(b)) => significant(a).eq(significant(b)),
            _ => own == others,
        }
    }

    /// Adds to a replacement what a policy need not repeat: a request's attachments, a call's
    /// server, and the mark on a result that is an error.
    fn complete(&self, replacement: Data) -> Result<Data, Fault> {
        let old = self.data.node();
        let kept_key = match (self.phase, old.shape(), replacement.node().shape()) {
            (Phase::Request, Shape::Object(_), Shape::Text(_)) => {
                return Ok(self.data.with("user_content", &replacement));
            }
            // A runtime that gave text expects text back.
            (Phase::Request, Shape::Text(_), Shape::Object(_)) => {
                return Err(must_be("data", "text"));
            }
            (Phase::ToolCall, _, Shape::Object(_)) => "server",
            (Phase::ToolResult, _, Shape::Object(_)) if is_error(old) => "is_error",
            _ => return Ok(replacement),
        };
        Ok(
            match (old.get(kept_key), replacement.node().get(kept_key)) {
                (Some(kept), None) => replacement.with(kept_key, kept),
                _ => replacement,
            },
        )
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
fn check_call(call: &mut Data, field: &str) -> Result<Callee, Fault> {
    remove_if_null(call, "server");
    let Some(fields) = call.node().as_object() else {
        return Err(must_be(field, "an object with the tool's `name`"));
    };
    let wrong_type = |key: &str, expected: &str| must_be(&format!("{field}.{key}"), expected);

    let server = match fields.get("server").map(Node::shape) {
        None => "",
        Some(Shape::Text(server)) => server,
        Some(_) => return Err(wrong_type("server", "a string")),
    };
    let has_arguments = match fields.get("arguments").map(Node::shape) {
        None | Some(Shape::Null) => false,
        Some(Shape::Object(_)) => true,
        Some(_) => return Err(wrong_type("arguments", "an object")),
    };
    let callee = match fields.get("name").and_then(Node::as_str) {
        Some(name) if !name.trim().is_empty() => Callee::new(name, server),
        _ => return Err(wrong_type("name", "the tool's name")),
    };
    if !has_arguments {
        *call = call.with("arguments", &json!({}));
    }
    Ok(callee)
}

fn check_request(data: &mut Data) -> Result<(), Fault> {
    let request = data.node();
    let text = request.get("user_content").unwrap_or(request);
    if text.as_str().is_none() {
        let expected = "text, or an object with text in `user_content`";
        return Err(must_be("data", expected));
    }
    remove_if_null(data, "attachments");
    match data.node().get("attachments").map(Node::shape) {
        None | Some(Shape::List(_)) => Ok(()),
        Some(_) => Err(must_be("data.attachments", "a list")),
    }
}

fn check_result(data: &mut Data) -> Result<(), Fault> {
    remove_if_null(data, "is_error");
    let Some(result) = data.node().as_object() else {
        return Err(must_be("data", "an object"));
    };
    match result.get("is_error").map(Node::shape) {
        None | Some(Shape::Bool(_)) => Ok(()),
        Some(_) => Err(must_be("data.is_error", "true or false")),
    }
}

fn remove_if_null(object: &mut Data, key: &str) {
    if object.node().get(key).is_some_and(Node::is_null) {
        *object = object.without(key);
    }
}

fn is_error(result: Node) -> bool {
    result.get("is_error").and_then(Node::as_bool) == Some(true)
}

/// The fields that two results are compared by. An `is_error` that is false is the same as none.
fn significant(result: Object<'_>) -> impl Iterator<Item = (&str, Node<'_>)> {
    let fields = result.sorted();
    fields.filter(|(key, value)| *key != "is_error" || value.as_bool() == Some(true))
}

fn bad_replacement(fault: Fault) -> Fault {
    Fault::policy_error(format!("its replacement is not valid. {}", fault.message))
}
