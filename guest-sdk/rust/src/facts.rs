//! What the host worked out about a tool call.

use serde::{Deserialize, Serialize};

/// The commands, paths and URLs in a tool call.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Facts {
    /// Each command that would run, with wrappers and nested shells opened.
    pub commands: Vec<Command>,
    /// The absolute paths that would be read, with links resolved.
    pub reads: Vec<String>,
    /// The absolute paths that would be written, with links resolved.
    pub writes: Vec<String>,
    /// Those of `reads` and `writes` that are reached together with all that is below them.
    pub recursive: Vec<String>,
    /// The other names of those paths, and of the workspace and home folders, that lead through a link.
    pub links: Vec<Link>,
    /// The URLs that would be fetched.
    pub urls: Vec<Url>,
    /// Why the other lists may be incomplete. Empty if they are complete.
    ///
    /// Each starts with what is not known: `command:`, `script:`, `read:`, `write:` or `url:`.
    pub unknown: Vec<String>,
}

/// One command.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Command {
    /// The program as it was named, such as `git` or `/usr/bin/git`.
    pub program: String,
    /// Its arguments, with quoting removed.
    pub args: Vec<String>,
    /// The places in `args` whose value is known only when the command runs. They hold their source text.
    /// The place just past the end means that there may be more arguments, anywhere.
    pub computed: Vec<usize>,
}

/// A name that leads through a symbolic link.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Link {
    /// The absolute path as it was named.
    pub path: String,
    /// The path that it reaches.
    pub target: String,
}

/// One URL.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Url {
    /// In lower case, such as `https`.
    pub scheme: String,
    /// In lower case and ASCII, with no final dot.
    pub host: String,
    /// The port, or the scheme's usual one, or 0.
    pub port: u16,
    /// The path, without the query.
    pub path: String,
}
