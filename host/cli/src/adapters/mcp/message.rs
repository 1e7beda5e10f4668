//! JSON-RPC messages. They are read strictly: one that two readers could differ on is refused.

use serde_json::{Value, json};

use super::framing::Line;
use super::outline::{self, Outline};
use crate::io::raw_object::RawObject;

/// JSON-RPC's error code for text that is not JSON.
pub(super) const PARSE_ERROR: i32 = -32700;
/// JSON-RPC's error code for JSON that is not a valid request.
pub(super) const INVALID_REQUEST: i32 = -32600;
/// JSON-RPC's error code for a method that the other side does not have.
pub(super) const METHOD_NOT_FOUND: i32 = -32601;
/// The error code for a request that the proxy ended. JSON-RPC does not reserve it.
pub(super) const STOPPED: i32 = -31000;

/// The key in `_meta` that every request of 2026-07-28 has.
pub(super) const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";

const MESSAGE_KEYS: [&str; 6] = ["jsonrpc", "id", "method", "params", "result", "error"];

/// The versions of MCP that the proxy must tell apart.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ProtocolVersion {
    /// 2025-11-25 and earlier. The client gives its capabilities once, in `initialize`, and a
    /// server asks its user by sending a request of its own.
    V2025_11_25,
    /// 2026-07-28. Every request gives its version and capabilities in `_meta`, and every result
    /// has a `resultType`. A server asks by answering `input_required`, and is called again.
    V2026_07_28,
}

/// A request, a notification or a reply.
#[derive(Clone, Default)]
pub(crate) struct Message {
    /// Every field, as it was written.
    pub(crate) fields: RawObject,
    /// A string or a whole number. A notification has none.
    pub(super) id: Option<Value>,
    /// A reply has none.
    pub(crate) method: Option<String>,
}

/// Why a line is refused.
pub(crate) struct Invalid {
    /// The JSON-RPC error code.
    pub(super) code: i32,
    pub(super) reason: &'static str,
}

impl Invalid {
    fn json(reason: &'static str) -> Self {
        let code = PARSE_ERROR;
        Self { code, reason }
    }

    pub(super) fn request(reason: &'static str) -> Self {
        let code = INVALID_REQUEST;
        Self { code, reason }
    }
}

/// A line that is refused, and as much as can be told of whose message it is.
pub(crate) struct Unreadable {
    pub(super) invalid: Invalid,
    pub(super) outline: Box<Outline>,
}

impl Message {
    pub(crate) fn parse(line: Line) -> Result<Self, Unreadable> {
        let (invalid, outline) = match line {
            Line::TooLong(outline) => (
                Invalid::request("The message is longer than 32 MiB."),
                outline,
            ),
            Line::Whole(bytes) => match Self::parse_whole(&bytes) {
                Ok(message) => return Ok(message),
                Err(invalid) => (invalid, Outline::of(&bytes)),
            },
        };
        let outline = Box::new(outline);
        Err(Unreadable { invalid, outline })
    }

    fn parse_whole(bytes: &[u8]) -> Result<Self, Invalid> {
        let fields = parse_object(bytes)?;
        let id: Option<Value> = fields.get("id");
        let message = Self {
            id: id.filter(outline::is_id),
            method: fields.get("method"),
            fields,
        };
        if message.is_ambiguous() {
            return Err(Invalid::request(
                "The message is not a plain request, notification or reply.",
            ));
        }
        Ok(message)
    }

    /// Whether another reader might find another id, method, `params` or `result` in it.
    fn is_ambiguous(&self) -> bool {
        let fields = &self.fields;
        let has_bad_id = self.id.is_none() && fields.raw("id").is_some_and(|id| id.get() != "null");
        let has_bad_method = self.method.is_none() && fields.has("method");
        let is_request = self.method.is_some();
        let is_reply = fields.has("result") || fields.has("error");
        has_bad_id
            || has_bad_method
            || is_request == is_reply
            || is_unreadable_object(fields, "params")
            || is_unreadable_object(fields, "result")
            || has_key_in_other_case(fields, &MESSAGE_KEYS)
    }

    /// Its `params`, which are empty if it has none or they are not an object.
    pub(super) fn params(&self) -> RawObject {
        self.fields.get("params").unwrap_or_default()
    }
}

fn parse_object(bytes: &[u8]) -> Result<RawObject, Invalid> {
    let Ok(text) = str::from_utf8(bytes) else {
        return Err(Invalid::json("The message is not UTF-8."));
    };
    match serde_json::from_str(text.trim_start_matches('\u{feff}')) {
        Ok(fields) => Ok(fields),
        Err(error) if error.is_data() => Err(Invalid::request(
            "A message must be one object with no repeated key. Batches are not taken.",
        )),
        Err(_) => Err(Invalid::json("The message is not JSON.")),
    }
}

/// Whether a field is an object that [`RawObject`] refuses, such as one with a repeated key.
fn is_unreadable_object(fields: &RawObject, key: &str) -> bool {
    let is_object = fields
        .raw(key)
        .is_some_and(|raw| raw.get().starts_with('{'));
    is_object && fields.get::<RawObject>(key).is_none()
}

/// Whether a key differs from a known one only in letter case, which some JSON libraries ignore.
pub(super) fn has_key_in_other_case(object: &RawObject, known_keys: &[&str]) -> bool {
    for key in object.keys() {
        // Going through upper case also folds letters such as `ſ`, which becomes `s`.
        let folded = key.to_uppercase().to_lowercase();
        for &known in known_keys {
            if key != known && folded == known.to_lowercase() {
                return true;
            }
        }
    }
    false
}

/// A string as it is, and any other value as JSON.
pub(super) fn plain_text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn envelope() -> RawObject {
    RawObject::default().with("jsonrpc", "2.0")
}

pub(super) fn request(id: &str, method: &str, params: &Value) -> RawObject {
    envelope()
        .with("id", id)
        .with("method", method)
        .with("params", params)
}

pub(super) fn notification(method: &str, params: &Value) -> RawObject {
    envelope().with("method", method).with("params", params)
}

pub(super) fn reply(id: Option<&Value>, result: &RawObject) -> RawObject {
    envelope().with("id", &id).with("result", result)
}

pub(super) fn error(id: Option<&Value>, code: i32, message: &str) -> RawObject {
    let error = json!({"code": code, "message": message});
    envelope().with("id", &id).with("error", &error)
}

/// A tool's result that holds one text.
pub(super) fn text_result(text: &str) -> RawObject {
    RawObject::default().with("content", &json!([{"type": "text", "text": text}]))
}

/// A result that the model reads as the tool's failure.
pub(super) fn failed_result(text: &str, version: ProtocolVersion) -> RawObject {
    mark_complete(text_result(text).with("isError", &true), version)
}

/// Says that a result is final, in the versions that need this.
pub(super) fn mark_complete(result: RawObject, version: ProtocolVersion) -> RawObject {
    match version {
        ProtocolVersion::V2025_11_25 => result,
        ProtocolVersion::V2026_07_28 => result.with("resultType", "complete"),
    }
}
