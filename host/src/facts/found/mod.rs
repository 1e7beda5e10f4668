//! Collects the facts of one call, without repeats and within limits.

mod written;

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use callward_patterns::braces::{self, Lone};

use super::access::Use;
pub(super) use super::access::{Access, Scope};
use super::paths::{self, Unresolved};
use super::{Assumed, Assumption, Command, Facts, Link, failure, urls, worktrees};
use crate::event::Turn;
use crate::fault::{Fault, shorten};
use crate::mask::masked;
use crate::verdict::Cause;

/// The most commands, paths, links and URLs that one call may have, counting repeats.
const MAX_FACTS: usize = 4096;
/// The most text that they may hold together.
const MAX_FACT_BYTES: usize = 2 * 1024 * 1024;
/// What an argument counts towards [`MAX_FACT_BYTES`] besides its text.
const BYTES_PER_ARGUMENT: usize = 8;
/// The most entries of `unknown` that give a reason of their own.
const MAX_UNKNOWN: usize = 32;
/// The length to which each of those reasons is shortened.
const MAX_REASON_BYTES: usize = 300;

/// The kind of effect that is not known. It is the prefix of an entry of `unknown`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Unknown {
    /// Anything at all might run.
    Command,
    /// A shell runs the file that the rest of the entry names.
    Script,
    Read,
    Write,
    Url,
}

impl Unknown {
    fn prefix(self) -> &'static str {
        match self {
            Self::Command => "command",
            Self::Script => "script",
            Self::Read => "read",
            Self::Write => "write",
            Self::Url => "url",
        }
    }
}

/// The facts that have been found so far, and the folders that paths start from.
pub(super) struct Found {
    facts: Facts,
    /// Set once the file system has failed. The call is then denied.
    fault: Option<Fault>,
    commands_seen: usize,
    urls_seen: usize,
    /// Whether the call writes a path that nothing is known of.
    has_unknown_write: bool,
    /// The path of each write so far, with repeats.
    write_events: Vec<PathBuf>,
    /// The writes that may make new files.
    made: Vec<(PathBuf, Scope)>,
    /// What has been used of [`MAX_FACTS`].
    count: usize,
    /// What has been used of [`MAX_FACT_BYTES`].
    bytes: usize,
    // Each of these folders is absolute, or `None` if it is not known.
    workspace: Option<PathBuf>,
    pub(super) cwd: Option<PathBuf>,
    pub(super) home: Option<PathBuf>,
    /// Whether the runtime says that it does not know where a server's relative paths start.
    pub(super) is_server_folder_unknown: bool,
    /// Whether the runtime's search of anything but a folder covers the folder above, as opencode's
    /// does.
    pub(super) searches_beside_files: bool,
    /// Whether the command that is being followed runs on another host or in a container. Its
    /// paths are not this machine's, so they are left out.
    pub(super) is_remote: bool,
}

impl Found {
    /// Starts with no facts. The turn's workspace and working directory stand in for each other.
    pub(super) fn new(turn: &Turn) -> Self {
        let workspace = paths::absolute(None, turn.text("workspace"));
        let cwd = paths::absolute(workspace.as_deref(), turn.text("cwd"));
        Self {
            facts: Facts::default(),
            fault: None,
            commands_seen: 0,
            urls_seen: 0,
            has_unknown_write: false,
            write_events: Vec::new(),
            made: Vec::new(),
            count: 0,
            bytes: 0,
            workspace: workspace.or_else(|| cwd.clone()),
            cwd,
            home: paths::absolute(None, turn.text("home")),
            is_server_folder_unknown: turn
                .get("server_folder_is_unknown")
                .is_some_and(|flag| flag.node().as_bool() == Some(true)),
            searches_beside_files: turn.text("harness") == "opencode",
            is_remote: false,
        }
    }

    /// Returns the facts, or the fault if the file system failed.
    pub(super) fn finish(mut self) -> Result<Facts, Fault> {
        // Paths are reported with their links resolved. A policy that compares one with the
        // workspace or the home folder needs to know where those two lead as well.
        if !self.facts.reads.is_empty() || !self.facts.writes.is_empty() {
            self.add_worktrees();
            let folders = [self.workspace.take(), self.home.take()];
            for folder in folders.into_iter().flatten() {
                let target = to_text(&paths::resolve(&folder).path);
                self.add_link(&folder, &target);
            }
        }
        if let Some(fault) = self.fault {
            return Err(fault);
        }
        let paths = self.facts.reads.iter().chain(&self.facts.writes);
        self.facts.bytes = self.bytes + paths.map(String::len).sum::<usize>();
        Ok(self.facts)
    }

    fn add_worktrees(&mut self) {
        let Some(workspace) = &self.workspace else {
            return;
        };
        let workspace = paths::resolve(workspace).path;
        let paths = self.facts.reads.iter().chain(&self.facts.writes);
        let mut tops = worktrees::of(&workspace);
        // A path that is in the workspace too belongs to whichever of the two is further in.
        tops.retain(|top| {
            let is_inner = top.starts_with(&workspace) && *top != workspace;
            let mut held = paths
                .clone()
                .map(Path::new)
                .filter(|path| path.starts_with(top));
            held.any(|path| is_inner || !path.starts_with(&workspace))
        });
        self.facts.worktrees = tops.iter().map(|top| to_text(top)).collect();
    }

    /// Records that the call exceeded one of the limits on what is examined.
    pub(super) fn cut_short(&mut self, reason: impl Display) {
        self.facts.is_cut_short = true;
        self.add_unknown(Unknown::Command, reason);
    }

    /// Records that the file system failed, which must not pass for a file that does not exist.
    pub(super) fn fail(&mut self, error: &io::Error) {
        self.fault = Some(failure(Cause::Trap, error));
    }

    /// Records that an effect of the call is not known, and why.
    pub(super) fn add_unknown(&mut self, kind: Unknown, reason: impl Display) {
        if self.is_remote && matches!(kind, Unknown::Read | Unknown::Write | Unknown::Script) {
            return;
        }
        self.has_unknown_write |= kind == Unknown::Write;
        let entry = if self.facts.unknown.len() < MAX_UNKNOWN {
            unknown_entry(kind, &reason.to_string())
        } else {
            // `Command` is the broadest kind, so it can stand for all that is left out.
            unknown_entry(Unknown::Command, "there is more that is not known")
        };
        push_if_new(&mut self.facts.unknown, entry);
    }

    /// Records an unknown that hides nothing from an operator who trusts `assumed` of `path`.
    pub(super) fn assume(&mut self, assumed: Assumed, path: &Path, kind: Unknown, reason: &str) {
        self.add_unknown(kind, reason);
        let unknown = unknown_entry(kind, reason);
        let resolved = paths::resolve(path);
        if resolved.problem.is_some() {
            self.add_unknown(kind, format_args!("{reason}, and may lead anywhere"));
        }
        if self.facts.unknown.contains(&unknown) && self.reserve(unknown.len()) {
            let assumption = Assumption {
                kind: assumed,
                path: to_text(&resolved.path),
                unknown,
            };
            push_if_new(&mut self.facts.assumptions, assumption);
        }
    }

    /// How many times [`Self::add_url`] has been called.
    pub(super) fn urls_seen(&self) -> usize {
        self.urls_seen
    }

    /// How many times [`Self::add_command`] has been called.
    pub(super) fn commands_seen(&self) -> usize {
        self.commands_seen
    }

    pub(super) fn add_command(&mut self, command: Command) {
        self.commands_seen += 1;
        if self.reserve(command.bytes()) {
            push_if_new(&mut self.facts.commands, command);
        }
    }

    /// Adds a wrapper whose command is listed in its place.
    pub(super) fn add_wrapper(&mut self, wrapper: Command) {
        if self.reserve(wrapper.bytes()) {
            push_if_new(&mut self.facts.wrappers, wrapper);
        }
    }

    /// Adds the path `name`, which may be relative to `folder`. `None` is an unknown folder.
    pub(super) fn add_path(&mut self, folder: Option<&Path>, name: &str, access: Access) {
        if self.is_remote {
            return;
        }
        let Some(path) = paths::absolute(folder, name) else {
            let reason = format!("`{name}` is relative to a folder that is not known");
            self.add_unknown(access.unknown_kind(), reason);
            return;
        };
        if access.is_write() && paths::may_reopen_input(&path) {
            self.report_unresolved(name, access, Unresolved::DependsOnProcess);
            return;
        }
        if paths::is_device(&path) || !self.reserve(name.len()) {
            return;
        }

        let resolved = paths::resolve(&path);
        if let Some(problem) = resolved.problem {
            self.report_unresolved(name, access, problem);
        }
        let target = to_text(&resolved.path);
        for alias in &resolved.aliases {
            self.add_link(alias, &target);
        }
        if access.scope == Scope::Recursive && !resolved.path.is_file() {
            push_if_new(&mut self.facts.recursive, target.clone());
        }
        if access.is_write() {
            let adds_no_name = access.kind == Use::Remove
                || resolved.path.is_file()
                || (access.scope == Scope::Itself && resolved.path.exists());
            if !adds_no_name {
                push_if_new(&mut self.made, (resolved.path.clone(), access.scope));
            }
            self.write_events.push(resolved.path);
        }
        let facts = &mut self.facts;
        // Removing a link leaves its target alone. With a slash at its end, the name is no link.
        if access.kind == Use::Remove && !path.is_symlink() {
            push_if_new(&mut facts.removes, target.clone());
        }
        let (all, only_so) = if access.is_write() {
            (&mut facts.writes, &mut facts.unpacks)
        } else {
            (&mut facts.reads, &mut facts.unshown)
        };
        // `unpacks` and `unshown` hold only the paths that are used in no other way.
        if !matches!(access.kind, Use::Unpack | Use::Unshown) {
            only_so.retain(|path| *path != target);
        } else if !all.contains(&target) {
            only_so.push(target.clone());
        }
        push_if_new(all, target);
    }

    /// Records that all that is in the folder `name` is removed.
    pub(super) fn add_emptied(&mut self, cwd: Option<&Path>, name: &str) {
        if let Some(folder) = paths::absolute(cwd, name).filter(|_| !self.is_remote) {
            let folder = to_text(&paths::resolve(&folder).path);
            push_if_new(&mut self.facts.removes, folder);
        }
    }

    /// Adds what a search of `folder` picks out by a glob for names, as `--include=.env*` does.
    ///
    /// The search covers the whole folder anyway. This tells a policy which files it is after.
    pub(super) fn add_name_filter(&mut self, cwd: Option<&Path>, folder: &str, glob: &str) {
        if glob.starts_with('!') {
            return;
        }
        let Ok(alternatives) = braces::expand(glob, Lone::Choice) else {
            let reason = format!("the pattern `{glob}` cannot be followed");
            self.add_unknown(Unknown::Read, reason);
            return;
        };
        for alternative in alternatives {
            let name = alternative.rsplit('/').next().unwrap_or(&alternative);
            if name.contains(char::is_alphanumeric) {
                self.add_path(cwd, &format!("{folder}/{name}"), Access::READ);
            }
        }
    }

    /// Adds a URL. A `file:` URL is added as a path that is read.
    pub(super) fn add_url(&mut self, text: &str) {
        self.urls_seen += 1;
        let parsed = urls::parse(text);
        if let Some(problem) = parsed.problem {
            self.add_unknown(Unknown::Url, format_args!("`{text}` {problem}"));
        }
        if let Some(file) = parsed.file {
            self.add_path(None, &file, Access::READ);
        }
        for url in parsed.urls {
            if self.reserve(url.path.len()) {
                push_if_new(&mut self.facts.urls, url);
            }
        }
    }

    /// Whether less than a quarter of the limits on facts has been used.
    pub(super) fn is_mostly_empty(&self) -> bool {
        self.count < MAX_FACTS / 4 && self.bytes < MAX_FACT_BYTES / 4
    }

    /// Whether this many more facts would leave half of the limit on their number.
    pub(super) fn has_room_for(&self, count: usize) -> bool {
        self.count + count <= MAX_FACTS / 2
    }

    fn report_unresolved(&mut self, name: &str, access: Access, problem: Unresolved) {
        let reason = format!("`{name}` {problem}");
        match problem {
            Unresolved::Invalid | Unresolved::DependsOnProcess | Unresolved::TooManyLinks => {
                self.add_unknown(access.unknown_kind(), reason);
            }
            Unresolved::TooLong => self.cut_short(reason),
            Unresolved::Io(error) => self.fail(&error),
        }
    }

    /// Records that `alias` is another name for `target`, unless the two are the same.
    fn add_link(&mut self, alias: &Path, target: &str) {
        let path = to_text(&paths::normalize(alias));
        if path != target && self.reserve(path.len()) {
            let target = target.to_owned();
            push_if_new(&mut self.facts.links, Link { path, target });
        }
    }

    /// Counts one more fact of this size against the limits, and returns whether it fits.
    fn reserve(&mut self, bytes: usize) -> bool {
        self.count += 1;
        self.bytes += bytes;
        let fits = self.count <= MAX_FACTS && self.bytes <= MAX_FACT_BYTES;
        if !fits {
            self.cut_short("the call has too many commands, paths and URLs to list");
        }
        fits
    }
}

impl Command {
    /// What it counts towards [`MAX_FACT_BYTES`].
    fn bytes(&self) -> usize {
        let args = self.args.iter().map(|arg| arg.len() + BYTES_PER_ARGUMENT);
        self.program.len() + args.sum::<usize>() + self.input.len()
    }
}

fn unknown_entry(kind: Unknown, reason: &str) -> String {
    // Masking comes first, because a secret that has been cut in two is no longer recognised.
    let reason = shorten(masked(reason), MAX_REASON_BYTES);
    format!("{}: {reason}", kind.prefix())
}

fn push_if_new<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

fn to_text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
