//! Why no connection was made, and whether waiting could help.

use std::error::Error;
use std::fmt;

/// The SQLSTATE classes of a refused login, an unknown database, an unknown schema and a missing privilege.
const LASTING_CLASSES: [&str; 4] = ["28", "3D", "3F", "42"];

#[derive(Debug)]
pub(in crate::store::postgres) struct ConnectError {
    message: String,
    is_lasting: bool,
}

impl ConnectError {
    /// Whether it will not mend itself: a wrong or missing password, an unknown database or a wrong encoding.
    /// A server that cannot be reached, or whose TLS is refused, may be a different one on the next attempt.
    pub(in crate::store::postgres) fn is_lasting(&self) -> bool {
        self.is_lasting
    }

    pub(super) fn lasting(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            is_lasting: true,
        }
    }

    pub(super) fn passing(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            is_lasting: false,
        }
    }

    /// The failure of several attempts. It lasts only if none of them could succeed later.
    pub(super) fn of_all(errors: Vec<Self>) -> Self {
        let is_lasting = errors.iter().all(Self::is_lasting);
        let mut messages: Vec<_> = errors.into_iter().map(|error| error.message).collect();
        messages.dedup();
        Self {
            message: messages.join("; then "),
            is_lasting,
        }
    }
}

impl From<tokio_postgres::Error> for ConnectError {
    fn from(error: tokio_postgres::Error) -> Self {
        match (error.as_db_error(), error.source()) {
            (Some(refusal), _) => Self {
                message: refusal.message().to_owned(),
                is_lasting: LASTING_CLASSES
                    .iter()
                    .any(|class| refusal.code().code().starts_with(class)),
            },
            (None, Some(source)) => Self::passing(format!("{error}: {source}")),
            (None, None) => Self::passing(error.to_string()),
        }
    }
}

impl fmt::Display for ConnectError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl Error for ConnectError {}
