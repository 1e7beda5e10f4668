//! Finds, opens and names the store that a command uses.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use callward::Store;
use callward_plumbing::folders;
use clap::Args;
use url::Url;

use crate::adapters::hook;
use crate::io::facts::quote;

/// The keys of a URL's query whose values are secret.
const SECRET_KEYS: [&str; 2] = ["password", "sslpassword"];

#[derive(Args, Clone, Default)]
pub(crate) struct StoreOption {
    /// The store: an SQLite file or a postgres:// URL [default: $CALLWARD_STORE, or that of the
    /// hooks]
    #[arg(long, short, value_name = "STORE", global = true)]
    pub(crate) store: Option<PathBuf>,
}

impl StoreOption {
    /// The path or URL that the option names, or else the environment.
    pub(crate) fn named(&self) -> Option<PathBuf> {
        named_store(self.store.as_deref())
    }

    /// The store that is named, or else the one that the installed hooks name, or else the user's.
    pub(crate) fn path(&self) -> Result<PathBuf> {
        match self.named().or_else(hook::settings::installed_store) {
            Some(location) => Ok(location),
            None => user_store(),
        }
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

/// The store that an option gives, or else the environment.
pub(crate) fn named_store(given: Option<&Path>) -> Option<PathBuf> {
    let given = given.map(Path::to_owned);
    given.or_else(|| folders::from_variable("CALLWARD_STORE"))
}

pub(crate) fn user_store() -> Result<PathBuf> {
    let state_home = folders::state_home()
        .context("There is no home folder to keep the store in. Name one with --store.")?;
    Ok(state_home.join("callward/store.db"))
}

/// Opens a store, and creates it if it is a file that does not exist.
pub(crate) fn store(location: &Path) -> Result<Store> {
    Ok(Store::open(location)?)
}

/// The command that approves a call. `store` is left out if it was not named.
pub(crate) fn approving_command(approval: &str, store: Option<&Path>) -> String {
    let command = format!("callward approvals approve {approval}");
    let Some(location) = store else {
        return command;
    };
    // The user may run the command in another folder, so a file is named by its full path.
    let location = match std::path::absolute(location) {
        Ok(path) if !is_url(location) => path,
        _ => location.to_owned(),
    };
    format!("{command} --store {}", quote(&shown(&location)))
}

/// Whether a store's location is a database's URL, and not a file's path.
pub(crate) fn is_url(location: &Path) -> bool {
    location.to_string_lossy().contains("://")
}

/// Whether a store's location is a URL that holds a password, or may.
pub(crate) fn has_password(location: &Path) -> bool {
    is_url(location) && shown(location) != location.to_string_lossy()
}

/// How to name a store in a message. A URL's passwords are left out.
pub(crate) fn shown(location: &Path) -> String {
    let text = location.to_string_lossy();
    if !is_url(location) {
        return text.into_owned();
    }
    without_passwords(&text).unwrap_or_else(|| "THE_STORES_URL".to_owned())
}

/// Returns `None` if it is not sure where they are.
fn without_passwords(text: &str) -> Option<String> {
    let mut url = Url::parse(text).ok()?;
    // A password with a bare `/`, `?` or `#` in it ends the URL's host early.
    let after_host = url.as_str().get(url[..url::Position::BeforePath].len()..)?;
    if after_host.contains('@') {
        return None;
    }
    let is_secret = |key: &str| SECRET_KEYS.contains(&key);
    let has_secret_key = url.query_pairs().any(|(key, _)| is_secret(&key));
    if url.password().is_none() && !has_secret_key {
        return Some(text.to_owned());
    }
    if url.password().is_some() {
        url.set_password(None).ok()?;
    }
    if has_secret_key {
        let pairs = url.query_pairs().filter(|(key, _)| !is_secret(key));
        let pairs: Vec<_> = pairs.map(|(key, value)| format!("{key}={value}")).collect();
        url.set_query(
            Some(pairs.join("&"))
                .filter(|query| !query.is_empty())
                .as_deref(),
        );
    }
    Some(url.into())
}
