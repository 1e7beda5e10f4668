//! Drives a session with no I/O, and builds the messages that the tests share.

use std::collections::VecDeque;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use callward::{Answer, Cause, Host, RecordFilter, Store, Turn};
use serde_json::{Value, json};

use crate::adapters::mcp::framing::Line;
use crate::adapters::mcp::host_request;
use crate::adapters::mcp::session::{Config, Effect, HostRequest, Input, Session};
use crate::io::raw_object::RawObject;

/// The tool's name chooses the decision, for its call or for its result.
const POLICY: &str = r#"
event.type == "tool_call" ? (
  event.tool.name == "delete" ? {"result": "DENY", "reason": "No deleting."} :
  event.tool.name == "write" ? {"result": "ASK", "reason": "Writing needs approval."} :
  event.tool.name == "search" ?
    {"result": "ALLOW", "data": {"name": event.target, "arguments": {"limit": 10}}} :
  {}
) : (
  event.tool.name in ["secret", "resources/read"] ? {"result": "DENY", "reason": "Not for you."} :
  event.tool.name in ["redacted", "prompts/get"] ? {"result": "ALLOW", "data": {"result": "***"}} :
  {}
)"#;

/// It is loaded once, because compiling the CEL component takes seconds.
static HOST: LazyLock<Host> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("policy.cel"), POLICY).unwrap();
    Host::load(folder.path()).unwrap()
});

/// A session, with queues in the place of its pipes.
pub(super) struct Harness {
    pub(super) session: Session,
    host: Host,
    now: Instant,
    pub(super) to_client: VecDeque<Value>,
    pub(super) to_server: VecDeque<Value>,
    pub(super) warnings: Vec<String>,
    pub(super) is_server_input_closed: bool,
    /// While this is `Some`, requests to the host collect here and are not carried out.
    delayed: Option<Vec<HostRequest>>,
}

impl Harness {
    /// A session that has seen no message.
    pub(super) fn new() -> Self {
        let config = Config {
            turn: Turn::interactive("session"),
            server: "files".to_owned(),
            knows_server_folder: true,
            store: None,
        };
        let now = Instant::now();
        Self {
            session: Session::new(config, now).unwrap(),
            host: HOST.with_store(Store::memory()),
            now,
            to_client: VecDeque::new(),
            to_server: VecDeque::new(),
            warnings: Vec::new(),
            is_server_input_closed: false,
            delayed: None,
        }
    }

    /// A session whose client has listed the tools, and cannot ask its user.
    pub(super) fn listed() -> Self {
        let mut proxy = Self::new();
        proxy.exchange("tools/list", json!({}), tool_list());
        proxy
    }

    /// A session whose client has listed the tools, and can ask its user.
    pub(super) fn eliciting() -> Self {
        let mut proxy = Self::listed();
        let params = json!({"capabilities": {"elicitation": {}}});
        proxy.exchange("initialize", params, json!({}));
        proxy
    }

    pub(super) fn handle(&mut self, input: Input) {
        let parse = |message| RawObject::default().with("it", &message).get("it").unwrap();
        for effect in self.session.handle(input, self.now) {
            match effect {
                Effect::SendToClient(message) => self.to_client.push_back(parse(message)),
                Effect::SendToServer { message, .. } => {
                    assert!(!self.is_server_input_closed);
                    self.to_server.push_back(parse(message));
                }
                Effect::CloseServerInput => self.is_server_input_closed = true,
                Effect::Warn(text) => self.warnings.push(text),
                Effect::Host(request) => self.carry_out(request),
            }
        }
    }

    pub(super) fn carry_out(&mut self, request: HostRequest) {
        if let Some(delayed) = &mut self.delayed {
            delayed.push(request);
        } else if let Some(answer) = host_request::carry_out(&self.host, request) {
            self.handle(answer);
        }
    }

    pub(super) fn delay_host(&mut self) {
        self.delayed = Some(Vec::new());
    }

    pub(super) fn resume_host(&mut self) {
        for request in self.delayed.take().unwrap() {
            self.carry_out(request);
        }
    }

    pub(super) fn tick_after(&mut self, seconds: u64) {
        self.now += Duration::from_secs(seconds);
        self.handle(Input::Tick);
    }

    pub(super) fn client_sends(&mut self, message: impl ToString) {
        self.handle(Input::ClientLine(Line::Whole(message.to_string().into())));
    }

    pub(super) fn server_sends(&mut self, message: impl ToString) {
        self.handle(Input::ServerLine(Line::Whole(message.to_string().into())));
    }

    pub(super) fn call(&mut self, id: u64, params: Value) {
        self.client_sends(json!({"id": id, "method": "tools/call", "params": params}));
    }

    pub(super) fn cancel(&mut self, id: u64) {
        let params = json!({"requestId": id});
        self.client_sends(json!({"method": "notifications/cancelled", "params": params}));
    }

    /// Answers a question that the proxy put to the client.
    pub(super) fn respond(&mut self, question: &Value, action: &str) {
        let result = json!({"action": action, "content": {"approve": true}});
        self.client_sends(json!({"id": question["id"], "result": result}));
    }

    #[track_caller]
    pub(super) fn client_gets(&mut self) -> Value {
        self.to_client.pop_front().expect("a line for the client")
    }

    #[track_caller]
    pub(super) fn server_gets(&mut self) -> Value {
        self.to_server.pop_front().expect("a line for the server")
    }

    /// Answers the server's next request with this result, and returns the request.
    #[track_caller]
    pub(super) fn server_answers(&mut self, result: Value) -> Value {
        let request = self.server_gets();
        self.server_sends(json!({"id": request["id"], "result": result}));
        request
    }

    /// Sends a request, answers it as the server, and returns the reply that the client gets.
    #[track_caller]
    pub(super) fn exchange(&mut self, method: &str, params: Value, result: Value) -> Value {
        self.client_sends(json!({"id": method, "method": method, "params": params}));
        self.server_answers(result);
        self.client_gets()
    }

    #[track_caller]
    pub(super) fn assert_silent(&self) {
        assert!(self.to_client.is_empty(), "{:?}", self.to_client);
        assert!(self.to_server.is_empty(), "{:?}", self.to_server);
    }

    /// Asserts that the client gets a failed result with this in its text, and that is all.
    #[track_caller]
    pub(super) fn assert_refused(&mut self, part: &str) {
        assert_failure(&self.client_gets()["result"], part);
        self.assert_silent();
    }

    pub(super) fn approval_ids(&self) -> Vec<String> {
        let approvals = self.host.store().approvals().unwrap();
        approvals.iter().map(|each| each.id().to_owned()).collect()
    }

    /// Answers the first approval as `callward approvals` would.
    pub(super) fn operator_answers(&self, answer: &Answer) {
        let id = &self.approval_ids()[0];
        self.host.store().answer(id, answer).unwrap();
    }

    pub(super) fn count_recorded_refusals(&self) -> usize {
        let records = self.host.store().records(&RecordFilter::default()).unwrap();
        let causes = records.iter().map(|record| record.cause());
        causes
            .filter(|cause| *cause == Some(Cause::Refused))
            .count()
    }
}

pub(super) fn tool_list() -> Value {
    let schema = json!({"properties": {"limit": {"type": "integer"}}});
    let names = ["read", "delete", "write", "search", "secret", "redacted"];
    json!({"tools": names.map(|name| json!({"name": name, "inputSchema": schema}))})
}

/// The `params` of a call with no arguments.
pub(super) fn tool(name: &str) -> Value {
    json!({"name": name, "arguments": {}})
}

/// The same in version 2026-07-28, from a client that can ask its user.
pub(super) fn tool_2026(name: &str) -> Value {
    let mut params = tool(name);
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
    });
    params
}

/// The `params` that accept the question in this `input_required` reply to a call of `write`.
pub(super) fn accepting(reply: &Value) -> Value {
    assert_eq!(reply["result"]["resultType"], "input_required");
    let mut params = tool_2026("write");
    params["requestState"] = reply["result"]["requestState"].clone();
    params["inputResponses"] =
        json!({"callward": {"action": "accept", "content": {"approve": true}}});
    params
}

pub(super) fn text_result(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

#[track_caller]
pub(super) fn assert_failure(result: &Value, part: &str) {
    assert_eq!(result["isError"], true, "{result}");
    let text = result["content"][0]["text"].as_str().unwrap();
    assert!(text.contains(part), "{text}");
}
