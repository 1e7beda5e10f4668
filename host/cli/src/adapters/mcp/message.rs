//! One JSON-RPC message, read strictly: what two readers could take differently is not passed on.

use serde_json::{Value, json};

use crate::io::raw_object::RawObject;

pub(super) const PARSE_ERROR: i32 = -32700;
pub(super) const INVALID_REQUEST: i32 = -32600;
/// Outside the range that JSON-RPC reserves.
pub(super) const STOPPED: i32 = -31000;

pub(super) const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";

#[derive(Clone)]
pub(crate) struct Message {
    pub(crate) fields: RawObject,
    /// A string or a whole number.
    pub(super) id: Option<Value>,
    pub(crate) method: Option<String>,
}

impl Message {
    pub(crate) fn parse(line: Option<Vec<u8>>) -> Result<Self, (i32, &'static str)> {
        let line = line.ok_or((INVALID_REQUEST, "The message is longer than 32 MiB."))?;
        let text = str::from_utf8(&line).map_err(|_| (PARSE_ERROR, "The message is not UTF-8."))?;
        let fields: RawObject = serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(
            |error| match error.is_data() {
                true => (
                    INVALID_REQUEST,
                    "A message must be one object with no repeated key. Batches are not taken.",
                ),
                false => (PARSE_ERROR, "The message is not JSON."),
            },
        )?;
        let (id, method) = (
            fields
                .get::<Value>("id")
                .filter(|id| id.is_string() || id.is_i64() || id.is_u64()),
            fields.get("method"),
        );
        let has_bad_id = id.is_none() && fields.raw("id").is_some_and(|id| id.get() != "null");
        let is_reply = fields.has("result") || fields.has("error");
        let is_ambiguous = |key: &&str| {
            fields
                .raw(key)
                .is_some_and(|raw| raw.get().starts_with('{'))
                && fields.get::<RawObject>(key).is_none()
        };
        if has_bad_id
            || ["params", "result"].iter().any(is_ambiguous)
            || method.is_some() != fields.has("method")
            || method.is_some() == is_reply
            || has_look_alike(
                &fields,
                &["jsonrpc", "id", "method", "params", "result", "error"],
            )
        {
            return Err((
                INVALID_REQUEST,
                "The message is not a plain request, notification or reply.",
            ));
        }
        Ok(Self { fields, id, method })
    }

    pub(super) fn params(&self) -> RawObject {
        self.fields.get("params").unwrap_or_default()
    }

    /// Keeps `1` and `"1"` apart.
    pub(super) fn key(&self) -> Option<String> {
        self.id.as_ref().map(Value::to_string)
    }
}

/// Some JSON libraries ignore letter case in keys.
pub(super) fn has_look_alike(object: &RawObject, known: &[&str]) -> bool {
    let is_alike = |key: &str| {
        known
            .iter()
            .any(|known| *known != key && key.to_uppercase().to_lowercase() == known.to_lowercase())
    };
    object.keys().any(is_alike)
}

pub(super) fn error(id: Option<&Value>, code: i32, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
}

/// A result that the model reads as the tool's failure. Only the newer era has `resultType`, and needs it.
pub(super) fn failed_result(text: &str, is_modern: bool) -> RawObject {
    let result = RawObject::default()
        .with("content", &json!([{"type": "text", "text": text}]))
        .with("isError", &true);
    if is_modern {
        result.with("resultType", "complete")
    } else {
        result
    }
}

pub(super) fn reply(id: Option<&Value>, result: &RawObject) -> RawObject {
    RawObject::default()
        .with("jsonrpc", "2.0")
        .with("id", &id)
        .with("result", result)
}

pub(super) fn request(id: Option<&str>, method: &str, params: &Value) -> RawObject {
    let request = id.into_iter().fold(
        RawObject::default().with("jsonrpc", "2.0"),
        |request, id| request.with("id", id),
    );
    request.with("method", method).with("params", params)
}
