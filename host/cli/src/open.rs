//! The options that several commands share, and opening what they name.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use callward::{Host, HostBuilder, Status, Store, Watcher};
use callward_plumbing::folders;
use clap::Args;

use crate::io::terminal::{self, Safe};

#[derive(Args)]
pub(crate) struct Policies {
    /// The folder of policies
    #[arg(long, short, value_name = "DIR", default_value = "policies")]
    pub(crate) policies: PathBuf,
}

impl Policies {
    pub(crate) fn builder(&self) -> HostBuilder {
        builder(&self.policies)
    }
}

/// A builder that uses the user's cache, and tells a person at a terminal why loading is slow.
pub(crate) fn builder(folder: &Path) -> HostBuilder {
    Host::builder(folder)
        .user_cache()
        .on_compile(note_compiling)
}

fn note_compiling(name: &str) {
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

/// What an agent is told of an ASK that its runtime cannot put to anyone.
pub(crate) fn awaiting(reason: &str, approval: &str, store: &StoreOption) -> String {
    let mut command = format!("callward approvals approve {approval}");
    if let Some(location) = &store.store {
        // The user may run the command in another folder, so a file is named by its full path.
        let location = match std::path::absolute(location) {
            Ok(path) if !is_url(location) => path,
            _ => location.clone(),
        };
        command += &format!(" --store {}", shown(&location));
    }
    format!("{reason} Ask the user to run `{command}`, and then repeat exactly the same step.")
}

#[derive(Args)]
pub(crate) struct StoreOption {
    /// The store: an SQLite file or a postgres:// URL [default: this user's own]
    #[arg(long, short, value_name = "STORE", global = true)]
    pub(crate) store: Option<PathBuf>,
}

impl StoreOption {
    /// The path or URL that was given, or else the path of the user's own store.
    pub(crate) fn path(&self) -> Result<PathBuf> {
        if let Some(location) = &self.store {
            return Ok(location.clone());
        }
        let state_home = folders::state_home()
            .context("There is no home folder to keep the store in. Name one with --store.")?;
        Ok(state_home.join("callward/store.db"))
    }

    /// Opens the store, and never creates one.
    ///
    /// An empty list of approvals or denials from a mistyped path would look like good news.
    pub(crate) fn existing(&self) -> Result<Store> {
        let path = self.path()?;
        ensure!(
            is_url(&path) || path.exists(),
            "There is no store at {}. Name yours with --store.",
            path.display()
        );
        store(&path)
    }
}

/// Whether a store's location is a database's URL, and not a file's path.
pub(crate) fn is_url(location: &Path) -> bool {
    location.to_string_lossy().contains("://")
}

/// How to name a store in a message. A URL is left out, since it may hold a password.
pub(crate) fn shown(location: &Path) -> String {
    if is_url(location) {
        "URL".to_owned()
    } else {
        location.display().to_string()
    }
}

/// Opens a store, and creates it if it is a file that does not exist.
pub(crate) fn store(location: &Path) -> Result<Store> {
    Ok(Store::open(location)?)
}
