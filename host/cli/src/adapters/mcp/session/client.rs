//! What the client says of itself.

use serde_json::Value;

use super::Session;
use super::call::Call;
use crate::adapters::mcp::message::ProtocolVersion;

/// Starts the keys in `_meta` under which each request of 2026-07-28 says this.
const META_PREFIX: &str = "io.modelcontextprotocol/";

#[derive(Clone, Copy, Default)]
pub(super) struct Client {
    /// Whether it can show its user a form.
    pub(super) can_elicit: bool,
    /// Whether a form that it declines may never have been shown to anyone.
    pub(super) declines_by_itself: bool,
    /// Whether it can give the server folders to work in, in the place of the server's own.
    pub(super) has_roots: bool,
}

impl Client {
    pub(super) fn new(capabilities: Option<Value>, info: Option<Value>) -> Self {
        let capabilities = capabilities.unwrap_or_default();
        let name = info.as_ref().and_then(|info| info.get("name")?.as_str());
        Self {
            can_elicit: match capabilities.get("elicitation") {
                // Naming no mode means the form mode.
                Some(Value::Object(modes)) => modes.is_empty() || modes.contains_key("form"),
                _ => false,
            },
            declines_by_itself: name.is_some_and(|name| name.starts_with("codex")),
            has_roots: capabilities.get("roots").is_some(),
        }
    }
}

impl Session {
    /// What the client has said in this call or, up to version 2025-11-25, in `initialize`.
    pub(super) fn client_of(&self, call: &Call) -> Client {
        match call.version() {
            ProtocolVersion::V2025_11_25 => self.client,
            ProtocolVersion::V2026_07_28 => {
                let meta = call.meta();
                let said = |key| meta.get(&format!("{META_PREFIX}{key}"));
                Client::new(said("clientCapabilities"), said("clientInfo"))
            }
        }
    }
}
