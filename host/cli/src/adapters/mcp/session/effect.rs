//! All that goes into a session, and all that comes out.

use callward::{Answer, Decision, Event};
use serde_json::Value;

use crate::adapters::mcp::framing::Line;
use crate::io::raw_object::RawObject;

/// Something that has happened.
pub(crate) enum Input {
    ClientLine(Line),
    ServerLine(Line),
    /// The request with this id will get no reply from the server, for this reason.
    NoReply {
        id: Value,
        reason: String,
    },
    /// The server has forgotten the session, and a new one has been started.
    ServerRestarted,
    /// The answer to [`HostRequest::Judge`].
    Decision {
        ticket: Ticket,
        decision: Box<Decision>,
    },
    /// The answer to [`HostRequest::CheckApproval`], if that approval is no longer pending.
    ApprovalEnded {
        approval_id: String,
    },
    /// Time has passed. Timeouts, and answers that were given elsewhere, are noticed at a tick.
    Tick,
    /// The client has closed its output, or has stopped reading.
    ClientLeft,
    /// The server has closed its output, or has exited.
    ServerLeft,
}

/// Something that the session wants done.
pub(crate) enum Effect {
    SendToClient(RawObject),
    SendToServer {
        message: RawObject,
        /// The schema of the tool, if the message calls one that has any.
        schema: Option<Value>,
    },
    /// Close the server's input, if it is still open. That is how MCP asks a server to exit.
    CloseServerInput,
    /// Tell the operator, on standard error.
    Warn(String),
    Host(HostRequest),
}

/// An effect that needs the host or its store.
pub(crate) enum HostRequest {
    /// Evaluate the event. This must be answered by [`Input::Decision`], with the same ticket.
    Judge { ticket: Ticket, event: Event },
    /// Answer with [`Input::ApprovalEnded`] if the approval is no longer pending.
    CheckApproval { approval_id: String },
    /// Store the user's answer, unless the approval has been rejected already.
    AnswerApproval { approval_id: String, answer: Answer },
    /// Revoke the approval, if it is still pending.
    WithdrawApproval { approval_id: String },
    /// Record that something was refused without a decision.
    RecordRefusal { event: Event, reason: String },
}

/// Pairs a request for a decision with its answer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Ticket(pub(super) u64);
