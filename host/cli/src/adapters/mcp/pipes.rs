//! The pipes to the client, and the one queue on which both sides reach the session.
//!
//! Each direction of each side has its own thread, so that neither side can stall the other.

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::framing;
use super::queue::{Backlog, Queued};
use super::session::Input;
use crate::io::raw_object::RawObject;

/// How many lines may be read ahead of the session.
const MAX_QUEUED_INPUTS: usize = 4;
/// How many lines may wait for the client to read them.
const MAX_QUEUED_CLIENT_LINES: usize = 1024;

pub(super) struct Pipes {
    inputs: Receiver<Input>,
    to_client: SyncSender<Queued>,
    client_backlog: Backlog,
    client_writer: JoinHandle<()>,
}

/// What the server's side is given.
#[derive(Clone)]
pub(super) struct Link {
    to_session: SyncSender<Input>,
    client_backlog: Backlog,
    /// What waits to be sent to the server.
    pub(super) backlog: Backlog,
}

impl Link {
    /// Hands an input to the session, once the client has room. Returns whether it still listens.
    pub(super) fn deliver(&self, input: Input) -> bool {
        self.client_backlog.wait_for_room();
        self.to_session.send(input).is_ok()
    }
}

impl Pipes {
    pub(super) fn start() -> io::Result<(Self, Link)> {
        let (to_session, inputs) = mpsc::sync_channel(MAX_QUEUED_INPUTS);
        let (to_client, client_lines) = mpsc::sync_channel(MAX_QUEUED_CLIENT_LINES);
        let link = Link {
            to_session: to_session.clone(),
            client_backlog: Backlog::default(),
            backlog: Backlog::default(),
        };
        spawn({
            let link = link.clone();
            move || read_client(&link.to_session, &link.backlog)
        })?;
        let client_writer = spawn(move || {
            if write_lines(io::stdout(), client_lines).is_err() {
                drop(to_session.send(Input::ClientLeft));
            }
        })?;
        let pipes = Self {
            inputs,
            to_client,
            client_backlog: link.client_backlog.clone(),
            client_writer,
        };
        Ok((pipes, link))
    }

    /// Waits for a line from either side, or for a side to leave.
    pub(super) fn receive(&self, timeout: Duration) -> Option<Input> {
        self.inputs.recv_timeout(timeout).ok()
    }

    /// The message is dropped if the client has stopped reading.
    pub(super) fn send_to_client(&self, message: &RawObject) {
        let line = self.client_backlog.add(framing::to_line(message));
        drop(self.to_client.send(line));
    }

    /// Takes no more input. The result is the thread that writes what is queued for the client.
    pub(super) fn close(self) -> JoinHandle<()> {
        self.client_writer
    }
}

/// Unlike `thread::spawn`, this does not panic if the system has no thread to give.
pub(super) fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    thread::Builder::new().spawn(work)
}

fn read_client(to_session: &SyncSender<Input>, server_backlog: &Backlog) {
    for line in framing::lines(io::stdin()) {
        server_backlog.wait_for_room();
        if to_session.send(Input::ClientLine(line)).is_err() {
            return;
        }
    }
    drop(to_session.send(Input::ClientLeft));
}

/// Takes the receiver by value, so that after an error no sender can block on its queue.
pub(super) fn write_lines(mut output: impl Write, lines: Receiver<Queued>) -> io::Result<()> {
    for line in lines {
        output.write_all(line.text.as_bytes())?;
        output.flush()?;
    }
    Ok(())
}
