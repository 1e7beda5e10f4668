//! The server's tools: their schemas, and what it claims of them.
//!
//! The proxy learns them from the replies to the client's `tools/list`. If a call names a tool that
//! it does not know, it asks the server for the list itself.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::call::Call;
use super::{Session, random_token};
use crate::adapters::mcp::message::{self, METHOD_NOT_FOUND, ProtocolVersion};
use crate::io::raw_object::RawObject;

/// How long the server has to send all pages of its list.
const LISTING_TIMEOUT: Duration = Duration::from_secs(30);
/// How long calls wait for a new list, if they could be held to one that has expired. A server that
/// does one thing at a time lists nothing while it is busy.
const REFRESH_TIMEOUT: Duration = Duration::from_secs(2);
/// How long a list is kept whose `ttlMs` is zero, which some servers send unless told otherwise.
const DEFAULT_TIME_TO_LIVE: Duration = Duration::from_secs(30);
const MAX_PAGES: usize = 100;
const MAX_TOOLS: usize = 10_000;
/// Starts the keys in `_meta` that belong to the protocol.
const PROTOCOL_META_PREFIX: &str = "io.modelcontextprotocol/";

/// What the server says of one tool. The default stands for a tool that it does not list.
#[derive(Clone, Default)]
pub(super) struct Tool {
    pub(super) schema: Schema,
    pub(super) annotations: Map<String, Value>,
}

/// A tool's `inputSchema`.
#[derive(Clone, Default)]
pub(super) enum Schema {
    #[default]
    Absent,
    Given(Value),
    /// There is one, or may be, but it cannot be read, so no call can be checked against it.
    Unreadable,
}

impl Tool {
    fn from_entry(entry: &RawObject) -> Self {
        let schema = match entry.get("inputSchema") {
            Some(schema) => Schema::Given(schema),
            None if entry.has("inputSchema") => Schema::Unreadable,
            None => Schema::Absent,
        };
        let annotations = match entry.get("annotations") {
            Some(Value::Object(annotations)) => annotations,
            _ => Map::new(),
        };
        Self {
            schema,
            annotations,
        }
    }
}

#[derive(Default)]
pub(super) struct Tools {
    known: HashMap<String, KnownTool>,
    /// What was known before the proxy last asked for the list, unless the server has changed it.
    expired: HashMap<String, KnownTool>,
    /// Whether a part of the list was unreadable or past [`MAX_TOOLS`]. A tool that is not known
    /// may then have a schema all the same.
    is_incomplete: bool,
    listing: Option<Listing>,
}

struct KnownTool {
    tool: Tool,
    /// When the server's `ttlMs` runs out, if it gave one.
    expires_at: Option<Instant>,
}

/// The proxy's own request for the list, through all of its pages.
pub(super) struct Listing {
    /// The id of the request for the latest page.
    request_id: String,
    /// The `params` that every page is asked for with, apart from its cursor.
    params: Map<String, Value>,
    /// The cursor that the latest page was asked for with.
    cursor: Option<String>,
    started: Instant,
    pages_requested: usize,
    /// Whether the list has changed since the latest page was asked for.
    is_stale: bool,
}

impl Tools {
    pub(super) fn get_unexpired(&self, name: &str, now: Instant) -> Option<&Tool> {
        let known = self.known.get(name)?;
        match known.expires_at {
            Some(expires_at) if now >= expires_at => None,
            _ => Some(&known.tool),
        }
    }

    /// Takes in the result of one `tools/list` request.
    pub(super) fn learn(&mut self, page: &RawObject, now: Instant) {
        let Some(entries) = page.get::<Vec<Box<RawValue>>>("tools") else {
            self.is_incomplete |= page.has("tools");
            return;
        };
        let time_to_live = page.get("ttlMs").map(|millis| match millis {
            0 => DEFAULT_TIME_TO_LIVE,
            _ => Duration::from_millis(millis),
        });
        let expires_at = time_to_live.and_then(|time| now.checked_add(time));
        for entry in entries {
            if self.known.len() < MAX_TOOLS
                && let Ok(entry) = serde_json::from_str::<RawObject>(entry.get())
                && let Some(name) = entry.get("name")
            {
                let tool = Tool::from_entry(&entry);
                self.known.insert(name, KnownTool { tool, expires_at });
            } else {
                self.is_incomplete = true;
            }
        }
    }

    /// Forgets every tool, because the server says that its list has changed.
    pub(super) fn forget(&mut self) {
        self.expire();
        self.expired.clear();
        if let Some(listing) = &mut self.listing {
            listing.is_stale = true;
        }
    }

    fn expire(&mut self) {
        if !self.known.is_empty() {
            self.expired = std::mem::take(&mut self.known);
        }
        self.is_incomplete = false;
    }

    /// Takes the proxy's own listing, if a reply with this id answers it.
    pub(super) fn take_listing(&mut self, reply_id: &Value) -> Option<Listing> {
        self.listing
            .take_if(|listing| *reply_id == listing.request_id)
    }
}

impl Session {
    /// Holds a call back until the server has listed its tools.
    pub(super) fn wait_for_tools(&mut self, call: Call) {
        let params = listing_params(&call);
        self.unlisted.push(call);
        if self.tools.listing.is_some() {
            return;
        }
        self.tools.expire();
        let listing = Listing {
            request_id: String::new(),
            params,
            cursor: None,
            started: self.now,
            pages_requested: 0,
            is_stale: false,
        };
        self.request_page(listing, None);
    }

    fn request_page(&mut self, mut listing: Listing, cursor: Option<String>) {
        if listing.pages_requested >= MAX_PAGES {
            return self.give_up_listing("The list has too many pages.");
        }
        // The id is random so that none of the client's requests can have it.
        let Ok(token) = random_token() else {
            return self.give_up_listing("The system gave no random bytes to ask with.");
        };
        listing.request_id = format!("callward-{token}");
        listing.pages_requested += 1;
        listing.is_stale = false;

        let mut params = listing.params.clone();
        if let Some(cursor) = &cursor {
            params.insert("cursor".to_owned(), json!(cursor));
        }
        listing.cursor = cursor;
        let request = message::request(&listing.request_id, "tools/list", &Value::Object(params));
        self.send_to_server(request);
        self.tools.listing = Some(listing);
    }

    /// Takes the reply to the proxy's own request for a page.
    pub(super) fn on_tools_page(&mut self, listing: Listing, reply: &RawObject) {
        if listing.is_stale {
            return self.request_page(listing, None);
        }
        let Some(page) = reply.get::<RawObject>("result") else {
            let error: RawObject = reply.get("error").unwrap_or_default();
            let code = error.get("code");
            // Only a server that has no such method surely has no schemas to hold calls to.
            if code == Some(METHOD_NOT_FOUND) || reply.has("result") {
                self.tools.is_incomplete |= reply.has("result") || listing.cursor.is_some();
                return self.judge_unlisted();
            }
            let code = code.map_or("unknown".to_owned(), |code: i32| code.to_string());
            return self.give_up_listing(&format!("It gave the error {code}. Try again."));
        };
        self.tools.learn(&page, self.now);
        match page.get::<String>("nextCursor") {
            // An empty cursor is one too, unless the server ends every list with it.
            Some(cursor) if !cursor.is_empty() || listing.cursor.as_deref() != Some("") => {
                self.request_page(listing, Some(cursor));
            }
            _ => self.judge_unlisted(),
        }
    }

    /// Has the calls that waited for the list judged. They use it even if it has expired.
    fn judge_unlisted(&mut self) {
        for mut call in std::mem::take(&mut self.unlisted) {
            if let Some(known) = self.tools.known.get(&call.name()) {
                call.tool = known.tool.clone();
            } else if self.tools.is_incomplete {
                call.tool.schema = Schema::Unreadable;
            }
            self.judge_call(call);
        }
    }

    pub(super) fn check_listing_timeout(&mut self) {
        let Some(listing) = &self.tools.listing else {
            return;
        };
        let waited = self.now.duration_since(listing.started);
        let has_expired_entry = |call: &Call| self.tools.expired.contains_key(&call.name());
        if waited > LISTING_TIMEOUT {
            self.tools.listing = None;
            self.give_up_listing("It took too long.");
        } else if waited > REFRESH_TIMEOUT && self.unlisted.iter().all(has_expired_entry) {
            // The new list is still awaited, for later calls.
            self.give_up_listing("");
        }
    }

    /// Goes on without the list. A call is held to its tool's expired entry, or else is refused.
    pub(super) fn give_up_listing(&mut self, why: &str) {
        let reason =
            format!("The server did not list its tools, so the call cannot be checked. {why}");
        for mut call in std::mem::take(&mut self.unlisted) {
            match self.tools.expired.get(&call.name()) {
                Some(expired) => {
                    call.tool = expired.tool.clone();
                    self.judge_call(call);
                }
                None => self.refuse_unjudged(&call, &reason),
            }
        }
    }
}

/// In 2026-07-28 every request must give a version and capabilities, so those of the call are used.
fn listing_params(call: &Call) -> Map<String, Value> {
    let mut params = Map::new();
    if call.version() == ProtocolVersion::V2026_07_28
        && let Some(mut meta) = call.request.params().get::<Map<String, Value>>("_meta")
    {
        meta.retain(|key, _| key.starts_with(PROTOCOL_META_PREFIX));
        params.insert("_meta".to_owned(), json!(meta));
    }
    params
}
