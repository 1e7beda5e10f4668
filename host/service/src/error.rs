//! Why an operation failed.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};

use callward::{ApprovalError, LoadError, StoreError};

/// Why an operation failed. Its `Display` is a message for a person.
///
/// A fault while an event is judged is not an error. It is a decision that denies.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The policies folder did not load.
    #[error(transparent)]
    Load(#[from] LoadError),
    /// The store could not be opened, read or written.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// An answer was refused, or a change to one was. Nothing was changed.
    #[error(transparent)]
    Approval(ApprovalError),
    /// No operation has this name.
    #[error("There is no operation `{0}`.")]
    UnknownOperation(String),
    /// The request or the options are malformed, for this reason.
    #[error("{0}")]
    InvalidRequest(String),
    /// The system refused a resource, such as a thread.
    #[error(transparent)]
    System(#[from] io::Error),
    /// The [`Executor`](crate::Executor) has been closed.
    #[error("callward has shut down, since the process is ending.")]
    Closed,
    /// callward panicked. See [`catch_panic`].
    #[error("callward itself failed. Please report it.")]
    Panic,
}

/// The classes of [`Error`] that a binding tells apart, such as by the type of an exception.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The policies folder did not load.
    Load,
    /// The store failed.
    Store,
    /// An answer was refused.
    Approval,
    /// The caller made a mistake.
    Request,
    /// callward or the system failed.
    Internal,
}

impl Error {
    /// Returns the class of this error.
    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Load(_) => ErrorKind::Load,
            Self::Store(_) => ErrorKind::Store,
            Self::Approval(_) => ErrorKind::Approval,
            Self::UnknownOperation(_) | Self::InvalidRequest(_) => ErrorKind::Request,
            Self::System(_) | Self::Closed | Self::Panic => ErrorKind::Internal,
        }
    }
}

impl ErrorKind {
    /// Returns the name that this kind has in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Load => "load",
            Self::Store => "store",
            Self::Approval => "approval",
            Self::Request => "request",
            Self::Internal => "internal",
        }
    }
}

/// A failure of the store has the same kind in every operation, including those on approvals.
impl From<ApprovalError> for Error {
    fn from(error: ApprovalError) -> Self {
        match error {
            ApprovalError::Store(error) => Self::Store(error),
            refusal => Self::Approval(refusal),
        }
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::InvalidRequest(error.to_string())
    }
}

/// Runs `work`, and keeps a panic in it from unwinding into another language.
///
/// # Errors
///
/// Returns the error of `work`, or [`Error::Panic`] if it panicked.
pub fn catch_panic<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    match catch_unwind(AssertUnwindSafe(work)) {
        Ok(result) => result,
        Err(_) => Err(Error::Panic),
    }
}
