//! The server's process, and the pipes to it and to the client.
//!
//! Each direction of each side has its own thread, so that neither side can stall the other.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::framing;
use super::session::Input;
use crate::io::raw_object::RawObject;

/// The client is not read from while this much waits for the server. It then blocks, as it would on
/// a full pipe with no proxy in between.
const MAX_BACKLOG_BYTES: usize = 32 << 20;
/// How many lines may be read ahead of the session.
const MAX_QUEUED_INPUTS: usize = 4;
/// How many lines may wait for the client to read them.
const MAX_QUEUED_CLIENT_LINES: usize = 1024;

/// How long the server has to exit before it is sent SIGTERM, and then before it is killed.
const TERMINATE_AFTER: Duration = Duration::from_millis(500);
const KILL_AFTER: Duration = Duration::from_secs(3);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// A shell reports a process that a signal ended as this plus the signal's number.
#[cfg(unix)]
const SIGNAL_STATUS_BASE: i32 = 128;
/// Stands in for an exit status that does not fit in a byte.
const UNKNOWN_STATUS: u8 = 1;

pub(super) struct Pipes {
    server: Child,
    inputs: Receiver<Input>,
    /// `None` once the server's input is closed.
    to_server: Option<Sender<ServerLine>>,
    /// How many bytes wait to be written to the server.
    backlog: Arc<AtomicUsize>,
    to_client: SyncSender<String>,
    client_writer: JoinHandle<()>,
}

impl Pipes {
    /// Starts the server and the four threads. The server shares the proxy's standard error.
    pub(super) fn start(command: &[OsString]) -> Result<Self> {
        let (program, arguments) = command
            .split_first()
            .context("Name the server's command after `--`.")?;
        let mut server = Command::new(program)
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("Cannot start {}", program.display()))?;
        let server_input = server.stdin.take().context("The server has no pipes.")?;
        let server_output = server.stdout.take().context("The server has no pipes.")?;

        let (to_session, inputs) = mpsc::sync_channel(MAX_QUEUED_INPUTS);
        let (to_server, server_lines) = mpsc::channel();
        let (to_client, client_lines) = mpsc::sync_channel(MAX_QUEUED_CLIENT_LINES);
        let backlog = Arc::new(AtomicUsize::new(0));

        spawn({
            let to_session = to_session.clone();
            let backlog = Arc::clone(&backlog);
            move || read_client(&to_session, &backlog)
        })?;
        spawn({
            let to_session = to_session.clone();
            move || read_server(server_output, &to_session)
        })?;
        // A server that has gone is noticed when its output ends, so an error here is dropped.
        spawn(move || drop(write_lines(server_input, server_lines)))?;
        let client_writer = spawn(move || {
            if write_lines(io::stdout(), client_lines).is_err() {
                drop(to_session.send(Input::ClientLeft));
            }
        })?;
        Ok(Self {
            server,
            inputs,
            to_server: Some(to_server),
            backlog,
            to_client,
            client_writer,
        })
    }

    /// Waits for a line from either side, or for a side to leave.
    pub(super) fn receive(&mut self, timeout: Duration) -> Option<Input> {
        match self.inputs.recv_timeout(timeout) {
            Ok(input) => Some(input),
            Err(RecvTimeoutError::Timeout) if is_running(&mut self.server) => None,
            // The server's output may not end with it, if one of its children keeps that open.
            Err(_) => Some(Input::ServerLeft),
        }
    }

    /// The message is dropped if the server's input is closed.
    pub(super) fn send_to_server(&self, message: &RawObject) {
        if let Some(to_server) = &self.to_server {
            let line = ServerLine::new(framing::to_line(message), &self.backlog);
            drop(to_server.send(line));
        }
    }

    /// The message is dropped if the client has stopped reading.
    pub(super) fn send_to_client(&self, message: &RawObject) {
        drop(self.to_client.send(framing::to_line(message)));
    }

    /// Closes the server's input, after the lines that are queued for it.
    pub(super) fn close_server_input(&mut self) {
        self.to_server = None;
    }

    /// Writes what is queued for the client, and stops the server. Returns its exit status.
    pub(super) fn finish(self) -> Result<u8> {
        // Each thread ends when its channel closes.
        drop(self.inputs);
        drop(self.to_server);
        drop(self.to_client);
        drop(self.client_writer.join());
        let status = stop(self.server)?;
        Ok(shell_status(status))
    }
}

/// A line for the server. It counts in the backlog until it is written, or cannot be.
struct ServerLine {
    text: String,
    backlog: Arc<AtomicUsize>,
}

impl ServerLine {
    fn new(text: String, backlog: &Arc<AtomicUsize>) -> Self {
        backlog.fetch_add(text.len(), Ordering::Relaxed);
        let backlog = Arc::clone(backlog);
        Self { text, backlog }
    }
}

impl AsRef<[u8]> for ServerLine {
    fn as_ref(&self) -> &[u8] {
        self.text.as_bytes()
    }
}

impl Drop for ServerLine {
    fn drop(&mut self) {
        self.backlog.fetch_sub(self.text.len(), Ordering::Relaxed);
    }
}

/// Unlike `thread::spawn`, this does not panic if the system has no thread to give.
fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<JoinHandle<()>> {
    thread::Builder::new().spawn(work)
}

fn read_client(to_session: &SyncSender<Input>, backlog: &AtomicUsize) {
    for line in framing::lines(io::stdin()) {
        while backlog.load(Ordering::Relaxed) > MAX_BACKLOG_BYTES {
            thread::sleep(POLL_INTERVAL);
        }
        if to_session.send(Input::ClientLine(line)).is_err() {
            return;
        }
    }
    drop(to_session.send(Input::ClientLeft));
}

fn read_server(output: impl Read, to_session: &SyncSender<Input>) {
    for line in framing::lines(output) {
        if to_session.send(Input::ServerLine(line)).is_err() {
            return;
        }
    }
    drop(to_session.send(Input::ServerLeft));
}

/// Takes the receiver by value, so that after an error no sender can block on its queue.
fn write_lines(mut output: impl Write, lines: Receiver<impl AsRef<[u8]>>) -> io::Result<()> {
    for line in lines {
        output.write_all(line.as_ref())?;
        output.flush()?;
    }
    Ok(())
}

/// Waits for the server to exit, then asks it to, and then kills it.
fn stop(mut server: Child) -> io::Result<ExitStatus> {
    if !exits_within(&mut server, TERMINATE_AFTER) {
        #[cfg(unix)]
        {
            use rustix::process::{Pid, Signal, kill_process};
            // If the signal cannot be sent, the server is killed below.
            kill_process(Pid::from_child(&server), Signal::TERM).ok();
        }
        if !exits_within(&mut server, KILL_AFTER) {
            server.kill()?;
        }
    }
    server.wait()
}

fn is_running(server: &mut Child) -> bool {
    matches!(server.try_wait(), Ok(None))
}

fn exits_within(server: &mut Child, timeout: Duration) -> bool {
    let start = Instant::now();
    while is_running(server) {
        if start.elapsed() > timeout {
            return false;
        }
        thread::sleep(POLL_INTERVAL);
    }
    true
}

/// The status as a shell would report it.
fn shell_status(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return u8::try_from(SIGNAL_STATUS_BASE + signal).unwrap_or(UNKNOWN_STATUS);
    }
    let code = status.code().and_then(|code| u8::try_from(code).ok());
    code.unwrap_or(UNKNOWN_STATUS)
}
