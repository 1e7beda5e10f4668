//! Has a resource or a prompt judged, as the result of a tool that is named after the method.

use callward::Decision;
use serde_json::{Map, Value};
use url::Url;

use super::call::Call;
use super::results::{PROTOCOL_KEYS, ResultOutcome, without_protocol_keys};
use super::{Session, Subject};
use crate::adapters::mcp::message::{self, Invalid, Message, STOPPED};
use crate::io::raw_object::RawObject;

/// The tool that the catalogue knows to read the file in a `file:` URI.
const FILE_TOOL: &str = "read_resource";
const NOT_CONTENT: &str = "A policy changed it into something that cannot be passed on.";

/// The reply to `resources/read` or `prompts/get`, while it waits for a decision.
pub(super) struct PendingContent {
    id: Option<Value>,
    reply: RawObject,
    /// The reply's `result`.
    result: RawObject,
}

impl Session {
    /// Has the reading of a file judged before the server is asked, as a call of [`FILE_TOOL`].
    pub(super) fn on_resource_request(&mut self, request: Message) {
        let params = request.params();
        if message::has_key_in_other_case(&params, &["uri"]) {
            let invalid = Invalid::request("The key is `uri`, exactly.");
            return self.refuse_message(request.id.as_ref(), invalid);
        }
        let uri = params
            .get::<String>("uri")
            .and_then(|uri| Url::parse(&uri).ok());
        if uri.is_none_or(|uri| uri.scheme() != "file") {
            return self.forward_unjudged(request);
        }
        let mut call = as_call(FILE_TOOL, request.clone());
        let event = call
            .call_event(&self.config)
            .with_delivery_check(|data| match data {
                Some(_) => Err(NOT_CONTENT.to_owned()),
                None => Ok(()),
            });
        call.request = request;
        self.judge(event, Subject::File(call));
    }

    pub(super) fn on_file_decision(&mut self, request: Message, decision: &Decision) {
        match self.result_outcome(decision) {
            ResultOutcome::Withheld { reason } => {
                let text = format!("callward stopped this read. {reason}");
                self.send_to_client(message::error(request.id.as_ref(), STOPPED, &text));
            }
            ResultOutcome::Unchanged | ResultOutcome::Replaced { .. } => {
                self.forward_unjudged(request)
            }
        }
    }

    pub(super) fn judge_content(&mut self, request: Message, reply: RawObject, result: RawObject) {
        let id = request.id.clone();
        let data = RawObject::default()
            .with("result", &without_protocol_keys(&result))
            .with("is_error", &false);
        let method = request.method.clone().unwrap_or_default();
        let event = as_call(&method, request)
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

/// The request as a call of this tool, with its `params` for the arguments.
fn as_call(tool: &str, request: Message) -> Call {
    let mut arguments = request.params();
    arguments.remove("_meta");
    let params = RawObject::default()
        .with("name", tool)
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
