//! A stdio proxy in front of an MCP server.
//!
//! One loop owns all state and never waits for a person: a call that waits is only an entry in a list.
//! `pipes` moves the lines and `route` sorts them. `calls` and `asking` see a call to the server, with
//! its schema from `tools`, and `results` sees its result back.

#[path = "session/asking.rs"]
mod asking;
#[path = "session/calls.rs"]
mod calls;
pub(crate) mod message;
pub(crate) mod pipes;
#[path = "session/results.rs"]
mod results;
#[path = "session/route.rs"]
mod route;
#[path = "session/tools.rs"]
mod tools;

use std::collections::{HashMap, VecDeque};
use std::ffi::OsString;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use anyhow::Result;
use callward::{Host, Turn};

use crate::open::StoreOption;
use asking::Held;
use calls::{Call, Round};
use pipes::{Line, Pipes};
use route::Awaited;
use tools::Tools;

const TICK: Duration = Duration::from_millis(200);
/// How long the server gets to finish its replies once the client has gone, and to end by itself.
const TIME_TO_REPLY: Duration = Duration::from_secs(30);
const TIME_TO_END: Duration = Duration::from_secs(3);
/// Of requests in flight, and of rounds and tasks that are remembered.
const MAX_OPEN: usize = 1024;

/// What calls are judged by.
pub(crate) struct Gate {
    pub(crate) host: Host,
    pub(crate) turn: Turn,
    pub(crate) server: String,
    pub(crate) store: StoreOption,
}

struct Proxy {
    gate: Gate,
    pipes: Pipes,
    tools: Tools,
    /// Whether the client's handshake said that it can ask its user.
    can_elicit: bool,
    /// The client's requests that the server has, by id.
    awaited: HashMap<String, Awaited>,
    /// Calls that wait for the list of tools, and for a person.
    unlisted: Vec<Call>,
    held: Vec<Held>,
    /// What the client must bring back to carry a call on, and the call of each task. The oldest come first.
    rounds: VecDeque<(String, Round)>,
    tasks: VecDeque<(String, Call)>,
    /// Starts the ids of our own requests to the client.
    own_ids: String,
}

/// Text that nobody can guess.
pub(crate) fn token() -> Result<String> {
    Ok(format!(
        "{:016x}{:016x}",
        getrandom::u64()?,
        getrandom::u64()?
    ))
}

/// Returns the server's exit status.
pub(crate) fn serve(gate: Gate, command: &[OsString]) -> Result<u8> {
    let mut proxy = Proxy {
        gate,
        own_ids: format!("callward-{}-", token()?),
        pipes: Pipes::start(command)?,
        tools: Tools::default(),
        can_elicit: false,
        awaited: HashMap::new(),
        unlisted: Vec::new(),
        held: Vec::new(),
        rounds: VecDeque::new(),
        tasks: VecDeque::new(),
    };
    let (mut ticked, mut client_left) = (Instant::now(), None::<Instant>);
    loop {
        match proxy.pipes.lines.recv_timeout(TICK) {
            Ok(Line::Client(line)) => proxy.on_client_line(line),
            Ok(Line::Server(line)) => proxy.on_server_line(line),
            Ok(Line::ClientLeft) => client_left = client_left.or(Some(Instant::now())),
            Ok(Line::ServerLeft) | Err(RecvTimeoutError::Disconnected) => break,
            // A child of the server may keep its output open.
            Err(RecvTimeoutError::Timeout) if proxy.pipes.has_server_ended() => break,
            Err(RecvTimeoutError::Timeout) => {}
        }
        if ticked.elapsed() >= TICK {
            proxy.look_for_answers();
            proxy.give_up_listing();
            ticked = Instant::now();
        }
        if let Some(left) = client_left.filter(|_| proxy.unlisted.is_empty()) {
            proxy.refuse_held("The client left before anyone answered.");
            proxy.pipes.close_server();
            if left.elapsed()
                > if proxy.awaited.is_empty() {
                    TIME_TO_END
                } else {
                    TIME_TO_REPLY
                }
            {
                break;
            }
        }
    }
    proxy.fail_all();
    proxy.pipes.finish(TIME_TO_END)
}

/// Keeps the newest.
fn remember<T>(list: &mut VecDeque<T>, item: T) {
    list.push_back(item);
    if list.len() > MAX_OPEN {
        list.pop_front();
    }
}
