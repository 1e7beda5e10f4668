//! Sorts each message: it is judged, is meant for the proxy, is refused, or passes through.

use callward::Event;
use serde_json::Value;

use super::call::Call;
use super::client::Client;
use super::{HostRequest, MAX_IN_FLIGHT, Session, Subject, remember};
use crate::adapters::mcp::framing::Line;
use crate::adapters::mcp::message::{self, Invalid, Message};
use crate::io::raw_object::RawObject;
use crate::io::terminal::Safe;

/// A request of the client's that the server has yet to answer.
pub(super) enum Forwarded {
    Call(Box<Call>),
    Other(Message),
}

impl Session {
    pub(super) fn on_client_line(&mut self, line: Line) {
        let message = match Message::parse(line) {
            Ok(message) => message,
            Err(unreadable) => return self.on_unreadable_from_client(unreadable),
        };
        let id = message.id.as_ref();
        let Some(method) = message.method.as_deref() else {
            return self.on_client_reply(id, message.fields);
        };
        if let Some(id) = id {
            if self.is_in_flight(id) {
                // An error with this id would be taken for the reply to the first request.
                let reason = "That id is in use by a request that has not ended.";
                return self.refuse_message(None, Invalid::request(reason));
            }
            if self.cancelled.contains(id) {
                let reason = "That id is one of a cancelled request, whose reply may still come.";
                return self.refuse_message(Some(id), Invalid::request(reason));
            }
            if self.count_in_flight() >= MAX_IN_FLIGHT {
                let reason = "Too many requests are in flight.";
                return self.refuse_message(Some(id), Invalid::request(reason));
            }
        }
        match method {
            "tools/call" if id.is_some() => self.on_call(message),
            "tools/call" => self.refuse_message(id, Invalid::request("A tools/call needs an id.")),
            _ if resembles_tools_call(method) => {
                self.refuse_message(id, Invalid::request("The method is tools/call, exactly."));
            }
            "resources/read" => self.on_resource_request(message),
            "notifications/cancelled" if id.is_none() => self.on_cancellation(message),
            "initialize" => {
                let params = message.params();
                self.client = Client::new(params.get("capabilities"), params.get("clientInfo"));
                self.forward_unjudged(message);
            }
            _ => self.forward_unjudged(message),
        }
    }

    pub(super) fn on_client_reply(&mut self, id: Option<&Value>, reply: RawObject) {
        match id.and_then(Value::as_str) {
            Some(id) if id.starts_with(&self.question_prefix) => {
                self.on_elicitation_reply(id, &reply);
            }
            _ => self.send_to_server(reply),
        }
    }

    pub(super) fn forward_unjudged(&mut self, message: Message) {
        self.send_to_server(message.fields.clone());
        if let Some(id) = message.id.clone() {
            self.forwarded.insert(id, Forwarded::Other(message));
        }
    }

    /// Forgets the request. The server hears of this unless the proxy was holding the request back.
    fn on_cancellation(&mut self, notification: Message) {
        let Some(id) = notification.params().get::<Value>("requestId") else {
            return self.send_to_server(notification.fields);
        };
        let is_cancelled = |call: &Call| call.id() == Some(&id);
        let was_held_back = self.unforwarded_calls().any(is_cancelled);
        self.unlisted.retain(|call| !is_cancelled(call));
        self.judging.retain(|_, subject| match subject {
            Subject::Call(call) | Subject::File(call) => !is_cancelled(call),
            Subject::Result(_) | Subject::Content(_) => true,
        });
        self.cancel_held(&id);
        if self.forwarded.remove(&id).is_some() {
            remember(&mut self.cancelled, id);
        }
        if !was_held_back {
            self.send_to_server(notification.fields);
        }
    }

    /// Refuses a message that cannot be read as a call, and records that.
    pub(super) fn refuse_message(&mut self, id: Option<&Value>, invalid: Invalid) {
        let context_only = RawObject::default().with("context", &self.config.turn);
        self.ask_host(HostRequest::RecordRefusal {
            event: Event::from_json(context_only.text()),
            reason: invalid.reason.to_owned(),
        });
        self.send_to_client(message::error(id, invalid.code, invalid.reason));
    }

    /// The calls that have had no reply, and that the server does not have.
    fn unforwarded_calls(&self) -> impl Iterator<Item = &Call> {
        let judging = self.judging.values().filter_map(|subject| match subject {
            Subject::Call(call) | Subject::File(call) => Some(call),
            Subject::Result(_) | Subject::Content(_) => None,
        });
        let held = self.held.iter().map(|held| &held.call);
        self.unlisted.iter().chain(judging).chain(held)
    }

    pub(super) fn is_in_flight(&self, id: &Value) -> bool {
        self.forwarded.contains_key(id)
            || self.unforwarded_calls().any(|call| call.id() == Some(id))
    }

    fn count_in_flight(&self) -> usize {
        self.forwarded.len() + self.unforwarded_calls().count()
    }

    pub(super) fn on_server_line(&mut self, line: Line) {
        let message = match Message::parse(line) {
            Ok(message) => message,
            Err(unreadable) => return self.on_unreadable_from_server(unreadable),
        };
        match message.method.as_deref() {
            None => self.on_server_reply(message),
            Some("notifications/tools/list_changed") => {
                self.tools.forget();
                self.send_to_client(message.fields);
            }
            Some(method) if method.starts_with("notifications/tasks") => {
                let status = message.params();
                self.judge_task_status(status, message.fields, "params");
            }
            Some(_) => self.send_to_client(message.fields),
        }
    }

    /// Only the reply to a request in flight passes. A client might take a reply to `"7"` for the
    /// reply to `7`, and so get a result that was not judged.
    fn on_server_reply(&mut self, reply: Message) {
        // An error with no id answers a message that the server could not read.
        if reply.id.is_none() && !reply.fields.has("result") {
            return self.send_to_client(reply.fields);
        }
        let id = reply.id.unwrap_or(Value::Null);
        if let Some(listing) = self.tools.take_listing(&id) {
            return self.on_tools_page(listing, &reply.fields);
        }
        match self.forwarded.remove(&id) {
            Some(Forwarded::Call(call)) => self.on_call_reply(*call, reply.fields),
            Some(Forwarded::Other(request)) => self.on_other_reply(request, reply.fields),
            None => {
                self.cancelled.retain(|cancelled| *cancelled != id);
                let id = Safe(id);
                self.warn(format!("dropped a reply to {id}, which nobody awaits."));
            }
        }
    }

    fn on_other_reply(&mut self, request: Message, reply: RawObject) {
        let result: Option<RawObject> = reply.get("result");
        match (request.method.as_deref(), result) {
            (Some("tools/list"), Some(page)) => {
                self.tools.learn(&page, self.now);
                self.send_to_client(reply);
            }
            (Some("tasks/result"), _) => self.judge_task_result(request, reply),
            (Some("tasks/get" | "tasks/cancel" | "tasks/update"), Some(status)) => {
                self.judge_task_status(status, reply, "result");
            }
            (Some("resources/read" | "prompts/get"), Some(result)) => {
                self.judge_content(request, reply, result);
            }
            _ => self.send_to_client(reply),
        }
    }
}

/// Whether a lenient server might take this method for `tools/call`.
fn resembles_tools_call(method: &str) -> bool {
    let letters = method.trim_matches(|c: char| !c.is_alphabetic());
    letters.to_uppercase() == "TOOLS/CALL"
}
