//! Works out what a tool call would do: the commands that it runs, the paths that it reads and
//! writes, and the URLs that it fetches. Nothing is run or fetched to find out.
//!
//! [`Facts::of`] is the entry point. The work is divided as follows:
//!
//! | Module | Job |
//! |---|---|
//! | [`tool`] | Reads the arguments that the catalogue says hold commands, paths and URLs |
//! | [`shell`] | Follows a shell script through every branch |
//! | [`programs`] | Says which words of a common program are paths, URLs and other commands |
//! | [`paths`], [`urls`], [`patch`] | Resolve one path, parse one URL, and list a patch's files |
//! | [`look`], [`worktrees`] | Look below a folder, and find a repository's worktrees |
//! | [`worker`] | Runs all that on a thread with a large stack |
//! | [`access`], [`found`] | Say how a path is used, and collect the results within limits |
//!
//! One rule holds throughout: whatever cannot be worked out is recorded in `unknown`, and is never
//! just left out. A policy can then tell "it does nothing" from "nobody knows what it does".

mod access;
mod found;
mod look;
mod patch;
mod paths;
mod programs;
mod shell;
mod tool;
mod urls;
mod worker;
mod worktrees;

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use serde::Serialize;
use serde_json::{Value, json};

use crate::catalogue::Catalogue;
use crate::event::{Payload, Turn};
use crate::fault::{Fault, may_fail};
use crate::verdict::Cause;
use found::Found;
pub(crate) use look::Listing;
pub(crate) use programs::Wrappers;

/// What a tool call would do. Policies read this as `event.facts`.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Facts {
    commands: Vec<Command>,
    /// The wrappers that `commands` leaves out, because they only run another command.
    wrappers: Vec<Command>,
    reads: Vec<String>,
    writes: Vec<String>,
    /// The entries of `reads` and `writes` that are used together with everything below them.
    recursive: Vec<String>,
    /// The entries of `writes` that are removed or moved away, and the folders that are emptied.
    removes: Vec<String>,
    /// The entries of `writes` that are written only by unpacking an archive, or through a mount.
    unpacks: Vec<String>,
    /// The entries of `reads` whose contents are not shown.
    unshown: Vec<String>,
    links: Vec<Link>,
    /// The git worktrees of the workspace's repository that hold a path outside the workspace.
    worktrees: Vec<String>,
    urls: Vec<Url>,
    /// The reasons why the other lists may be incomplete.
    pub(crate) unknown: Vec<String>,
    assumptions: Vec<Assumption>,
    /// Whether the call exceeded a limit, so that even what it plainly says may be missing here.
    #[serde(skip)]
    pub(crate) is_cut_short: bool,
    /// Whether they are empty because the catalogue does not describe the tool.
    #[serde(skip)]
    pub(crate) is_of_undescribed_tool: bool,
    /// Roughly how much text the facts hold.
    #[serde(skip)]
    pub(crate) bytes: usize,
}

/// A program and its arguments.
#[derive(Clone, Debug, PartialEq, Serialize)]
struct Command {
    program: String,
    args: Vec<String>,
    /// The indexes of the arguments whose values are known only when the command runs. The index
    /// `args.len()` means that there may be more arguments than are listed.
    computed: Vec<usize>,
    /// Whether it runs on another host or in a container.
    remote: bool,
    /// Its standard input, or as much of it as the script holds.
    input: String,
}

/// Something that an operator may trust, so that an entry of `unknown` hides nothing.
#[derive(Clone, Debug, PartialEq, Serialize)]
struct Assumption {
    kind: Assumed,
    path: String,
    unknown: String,
}

/// What has to be trusted of an [`Assumption`]'s path.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Assumed {
    /// The code in this script, or in this folder of a search path.
    Code,
    /// That `$TMPDIR` is a scratch folder, as the `/tmp` in this path is.
    Tmpdir,
    /// That this folder, which is too large to look through, holds nothing that leads out of it.
    LargeFolder,
}

/// Another name for a path, or for the workspace or home folder.
#[derive(Clone, Debug, PartialEq, Serialize)]
struct Link {
    path: String,
    target: String,
}

/// A URL with its host in canonical form.
#[derive(Clone, Debug, PartialEq, Serialize)]
struct Url {
    scheme: String,
    host: String,
    port: u16,
    path: String,
}

impl Facts {
    /// Examines a payload. The facts are empty if it has no tool, or one that the catalogue lacks.
    ///
    /// Fails if the file system fails, or if the work is not done by `deadline`.
    pub(crate) fn of(
        payload: &Arc<Payload>,
        turn: &Turn,
        catalogue: &Catalogue,
        wrappers: &Arc<Wrappers>,
        deadline: Instant,
    ) -> Result<Self, Fault> {
        let Some(roles) = payload.tool.as_ref().and_then(|tool| catalogue.roles(tool)) else {
            return Ok(Self {
                is_of_undescribed_tool: payload.tool.is_some(),
                ..Self::default()
            });
        };
        may_fail("examining the call", || {
            failure(Cause::Trap, "a test made it fail")
        })?;

        let payload = Arc::clone(payload);
        let turn = turn.clone();
        let wrappers = Arc::clone(wrappers);
        worker::run(deadline, move || {
            let mut found = Found::new(&turn);
            tool::examine(&roles, payload.arguments(), &wrappers, &mut found);
            found.finish()
        })
    }

    /// Looks at what is below one of the folders in `recursive`. It is `None` for any other.
    ///
    /// Fails if the file system fails, or if the work is not done by `deadline`.
    pub(crate) fn look_below(
        &self,
        folder: &str,
        deadline: Instant,
    ) -> Result<Option<Listing>, Fault> {
        if !self.recursive.iter().any(|path| path == folder) {
            return Ok(None);
        }
        let folder = PathBuf::from(folder);
        let look = move || Listing::of(folder).map_err(|error| failure(Cause::Trap, error));
        worker::run(deadline, look).map(Some)
    }

    /// The facts that tell one call from another, which an approval is bound to.
    ///
    /// This is a part of the stored format. The other fields only say more about these, and
    /// counting them would orphan the approvals that are stored.
    pub(crate) fn identity(&self) -> Value {
        let commands = self.commands.iter().map(|command| {
            json!({"program": command.program, "args": command.args, "computed": command.computed})
        });
        json!({
            "commands": commands.collect::<Vec<_>>(),
            "reads": self.reads,
            "writes": self.writes,
            "recursive": self.recursive,
            "links": self.links,
            "urls": self.urls,
            "unknown": self.unknown,
        })
    }

    /// How many commands, paths and URLs there are.
    pub(crate) fn count(&self) -> usize {
        self.commands.len()
            + self.wrappers.len()
            + self.reads.len()
            + self.writes.len()
            + self.urls.len()
    }
}

fn failure(cause: Cause, reason: impl Display) -> Fault {
    Fault::of_host(cause, format!("the call could not be examined: {reason}"))
}
