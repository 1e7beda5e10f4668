//! The options that several commands share, and opening what they name.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use callward::{Host, HostBuilder, Store, Watcher};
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

pub(crate) fn builder(folder: &Path) -> HostBuilder {
    Host::builder(folder).user_cache().on_compile(|name| {
        if std::io::stderr().is_terminal() {
            terminal::note(format_args!(
                "Compiling {}. This takes a few seconds, and is cached.",
                Safe(name)
            ));
        }
    })
}

/// Reloads the folder when it changes, and says so on standard error.
pub(crate) fn watch(host: &Host) -> Result<Watcher> {
    Ok(host.watch(|status| match status.error() {
        None => {
            terminal::note(format_args!(
                "callward: revision {} is in force.",
                status.revision()
            ));
            status
                .warnings()
                .iter()
                .for_each(|warning| terminal::note(format_args!("  warning: {}", Safe(warning))));
        }
        Some(error) => {
            terminal::note(format_args!(
                "callward: the folder does not load, so revision {} stays in force.",
                status.revision()
            ));
            error
                .problems()
                .iter()
                .for_each(|problem| terminal::note(format_args!("  {}", Safe(problem))));
        }
    })?)
}

/// The user's login name.
pub(crate) fn user() -> Option<String> {
    ["USER", "LOGNAME", "USERNAME"]
        .iter()
        .find_map(|name| std::env::var(name).ok())
}

/// What an agent is told of an ASK that its runtime cannot put to anyone.
pub(crate) fn awaiting(reason: &str, approval: &str, store: &StoreOption) -> String {
    let whole = |place: &PathBuf| {
        if is_url(place) {
            place.clone()
        } else {
            std::path::absolute(place).unwrap_or_default()
        }
    };
    let option = store
        .store
        .as_ref()
        .map(|place| format!(" --store {}", shown(&whole(place))))
        .unwrap_or_default();
    format!(
        "{reason} Ask the user to run `callward approvals approve {approval}{option}`, and then repeat exactly the same step."
    )
}

#[derive(Args)]
pub(crate) struct StoreOption {
    /// The store: an SQLite file or a postgres:// URL [default: this user's own]
    #[arg(long, short, value_name = "STORE", global = true)]
    pub(crate) store: Option<PathBuf>,
}

impl StoreOption {
    pub(crate) fn path(&self) -> Result<PathBuf> {
        let usual =
            || Some(user_folder("XDG_STATE_HOME", ".local/state")?.join("callward/store.db"));
        self.store
            .clone()
            .or_else(usual)
            .context("There is no home folder to keep the store in. Name one with --store.")
    }

    /// Does not create one: an empty list from a mistyped path would look like good news.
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

pub(crate) fn is_url(place: &Path) -> bool {
    place.to_string_lossy().contains("://")
}

/// How to name a store in a message. A URL may hold a password.
pub(crate) fn shown(place: &Path) -> String {
    if is_url(place) {
        "URL".to_owned()
    } else {
        place.display().to_string()
    }
}

pub(crate) fn store(place: &Path) -> Result<Store> {
    Ok(Store::open(place)?)
}

fn user_folder(variable: &str, under_home: &str) -> Option<PathBuf> {
    let set = std::env::var_os(variable)
        .map(PathBuf::from)
        .filter(|folder| folder.is_absolute());
    set.or_else(|| Some(std::env::home_dir()?.join(under_home)))
}
