//! Has a tool's result judged on its way to the client, whether it comes in a reply or from a task.

use callward::{Decision, Verdict};
use serde_json::{Value, json};

use super::call::Call;
use super::calls::Asker;
use super::{Session, Subject, random_token, remember};
use crate::adapters::mcp::message::{self, Message, ProtocolVersion};
use crate::io::raw_object::RawObject;

/// The keys of a result that are the protocol's own. Policies neither see nor change them.
pub(super) const PROTOCOL_KEYS: [&str; 4] = ["isError", "resultType", "ttlMs", "cacheScope"];

/// A call that the server runs in the background. Its result comes later, under the task's id.
pub(super) struct Task {
    id: String,
    call: Call,
}

/// A tool's result that waits for a decision.
pub(super) struct PendingResult {
    /// The reply or the task's status, whichever has the `result` or `error`.
    holder: RawObject,
    location: Location,
    version: ProtocolVersion,
    has_structured_content: bool,
    /// The `_meta` that says which task it is the result of, which any other result must keep.
    task_meta: Option<Value>,
}

/// Where the object that holds a result stands in the message for the client.
enum Location {
    /// It is the whole message.
    Reply,
    /// It is a task's status, under this key of this message.
    TaskStatus {
        message: RawObject,
        key: &'static str,
    },
}

/// What a decision does to a result.
pub(super) enum ResultOutcome {
    Unchanged,
    Replaced { result: Value, is_error: bool },
    Withheld { reason: String },
}

impl Session {
    /// Takes the server's reply to a `tools/call`, which may not be the call's last word.
    pub(super) fn on_call_reply(&mut self, call: Call, reply: RawObject) {
        let Some(result) = reply.get::<RawObject>("result") else {
            return self.judge_result(&call, reply, Location::Reply);
        };
        let result_type: Option<String> = result.get("resultType");
        // A client might show content whatever the result's type says, so content is always judged.
        let has_content = has_content(&result);

        if let Some(id) = task_id(&result) {
            let call = call.clone();
            remember(&mut self.tasks, Task { id, call });
            if !has_content {
                return self.judge_task_status(result, reply, "result");
            }
        }
        if result_type.as_deref() == Some("input_required")
            && !has_content
            && let Ok(token) = random_token()
        {
            let state = result.get("requestState");
            let result = result.with("requestState", &token);
            self.send_to_client(reply.with("result", &result));
            return self.start_round(token, call, Asker::Server { state });
        }
        self.judge_result(&call, reply, Location::Reply);
    }

    /// Judges the reply to a `tasks/result` request.
    pub(super) fn judge_task_result(&mut self, request: Message, reply: RawObject) {
        let call = match self.call_of_task(&request.params()) {
            Some(call) => call.clone(),
            None => Call::new(request),
        };
        self.judge_result(&call, reply, Location::Reply);
    }

    /// Sends `message` with a task's status under `key`. A result in the status is judged first.
    pub(super) fn judge_task_status(
        &mut self,
        status: RawObject,
        message: RawObject,
        key: &'static str,
    ) {
        if !status.has("result") && !status.has("error") {
            return self.send_to_client(message.with(key, &status));
        }
        let call = match self.call_of_task(&status) {
            Some(call) => call.clone(),
            None => Call::new(Message::default()),
        };
        self.judge_result(&call, status, Location::TaskStatus { message, key });
    }

    /// The call behind an object's `taskId`. It is unknown for a task from before this session.
    fn call_of_task(&self, object: &RawObject) -> Option<&Call> {
        let id: String = object.get("taskId")?;
        let task = self.tasks.iter().rfind(|task| task.id == id)?;
        Some(&task.call)
    }

    /// Asks for a decision on the `result` or `error` in `holder`.
    fn judge_result(&mut self, call: &Call, holder: RawObject, location: Location) {
        let result = match holder.get("result") {
            Some(result) => result,
            // An error, or a result that is not an object, is judged too.
            None => RawObject::default()
                .with("error", &holder.raw("error"))
                .with("result", &holder.raw("result")),
        };
        let is_error = holder.has("error") || result.get("isError") == Some(true);
        let data = RawObject::default()
            .with("result", &without_protocol_keys(&result))
            .with("is_error", &is_error);

        // Policies see only the result of such a reply, so it cannot pass unless it is replaced.
        let is_ambiguous = holder.has("result") && holder.has("error");
        let event = call.result_event(&self.config, &data);
        let event = event.with_delivery_check(move |replacement| {
            if is_ambiguous && replacement.is_none() {
                return Err("The server's reply is both a result and an error.".to_owned());
            }
            Ok(())
        });

        let version = if result.has("resultType") {
            ProtocolVersion::V2026_07_28
        } else {
            call.version()
        };
        let pending = PendingResult {
            holder,
            location,
            version,
            has_structured_content: result.has("structuredContent"),
            task_meta: task_meta(&result),
        };
        self.judge(event, Subject::Result(pending));
    }

    pub(super) fn on_result_decision(&mut self, mut pending: PendingResult, decision: &Decision) {
        match self.result_outcome(decision) {
            ResultOutcome::Unchanged => {}
            ResultOutcome::Replaced { result, is_error } => {
                let mut result = message::mark_complete(as_tool_result(&result), pending.version);
                // A client refuses a result without the structure that its tool promised, unless
                // the result is an error.
                let lost_structure =
                    pending.has_structured_content && !result.has("structuredContent");
                result.set("isError", &(is_error || lost_structure));
                pending.set_result(&result);
            }
            ResultOutcome::Withheld { reason } => {
                let text = format!("The tool ran, and callward withheld its result. {reason}");
                pending.set_result(&message::failed_result(&text, pending.version));
            }
        }
        self.send_to_client(pending.into_message());
    }

    pub(super) fn result_outcome(&self, decision: &Decision) -> ResultOutcome {
        if decision.result() == Verdict::Allow {
            let Some(data) = decision.data() else {
                return ResultOutcome::Unchanged;
            };
            return ResultOutcome::Replaced {
                result: data.get("result").cloned().unwrap_or(Value::Null),
                is_error: data.get("is_error") == Some(&Value::Bool(true)),
            };
        }
        let reason = decision.reason().unwrap_or_default();
        let reason = match decision.approval() {
            Some(approval) => self.config.awaiting(reason, approval.id()),
            None => reason.to_owned(),
        };
        ResultOutcome::Withheld { reason }
    }
}

impl PendingResult {
    /// Puts this in the place of the server's result or error.
    fn set_result(&mut self, result: &RawObject) {
        // A failed task must have an error, so one that now has a result instead is complete.
        if self.holder.has("error") && matches!(self.location, Location::TaskStatus { .. }) {
            self.holder.set("status", "completed");
        }
        self.holder.remove("error");
        let mut result = result.clone();
        if let Some(meta) = self.task_meta.as_ref().filter(|_| !result.has("_meta")) {
            result.set("_meta", meta);
        }
        self.holder.set("result", &result);
    }

    fn into_message(self) -> RawObject {
        match self.location {
            Location::Reply => self.holder,
            Location::TaskStatus { message, key } => message.with(key, &self.holder),
        }
    }
}

/// The part of a result that policies see.
pub(super) fn without_protocol_keys(result: &RawObject) -> RawObject {
    let mut result = result.clone();
    for key in PROTOCOL_KEYS {
        result.remove(key);
    }
    result
}

/// Whether a result has structured content, or a `content` that is anything but an empty list.
fn has_content(result: &RawObject) -> bool {
    let content: Option<Vec<Value>> = result.get("content");
    let is_empty_list = content.is_some_and(|content| content.is_empty());
    result.has("structuredContent") || (result.has("content") && !is_empty_list)
}

fn task_meta(result: &RawObject) -> Option<Value> {
    const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";
    let related: RawObject = result.get::<RawObject>("_meta")?.get(RELATED_TASK)?;
    Some(json!({RELATED_TASK: {"taskId": related.get::<String>("taskId")?}}))
}

/// The id of the task that a result announces, if it announces one.
fn task_id(result: &RawObject) -> Option<String> {
    // In 2026-07-28 the result is the task. In 2025-11-25 it holds the task.
    if result.get::<String>("resultType").as_deref() == Some("task") {
        result.get("taskId")
    } else {
        result.get::<RawObject>("task")?.get("taskId")
    }
}

/// A policy's replacement as a tool's result. One with no list of `content` becomes a text.
fn as_tool_result(replacement: &Value) -> RawObject {
    if let Ok(result) = serde_json::from_str::<RawObject>(&replacement.to_string())
        && result.get::<Vec<Value>>("content").is_some()
    {
        return result;
    }
    message::text_result(&message::plain_text(replacement))
}
