//! Has a resource or a prompt judged, as the result of a tool that is named after the method.

use callward::Decision;
use serde_json::{Map, Value};

use super::call::Call;
use super::results::{PROTOCOL_KEYS, ResultOutcome, without_protocol_keys};
use super::{Session, Subject};
use crate::adapters::mcp::message::{self, Message, STOPPED};
use crate::io::raw_object::RawObject;

const NOT_CONTENT: &str = "A policy changed it into something that cannot be passed on.";

/// The reply to `resources/read` or `prompts/get`, while it waits for a decision.
pub(super) struct PendingContent {
    id: Option<Value>,
    reply: RawObject,
    /// The reply's `result`.
    result: RawObject,
}

impl Session {
    pub(super) fn judge_content(&mut self, request: Message, reply: RawObject, result: RawObject) {
        let id = request.id.clone();
        let data = RawObject::default()
            .with("result", &without_protocol_keys(&result))
            .with("is_error", &false);
        let event = as_call(request)
            .result_event(&self.config, &data)
            .with_delivery_check(check_replacement);
        let pending = PendingContent { id, reply, result };
        self.judge(event, Subject::Content(pending));
    }

    pub(super) fn on_content_decision(&mut self, pending: PendingContent, decision: &Decision) {
        let reply = match self.result_outcome(decision) {
            ResultOutcome::Unchanged => pending.reply,
            ResultOutcome::Replaced { result, .. } => match result {
                Value::Object(replacement) => pending.replaced(replacement),
                _ => pending.withheld(NOT_CONTENT),
            },
            ResultOutcome::Withheld { reason } => pending.withheld(&reason),
        };
        self.send_to_client(reply);
    }
}

impl PendingContent {
    /// The reply with this result, and with the protocol's keys as the server gave them.
    fn replaced(self, mut replacement: Map<String, Value>) -> RawObject {
        for key in PROTOCOL_KEYS {
            if let Some(value) = self.result.get(key) {
                replacement.insert(key.to_owned(), value);
            }
        }
        self.reply.with("result", &replacement)
    }

    /// These methods have no failed result as a tool has, so the client gets an error.
    fn withheld(self, reason: &str) -> RawObject {
        let text = format!("callward withheld this. {reason}");
        message::error(self.id.as_ref(), STOPPED, &text)
    }
}

/// The request as a call, with its method for the tool's name and its `params` for the arguments.
fn as_call(request: Message) -> Call {
    let mut arguments = request.params();
    arguments.remove("_meta");
    let params = RawObject::default()
        .with("name", &request.method)
        .with("arguments", &arguments);
    let fields = RawObject::default().with("params", &params);
    Call::new(Message { fields, ..request })
}

/// A replacement must still be a resource's `contents` or a prompt's `messages`.
fn check_replacement(replacement: Option<&Value>) -> Result<(), String> {
    let Some(data) = replacement else {
        return Ok(());
    };
    if data.pointer("/result/contents").is_none() && data.pointer("/result/messages").is_none() {
        return Err(NOT_CONTENT.to_owned());
    }
    Ok(())
}
