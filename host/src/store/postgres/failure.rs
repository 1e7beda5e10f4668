//! What can go wrong with PostgreSQL, before the store's name is added to it.

use super::address::ConnectError;
use super::sqlstate;
use crate::id::NoRandomness;
use crate::store::StoreError;

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error("{}", sqlstate::describe(.0))]
    Server(#[from] tokio_postgres::Error),
    #[error("it did not answer in time")]
    Timeout,
    /// A later release has upgraded the tables.
    #[error("its format is version {0}")]
    Newer(i64),
    #[error("its table callward_meta cannot be read")]
    DamagedMeta,
    #[error(transparent)]
    NoRandomness(#[from] NoRandomness),
    /// The pool or its threads could not be started.
    #[error("{0}")]
    Pool(String),
}

impl Failure {
    /// Whether trying again cannot help, as with a wrong password.
    pub(super) fn is_permanent(&self) -> bool {
        match self {
            Self::Connect(error) => error.is_permanent(),
            Self::Server(error) => sqlstate::is_permanent(error),
            Self::Newer(_) | Self::DamagedMeta => true,
            Self::Timeout | Self::NoRandomness(_) | Self::Pool(_) => false,
        }
    }

    pub(super) fn into_error(self, name: &str) -> StoreError {
        match self {
            Self::Newer(version) => StoreError::newer(name, version),
            Self::DamagedMeta => StoreError::damaged(name, self),
            _ => StoreError::unavailable(name, self),
        }
    }
}
