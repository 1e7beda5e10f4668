//! The hook of a coding agent: one event in, and that runtime's own answer out.
//!
//! An event passes through [`input`], [`judge`] and [`output`], in the words of [`messages`].
//! Around them, [`answer`] turns every failure into a block, and [`compiling`] fills a cold cache.
//! [`settings`] installs the hook, and
//! finds where it is installed. None of these names a runtime: each reads what it needs from a
//! [`Runtime`] table.
//!
//! `docs/architecture.md` says how to add a runtime.

pub(crate) mod answer;
mod attachments;
pub(crate) mod compiling;
pub(crate) mod input;
pub(crate) mod judge;
mod messages;
mod options;
pub(crate) mod output;
pub(crate) mod runtime;
pub(crate) mod runtimes;
pub(crate) mod settings;

use std::path::PathBuf;

pub(crate) use answer::block_misused;
pub(crate) use options::{HookArguments, Options, Scope, ScopeFlags, Setup};
pub(crate) use runtime::Runtime;

/// The project's folder, if this process was started by a runtime that names it.
pub(crate) fn project_folder() -> Option<PathBuf> {
    let mut runtimes = runtimes::ALL.iter();
    runtimes.find_map(|runtime| runtime.named_project())
}
