//! What only a built-in entry can say: the peculiar ways of the tools of well-known runtimes.
//!
//! These keys are not a part of `callward.toml`, so they may change as those tools do. Naming an
//! argument here never changes its spelling.

use serde::Deserialize;

use super::Names;

/// The `quirks` table of an entry in `known.toml`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Quirks {
    /// Whether tools of many makers have this name. Their arguments then keep their spellings,
    /// since one tool's `filePath` is another's `file_path`.
    pub(crate) is_shared: bool,
    /// Optional arguments of which a call must have at least one.
    pub(crate) one_of: Names,
    /// Whether a server's tool of this name may find its files by an id, and not by a path.
    pub(crate) may_use_ids: bool,
    /// A folder that some tools of this name run in, and that the others ignore.
    pub(crate) maybe_cwd: Names,
    /// Whether it shows only the names and sizes of the paths in `reads` and `globs`.
    pub(crate) only_lists: bool,
    /// How it rewrites a path before using it.
    pub(crate) rewrites: Option<Rewriting>,
    /// Globs for the names of the files that a search looks in.
    pub(crate) filters: Names,
    /// Globs for files that are read, relative to the working directory.
    pub(crate) reads_globs: Names,
    /// Paths that are written, or only read if the argument `command` is `view`.
    pub(crate) edits: Names,
    /// The keys that are pressed in a terminal, after the text in `command` is typed.
    pub(crate) keys: Names,
    /// A program in the language that the argument `language` names, or else in Python.
    pub(crate) code: Names,
    /// Objects whose `url` is fetched.
    pub(crate) url_objects: Names,
    /// Text that need not hold a URL. Any that it holds may be fetched.
    pub(crate) mentions: Names,
    /// URIs of a server's resources. Only one that names a file says what is read.
    pub(crate) resources: Names,
    /// The model's own words about the call, which have no effect on what it does.
    pub(crate) prose: Names,
}

impl Quirks {
    /// Whether they alone say something about the tool's effects.
    pub(super) fn have_facts(&self) -> bool {
        let roles = [&self.reads_globs, &self.edits, &self.code, &self.resources];
        roles.iter().any(|names| !names.is_empty())
    }
}

/// A way of rewriting paths.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Rewriting {
    /// A leading `@` is dropped.
    Pi,
    /// A leading `@` is dropped with the slashes after it, and `%2E` and the like are decoded.
    Gemini,
    /// Besides that, a relative path that does not exist stands for a file whose path ends so.
    GeminiEdit,
    /// A name that does not exist stands for one that is the same in Unicode's composed form. A
    /// relative path starts from a folder that the server chooses.
    Filesystem,
}
