//! What a person says about an approval.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// How much a remembered answer covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Remember {
    /// Later calls with the same payload, working directory and facts.
    Arguments,
    /// Every later call of the tool. A yes does not cover a call with `unknown` facts.
    Tool,
}

/// A yes or a no about one call, which can also be remembered for later ones.
///
/// ```
/// use callward::{Answer, Remember};
/// use std::time::Duration;
///
/// let answer = Answer::approve().by("op@example.com").remember(Remember::Tool).lasting(Duration::from_secs(600));
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Answer {
    pub(super) approved: bool,
    pub(super) by: Option<String>,
    pub(super) message: Option<String>,
    pub(super) remember: Option<Remember>,
    pub(super) lasting: Option<Duration>,
    pub(super) all_sessions: bool,
    pub(super) only_if_pending: bool,
}

impl Answer {
    /// Lets the call go ahead, once.
    pub fn approve() -> Self {
        Self {
            approved: true,
            by: None,
            message: None,
            remember: None,
            lasting: None,
            all_sessions: false,
            only_if_pending: false,
        }
    }

    /// Refuses the call, however often it is tried.
    pub fn reject() -> Self {
        Self {
            approved: false,
            ..Self::approve()
        }
    }

    /// Says who answered, for the record.
    pub fn by(self, who: impl Into<String>) -> Self {
        Self {
            by: Some(who.into()),
            ..self
        }
    }

    /// Gives the decision its reason, which the agent will read.
    pub fn message(self, message: impl Into<String>) -> Self {
        Self {
            message: Some(message.into()).filter(|message| !message.trim().is_empty()),
            ..self
        }
    }

    /// Also settles what the same rules would ask later in this session.
    pub fn remember(self, scope: Remember) -> Self {
        Self {
            remember: Some(scope),
            ..self
        }
    }

    /// Makes what is remembered expire. Without this it lasts as long as the session.
    pub fn lasting(self, time_to_live: Duration) -> Self {
        Self {
            lasting: Some(time_to_live),
            ..self
        }
    }

    /// Makes what is remembered hold in all of the actor's sessions, such as those of scheduled jobs.
    pub fn in_all_sessions(self) -> Self {
        Self {
            all_sessions: true,
            ..self
        }
    }

    /// Makes it fail with [`ApprovalError::Answered`](crate::ApprovalError::Answered), and not reverse an earlier answer.
    ///
    /// Use it for someone who was shown the question before anyone had answered.
    pub fn unless_answered(self) -> Self {
        Self {
            only_if_pending: true,
            ..self
        }
    }
}
