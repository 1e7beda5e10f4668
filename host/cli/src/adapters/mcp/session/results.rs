//! What the server returns: a call's result, a task's, a resource or a prompt.

use std::panic::RefUnwindSafe;
use std::time::Instant;

use callward::Verdict;
use serde_json::{Value, json};

use super::calls::{Call, Round, Waiting};
use super::message::{self, Message, STOPPED};
use super::{Proxy, remember, token};
use crate::io::raw_object::RawObject;
use crate::open;

/// The keys of a result that are the protocol's own, and that policies neither see nor change.
const ENVELOPE: [&str; 4] = ["isError", "resultType", "ttlMs", "cacheScope"];

const NOT_CONTENT: &str = "A policy changed it into something that cannot be passed on.";

enum Judged {
    Unchanged,
    Replaced { result: Value, is_error: bool },
    Withheld(String),
}

impl Proxy {
    pub(super) fn on_result(&mut self, call: Call, reply: &Message) {
        let result: RawObject = reply.fields.get("result").unwrap_or_default();
        let kind: Option<String> = result.get("resultType");
        let task = if kind.as_deref() == Some("task") {
            Some(result.clone())
        } else {
            result.get("task")
        };
        let has_content = result
            .get::<Vec<Value>>("content")
            .is_none_or(|content| !content.is_empty())
            && result.has("content")
            || result.has("structuredContent");
        if let Some(id) = task.and_then(|task| task.get("taskId")) {
            remember(&mut self.tasks, (id, call.clone()));
            if !has_content {
                return self.pipes.send_to_client(
                    &reply
                        .fields
                        .clone()
                        .with("result", &self.judge_task(result)),
                );
            }
        }
        if let Some(token) = token()
            .ok()
            .filter(|_| kind.as_deref() == Some("input_required") && !has_content)
        {
            let waits_for = Waiting::Input(result.get("requestState"));
            self.pipes.send_to_client(
                &reply
                    .fields
                    .clone()
                    .with("result", &result.with("requestState", &token)),
            );
            return remember(
                &mut self.rounds,
                (
                    token,
                    Round {
                        call,
                        waits_for,
                        since: Instant::now(),
                    },
                ),
            );
        }
        self.pipes
            .send_to_client(&self.judge_reply(&call, reply.fields.clone()));
    }

    /// The reply, with its `result` or `error` as the policies leave it.
    pub(super) fn judge_reply(&self, call: &Call, mut reply: RawObject) -> RawObject {
        let mut result = reply.get("result").unwrap_or_else(|| {
            RawObject::default()
                .with("error", &reply.raw("error"))
                .with("result", &reply.raw("result"))
        });
        let (envelope, has_failed) = (
            result.clone(),
            reply.has("error") || result.get("isError") == Some(true),
        );
        ENVELOPE.iter().for_each(|key| result.remove(key));
        let is_modern = call.is_modern() || envelope.has("resultType");
        let is_ambiguous = reply.has("result") && reply.has("error");
        let can_pass_on = move |data: Option<&Value>| match data {
            None if is_ambiguous => {
                Err("The server's reply is both a result and an error.".to_owned())
            }
            _ => Ok(()),
        };
        let new = match self.judge_result(call, &result, has_failed, can_pass_on) {
            Judged::Unchanged => return reply,
            Judged::Withheld(reason) => message::failed_result(
                &format!("The tool ran, and callward withheld its result. {reason}"),
                is_modern,
            ),
            Judged::Replaced {
                result: new,
                is_error,
            } => {
                let whole = serde_json::from_str::<RawObject>(&new.to_string())
                    .ok()
                    .filter(|whole| whole.get::<Vec<Value>>("content").is_some());
                let text = || new.as_str().map_or_else(|| new.to_string(), str::to_owned);
                let new = whole.unwrap_or_else(|| {
                    RawObject::default().with("content", &json!([{"type": "text", "text": text()}]))
                });
                // A client refuses a result that lacks the structure which its tool promised, unless it is an error.
                let is_error =
                    is_error || (result.has("structuredContent") && !new.has("structuredContent"));
                if is_modern {
                    new.with("resultType", "complete")
                } else {
                    new
                }
                .with("isError", &is_error)
            }
        };
        reply.remove("error");
        reply.with("result", &new)
    }

    /// A task's status holds its result once it has one.
    pub(super) fn judge_task(&self, task: RawObject) -> RawObject {
        if !task.has("result") && !task.has("error") {
            return task;
        }
        let unknown = Message {
            fields: RawObject::default(),
            id: None,
            method: None,
        };
        let had_error = task.has("error");
        let judged = self.judge_reply(&self.call_of_task(&task, &unknown), task);
        if had_error && !judged.has("error") {
            judged.with("status", "completed")
        } else {
            judged
        }
    }

    /// A task that was started before this proxy has no known call.
    pub(super) fn call_of_task(&self, params: &RawObject, request: &Message) -> Call {
        let found = self
            .tasks
            .iter()
            .rfind(|(id, _)| Some(id) == params.get::<String>("taskId").as_ref());
        found.map_or_else(|| Call::new(request.clone()), |(_, call)| call.clone())
    }

    /// A resource or a prompt is judged as the result of a tool that has the method's name.
    pub(super) fn judge_content(&self, request: &Message, reply: RawObject) -> RawObject {
        let (mut arguments, envelope) = (
            request.params(),
            reply.get::<RawObject>("result").unwrap_or_default(),
        );
        arguments.remove("_meta");
        let params = RawObject::default()
            .with("name", &request.method)
            .with("arguments", &arguments);
        let call = Call::new(Message {
            fields: RawObject::default().with("params", &params),
            ..request.clone()
        });
        let mut result = envelope.clone();
        ENVELOPE.iter().for_each(|key| result.remove(key));
        let can_pass_on = |data: Option<&Value>| match data {
            Some(data)
                if !["/result/contents", "/result/messages"]
                    .iter()
                    .any(|part| data.pointer(part).is_some()) =>
            {
                Err(NOT_CONTENT.to_owned())
            }
            _ => Ok(()),
        };
        let reason = match self.judge_result(&call, &result, false, can_pass_on) {
            Judged::Unchanged => return reply,
            Judged::Replaced {
                result: Value::Object(new),
                ..
            } => {
                let own = ENVELOPE
                    .iter()
                    .filter_map(|key| Some(((*key).to_owned(), envelope.get::<Value>(key)?)));
                return reply.with("result", &new.into_iter().chain(own).collect::<Value>());
            }
            Judged::Replaced { .. } => NOT_CONTENT.to_owned(),
            Judged::Withheld(reason) => reason,
        };
        let error = message::error(
            request.id.as_ref(),
            STOPPED,
            &format!("callward withheld this. {reason}"),
        );
        serde_json::from_str(&error.to_string()).unwrap_or_default()
    }

    fn judge_result(
        &self,
        call: &Call,
        result: &RawObject,
        is_error: bool,
        can_pass_on: impl Fn(Option<&Value>) -> Result<(), String>
        + Send
        + Sync
        + RefUnwindSafe
        + 'static,
    ) -> Judged {
        let data = RawObject::default()
            .with("result", result)
            .with("is_error", &is_error);
        let is_known = !call.name().is_empty();
        let event = call.event(&self.gate, |event, call| {
            event
                .with("type", "tool_result")
                .with("data", &data)
                .with("request_data", &is_known.then_some(call))
        });
        let decision = self
            .gate
            .host
            .evaluate(&event.with_delivery_check(can_pass_on));
        let reason = decision.reason().unwrap_or_default();
        match (decision.result(), decision.data(), decision.approval()) {
            (Verdict::Allow, None, _) => Judged::Unchanged,
            (Verdict::Allow, Some(data), _) => Judged::Replaced {
                result: data.get("result").cloned().unwrap_or_default(),
                is_error: data.get("is_error") == Some(&Value::Bool(true)),
            },
            (.., Some(approval)) => {
                Judged::Withheld(open::awaiting(reason, approval.id(), &self.gate.store))
            }
            _ => Judged::Withheld(reason.to_owned()),
        }
    }
}
