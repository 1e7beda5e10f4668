//! What went wrong on the way to a decision. Every fault ends in DENY.

#[cfg(test)]
pub(crate) mod injection;

use crate::verdict::Cause;

/// A failure, with the cause and the words that its DENY will have.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Fault {
    pub(crate) cause: Cause,
    pub(crate) message: String,
    /// Whether the host failed, and not a policy. `fail_open` never covers such a fault.
    pub(crate) is_of_host: bool,
}

impl Fault {
    /// A failure of a policy, an event or an approver.
    pub(crate) fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self {
            cause,
            message: message.into(),
            is_of_host: false,
        }
    }

    /// A failure of the host itself.
    pub(crate) fn of_host(cause: Cause, message: impl Into<String>) -> Self {
        Self {
            cause,
            message: message.into(),
            is_of_host: true,
        }
    }

    pub(crate) fn invalid_event(message: impl Into<String>) -> Self {
        Self::new(Cause::InvalidEvent, message)
    }

    pub(crate) fn policy_error(message: impl Into<String>) -> Self {
        Self::new(Cause::PolicyError, message)
    }
}

/// The first `limit` bytes of a text, with an ellipsis if there were more.
pub(crate) fn shorten(mut text: String, limit: usize) -> String {
    if text.len() > limit {
        text.truncate(text.floor_char_boundary(limit));
        text.push('…');
    }
    text
}

/// Marks a step that can fail, so that a test can make it fail.
///
/// Outside the library's own tests it does nothing.
#[inline]
pub(crate) fn may_fail<E>(step: &'static str, error: impl FnOnce() -> E) -> Result<(), E> {
    #[cfg(test)]
    if injection::is_to_fail(step) {
        return Err(error());
    }
    let _ = (step, error);
    Ok(())
}
