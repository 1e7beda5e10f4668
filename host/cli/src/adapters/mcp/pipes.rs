//! The server's process, and a thread for each direction of each pipe, so that neither side can stall the other.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::io::raw_object::RawObject;

const MAX_LINE_BYTES: usize = 32 << 20;
/// The client is not read from while the server has this much to read, as it would wait on a full pipe.
const MAX_BACKLOG_BYTES: usize = 32 << 20;

/// A line is `None` if it was too long.
pub(super) enum Line {
    Client(Option<Vec<u8>>),
    Server(Option<Vec<u8>>),
    ClientLeft,
    ServerLeft,
}

/// A line for the server. It counts in the backlog until it is written, or cannot be.
struct Queued(String, Arc<AtomicUsize>);

impl Queued {
    fn new(line: String, backlog: &Arc<AtomicUsize>) -> Self {
        backlog.fetch_add(line.len(), Ordering::Relaxed);
        Self(line, Arc::clone(backlog))
    }
}

impl AsRef<[u8]> for Queued {
    fn as_ref(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

impl Drop for Queued {
    fn drop(&mut self) {
        self.1.fetch_sub(self.0.len(), Ordering::Relaxed);
    }
}

pub(super) struct Pipes {
    pub(super) lines: Receiver<Line>,
    server: Child,
    to_server: Option<Sender<Queued>>,
    backlog: Arc<AtomicUsize>,
    to_client: SyncSender<String>,
    client_writer: JoinHandle<()>,
}

impl Pipes {
    pub(super) fn start(words: &[OsString]) -> Result<Self> {
        let (program, arguments) = words
            .split_first()
            .context("Name the server's command after `--`.")?;
        let mut command = Command::new(program);
        let started = command
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn();
        let mut server = started.with_context(|| format!("Cannot start {}", program.display()))?;
        let (input, output) = server
            .stdin
            .take()
            .zip(server.stdout.take())
            .context("The server has no pipes.")?;

        let (sender, lines) = mpsc::sync_channel(4);
        let ((to_server, for_server), (to_client, for_client)) =
            (mpsc::channel(), mpsc::sync_channel(1024));
        let (from_client, from_server) = (sender.clone(), sender.clone());
        let backlog = Arc::new(AtomicUsize::new(0));
        let unread = Arc::clone(&backlog);
        let in_its_turn = move |line| {
            while unread.load(Ordering::Relaxed) > MAX_BACKLOG_BYTES {
                thread::sleep(Duration::from_millis(5));
            }
            Line::Client(line)
        };
        thread::Builder::new()
            .spawn(move || read(io::stdin(), &from_client, in_its_turn, Line::ClientLeft))?;
        thread::Builder::new()
            .spawn(move || read(output, &from_server, Line::Server, Line::ServerLeft))?;
        thread::Builder::new().spawn(move || drop(write(input, &for_server)))?;
        let client_writer = thread::Builder::new().spawn(move || {
            if write(io::stdout(), &for_client).is_err() {
                drop(for_client);
                drop(sender.send(Line::ClientLeft));
            }
        })?;
        Ok(Self {
            lines,
            server,
            to_server: Some(to_server),
            backlog,
            to_client,
            client_writer,
        })
    }

    pub(super) fn send_to_server(&self, message: &RawObject) {
        self.to_server
            .iter()
            .for_each(|server| drop(server.send(Queued::new(one_line(message), &self.backlog))));
    }

    pub(super) fn send_to_client(&self, message: &impl serde::Serialize) {
        drop(self.to_client.send(one_line(message)));
    }

    pub(super) fn close_server(&mut self) {
        self.to_server = None;
    }

    pub(super) fn has_server_ended(&mut self) -> bool {
        !matches!(self.server.try_wait(), Ok(None))
    }

    /// Closes the server's input, waits, and then signals it. Returns its status as a shell would.
    pub(super) fn finish(self, patience: Duration) -> Result<u8> {
        let Self {
            lines,
            mut server,
            to_server,
            to_client,
            client_writer,
            ..
        } = self;
        drop((lines, to_server, to_client));
        drop(client_writer.join());
        if !ends_within(&mut server, Duration::from_millis(500)) {
            #[cfg(unix)]
            rustix::process::kill_process(
                rustix::process::Pid::from_child(&server),
                rustix::process::Signal::TERM,
            )
            .ok();
            if !ends_within(&mut server, patience) {
                server.kill()?;
            }
        }
        Ok(code(server.wait()?))
    }
}

fn ends_within(server: &mut Child, time: Duration) -> bool {
    let start = Instant::now();
    while matches!(server.try_wait(), Ok(None)) {
        if start.elapsed() > time {
            return false;
        }
        thread::sleep(Duration::from_millis(5));
    }
    true
}

fn code(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return u8::try_from(128 + signal).unwrap_or(1);
    }
    status
        .code()
        .and_then(|code| u8::try_from(code).ok())
        .unwrap_or(1)
}

/// Some readers end a message at a bare carriage return, and some at other line separators. In valid JSON
/// the first can only be white space, and the others only stand in strings.
pub(crate) fn one_line(message: &impl serde::Serialize) -> String {
    let text = serde_json::to_string(message)
        .unwrap_or_default()
        .replace(['\r', '\n'], " ");
    let separators = [
        ('\u{85}', "\\u0085"),
        ('\u{2028}', "\\u2028"),
        ('\u{2029}', "\\u2029"),
    ];
    separators.iter().fold(text, |text, (raw, escape)| {
        if text.contains(*raw) {
            text.replace(*raw, escape)
        } else {
            text
        }
    }) + "\n"
}

fn read(
    input: impl Read,
    sender: &SyncSender<Line>,
    line: impl Fn(Option<Vec<u8>>) -> Line,
    end: Line,
) {
    drop(
        lines(input)
            .map(line)
            .chain([end])
            .try_for_each(|line| sender.send(line)),
    );
}

/// Each line that is not blank, or `None` for one that is too long.
pub(crate) fn lines(input: impl Read) -> impl Iterator<Item = Option<Vec<u8>>> {
    let mut input = BufReader::with_capacity(1 << 16, input);
    let next = move || {
        let mut text = Vec::new();
        input
            .by_ref()
            .take(MAX_LINE_BYTES as u64 + 1)
            .read_until(b'\n', &mut text)
            .ok()
            .filter(|&length| length > 0)?;
        let is_whole = text.len() <= MAX_LINE_BYTES;
        if !is_whole && !text.ends_with(b"\n") {
            input.skip_until(b'\n').ok()?;
        }
        Some(is_whole.then_some(text))
    };
    std::iter::from_fn(next).filter(|line| {
        line.as_ref()
            .is_none_or(|text| !text.trim_ascii().is_empty())
    })
}

fn write(mut output: impl Write, lines: &Receiver<impl AsRef<[u8]>>) -> io::Result<()> {
    lines.iter().try_for_each(|line| {
        output
            .write_all(line.as_ref())
            .and_then(|()| output.flush())
    })
}
