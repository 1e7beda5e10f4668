//! What a tool call would do: its commands, paths and URLs. Nothing is run or fetched to find out.

mod found;
mod patch;
mod paths;
mod programs;
mod shell;
mod tool;
mod urls;

use std::sync::{Arc, mpsc};
use std::time::Duration;

use serde::Serialize;

use crate::catalogue::Catalogue;
use crate::event::{Payload, Turn};
use found::{About, Found};
pub(crate) use programs::Wrappers;

/// The parser recurses, and the caller's stack may be small.
const STACK_BYTES: usize = 32 << 20;
/// The work is bounded far below this. It is for a file system that hangs.
const PATIENCE: Duration = Duration::from_secs(4);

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
    /// Works on a thread of its own, so that a panic, deep recursion or a hang ends as `unknown`.
    pub(crate) fn of(payload: &Arc<Payload>, turn: &Turn, catalogue: &Arc<Catalogue>) -> Self {
        let Some(entry) = payload.tool.as_ref().and_then(|tool| catalogue.facts_entry(tool)).cloned() else {
            return Self::default();
        };
        let (payload, own_turn, catalogue) = (Arc::clone(payload), turn.clone(), Arc::clone(catalogue));
        let (sender, receiver) = mpsc::sync_channel(1);
        drop(std::thread::Builder::new().name("callward facts".to_owned()).stack_size(STACK_BYTES).spawn(move || {
            let mut found = Found::new(&own_turn);
            tool::examine(&entry, payload.arguments(), &catalogue.wrappers, &mut found);
            drop(sender.send(found.finish()));
        }));
        receiver.recv_timeout(PATIENCE).unwrap_or_else(|_| {
            let mut found = Found::new(turn);
            found.unknown(About::Command, "the call could not be examined");
            found.finish()
        })
    }
}
