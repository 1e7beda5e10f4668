//! A policy's settings `state_key` and `state_ttl`.

use std::time::Duration;

use callward_secrets::is_credential_name;
use smol_str::SmolStr;

use crate::event::Phase;
use crate::event::json::{Node, Shape};
use crate::fault::Fault;
use crate::verdict::Cause;

const MAX_KEY_BYTES: usize = 4096;
const ARGUMENTS: &str = "/data/arguments";
/// The fields of the event that a key may be in.
const FIELDS: [&str; 8] = [
    "data",
    "request_data",
    "context",
    "tool",
    "target",
    "facts",
    "call_id",
    "type",
];

/// How a policy's state is divided, and how long it lasts.
#[derive(Clone, Default)]
pub(crate) struct Keeping {
    pub(crate) key: Option<KeyPointer>,
    pub(crate) ttl: Option<Duration>,
}

/// Where in the event the key of a policy's state is.
#[derive(Clone)]
pub(crate) struct KeyPointer(String);

impl KeyPointer {
    pub(crate) fn new(text: &str) -> Result<Self, String> {
        let Some(path) = text.strip_prefix('/') else {
            return Err(format!("`state_key` must be a JSON pointer, not `{text}`"));
        };
        let (field, rest) = path.split_once('/').unwrap_or((path, ""));
        if !FIELDS.contains(&field) {
            let fields = FIELDS.join(", ");
            return Err(format!("`state_key` must be in one of these: {fields}"));
        }
        let is_object = ["request_data", "context", "tool", "facts"].contains(&field);
        if (is_object && rest.is_empty()) || [ARGUMENTS, "/context/actor"].contains(&text) {
            return Err(format!("`{text}` is an object, so it cannot be a key"));
        }
        Ok(Self(text.to_owned()))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// The pointer for an event of this phase. A result shares the key of its call.
    pub(crate) fn in_phase(&self, phase: Phase) -> String {
        match self.0.strip_prefix(ARGUMENTS) {
            Some(rest) if phase == Phase::ToolResult => format!("/request_data/arguments{rest}"),
            _ => self.0.clone(),
        }
    }

    /// Whether an event of this phase can have the key.
    pub(crate) fn may_be_in(&self, phase: Phase) -> bool {
        let is_in = |field: &str| self.0.starts_with(field);
        if is_in("/request_data") {
            return phase == Phase::ToolResult;
        }
        phase.has_tool() || ![ARGUMENTS, "/tool", "/target"].into_iter().any(is_in)
    }

    pub(crate) fn is_to_a_secret(&self) -> bool {
        self.0.split('/').any(is_credential_name)
    }

    /// The key, given what the event has there.
    ///
    /// The model chooses a value's type, so `7`, `7.0` and `"7"` are one key.
    pub(crate) fn key(&self, found: Option<Node>) -> Result<SmolStr, Fault> {
        let key = match found.map(Node::shape) {
            None | Some(Shape::Null) => return Err(self.fault("the event has none")),
            Some(Shape::List(_) | Shape::Object(_)) => {
                return Err(self.fault("that must be a text or a number"));
            }
            Some(Shape::Text(text)) if text.len() > MAX_KEY_BYTES => {
                return Err(self.fault(&format!("that is longer than {MAX_KEY_BYTES} bytes")));
            }
            Some(Shape::Text(text)) if text.trim().is_empty() => {
                return Err(self.fault("that is empty"));
            }
            Some(Shape::Text(text)) => return Ok(text.into()),
            Some(Shape::Bool(flag)) => flag.to_string(),
            Some(Shape::Number(number)) => match number.as_f64() {
                // Adding zero makes -0 into 0.
                Some(float) if number.is_f64() => (float + 0.0).to_string(),
                _ => number.to_string(),
            },
        };
        Ok(key.into())
    }

    fn fault(&self, why: &str) -> Fault {
        let message = format!("it keeps a state for each value of `{}`, and {why}", self.0);
        if self.0.starts_with(ARGUMENTS) {
            Fault::new(Cause::InvalidArguments, message)
        } else {
            Fault::invalid_event(message)
        }
    }
}
