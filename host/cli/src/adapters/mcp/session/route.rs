//! Sorts each message: it is judged, is our own business, or passes through.

use serde_json::Value;

use super::calls::Call;
use super::message::{self, INVALID_REQUEST, Message, STOPPED};
use super::{MAX_OPEN, Proxy, asking};
use crate::io::raw_object::RawObject;
use crate::io::terminal::{self, Safe};

/// A request of the client's that the server has yet to answer.
pub(super) enum Awaited {
    Call(Box<Call>),
    Other(Message),
}

impl Proxy {
    pub(super) fn on_client_line(&mut self, line: Option<Vec<u8>>) {
        let message = match Message::parse(line) {
            Ok(message) => message,
            Err((code, why)) => {
                self.record_bad_message(why);
                return self.pipes.send_to_client(&message::error(None, code, why));
            }
        };
        let refusal = match (message.method.as_deref(), message.key()) {
            (None, _) if self.is_own_id(&message) => return self.on_elicited(&message),
            (None, _) => return self.pipes.send_to_server(&message.fields),
            (Some(_), Some(key)) if self.is_in_flight(&key) => {
                Some((None, "That id is in use by a request that has not ended."))
            }
            (Some(_), Some(_))
                if self.awaited.len() + self.unlisted.len() + self.held.len() >= MAX_OPEN =>
            {
                Some((message.id.as_ref(), "Too many requests are in flight."))
            }
            (Some("tools/call"), None) => Some((None, "A tools/call needs an id.")),
            (Some("tools/call"), Some(_)) => return self.on_call(message),
            (Some(method), _)
                if method
                    .trim_matches(|c: char| !c.is_alphabetic())
                    .to_uppercase()
                    == "TOOLS/CALL" =>
            {
                Some((message.id.as_ref(), "The method is tools/call, exactly."))
            }
            (Some("notifications/cancelled"), None) if self.cancel(&message.params()) => return,
            (Some("initialize"), _) => {
                self.can_elicit = asking::can_elicit(message.params().get("capabilities"));
                None
            }
            _ => None,
        };
        if let Some((id, why)) = refusal {
            self.record_bad_message(why);
            return self
                .pipes
                .send_to_client(&message::error(id, INVALID_REQUEST, why));
        }
        self.pipes.send_to_server(&message.fields);
        self.awaited
            .extend(message.key().map(|key| (key, Awaited::Other(message))));
    }

    pub(super) fn on_server_line(&mut self, line: Option<Vec<u8>>) {
        let mut message = match Message::parse(line) {
            Ok(message) => message,
            Err((_, why)) => {
                return terminal::note(format_args!(
                    "callward: dropped a line from the server. {why}"
                ));
            }
        };
        match (message.method.as_deref(), message.key()) {
            (Some("notifications/tools/list_changed"), _) => self.tools.forget(),
            (Some(method), _) if method.starts_with("notifications/tasks") => {
                let params = message.params();
                message.fields.set("params", &self.judge_task(params));
            }
            (Some(_), _) => {}
            (None, None) if !message.fields.has("result") => {}
            (None, _) if self.tools.is_awaited(&message) => return self.on_own_list(&message),
            // A client might take `"7"` for `7`, so only the reply to a request in flight passes.
            (None, key) => match key.and_then(|key| self.awaited.remove(&key)) {
                Some(Awaited::Call(call)) => return self.on_result(*call, &message),
                Some(Awaited::Other(request)) => {
                    message.fields = self.on_other_reply(&request, message.fields)
                }
                None => {
                    return terminal::note(format_args!(
                        "callward: dropped a reply to {}, which nobody awaits.",
                        Safe(message.id.unwrap_or_default())
                    ));
                }
            },
        }
        self.pipes.send_to_client(&message.fields);
    }

    fn on_other_reply(&mut self, request: &Message, reply: RawObject) -> RawObject {
        let result: Option<RawObject> = reply.get("result");
        match (request.method.as_deref().unwrap_or_default(), result) {
            ("tools/list", Some(result)) => {
                self.tools.learn(&result);
                reply
            }
            ("tasks/result", _) => {
                self.judge_reply(&self.call_of_task(&request.params(), request), reply)
            }
            ("tasks/get" | "tasks/cancel" | "tasks/update", Some(task)) => {
                reply.with("result", &self.judge_task(task))
            }
            ("resources/read" | "prompts/get", Some(_)) => self.judge_content(request, reply),
            _ => reply,
        }
    }

    fn is_own_id(&self, message: &Message) -> bool {
        message
            .id
            .as_ref()
            .and_then(Value::as_str)
            .is_some_and(|id| id.starts_with(&self.own_ids))
    }

    fn is_in_flight(&self, key: &str) -> bool {
        let mut waiting = self
            .unlisted
            .iter()
            .chain(self.held.iter().map(|held| &held.call));
        self.awaited.contains_key(key)
            || waiting.any(|call| call.request.key().as_deref() == Some(key))
    }

    /// Returns whether the server never had the request, and so need not hear of this.
    fn cancel(&mut self, params: &RawObject) -> bool {
        let id: Option<Value> = params.get("requestId");
        let unlisted = self
            .unlisted
            .extract_if(.., |call| call.request.id == id)
            .count();
        let held: Vec<_> = self
            .held
            .extract_if(.., |held| held.call.request.id == id)
            .collect();
        held.iter().for_each(|held| self.withdraw(held));
        self.awaited.remove(&id.unwrap_or_default().to_string());
        unlisted + held.len() > 0
    }

    /// The server has gone, so no request may be left waiting.
    pub(super) fn fail_all(&mut self) {
        const GONE: &str = "The MCP server has ended.";
        self.refuse_held(GONE);
        let awaited = self.awaited.drain().map(|(_, awaited)| match awaited {
            Awaited::Call(call) => call.request,
            Awaited::Other(request) => request,
        });
        for request in awaited.chain(self.unlisted.drain(..).map(|call| call.request)) {
            self.pipes
                .send_to_client(&message::error(request.id.as_ref(), STOPPED, GONE));
        }
    }
}
