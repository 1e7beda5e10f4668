//! A proxy in front of an MCP server, over standard input and output.
//!
//! All of its logic is in [`session`], which does no I/O: it turns each input into a list of
//! effects. The rest is a thin shell. The loop here carries the effects out, on the [`pipes`] or
//! through [`host_request`]. [`framing`] cuts a stream into lines, and [`message`] reads them.

pub(crate) mod framing;
mod host_request;
pub(crate) mod message;
mod outline;
mod pipes;
mod session;

use std::ffi::OsString;
use std::time::{Duration, Instant};

use anyhow::Result;
use callward::Host;

use crate::io::terminal;
use pipes::Pipes;
use session::{Effect, Input, Session};

pub(crate) use session::{Config, random_token};

/// How often the session gets [`Input::Tick`].
const TICK_INTERVAL: Duration = Duration::from_millis(200);

/// Starts the server, and guards it until either side leaves. Returns the server's exit status.
pub(crate) fn serve(host: &Host, config: Config, command: &[OsString]) -> Result<u8> {
    let mut last_tick = Instant::now();
    let mut proxy = Proxy {
        host,
        session: Session::new(config, last_tick)?,
        pipes: Pipes::start(command)?,
    };
    while !proxy.session.has_ended() {
        if let Some(input) = proxy.pipes.receive(TICK_INTERVAL) {
            proxy.handle(input);
        }
        if last_tick.elapsed() >= TICK_INTERVAL {
            proxy.handle(Input::Tick);
            last_tick = Instant::now();
        }
    }
    proxy.pipes.finish()
}

struct Proxy<'a> {
    host: &'a Host,
    session: Session,
    pipes: Pipes,
}

impl Proxy<'_> {
    /// Gives the session an input, and carries out its effects in order.
    ///
    /// The host's answers go back to the session at once, so messages leave in the order they came.
    fn handle(&mut self, input: Input) {
        for effect in self.session.handle(input, Instant::now()) {
            match effect {
                Effect::SendToClient(message) => self.pipes.send_to_client(&message),
                Effect::SendToServer(message) => self.pipes.send_to_server(&message),
                Effect::CloseServerInput => self.pipes.close_server_input(),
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
