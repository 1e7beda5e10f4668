//! Finds a tool's own data in what a runtime has made of it.

use serde_json::value::RawValue;

use crate::json::{Node, field};

/// An object is MCP's result, or one block of it, only if it has no other keys than these.
const RESULT_KEYS: [&str; 5] = [
    "content",
    "structuredContent",
    "isError",
    "resultType",
    "_meta",
];
const BLOCK_KEYS: [&str; 6] = ["text", "type", "annotations", "_meta", "meta", "id"];

/// Gemini CLI puts these around an MCP tool's text.
const TEXT_START: &str = "<untrusted_context>";
const TEXT_END: &str = "</untrusted_context>";

/// A text of a result of a list of a block of a text.
const MAX_LAYERS: usize = 5;

enum Layer {
    Data,
    Around(Box<RawValue>),
    /// An error, several blocks, or a part that does not parse.
    Untrusted,
}

/// The data that paths start from, or `None` if the result cannot vouch for anything.
///
/// Of several blocks none counts: one may be the body of a mail, which can look like any record.
pub(super) fn open(result: &RawValue) -> Option<Box<RawValue>> {
    let mut value = result.to_owned();
    for _ in 0..=MAX_LAYERS {
        match layer(&value) {
            Layer::Data => return Some(value),
            Layer::Around(inner) => value = inner,
            Layer::Untrusted => return None,
        }
    }
    None
}

fn layer(value: &RawValue) -> Layer {
    match Node::of(value) {
        Ok(Node::Scalar(text)) => of_text(text.trim()),
        Ok(Node::List(items)) => match items.as_slice() {
            [only] if is_block(only) => Layer::Around((*only).to_owned()),
            [first, ..] if is_block(first) => Layer::Untrusted,
            _ => Layer::Data,
        },
        Ok(Node::Object(fields)) => of_object(&fields),
        Ok(Node::Null) | Err(_) => Layer::Untrusted,
    }
}

fn of_text(text: &str) -> Layer {
    let inner = (text.strip_prefix(TEXT_START)).and_then(|rest| rest.strip_suffix(TEXT_END));
    let json = match inner {
        Some(inner) => serde_json::value::to_raw_value(inner),
        None if text.starts_with(['{', '[', '"']) => RawValue::from_string(text.to_owned()),
        None => return Layer::Data,
    };
    json.map_or(Layer::Untrusted, Layer::Around)
}

fn of_object(fields: &[(String, &RawValue)]) -> Layer {
    if let Some(text) = text_of_block(fields) {
        return Layer::Around(text.to_owned());
    }
    if !has_only(fields, &RESULT_KEYS) {
        return Layer::Data;
    }
    if field(fields, "isError").is_some_and(|flag| flag.get() == "true") {
        return Layer::Untrusted;
    }
    let structured = field(fields, "structuredContent").filter(|data| data.get() != "null");
    let blocks = field(fields, "content").filter(|content| match Node::of(content) {
        Ok(Node::List(items)) => items.first().is_some_and(|first| is_block(first)),
        _ => false,
    });
    match structured.or(blocks) {
        Some(inner) => Layer::Around(inner.to_owned()),
        None => Layer::Data,
    }
}

fn is_block(value: &RawValue) -> bool {
    matches!(Node::of(value), Ok(Node::Object(fields)) if text_of_block(&fields).is_some())
}

/// A record may have a `text` too. So a block says that it is one, or is Gemini CLI's.
fn text_of_block<'a>(fields: &[(String, &'a RawValue)]) -> Option<&'a RawValue> {
    let text = field(fields, "text")?;
    let opened = text.get().strip_prefix('"')?;
    let is_marked = field(fields, "type").is_some_and(|kind| kind.get() == r#""text""#);
    let is_geminis = fields.len() == 1 && opened.starts_with(TEXT_START);
    (is_geminis || (is_marked && has_only(fields, &BLOCK_KEYS))).then_some(text)
}

fn has_only(fields: &[(String, &RawValue)], keys: &[&str]) -> bool {
    fields.iter().all(|(key, _)| keys.contains(&key.as_str()))
}
