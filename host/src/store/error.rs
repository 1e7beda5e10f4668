//! Why a store failed.

use std::fmt::Display;

use super::Key;
use crate::fault::Fault;
use crate::verdict::Cause;

/// Why a store could not be opened, read or written.
///
/// Its message names the store, and never holds a password. Evaluating an event does not return
/// this error: the decision is a DENY with the cause [`Cause::StoreUnavailable`].
///
/// # Examples
///
/// ```
/// use callward::{Store, StoreError};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("store.db");
/// match Store::open(&path) {
///     Ok(store) => println!("opened {store:?}"),
///     Err(StoreError::Unavailable { detail, .. }) => println!("try again later: {detail}"),
///     Err(error) => return Err(error.into()),
/// }
/// # Ok::<(), anyhow::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// A later release of callward wrote the store. It was left untouched.
    #[error(
        "The store {name} has format version {version}, which is newer than this callward reads. \
         Upgrade callward."
    )]
    #[non_exhaustive]
    Newer {
        /// The store's path, or its URL without the user and the password.
        name: String,
        /// The version of its format.
        version: i64,
    },
    /// The store or one of its entries is damaged, or it is not callward's. It was left untouched.
    #[error("The store {name} is damaged, or is not a callward store: {detail}.")]
    #[non_exhaustive]
    Damaged {
        /// The store's path, or its URL without the user and the password.
        name: String,
        /// What was found.
        detail: String,
    },
    /// The store is full, locked or out of reach, or its settings are wrong.
    ///
    /// Unless it is the settings, trying again may work.
    #[error("The store {name} is unavailable: {detail}.")]
    #[non_exhaustive]
    Unavailable {
        /// Words that name the store: usually its path, or its URL without the user and the
        /// password.
        name: String,
        /// What went wrong.
        detail: String,
    },
}

impl StoreError {
    #[cfg(any(feature = "sqlite", feature = "postgres"))]
    pub(super) fn newer(name: &str, version: i64) -> Self {
        Self::Newer {
            name: name.to_owned(),
            version,
        }
    }

    pub(super) fn damaged(name: &str, detail: impl Display) -> Self {
        Self::Damaged {
            name: name.to_owned(),
            detail: detail.to_string(),
        }
    }

    pub(super) fn damaged_entry(name: &str, key: &Key) -> Self {
        let entry = &key.name;
        let detail = format!("its entry `{entry}` cannot be read; ending that session removes it");
        Self::damaged(name, detail)
    }

    pub(super) fn unavailable(name: &str, detail: impl Display) -> Self {
        Self::Unavailable {
            name: name.to_owned(),
            detail: detail.to_string(),
        }
    }
}

impl From<StoreError> for Fault {
    fn from(error: StoreError) -> Self {
        Self::of_host(Cause::StoreUnavailable, error.to_string())
    }
}
