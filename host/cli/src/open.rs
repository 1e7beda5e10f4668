//! The options that several commands share, and opening what they name.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use callward::{Host, HostBuilder, Store};
use clap::Args;

use crate::terminal::{self, Safe};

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
            terminal::note(format_args!("Compiling {}. This takes a few seconds, and is cached.", Safe(name)));
        }
    })
}

#[derive(Args)]
pub(crate) struct StoreOption {
    /// The store: an SQLite file [default: this user's own]
    #[arg(long, short, value_name = "STORE", global = true)]
    pub(crate) store: Option<PathBuf>,
}

impl StoreOption {
    pub(crate) fn path(&self) -> Result<PathBuf> {
        let usual = || Some(user_folder("XDG_STATE_HOME", ".local/state")?.join("callward/store.db"));
        self.store
            .clone()
            .or_else(usual)
            .context("There is no home folder to keep the store in. Name one with --store.")
    }

    /// Does not create one: an empty list from a mistyped path would look like good news.
    pub(crate) fn existing(&self) -> Result<Store> {
        let path = self.path()?;
        ensure!(path.exists(), "There is no store at {}. Name yours with --store.", path.display());
        store(&path)
    }
}

pub(crate) fn store(place: &Path) -> Result<Store> {
    ensure!(!place.to_string_lossy().contains("://"), "--store takes the path of an SQLite file.");
    Ok(Store::open(place)?)
}

fn user_folder(variable: &str, under_home: &str) -> Option<PathBuf> {
    let set = std::env::var_os(variable).map(PathBuf::from).filter(|folder| folder.is_absolute());
    set.or_else(|| Some(std::env::home_dir()?.join(under_home)))
}
