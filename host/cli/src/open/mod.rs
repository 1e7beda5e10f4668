//! The options that several commands share, and opening what they name.

mod policies;
mod store;

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use callward::{Host, HostBuilder, Status, Watcher};

use crate::adapters::hook;
use crate::io::terminal::{self, Safe};
pub(crate) use policies::{LOCAL_FOLDER, Policies, user_folder};
pub(crate) use store::{
    StoreOption, approving_command, has_password, is_url, named_store, shown, store, user_store,
};

/// A builder for these folders, of which each can only tighten those before it.
pub(crate) fn builder(folders: &[PathBuf]) -> Result<HostBuilder> {
    let (first, later) = folders.split_first().context("No folder is named.")?;
    Ok(later.iter().fold(builder_for(first), HostBuilder::also))
}

/// A builder that uses the user's cache, and tells a person at a terminal why loading is slow.
pub(crate) fn builder_for(folder: &Path) -> HostBuilder {
    let builder = Host::builder(folder)
        .user_cache()
        .on_compile(note_compiling);
    let own_files = crate::own_path()
        .into_iter()
        .chain(hook::settings::moved_files());
    own_files.fold(builder, HostBuilder::own_file)
}

pub(crate) fn note_compiling(name: &str) {
    if std::io::stderr().is_terminal() {
        terminal::note(format_args!(
            "Compiling {}. This takes a few seconds, and is cached.",
            Safe(name)
        ));
    }
}

/// Reloads the folder when it changes, and says so on standard error.
pub(crate) fn watch(host: &Host) -> Result<Watcher> {
    Ok(host.watch(note_reload)?)
}

fn note_reload(status: &Status) {
    let revision = status.revision();
    if let Some(error) = status.error() {
        terminal::note(format_args!(
            "callward: the folder does not load, so revision {revision} stays in force."
        ));
        for problem in error.problems() {
            terminal::note(format_args!("  {}", Safe(problem)));
        }
    } else {
        terminal::note(format_args!("callward: revision {revision} is in force."));
        for warning in status.warnings() {
            terminal::note(format_args!("  warning: {}", Safe(warning)));
        }
    }
}

/// The user's login name.
pub(crate) fn user() -> Option<String> {
    ["USER", "LOGNAME", "USERNAME"]
        .iter()
        .find_map(|name| std::env::var(name).ok())
}
