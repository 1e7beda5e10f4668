//! Puts an ASK to the client's user, in the way of either era.

use std::time::Instant;

use callward::{Answer, Approval, ApprovalStatus};
use serde_json::{Value, json};

use super::calls::{Call, Round, Waiting};
use super::message::{self, Message};
use super::{Proxy, remember, token};
use crate::io::raw_object::RawObject;
use crate::io::terminal::Safe;
use crate::open;

/// The key of our question among a result's `inputRequests`.
pub(super) const QUESTION: &str = "callward";
/// A client's prompt may not show more, and nobody must approve what they cannot see.
const MAX_QUESTION_BYTES: usize = 16 << 10;

/// A call that waits while the client asks.
pub(super) struct Held {
    pub(super) call: Call,
    approval: String,
    question_id: String,
}

/// An empty `elicitation` means the form mode.
pub(super) fn can_elicit(capabilities: Option<Value>) -> bool {
    let modes = capabilities
        .as_ref()
        .and_then(|capabilities| capabilities.get("elicitation")?.as_object());
    modes.is_some_and(|modes| modes.is_empty() || modes.contains_key("form"))
}

impl Proxy {
    pub(super) fn ask(&mut self, call: Call, approval: &Approval) {
        let reasons = approval
            .asks()
            .iter()
            .map(|ask| Safe(ask.reason()).to_string())
            .collect::<Vec<_>>()
            .join(" ");
        let arguments = approval
            .data()
            .get("arguments")
            .map(|arguments| format!("{arguments:#}"))
            .unwrap_or_default();
        let arguments: Vec<_> = arguments
            .lines()
            .map(|line| Safe(line).to_string())
            .collect();
        let question = format!(
            "{reasons}\n\nAllow {}/{} with these arguments?\n{}",
            Safe(&self.gate.server),
            Safe(call.name()),
            arguments.join("\n")
        );
        let can_ask = if call.is_modern() {
            can_elicit(
                call.meta()
                    .get("io.modelcontextprotocol/clientCapabilities"),
            )
        } else {
            self.can_elicit
        };
        let Some(token) = token()
            .ok()
            .filter(|_| can_ask && question.len() <= MAX_QUESTION_BYTES)
        else {
            return self.refuse(
                &call,
                &open::awaiting(&reasons, approval.id(), &self.gate.store),
            );
        };

        let (params, approval) = (
            json!({"message": question, "requestedSchema": {"type": "object", "properties": {}}}),
            approval.id().to_owned(),
        );
        if call.is_modern() {
            let result = RawObject::default()
                .with("resultType", "input_required")
                .with("requestState", &token);
            let result = result.with(
                "inputRequests",
                &json!({QUESTION: {"method": "elicitation/create", "params": params}}),
            );
            self.pipes
                .send_to_client(&message::reply(call.request.id.as_ref(), &result));
            remember(
                &mut self.rounds,
                (
                    token,
                    Round {
                        call,
                        waits_for: Waiting::Answer(approval),
                        since: Instant::now(),
                    },
                ),
            );
        } else {
            let question_id = format!("{}{token}", self.own_ids);
            self.pipes.send_to_client(&message::request(
                Some(&question_id),
                "elicitation/create",
                &params,
            ));
            self.held.push(Held {
                call,
                approval,
                question_id,
            });
        }
    }

    /// The answer about a call that was cancelled finds nothing here, and so runs nothing.
    pub(super) fn on_elicited(&mut self, reply: &Message) {
        let held = self
            .held
            .extract_if(.., |held| {
                reply.id.as_ref().is_some_and(|id| *id == held.question_id)
            })
            .last();
        held.into_iter()
            .for_each(|held| self.on_answer(held.call, &held.approval, reply.fields.get("result")));
    }

    pub(super) fn on_answer(&mut self, call: Call, approval: &str, given: Option<RawObject>) {
        let answer = match given
            .and_then(|given| given.get::<String>("action"))
            .as_deref()
        {
            Some("accept") => Answer::approve().unless_answered(),
            Some("decline") => Answer::reject(),
            _ => {
                return self.refuse(
                    &call,
                    &open::awaiting("The question got no answer.", approval, &self.gate.store),
                );
            }
        };
        // An operator's no stands. If the answer cannot be stored, judging again says why.
        let store = self.gate.host.store();
        let is_rejected = |now: Approval| now.status() == ApprovalStatus::Rejected;
        if !store
            .approval(approval)
            .ok()
            .flatten()
            .is_some_and(is_rejected)
        {
            drop(store.answer(approval, &answer.by("the MCP client's user")));
        }
        self.judge_call(call);
    }

    /// Judges again each call whose approval has expired, or was answered elsewhere.
    pub(super) fn look_for_answers(&mut self) {
        let store = self.gate.host.store();
        let has_ended = |held: &mut Held| {
            store
                .approval(&held.approval)
                .is_ok_and(|now| now.is_none_or(|now| now.status() != ApprovalStatus::Pending))
        };
        for held in self.held.extract_if(.., has_ended).collect::<Vec<_>>() {
            self.take_back_question(&held);
            self.judge_call(held.call);
        }
    }

    /// Leaves no approval behind that a late yes could go to.
    pub(super) fn withdraw(&self, held: &Held) {
        let store = self.gate.host.store();
        let is_pending = store
            .approval(&held.approval)
            .ok()
            .flatten()
            .is_some_and(|now| now.status() == ApprovalStatus::Pending);
        if is_pending
            && self
                .held
                .iter()
                .all(|other| other.approval != held.approval)
        {
            drop(store.revoke(&held.approval, Some("callward mcp")));
        }
        self.take_back_question(held);
    }

    pub(super) fn refuse_held(&mut self, reason: &str) {
        for held in std::mem::take(&mut self.held) {
            self.withdraw(&held);
            self.refuse(&held.call, reason);
        }
    }

    fn take_back_question(&self, held: &Held) {
        self.pipes.send_to_client(&message::request(
            None,
            "notifications/cancelled",
            &json!({"requestId": held.question_id}),
        ));
    }
}
