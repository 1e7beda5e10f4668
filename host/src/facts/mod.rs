//! What a tool call would do: its commands, paths and URLs. Nothing is run or fetched to find out.

mod found;
mod patch;
mod paths;
mod programs;
mod shell;
mod tool;
mod urls;

use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Instant;

use serde::Serialize;

use crate::catalogue::Catalogue;
use crate::event::{Payload, Turn};
use crate::fault::{Fault, may_fail};
use crate::verdict::Cause;
use found::Found;
pub(crate) use programs::Wrappers;

/// The parser recurses, and the caller's stack may be small.
const STACK_BYTES: usize = 32 << 20;

#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Facts {
    commands: Vec<Command>,
    reads: Vec<String>,
    writes: Vec<String>,
    /// Those of `reads` and `writes` that are reached with all that is below them.
    recursive: Vec<String>,
    links: Vec<Link>,
    urls: Vec<Url>,
    pub(crate) unknown: Vec<String>,
    /// Whether the call passed a limit, so that even what it plainly says may be missing here.
    #[serde(skip)]
    pub(crate) is_cut_short: bool,
    /// About how much text they hold.
    #[serde(skip)]
    pub(crate) bytes: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
struct Command {
    program: String,
    args: Vec<String>,
    /// The places in `args` that are known only when it runs. The place past the end means that there may be more.
    computed: Vec<usize>,
}

/// Another name of a path, or of the workspace or home folder.
#[derive(Clone, Debug, PartialEq, Serialize)]
struct Link {
    path: String,
    target: String,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
struct Url {
    scheme: String,
    host: String,
    port: u16,
    path: String,
}

impl Facts {
    /// How many commands, paths and URLs there are.
    pub(crate) fn count(&self) -> usize {
        self.commands.len() + self.reads.len() + self.writes.len() + self.urls.len()
    }

    /// Works on a thread of its own, which has a deep stack and can be left behind if the file system hangs.
    pub(crate) fn of(
        payload: &Arc<Payload>,
        turn: &Turn,
        catalogue: &Catalogue,
        wrappers: &Arc<Wrappers>,
        deadline: Instant,
    ) -> Result<Self, Fault> {
        let Some(roles) = payload.tool.as_ref().and_then(|tool| catalogue.roles(tool)) else {
            return Ok(Self::default());
        };
        let (payload, turn, wrappers) = (Arc::clone(payload), turn.clone(), Arc::clone(wrappers));
        may_fail("examining the call", || {
            failure(Cause::Trap, "a test made it fail")
        })?;
        let (sender, receiver) = mpsc::sync_channel(1);
        let examine = move || {
            let mut found = Found::new(&turn);
            tool::examine(&roles, payload.arguments(), &wrappers, &mut found);
            // Nobody listens if the deadline has passed.
            drop(sender.send(found.finish()));
        };
        let builder = std::thread::Builder::new()
            .name("callward facts".to_owned())
            .stack_size(STACK_BYTES);
        let thread = builder
            .spawn(examine)
            .map_err(|error| failure(Cause::Trap, format!("no thread: {error}")))?;
        match receiver.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(facts) => {
                // A thread that is ending holds locks, which a `fork` after this decision must not inherit.
                drop(thread.join());
                facts
            }
            Err(RecvTimeoutError::Timeout) => Err(failure(Cause::Timeout, "it took too long")),
            Err(RecvTimeoutError::Disconnected) => {
                Err(failure(Cause::Trap, "callward itself failed"))
            }
        }
    }
}

fn failure(cause: Cause, why: impl std::fmt::Display) -> Fault {
    Fault::of_host(cause, format!("the call could not be examined: {why}"))
}
