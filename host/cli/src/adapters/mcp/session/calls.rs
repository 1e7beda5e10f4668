//! Takes a tool call from the client, has it judged, and forwards or refuses it.

use std::time::{Duration, Instant};

use callward::{Decision, Verdict};
use serde_json::Value;

use super::asking::QUESTION_KEY;
use super::call::Call;
use super::route::Forwarded;
use super::tools::Schema;
use super::{Effect, HostRequest, Session, Subject, remember};
use crate::adapters::mcp::message::{self, Message, ProtocolVersion, STOPPED};
use crate::io::raw_object::RawObject;

/// The keys of a call's `params` that the proxy acts on.
const CALL_KEYS: [&str; 4] = ["name", "arguments", "requestState", "inputResponses"];
/// How long the client has to send a call again.
const ROUND_TIMEOUT: Duration = Duration::from_secs(60 * 60);

/// A call that got an `input_required` result, and that the client will send again.
pub(super) struct Round {
    /// What the client must bring back as `requestState`. It is random, is used once, and counts
    /// only for the same tool and arguments.
    token: String,
    call: Call,
    asker: Asker,
    started: Instant,
}

/// Who wants the input that the client brings back.
pub(super) enum Asker {
    /// The proxy wants the user's answer to this approval.
    Proxy { approval_id: String },
    /// The server, which has had the call already, wants input and its own `requestState` back.
    Server { state: Option<Value> },
}

impl Session {
    pub(super) fn on_call(&mut self, request: Message) {
        let params = request.params();
        let mut call = Call::new(request);
        call.has_roots = self.client_of(&call).has_roots;
        if message::has_key_in_other_case(&params, &CALL_KEYS) {
            let reason = "The call has a key that differs from the protocol's only in letter case.";
            return self.refuse_unjudged(&call, reason);
        }
        if let Some(round) = self.take_round(&call) {
            return self.continue_round(round, call);
        }
        // A call does not overtake those that wait for the list of tools.
        if self.unlisted.is_empty()
            && let Some(tool) = self.tools.get_unexpired(&call.name(), self.now)
        {
            call.tool = tool.clone();
            self.judge_call(call);
        } else {
            self.wait_for_tools(call);
        }
    }

    pub(super) fn start_round(&mut self, token: String, call: Call, asker: Asker) {
        let round = Round {
            token,
            call,
            asker,
            started: self.now,
        };
        remember(&mut self.rounds, round);
    }

    /// The round that this call continues. Its token is used up even if the call does not match.
    fn take_round(&mut self, call: &Call) -> Option<Round> {
        let token: String = call.request.params().get("requestState")?;
        let index = self.rounds.iter().position(|round| round.token == token)?;
        let round = self.rounds.remove(index)?;
        let has_expired = self.now.duration_since(round.started) >= ROUND_TIMEOUT;
        if has_expired || !round.call.is_same_as(call) {
            return None;
        }
        Some(round)
    }

    fn continue_round(&mut self, round: Round, mut call: Call) {
        let mut params = call.request.params();
        let first = round.call;
        match round.asker {
            Asker::Proxy { approval_id } => {
                let responses: Option<RawObject> = params.get("inputResponses");
                let response = responses.and_then(|responses| responses.get(QUESTION_KEY));
                call.tool = first.tool;
                self.on_user_response(call, approval_id, response);
            }
            Asker::Server { state } => {
                // One decision covers every round, so the server gets the arguments of the first.
                params.set("arguments", &first.server_params().raw("arguments"));
                params.remove("requestState");
                if let Some(state) = state {
                    params.set("requestState", &state);
                }
                let request = call.request;
                self.forward_call(Call { request, ..first }, &params);
            }
        }
    }

    pub(super) fn judge_call(&mut self, call: Call) {
        let event = call.call_event(&self.config);
        self.judge(event, Subject::Call(call));
    }

    pub(super) fn on_call_decision(&mut self, mut call: Call, decision: &Decision) {
        match (decision.result(), decision.approval()) {
            (Verdict::Allow, _) => {
                let arguments = decision.data().and_then(|data| data.get("arguments"));
                if let Some(Value::Object(arguments)) = arguments {
                    call.replace_arguments(arguments);
                }
                let params = call.server_params();
                self.forward_call(call, &params);
            }
            (Verdict::Ask, Some(approval)) => self.ask_user(call, approval),
            _ => self.refuse_call(&call, decision.reason().unwrap_or_default()),
        }
    }

    fn forward_call(&mut self, call: Call, params: &RawObject) {
        self.effects.push(Effect::SendToServer {
            message: call.request.fields.clone().with("params", params),
            schema: match &call.tool.schema {
                Schema::Given(schema) => Some(schema.clone()),
                Schema::Absent | Schema::Unreadable => None,
            },
        });
        if let Some(id) = call.id().cloned() {
            self.forwarded.insert(id, Forwarded::Call(Box::new(call)));
        }
    }

    /// Refuses a call that has had no decision, and so has no record yet.
    pub(super) fn refuse_unjudged(&mut self, call: &Call, reason: &str) {
        self.ask_host(HostRequest::RecordRefusal {
            event: call.call_event(&self.config),
            reason: reason.to_owned(),
        });
        self.refuse_call(call, reason);
    }

    /// Answers a call with a failed result, so that the model reads the reason.
    pub(super) fn refuse_call(&mut self, call: &Call, reason: &str) {
        let text = format!("callward stopped this call. {reason}");
        // A client that asked for a task takes no other result.
        if call.request.params().has("task") && call.version() == ProtocolVersion::V2025_11_25 {
            return self.send_to_client(message::error(call.id(), STOPPED, &text));
        }
        let result = message::failed_result(&text, call.version());
        self.send_to_client(message::reply(call.id(), &result));
    }
}
