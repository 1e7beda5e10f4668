//! A proxy in front of an MCP server. It speaks to the client over standard input and output.
//!
//! All of its logic is in [`session`], which does no I/O: it turns each input into a list of
//! effects. The rest is a thin shell. The loop here carries the effects out: on the [`pipes`] to
//! the client, on the [`Server`], which is a [`process`] or is reached by [`http`], or through
//! [`host_request`]. [`framing`] cuts a stream into lines, and [`message`] reads them.

pub(crate) mod framing;
mod host_request;
mod http;
pub(crate) mod message;
mod outline;
mod pipes;
mod process;
mod queue;
mod session;

use std::ffi::OsString;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use callward::Host;
use serde_json::Value;

use crate::io::raw_object::RawObject;
use crate::io::terminal;
use http::Remote;
use pipes::Pipes;
use process::Process;
use session::{Effect, Input, Session};

pub(crate) use http::Endpoint;
pub(crate) use session::{Config, random_token};

/// How often the session gets [`Input::Tick`].
const TICK_INTERVAL: Duration = Duration::from_millis(200);

/// Where the server is.
pub(crate) enum Upstream {
    Command(Vec<OsString>),
    Url(Endpoint),
}

/// The way to the server. What comes back reaches the session through a [`pipes::Link`].
trait Server {
    /// `schema` is that of the tool, if the message calls one. After the input is closed, the
    /// message is dropped.
    fn send(&mut self, message: &RawObject, schema: Option<&Value>);

    /// Says that no more will be sent, after what is queued.
    fn close_input(&mut self);

    /// Whether it has gone without a word. `is_quiet` is set if nothing has come for a while.
    fn has_left(&mut self, is_quiet: bool) -> bool;

    /// Ends it, and returns its exit status. `is_signalled` is set if the proxy was told to end.
    fn stop(self: Box<Self>, is_signalled: bool) -> io::Result<u8>;
}

/// Guards the server until either side leaves. Returns the server's exit status.
pub(crate) fn serve(host: &Host, config: Config, upstream: Upstream) -> Result<u8> {
    let is_signalled = catch_signals()?;
    let (pipes, link) = Pipes::start()?;
    let mut last_tick = Instant::now();
    let mut proxy = Proxy {
        host,
        session: Session::new(config, last_tick)?,
        pipes,
        server: match upstream {
            Upstream::Command(command) => Box::new(Process::start(&command, link)?),
            Upstream::Url(endpoint) => Box::new(Remote::start(endpoint, link)?),
        },
    };
    while !proxy.session.has_ended() && !is_signalled.load(Ordering::Relaxed) {
        let input = proxy.pipes.receive(TICK_INTERVAL);
        let is_quiet = input.is_none();
        if let Some(input) = input {
            proxy.handle(input);
        }
        if last_tick.elapsed() >= TICK_INTERVAL {
            proxy.handle(Input::Tick);
            if proxy.server.has_left(is_quiet) {
                proxy.handle(Input::ServerLeft);
            }
            last_tick = Instant::now();
        }
    }
    proxy.handle(Input::ServerLeft);
    let client_writer = proxy.pipes.close();
    let status = proxy.server.stop(is_signalled.load(Ordering::Relaxed))?;
    // The client may never read what is left, and a signal must still end the proxy then.
    while !client_writer.is_finished() && !is_signalled.load(Ordering::Relaxed) {
        std::thread::sleep(Duration::from_millis(5));
    }
    Ok(status)
}

/// Returns a flag that a signal to end sets, so that the server can be ended first.
fn catch_signals() -> io::Result<Arc<AtomicBool>> {
    let is_signalled = Arc::new(AtomicBool::new(false));
    #[cfg(unix)]
    {
        use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
        for signal in [SIGHUP, SIGINT, SIGTERM] {
            // A second signal ends the proxy at once, in case it is stuck on a full pipe.
            signal_hook::flag::register_conditional_default(signal, Arc::clone(&is_signalled))?;
            signal_hook::flag::register(signal, Arc::clone(&is_signalled))?;
        }
    }
    Ok(is_signalled)
}

struct Proxy<'a> {
    host: &'a Host,
    session: Session,
    pipes: Pipes,
    server: Box<dyn Server>,
}

impl Proxy<'_> {
    /// Gives the session an input, and carries out its effects in order.
    ///
    /// The host's answers go back to the session at once, so messages leave in the order they came.
    fn handle(&mut self, input: Input) {
        for effect in self.session.handle(input, Instant::now()) {
            match effect {
                Effect::SendToClient(message) => self.pipes.send_to_client(&message),
                Effect::SendToServer { message, schema } => {
                    self.server.send(&message, schema.as_ref())
                }
                Effect::CloseServerInput => self.server.close_input(),
                Effect::Warn(text) => terminal::note(format_args!("callward: {text}")),
                Effect::Host(request) => {
                    if let Some(answer) = host_request::carry_out(self.host, request) {
                        self.handle(answer);
                    }
                }
            }
        }
    }
}
