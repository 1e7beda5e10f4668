//! A tool call, from the client to the server.

use callward::{Event, Verdict};
use serde_json::{Value, json};

use super::message::{self, Message, VERSION_KEY, has_look_alike};
use super::route::Awaited;
use super::tools::Tool;
use super::{Gate, Proxy};
use crate::io::raw_object::RawObject;
use crate::io::terminal::{self, Safe};

#[derive(Clone)]
pub(super) struct Call {
    /// As the client sent it.
    pub(super) request: Message,
    pub(super) tool: Tool,
    /// The arguments that were judged, if they are not the request's own.
    pub(super) arguments: Option<Value>,
}

/// A call that the client will send again, with a token of ours as its `requestState`.
///
/// The token is random, is used once, and means nothing but for the same tool and arguments.
pub(super) struct Round {
    pub(super) call: Call,
    pub(super) waits_for: Waiting,
    pub(super) since: std::time::Instant,
}

pub(super) enum Waiting {
    /// The user's answer to this approval.
    Answer(String),
    /// Input for the server, which has the call already. This is the server's own state.
    Input(Option<Value>),
}

const ROUND_LASTS: std::time::Duration = std::time::Duration::from_secs(3600);

impl Call {
    pub(super) fn new(request: Message) -> Self {
        Self {
            request,
            tool: Tool::default(),
            arguments: None,
        }
    }

    pub(super) fn name(&self) -> String {
        self.request.params().get("name").unwrap_or_default()
    }

    pub(super) fn meta(&self) -> RawObject {
        self.request.params().get("_meta").unwrap_or_default()
    }

    pub(super) fn is_modern(&self) -> bool {
        self.meta().has(VERSION_KEY)
    }

    /// Its `params` as the server gets them.
    fn params(&self) -> RawObject {
        let mut params = self.request.params();
        params.remove("requestState");
        params.remove("inputResponses");
        self.arguments.iter().fold(params, |params, arguments| {
            params.with("arguments", arguments)
        })
    }

    /// An event about this call. The payload reaches the host as it was written.
    pub(super) fn event(
        &self,
        gate: &Gate,
        fields: impl FnOnce(RawObject, &RawObject) -> RawObject,
    ) -> Event {
        let params = self.params();
        let call = RawObject::default()
            .with("name", &params.raw("name"))
            .with("arguments", &params.raw("arguments"))
            .with("server", &gate.server);
        let annotations = Some(&self.tool.annotations)
            .filter(|given| given.is_object())
            .cloned()
            .unwrap_or(json!({}));
        let turn = gate
            .turn
            .clone()
            .with("server_claims", json!({"annotations": annotations}));
        let event =
            Event::from_json(fields(RawObject::default().with("context", &turn), &call).text());
        // A retry has a new id, and must find its approval.
        event.with_record_id(
            &self
                .request
                .id
                .as_ref()
                .map(|id| id.as_str().map_or_else(|| id.to_string(), str::to_owned))
                .unwrap_or_default(),
        )
    }

    fn call_event(&self, gate: &Gate) -> Event {
        let event = self.event(gate, |event, call| {
            event.with("type", "tool_call").with("data", call)
        });
        if self.tool.has_unreadable_schema {
            return event.with_delivery_check(|_| {
                Err("The server's schema for this tool cannot be read.".to_owned())
            });
        }
        event.with_input_schema(self.tool.schema.clone())
    }

    fn is_same(&self, other: &Self) -> bool {
        let arguments = |call: &Self| call.request.params().get::<Value>("arguments");
        self.name() == other.name() && arguments(self) == arguments(other)
    }
}

impl Proxy {
    pub(super) fn on_call(&mut self, request: Message) {
        let (call, params) = (Call::new(request.clone()), request.params());
        if has_look_alike(
            &params,
            &["name", "arguments", "requestState", "inputResponses"],
        ) {
            return self.refuse_unjudged(
                &call,
                "The call has a key that differs from the protocol's only in letter case.",
            );
        }
        let token: Option<String> = params.get("requestState");
        let place = self
            .rounds
            .iter()
            .position(|(own, _)| Some(own) == token.as_ref());
        let round = place
            .and_then(|place| self.rounds.remove(place))
            .map(|(_, round)| round);
        match round.filter(|round| round.call.is_same(&call) && round.since.elapsed() < ROUND_LASTS)
        {
            Some(Round {
                call: earlier,
                waits_for: Waiting::Answer(approval),
                ..
            }) => {
                let answer = params
                    .get::<RawObject>("inputResponses")
                    .and_then(|all| all.get(super::asking::QUESTION));
                self.on_answer(
                    Call {
                        tool: earlier.tool,
                        ..call
                    },
                    &approval,
                    answer,
                );
            }
            Some(Round {
                call: earlier,
                waits_for: Waiting::Input(state),
                ..
            }) => {
                // One approval covers every round, so the server gets the arguments of the first.
                let mut again = params.with("arguments", &earlier.params().raw("arguments"));
                again.remove("requestState");
                let again = state
                    .iter()
                    .fold(again, |again, state| again.with("requestState", state));
                self.forward(Call { request, ..earlier }, &again);
            }
            None => match self
                .tools
                .fresh(&call.name())
                .filter(|_| self.unlisted.is_empty())
            {
                Some(tool) => self.judge_call(Call { tool, ..call }),
                None => self.wait_for_list(call),
            },
        }
    }

    pub(super) fn judge_call(&mut self, mut call: Call) {
        let decision = self.gate.host.evaluate(&call.call_event(&self.gate));
        match (decision.result(), decision.approval()) {
            (Verdict::Allow, _) => {
                call.arguments = decision
                    .data()
                    .and_then(|data| data.get("arguments"))
                    .cloned();
                let params = call.params();
                self.forward(call, &params);
            }
            (Verdict::Ask, Some(approval)) => self.ask(call, approval),
            _ => self.refuse(&call, decision.reason().unwrap_or_default()),
        }
    }

    fn forward(&mut self, call: Call, params: &RawObject) {
        self.pipes
            .send_to_server(&call.request.fields.clone().with("params", params));
        self.awaited.extend(
            call.request
                .key()
                .map(|key| (key, Awaited::Call(Box::new(call)))),
        );
    }

    /// Refuses a call about which there is no decision, and so no record yet.
    pub(super) fn refuse_unjudged(&self, call: &Call, reason: &str) {
        self.record_refusal(&call.call_event(&self.gate), reason);
        self.refuse(call, reason);
    }

    /// Records the refusal of a message that is no readable call.
    pub(super) fn record_bad_message(&self, reason: &str) {
        let context = RawObject::default().with("context", &self.gate.turn);
        self.record_refusal(&Event::from_json(context.text()), reason);
    }

    pub(super) fn record_refusal(&self, event: &Event, reason: &str) {
        if let Err(error) = self.gate.host.store().record_refusal(event, reason) {
            terminal::note(format_args!(
                "callward: a refusal could not be recorded. {}",
                Safe(error)
            ));
        }
    }

    pub(super) fn refuse(&self, call: &Call, reason: &str) {
        let result = message::failed_result(
            &format!("callward stopped this call. {reason}"),
            call.is_modern(),
        );
        self.pipes
            .send_to_client(&message::reply(call.request.id.as_ref(), &result));
    }
}
