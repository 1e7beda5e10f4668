//! Gathers facts, without repeats and up to a limit.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::paths::{self, Doubt, Resolved};
use super::{Command, Facts, Link, urls};
use crate::event::Turn;
use crate::fault::{Fault, shorten};
use crate::verdict::Cause;

const MAX_FACTS: usize = 4096;
const MAX_FACT_BYTES: usize = 2 << 20;
const MAX_UNKNOWN: usize = 32;

/// What is not known. An entry of `unknown` starts with this.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum About {
    /// Anything at all might run.
    Command,
    /// A shell runs the file that the rest of the entry names.
    Script,
    Read,
    Write,
    Url,
}

/// How a path is used.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub(super) is_write: bool,
    pub(super) is_recursive: bool,
}

impl Access {
    pub(super) const READ: Self = Self {
        is_write: false,
        is_recursive: false,
    };
    pub(super) const WRITE: Self = Self {
        is_write: true,
        is_recursive: false,
    };

    pub(super) fn recursive(self, is_recursive: bool) -> Self {
        Self {
            is_recursive,
            ..self
        }
    }

    pub(super) fn about(self) -> About {
        if self.is_write {
            About::Write
        } else {
            About::Read
        }
    }
}

pub(super) struct Found {
    facts: Facts,
    fault: Option<Fault>,
    commands_seen: usize,
    count: usize,
    bytes: usize,
    workspace: Option<PathBuf>,
    pub(super) cwd: Option<PathBuf>,
    pub(super) home: Option<PathBuf>,
}

impl Found {
    pub(super) fn new(turn: &Turn) -> Self {
        let folder = |key| Some(PathBuf::from(turn.text(key))).filter(|path| path.is_absolute());
        let (workspace, home) = (folder("workspace"), folder("home"));
        let cwd = folder("cwd").or_else(|| Some(workspace.as_ref()?.join(turn.text("cwd"))));
        Self {
            facts: Facts::default(),
            fault: None,
            commands_seen: 0,
            count: 0,
            bytes: 0,
            workspace: workspace.or(cwd.clone()),
            cwd,
            home,
        }
    }

    pub(super) fn finish(mut self) -> Result<Facts, Fault> {
        if !(self.facts.reads.is_empty() && self.facts.writes.is_empty()) {
            for base in [self.workspace.take(), self.home.take()]
                .into_iter()
                .flatten()
            {
                let target = text(&paths::resolve(&base).path);
                self.link(&base, &target);
            }
        }
        let paths = self.facts.reads.iter().chain(&self.facts.writes);
        self.facts.bytes = self.bytes + paths.map(String::len).sum::<usize>();
        self.fault.map_or(Ok(self.facts), Err)
    }

    /// Notes that the call passed one of the limits on what is examined.
    pub(super) fn cut_short(&mut self, why: impl Display) {
        self.facts.is_cut_short = true;
        self.unknown(About::Command, why);
    }

    /// Notes that the file system failed, which is not the same as a file that is not there.
    pub(super) fn fail(&mut self, error: &std::io::Error) {
        self.fault = Some(super::failure(Cause::Trap, error));
    }

    pub(super) fn unknown(&mut self, about: About, why: impl Display) {
        let (about, why) = match about {
            _ if self.facts.unknown.len() >= MAX_UNKNOWN => {
                ("command", "there is more that is not known".to_owned())
            }
            About::Command => ("command", why.to_string()),
            About::Script => ("script", why.to_string()),
            About::Read => ("read", why.to_string()),
            About::Write => ("write", why.to_string()),
            About::Url => ("url", why.to_string()),
        };
        add(
            &mut self.facts.unknown,
            format!("{about}: {}", shorten(crate::mask::masked(&why), 300)),
        );
    }

    /// Repeats count.
    pub(super) fn commands_seen(&self) -> usize {
        self.commands_seen
    }

    pub(super) fn command(&mut self, command: Command) {
        self.commands_seen += 1;
        if self.has_room(
            command.program.len()
                + command
                    .args
                    .iter()
                    .map(|word| word.len() + 8)
                    .sum::<usize>(),
        ) {
            add(&mut self.facts.commands, command);
        }
    }

    /// Adds a path that may be relative to a folder. `None` is a folder that is not known.
    pub(super) fn path(&mut self, folder: Option<&Path>, name: &str, access: Access) {
        let Some(path) =
            Some(folder.unwrap_or(Path::new("")).join(name)).filter(|path| path.is_absolute())
        else {
            return self.unknown(
                access.about(),
                format_args!("`{name}` is relative to a folder that is not known"),
            );
        };
        if access.is_write && paths::is_reopened(&path) {
            return self.unknown(
                About::Write,
                format_args!("`{name}` depends on the process that opens it"),
            );
        }
        if paths::is_device(&path) || !self.has_room(name.len()) {
            return;
        }
        let Resolved {
            path,
            others,
            doubt,
        } = paths::resolve(&path);
        match doubt {
            Some(Doubt::Unknown(why)) => {
                self.unknown(access.about(), format_args!("`{name}` {why}"))
            }
            Some(Doubt::TooLong) => self.cut_short(format_args!(
                "`{name}` leads to a path that is too long to follow"
            )),
            Some(Doubt::Failed(error)) => self.fail(&error),
            None => {}
        }
        let target = text(&path);
        others.iter().for_each(|other| self.link(other, &target));
        if access.is_recursive && !path.is_file() {
            add(&mut self.facts.recursive, target.clone());
        }
        add(
            if access.is_write {
                &mut self.facts.writes
            } else {
                &mut self.facts.reads
            },
            target,
        );
    }

    /// A `file:` URL is a read.
    pub(super) fn url(&mut self, text: &str) {
        let urls::Parsed { urls, file, doubt } = urls::parse(text);
        doubt
            .into_iter()
            .for_each(|doubt| self.unknown(About::Url, format_args!("`{text}` {doubt}")));
        file.into_iter()
            .for_each(|file| self.path(None, &file, Access::READ));
        for url in urls {
            if self.has_room(url.path.len()) {
                add(&mut self.facts.urls, url);
            }
        }
    }

    /// Whether the call writes something in this folder, or a folder that holds it.
    pub(super) fn writes_near(&self, folder: &Path) -> bool {
        let folder = paths::resolve(folder).path;
        self.facts
            .writes
            .iter()
            .any(|written| folder.starts_with(written) || Path::new(written).starts_with(&folder))
    }

    /// Whether the call writes this file, or a folder that holds it.
    pub(super) fn is_written(&self, path: &Path) -> bool {
        if self.facts.writes.is_empty() {
            return false;
        }
        let path = paths::resolve(path).path;
        self.facts
            .writes
            .iter()
            .any(|written| path.starts_with(written))
    }

    fn link(&mut self, name: &Path, target: &str) {
        let path = text(&paths::tidy(name));
        if path != target && self.has_room(path.len()) {
            add(
                &mut self.facts.links,
                Link {
                    path,
                    target: target.to_owned(),
                },
            );
        }
    }

    fn has_room(&mut self, bytes: usize) -> bool {
        (self.count, self.bytes) = (self.count + 1, self.bytes + bytes);
        let has_room = self.count <= MAX_FACTS && self.bytes <= MAX_FACT_BYTES;
        if !has_room {
            self.cut_short("the call has too many commands, paths and URLs to list");
        }
        has_room
    }
}

fn add<T: PartialEq>(list: &mut Vec<T>, item: T) {
    if !list.contains(&item) {
        list.push(item);
    }
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
