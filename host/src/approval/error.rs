//! Why an answer can be refused.

use crate::store::StoreError;

/// Why an answer, or a change to one, was refused. Nothing was changed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ApprovalError {
    /// There is no such approval, or it has been used.
    #[error("There is no such approval. It may have been used or revoked.")]
    NotFound,
    /// The approval has expired. Its call will be denied once, and will then ask again.
    #[error("The approval has expired.")]
    Expired,
    /// The answer cannot be remembered in the way that it asks for.
    #[error("The answer cannot be remembered: {why}.")]
    #[non_exhaustive]
    CannotRemember {
        /// The reason, such as that the call has no session.
        why: &'static str,
    },
    /// The store could not be read or written.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// Someone else answered first, and this answer was marked with
    /// [`unless_answered`](crate::Answer::unless_answered).
    #[error("The approval has been answered already.")]
    Answered,
    /// More rules ask than were shown, and this answer was marked with
    /// [`unless_changed`](crate::Answer::unless_changed).
    #[error("More rules now ask about this call.")]
    Changed,
}
