//! A server that is a process of the proxy's, over its standard input and output.

use std::ffi::OsString;
use std::io::{self, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde_json::Value;

use super::pipes::{Link, spawn, write_lines};
use super::queue::{Backlog, Queued};
use super::session::Input;
use super::{Server, framing};
use crate::io::raw_object::RawObject;

/// How long its output is still read after it has exited. One of its children may keep that open.
const DRAIN_TIME: Duration = Duration::from_secs(2);
/// How long the server has to exit before it is sent SIGTERM, and then before it is killed. A
/// client may kill the proxy 2 s after it has signalled it.
const TERMINATE_AFTER: Duration = Duration::from_millis(300);
const KILL_AFTER: Duration = Duration::from_secs(3);
const KILL_AFTER_SIGNAL: Duration = Duration::from_secs(1);
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// A shell reports a process that a signal ended as this plus the signal's number.
#[cfg(unix)]
const SIGNAL_STATUS_BASE: i32 = 128;
/// Stands in for an exit status that does not fit in a byte.
const UNKNOWN_STATUS: u8 = 1;

pub(super) struct Process {
    child: Child,
    /// `None` once its input is closed.
    input: Option<Sender<Queued>>,
    backlog: Backlog,
    exited_at: Option<Instant>,
}

impl Process {
    /// Starts the server and its two threads. It shares the proxy's standard error.
    pub(super) fn start(command: &[OsString], link: Link) -> Result<Self> {
        let (program, arguments) = command
            .split_first()
            .context("Name the server's command after `--`.")?;
        let mut child = Command::new(program)
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .with_context(|| format!("Cannot start {}", program.display()))?;
        let stdin = child.stdin.take().context("The server has no pipes.")?;
        let stdout = child.stdout.take().context("The server has no pipes.")?;

        let (input, lines) = mpsc::channel();
        let backlog = link.backlog.clone();
        spawn(move || read_output(stdout, &link))?;
        // A server that has gone is noticed when its output ends, so an error here is dropped.
        spawn(move || drop(write_lines(stdin, lines)))?;
        Ok(Self {
            child,
            input: Some(input),
            backlog,
            exited_at: None,
        })
    }
}

impl Server for Process {
    fn send(&mut self, message: &RawObject, _: Option<&Value>) {
        if let Some(input) = &self.input {
            drop(input.send(self.backlog.add(framing::to_line(message))));
        }
    }

    fn close_input(&mut self) {
        self.input = None;
    }

    fn has_left(&mut self, is_quiet: bool) -> bool {
        if is_running(&mut self.child) {
            return false;
        }
        is_quiet || self.exited_at.get_or_insert_with(Instant::now).elapsed() > DRAIN_TIME
    }

    /// Waits for the server to exit, then asks it to, and then kills it.
    fn stop(mut self: Box<Self>, is_signalled: bool) -> io::Result<u8> {
        self.close_input();
        let server = &mut self.child;
        if !exits_within(server, TERMINATE_AFTER) {
            #[cfg(unix)]
            {
                use rustix::process::{Pid, Signal, kill_process};
                // If the signal cannot be sent, the server is killed below.
                kill_process(Pid::from_child(server), Signal::TERM).ok();
            }
            if !exits_within(
                server,
                if is_signalled {
                    KILL_AFTER_SIGNAL
                } else {
                    KILL_AFTER
                },
            ) {
                server.kill()?;
            }
        }
        server.wait().map(shell_status)
    }
}

fn read_output(output: impl Read, link: &Link) {
    for line in framing::lines(output) {
        if !link.deliver(Input::ServerLine(line)) {
            return;
        }
    }
    link.deliver(Input::ServerLeft);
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
