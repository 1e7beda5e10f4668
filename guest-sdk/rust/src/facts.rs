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
    /// The URLs that would be fetched.
    pub urls: Vec<Url>,
    /// Why the other lists may be incomplete. Empty if they are complete.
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
    pub computed: Vec<usize>,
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
