//! Puts an ASK to the client's user, by elicitation.
//!
//! Up to version 2025-11-25, the proxy holds the call and sends the client a request. In 2026-07-28
//! it answers `input_required`, and the client sends the call again with the user's response.
//! Either way the response is stored as the approval's answer, and the call is judged again.

use callward::{Answer, Approval};
use serde_json::{Value, json};

use super::call::Call;
use super::calls::Asker;
use super::{HostRequest, Session, random_token};
use crate::adapters::mcp::message::{self, ProtocolVersion};
use crate::io::raw_object::RawObject;
use crate::io::terminal::Safe;

/// The key of the proxy's question in `inputRequests`, and of the response in `inputResponses`.
pub(super) const QUESTION_KEY: &str = "callward";
/// The one field of the question's form.
const ANSWER_FIELD: &str = "approve";
const ELICITATION_METHOD: &str = "elicitation/create";
/// A client might cut a longer question short, and nobody should approve what they cannot see.
const MAX_QUESTION_BYTES: usize = 16 << 10;

/// A call that waits while the client asks its user.
pub(super) struct HeldCall {
    pub(super) call: Call,
    approval_id: String,
    /// The id of the proxy's request to the client.
    question_id: String,
}

impl Session {
    /// Asks through the client if it can. Otherwise it refuses the call, and names the approval.
    pub(super) fn ask_user(&mut self, call: Call, approval: &Approval) {
        let approval_id = approval.id().to_owned();
        let question = question(&self.config.server, &call, approval);
        let can_ask = self.client_of(&call).can_elicit && question.len() <= MAX_QUESTION_BYTES;
        let token = match random_token() {
            Ok(token) if can_ask => token,
            _ => return self.refuse_as_pending(&call, &reasons(approval), &approval_id),
        };
        // Some clients accept a form that has no fields by themselves, and ask nobody.
        let form = json!({
            "type": "object",
            "properties": {ANSWER_FIELD: {"type": "boolean", "title": "Allow this call"}},
            "required": [ANSWER_FIELD],
        });
        let params = json!({"message": question, "requestedSchema": form});
        match call.version() {
            ProtocolVersion::V2025_11_25 => {
                let question_id = format!("{}{token}", self.question_prefix);
                self.send_to_client(message::request(&question_id, ELICITATION_METHOD, &params));
                self.held.push(HeldCall {
                    call,
                    approval_id,
                    question_id,
                });
            }
            ProtocolVersion::V2026_07_28 => {
                let request = json!({"method": ELICITATION_METHOD, "params": params});
                let result = RawObject::default()
                    .with("resultType", "input_required")
                    .with("requestState", &token)
                    .with("inputRequests", &json!({QUESTION_KEY: request}));
                self.send_to_client(message::reply(call.id(), &result));
                self.start_round(token, call, Asker::Proxy { approval_id });
            }
        }
    }

    /// Refuses a call, with advice on how a person can approve it for a retry.
    fn refuse_as_pending(&mut self, call: &Call, reason: &str, approval_id: &str) {
        let advice = self.config.awaiting(reason, approval_id);
        self.refuse_call(call, &advice);
    }

    /// A reply about a call that was cancelled finds nothing held, and so runs nothing.
    pub(super) fn on_elicitation_reply(&mut self, question_id: &str, reply: &RawObject) {
        for held in self.take_held(|held| held.question_id == question_id) {
            self.on_user_response(held.call, held.approval_id, reply.get("result"));
        }
    }

    /// Stores the user's answer, and has the call judged again. Only that decision can forward it.
    pub(super) fn on_user_response(
        &mut self,
        call: Call,
        approval_id: String,
        response: Option<RawObject>,
    ) {
        let response = response.unwrap_or_default();
        let content: RawObject = response.get("content").unwrap_or_default();
        let action: Option<String> = response.get("action");
        let answer = match (action.as_deref(), content.get(ANSWER_FIELD)) {
            (Some("accept"), Some(true)) => Answer::approve().unless_answered(),
            (Some("accept"), Some(false)) => Answer::reject(),
            (Some("decline"), _) if !self.client_of(&call).declines_by_itself => Answer::reject(),
            _ => return self.refuse_as_pending(&call, "The question got no answer.", &approval_id),
        };
        self.ask_host(HostRequest::AnswerApproval {
            approval_id,
            answer: answer.by("the MCP client's user"),
        });
        self.judge_call(call);
    }

    /// Looks for held calls whose approval has expired, or has been answered elsewhere.
    pub(super) fn check_approvals(&mut self) {
        let ids = self.held.iter().map(|held| held.approval_id.clone());
        for approval_id in ids.collect::<Vec<_>>() {
            self.ask_host(HostRequest::CheckApproval { approval_id });
        }
    }

    pub(super) fn on_approval_ended(&mut self, approval_id: &str) {
        for held in self.take_held(|held| held.approval_id == approval_id) {
            self.cancel_question(&held);
            self.judge_call(held.call);
        }
    }

    /// Drops the held call with this id, if there is one.
    pub(super) fn cancel_held(&mut self, id: &Value) {
        for held in self.take_held(|held| held.call.id() == Some(id)) {
            self.withdraw(&held);
        }
    }

    pub(super) fn refuse_held(&mut self, reason: &str) {
        for held in std::mem::take(&mut self.held) {
            self.withdraw(&held);
            self.refuse_call(&held.call, reason);
        }
    }

    fn take_held(&mut self, is_wanted: impl Fn(&HeldCall) -> bool) -> Vec<HeldCall> {
        self.held.extract_if(.., |held| is_wanted(held)).collect()
    }

    /// Takes back the question and the approval of a call that is no longer held, so that a late
    /// yes approves nothing. The approval stays if an identical call still waits for it.
    fn withdraw(&mut self, held: &HeldCall) {
        let approval_id = held.approval_id.clone();
        let is_shared = self
            .held
            .iter()
            .any(|other| other.approval_id == approval_id);
        if !is_shared {
            self.ask_host(HostRequest::WithdrawApproval { approval_id });
        }
        self.cancel_question(held);
    }

    fn cancel_question(&mut self, held: &HeldCall) {
        let params = json!({"requestId": held.question_id});
        self.send_to_client(message::notification("notifications/cancelled", &params));
    }
}

/// Why the policies ask, on one line.
fn reasons(approval: &Approval) -> String {
    let reasons: Vec<_> = approval
        .asks()
        .iter()
        .map(|ask| Safe(ask.reason()).to_string())
        .collect();
    reasons.join(" ")
}

/// The text that the user sees. The arguments are the approval's, in which secrets are masked.
fn question(server: &str, call: &Call, approval: &Approval) -> String {
    let mut argument_lines = Vec::new();
    if let Some(arguments) = approval.data().get("arguments") {
        for line in format!("{arguments:#}").lines() {
            argument_lines.push(Safe(line).to_string());
        }
    }
    format!(
        "callward asks: {}\n\nAllow {}/{} with these arguments?\n{}",
        reasons(approval),
        Safe(server),
        Safe(call.name()),
        argument_lines.join("\n")
    )
}
