//! What can go wrong with an SQLite file, before the store's name is added to it.

use rusqlite::ErrorCode;

use crate::id::NoRandomness;
use crate::store::StoreError;

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error(transparent)]
    Sql(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    NoRandomness(#[from] NoRandomness),
    /// Other threads kept the connection until the deadline.
    #[error("it is busy")]
    Busy,
    #[error("{0}")]
    Damaged(String),
    /// The file's format is not the one that this release reads.
    #[error("its format is version {0}")]
    Version(i64),
}

impl Failure {
    pub(super) fn into_error(self, name: &str) -> StoreError {
        match self {
            Self::Version(version) => StoreError::newer(name, version),
            Self::Damaged(detail) => StoreError::damaged(name, detail),
            Self::Sql(error) => match error.sqlite_error_code() {
                Some(ErrorCode::NotADatabase) => StoreError::damaged(name, error),
                Some(ErrorCode::DatabaseCorrupt) => {
                    let help = "to restore a copy, first remove the `-wal` and `-shm` files";
                    StoreError::damaged(name, format!("{error}; {help}"))
                }
                _ => StoreError::unavailable(name, Self::Sql(error)),
            },
            other => StoreError::unavailable(name, other),
        }
    }
}
