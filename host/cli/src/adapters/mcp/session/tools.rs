//! The server's tools: their schemas and what it claims of them. The proxy asks for the list if the client has not.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::calls::Call;
use super::message::{self, Message};
use super::{Proxy, token};
use crate::io::raw_object::RawObject;

const PATIENCE: Duration = Duration::from_secs(30);
const MAX_PAGES: usize = 100;
const MAX_TOOLS: usize = 10_000;

#[derive(Clone, Default)]
pub(super) struct Tool {
    pub(super) schema: Value,
    /// Whether it has a schema that is beyond the JSON reader, so that no call can be held to it.
    pub(super) has_unreadable_schema: bool,
    pub(super) annotations: Value,
}

#[derive(Default)]
pub(super) struct Tools {
    /// Each with the time until which it may be used, if the server gave one.
    known: HashMap<String, (Tool, Option<Instant>)>,
    listing: Option<Listing>,
}

/// Our own request for the list.
struct Listing {
    id: String,
    params: Value,
    started: Instant,
    pages: usize,
    /// Whether the list changed after it was asked for.
    is_stale: bool,
}

impl Tools {
    pub(super) fn fresh(&self, name: &str) -> Option<Tool> {
        let (tool, _) = self
            .known
            .get(name)
            .filter(|(_, until)| until.is_none_or(|until| Instant::now() < until))?;
        Some(tool.clone())
    }

    pub(super) fn learn(&mut self, list: &RawObject) {
        let until = list
            .get("ttlMs")
            .and_then(|millis| Instant::now().checked_add(Duration::from_millis(millis)));
        for tool in list.get::<Vec<RawObject>>("tools").unwrap_or_default() {
            let schema: Option<Value> = tool.get("inputSchema");
            let found = Tool {
                has_unreadable_schema: schema.is_none() && tool.has("inputSchema"),
                schema: schema.unwrap_or(Value::Null),
                annotations: tool.get("annotations").unwrap_or(json!({})),
            };
            let has_room = self.known.len() < MAX_TOOLS;
            self.known.extend(
                tool.get("name")
                    .filter(|_| has_room)
                    .map(|name| (name, (found, until))),
            );
        }
    }

    pub(super) fn forget(&mut self) {
        self.known.clear();
        self.listing
            .iter_mut()
            .for_each(|listing| listing.is_stale = true);
    }

    pub(super) fn is_awaited(&self, reply: &Message) -> bool {
        self.listing
            .as_ref()
            .zip(reply.id.as_ref())
            .is_some_and(|(listing, id)| *id == listing.id)
    }
}

impl Proxy {
    pub(super) fn wait_for_list(&mut self, call: Call) {
        // In the newer era every request says which version and capabilities it has.
        let mut meta = call
            .request
            .params()
            .get::<serde_json::Map<String, Value>>("_meta")
            .unwrap_or_default();
        meta.retain(|key, _| key.starts_with("io.modelcontextprotocol/") && call.is_modern());
        self.unlisted.push(call);
        if self.tools.listing.is_none() {
            self.tools.known.clear();
            let params = if meta.is_empty() {
                json!({})
            } else {
                json!({"_meta": meta})
            };
            self.ask_for_page(
                Listing {
                    id: String::new(),
                    params,
                    started: Instant::now(),
                    pages: 0,
                    is_stale: false,
                },
                None,
            );
        }
    }

    fn ask_for_page(&mut self, listing: Listing, cursor: Option<String>) {
        let id = format!("callward-{}", token().unwrap_or_default());
        let params = listing
            .params
            .as_object()
            .cloned()
            .into_iter()
            .flatten()
            .chain(cursor.map(|cursor| ("cursor".to_owned(), json!(cursor))));
        self.pipes.send_to_server(&message::request(
            Some(&id),
            "tools/list",
            &params.collect(),
        ));
        self.tools.listing = Some(Listing {
            id,
            pages: listing.pages + 1,
            is_stale: false,
            ..listing
        });
    }

    /// A server that refuses to list its tools, or does not list this one, has no schema to hold the call to.
    pub(super) fn on_own_list(&mut self, reply: &Message) {
        let Some(listing) = self.tools.listing.take() else {
            return;
        };
        let list: RawObject = reply.fields.get("result").unwrap_or_default();
        if !listing.is_stale {
            self.tools.learn(&list);
        }
        match list
            .get::<String>("nextCursor")
            .filter(|cursor| !cursor.is_empty())
        {
            cursor if !listing.is_stale && cursor.is_none() => {
                for mut call in std::mem::take(&mut self.unlisted) {
                    call.tool = self
                        .tools
                        .known
                        .get(&call.name())
                        .map(|(tool, _)| tool.clone())
                        .unwrap_or_default();
                    self.judge_call(call);
                }
            }
            _ if listing.pages >= MAX_PAGES => self.refuse_unlisted(),
            cursor => {
                let cursor = cursor.filter(|_| !listing.is_stale);
                self.ask_for_page(listing, cursor);
            }
        }
    }

    pub(super) fn give_up_listing(&mut self) {
        if self
            .tools
            .listing
            .take_if(|listing| listing.started.elapsed() > PATIENCE)
            .is_some()
        {
            self.refuse_unlisted();
        }
    }

    fn refuse_unlisted(&mut self) {
        for call in std::mem::take(&mut self.unlisted) {
            self.refuse_unjudged(
                &call,
                "The server did not list its tools, so the call cannot be checked.",
            );
        }
    }
}
