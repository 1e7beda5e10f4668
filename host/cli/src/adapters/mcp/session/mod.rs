//! One conversation between an MCP client and a server, without I/O.
//!
//! [`Session::handle`] takes an [`Input`] and the time, and returns the [`Effect`]s to carry out.
//! It touches no pipe, clock, host or store, and takes only random tokens from the system. So it
//! never waits: a call that waits is an entry in one of its lists.
//!
//! [`route`] sorts each message. A `tools/call` then goes through these steps:
//!
//! | It waits for | In the list | Module |
//! |---|---|---|
//! | Its tool's schema, if that is not known | `unlisted` | [`tools`] |
//! | A decision | `judging` | [`calls`] |
//! | A person, after an ASK | `held` or `rounds` | [`asking`] |
//! | The server | `forwarded` | [`route`] |
//! | A decision on its result | `judging` | [`results`] |
//!
//! [`call`] builds the events about a call, and [`content`] judges resources and prompts.
//! [`unreadable`] answers where a message is lost.

mod asking;
mod call;
mod calls;
mod client;
mod content;
mod effect;
mod results;
mod route;
#[cfg(test)]
mod tests;
mod tools;
mod unreadable;

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use callward::{Decision, Event, Turn};
use serde_json::Value;

use super::message::{self, STOPPED};
use crate::io::raw_object::RawObject;
use crate::open;
use asking::HeldCall;
use call::Call;
use calls::Round;
use client::Client;
use content::PendingContent;
use results::{PendingResult, Task};
use route::Forwarded;
use tools::Tools;

pub(super) use effect::{Effect, HostRequest, Input, Ticket};

/// How long the server has after the client has left, if it still owes replies.
const REPLY_TIMEOUT: Duration = Duration::from_secs(30);
/// How long the server has after the client has left, if it owes none.
const EXIT_TIMEOUT: Duration = Duration::from_secs(3);
/// How many of the client's requests may be in flight.
const MAX_IN_FLIGHT: usize = 1024;
/// How many rounds, tasks and cancelled requests are remembered, of each.
const MAX_REMEMBERED: usize = 1024;

/// What a session is told at its start.
pub(crate) struct Config {
    /// The turn that every event belongs to.
    pub(crate) turn: Turn,
    /// The server's name, as policies know it.
    pub(crate) server: String,
    /// Whether the operator has said where the server's relative paths start.
    pub(crate) knows_server_folder: bool,
    /// The store, if one was named. It is only for the advice on how to approve a call.
    pub(crate) store: Option<PathBuf>,
}

impl Config {
    /// What an agent is told of an ASK that the client cannot put to anyone.
    fn awaiting(&self, reason: &str, approval: &str) -> String {
        let command = open::approving_command(approval, self.store.as_deref());
        format!("{reason} Ask the user to run `{command}`, and then repeat exactly the same step.")
    }
}

pub(super) struct Session {
    config: Config,
    /// When the input that is being handled arrived.
    now: Instant,
    /// The effects of that input so far.
    effects: Vec<Effect>,

    tools: Tools,
    /// What the client said in `initialize`.
    client: Client,
    /// Starts the id of each question that the proxy puts to the client.
    question_prefix: String,

    /// Calls that wait for the server's list of tools.
    unlisted: Vec<Call>,
    /// Calls and results that wait for a decision.
    judging: HashMap<Ticket, Subject>,
    next_ticket: Ticket,
    /// Calls that wait while the client asks its user.
    held: Vec<HeldCall>,
    /// The client's requests that wait for the server, by id. The ids `1` and `"1"` differ.
    forwarded: HashMap<Value, Forwarded>,
    /// The ids of those that it has cancelled. A late reply would pass for a new request's.
    cancelled: VecDeque<Value>,
    /// Calls that the client will send again, oldest first.
    rounds: VecDeque<Round>,
    /// The calls that the server has turned into tasks, oldest first.
    tasks: VecDeque<Task>,

    client_left_at: Option<Instant>,
    has_server_left: bool,
    has_ended: bool,
}

/// What a decision is about.
enum Subject {
    Call(Call),
    /// A request for a resource that is a file.
    File(Call),
    Result(PendingResult),
    Content(PendingContent),
}

impl Session {
    /// Fails only if the system has no randomness to give.
    pub(super) fn new(config: Config, now: Instant) -> Result<Self> {
        Ok(Self {
            config,
            now,
            effects: Vec::new(),
            tools: Tools::default(),
            client: Client::default(),
            question_prefix: format!("callward-{}-", random_token()?),
            unlisted: Vec::new(),
            judging: HashMap::new(),
            next_ticket: Ticket(0),
            held: Vec::new(),
            forwarded: HashMap::new(),
            cancelled: VecDeque::new(),
            rounds: VecDeque::new(),
            tasks: VecDeque::new(),
            client_left_at: None,
            has_server_left: false,
            has_ended: false,
        })
    }

    /// Returns the effects of one input. They must be carried out in order.
    #[must_use]
    pub(super) fn handle(&mut self, input: Input, now: Instant) -> Vec<Effect> {
        if self.has_ended {
            return Vec::new();
        }
        self.now = now;
        match input {
            Input::ClientLine(line) => self.on_client_line(line),
            Input::ServerLine(line) => self.on_server_line(line),
            Input::NoReply { id, reason } => self.on_no_reply(&id, reason),
            Input::ServerRestarted => self.tools.forget(),
            Input::Decision { ticket, decision } => self.on_decision(ticket, &decision),
            Input::ApprovalEnded { approval_id } => self.on_approval_ended(&approval_id),
            Input::Tick => {
                self.check_approvals();
                self.check_listing_timeout();
            }
            Input::ClientLeft => {
                self.client_left_at.get_or_insert(now);
            }
            Input::ServerLeft => self.has_server_left = true,
        }
        self.wind_down();
        std::mem::take(&mut self.effects)
    }

    /// Whether the conversation is over. Every request has then had its reply.
    pub(super) fn has_ended(&self) -> bool {
        self.has_ended
    }

    fn on_decision(&mut self, ticket: Ticket, decision: &Decision) {
        match self.judging.remove(&ticket) {
            Some(Subject::Call(call)) => self.on_call_decision(call, decision),
            Some(Subject::File(call)) => self.on_file_decision(call.request, decision),
            Some(Subject::Result(result)) => self.on_result_decision(result, decision),
            Some(Subject::Content(content)) => self.on_content_decision(content, decision),
            // The call was cancelled while it was being judged.
            None => {}
        }
    }

    /// Moves towards the end once either side has left. What is being judged is finished first.
    fn wind_down(&mut self) {
        if !self.judging.is_empty() {
            return;
        }
        if self.has_server_left {
            return self.end();
        }
        let Some(client_left_at) = self.client_left_at else {
            return;
        };
        // These calls may yet be forwarded, so the server's input must stay open.
        if !self.unlisted.is_empty() {
            return;
        }
        self.refuse_held("The client left before anyone answered.");
        self.effects.push(Effect::CloseServerInput);
        let timeout = if self.forwarded.is_empty() {
            EXIT_TIMEOUT
        } else {
            REPLY_TIMEOUT
        };
        if self.now.duration_since(client_left_at) > timeout {
            self.end();
        }
    }

    /// Fails every request that still waits, since no reply can come now.
    fn end(&mut self) {
        const REASON: &str = "The MCP server has ended.";
        self.refuse_held(REASON);
        let unknown = format!("{REASON} A call may have run, so check before you repeat it.");
        for id in std::mem::take(&mut self.forwarded).keys() {
            self.send_to_client(message::error(Some(id), STOPPED, &unknown));
        }
        for call in std::mem::take(&mut self.unlisted) {
            self.send_to_client(message::error(call.id(), STOPPED, REASON));
        }
        self.has_ended = true;
    }

    /// Asks for a decision, which comes back to [`Self::on_decision`].
    fn judge(&mut self, event: Event, subject: Subject) {
        let ticket = self.next_ticket;
        self.next_ticket.0 += 1;
        self.judging.insert(ticket, subject);
        self.ask_host(HostRequest::Judge { ticket, event });
    }

    fn ask_host(&mut self, request: HostRequest) {
        self.effects.push(Effect::Host(request));
    }

    fn send_to_client(&mut self, message: RawObject) {
        self.effects.push(Effect::SendToClient(message));
    }

    fn send_to_server(&mut self, message: RawObject) {
        let schema = None;
        self.effects.push(Effect::SendToServer { message, schema });
    }

    fn warn(&mut self, text: String) {
        self.effects.push(Effect::Warn(text));
    }
}

/// Text that nobody can guess: 128 random bits in hexadecimal.
pub(crate) fn random_token() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)?;
    Ok(format!("{:032x}", u128::from_ne_bytes(bytes)))
}

/// Adds an item, and forgets the oldest if there are then too many.
fn remember<T>(list: &mut VecDeque<T>, item: T) {
    list.push_back(item);
    if list.len() > MAX_REMEMBERED {
        list.pop_front();
    }
}
