//! How a service is set up.

use std::path::PathBuf;

use callward::Store;

use crate::error::Error;

/// The settings of [`Service::open`](crate::Service::open).
#[derive(Clone, Debug)]
pub struct Options {
    /// The policies folder.
    pub policies: PathBuf,
    /// Where state, approvals and records are kept. The default is in memory.
    pub store: StoreSource,
    /// Where compiled policies are kept. The default is the command line's cache.
    pub cache: Cache,
    /// Whether to reload the folder when it changes. The default is not to.
    pub watch: bool,
    /// Whether the agent's runtime asks people by itself. An ASK then leaves no approval pending,
    /// and the runtime [confirms](crate::Request::Confirm) a call that went ahead. The default is
    /// that it does not.
    pub runtime_asks: bool,
}

impl Options {
    /// Returns the default settings for a policies folder.
    pub fn new(policies: impl Into<PathBuf>) -> Self {
        Self {
            policies: policies.into(),
            store: StoreSource::Memory,
            cache: Cache::User,
            watch: false,
            runtime_asks: false,
        }
    }
}

/// Which store to use.
#[derive(Clone, Debug)]
pub enum StoreSource {
    /// A new store in memory.
    Memory,
    /// An SQLite file, or a `postgres://` URL.
    Location(PathBuf),
    /// A store that is already open, which other services may use too.
    Shared(Store),
}

impl StoreSource {
    /// Opens the store.
    ///
    /// # Errors
    ///
    /// Returns [`Error::Store`] if the store at a location cannot be opened.
    pub fn open(self) -> Result<Store, Error> {
        match self {
            Self::Memory => Ok(Store::memory()),
            Self::Location(location) => Ok(Store::open(location)?),
            Self::Shared(store) => Ok(store),
        }
    }
}

/// No location means a store in memory.
impl From<Option<PathBuf>> for StoreSource {
    fn from(location: Option<PathBuf>) -> Self {
        match location {
            Some(location) => Self::Location(location),
            None => Self::Memory,
        }
    }
}

/// Where compiled policies are kept between processes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cache {
    /// In the user's cache folder, which the command line uses too.
    User,
    /// In this folder.
    Folder(PathBuf),
    /// Nowhere, so each process compiles them again.
    Off,
}
