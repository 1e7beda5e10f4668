//! The headers in which version 2026-07-28 repeats parts of a message, for gateways to read.
//!
//! They are made from the message that is sent, and so from the arguments that were judged.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

use crate::adapters::mcp::message::plain_text;
use crate::io::raw_object::RawObject;

/// What a value is wrapped in if it is sent in Base64.
const WRAPPING: (&str, &str) = ("=?base64?", "?=");

/// Fails if the tool's schema names a header that cannot be one.
pub(super) fn mirrored(
    method: &str,
    params: &RawObject,
    schema: Option<&Value>,
) -> Result<HeaderMap, String> {
    let mut headers = HeaderMap::new();
    add(&mut headers, "mcp-method", method)?;
    let name_key = match method {
        "tools/call" | "prompts/get" => Some("name"),
        "resources/read" => Some("uri"),
        _ => method.starts_with("tasks/").then_some("taskId"),
    };
    if let Some(name) = name_key.and_then(|key| params.get::<String>(key)) {
        add(&mut headers, "mcp-name", &name)?;
    }
    if let (Some(schema), Some(arguments)) = (schema, params.get("arguments")) {
        add_parameters(&mut headers, schema, &arguments)?;
    }
    Ok(headers)
}

/// Adds each value whose schema has `x-mcp-header`, however deeply it is among the properties.
fn add_parameters(headers: &mut HeaderMap, schema: &Value, value: &Value) -> Result<(), String> {
    if let Some(Value::String(name)) = schema.get("x-mcp-header")
        && matches!(value, Value::String(_) | Value::Number(_) | Value::Bool(_))
    {
        add(headers, &format!("mcp-param-{name}"), &plain_text(value))?;
    }
    if let Some(Value::Object(properties)) = schema.get("properties") {
        for (key, inner_schema) in properties {
            if let Some(inner) = value.get(key) {
                add_parameters(headers, inner_schema, inner)?;
            }
        }
    }
    Ok(())
}

fn add(headers: &mut HeaderMap, name: &str, value: &str) -> Result<(), String> {
    let (start, end) = WRAPPING;
    let is_plain = value
        .bytes()
        .all(|byte| byte == b' ' || byte.is_ascii_graphic())
        && value.trim() == value
        && !(value.starts_with(start) && value.ends_with(end));
    let value = if is_plain {
        value.to_owned()
    } else {
        format!("{start}{}{end}", STANDARD.encode(value))
    };
    if let (Ok(name), Ok(value)) = (HeaderName::try_from(name), HeaderValue::try_from(value))
        && matches!(headers.try_insert(name, value), Ok(None))
    {
        return Ok(());
    }
    Err("The tool's schema has an `x-mcp-header` that is not valid.".to_owned())
}
