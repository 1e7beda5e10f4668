//! Why no connection was made, and whether waiting could help.

use crate::store::postgres::sqlstate;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(in crate::store::postgres) struct ConnectError {
    message: String,
    is_permanent: bool,
}

impl ConnectError {
    /// Whether trying again cannot help: the password, the database or its encoding is wrong.
    ///
    /// A server that cannot be reached, or whose TLS is refused, is not such a case. The next
    /// attempt may find it up, or may find a different server at that address.
    pub(in crate::store::postgres) fn is_permanent(&self) -> bool {
        self.is_permanent
    }

    pub(super) fn permanent(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            is_permanent: true,
        }
    }

    pub(super) fn transient(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            is_permanent: false,
        }
    }

    /// The failure of several attempts. It is permanent only if each of theirs is.
    pub(super) fn of_all(errors: Vec<Self>) -> Self {
        let is_permanent = errors.iter().all(Self::is_permanent);
        let mut messages: Vec<_> = errors.into_iter().map(|error| error.message).collect();
        messages.dedup();
        Self {
            message: messages.join("; then "),
            is_permanent,
        }
    }
}

impl From<tokio_postgres::Error> for ConnectError {
    fn from(error: tokio_postgres::Error) -> Self {
        Self {
            message: sqlstate::describe(&error),
            is_permanent: sqlstate::is_permanent(&error),
        }
    }
}
