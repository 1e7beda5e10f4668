//! What a person says about an approval.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Approval;
use crate::time::Time;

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
/// Give it to [`Store::answer`](crate::Store::answer), or return it from an
/// [`Approver`](crate::Approver).
///
/// ```
/// use callward::{Answer, Remember};
/// use std::time::Duration;
///
/// // Yes to this call, and to this tool's other calls for ten minutes.
/// let answer = Answer::approve()
///     .by("op@example.com")
///     .remember(Remember::Tool)
///     .lasting(Duration::from_secs(600));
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
    /// How many rules asked when the question was shown. Rules are only ever added to one.
    pub(super) rules_shown: Option<usize>,
}

impl Answer {
    /// Returns a yes, which lets the call go ahead once.
    pub fn approve() -> Self {
        Self {
            approved: true,
            by: None,
            message: None,
            remember: None,
            lasting: None,
            all_sessions: false,
            only_if_pending: false,
            rules_shown: None,
        }
    }

    /// Returns a no, which denies the call however often it is tried.
    pub fn reject() -> Self {
        Self {
            approved: false,
            ..Self::approve()
        }
    }

    /// Says who answered, for the record and the reason. By default nobody is named.
    pub fn by(self, who: impl Into<String>) -> Self {
        Self {
            by: Some(who.into()),
            ..self
        }
    }

    /// Sets the decision's reason, which the agent will read.
    ///
    /// The default says who answered and, for a no, why the rule asked. A blank message is ignored.
    pub fn message(self, message: impl Into<String>) -> Self {
        Self {
            message: Some(message.into()).filter(|message| !message.trim().is_empty()),
            ..self
        }
    }

    /// Makes the answer also cover what the same rules ask later in this session.
    ///
    /// By default it covers only the one call.
    pub fn remember(self, scope: Remember) -> Self {
        Self {
            remember: Some(scope),
            ..self
        }
    }

    /// Makes what is [remembered](Self::remember) expire. By default it lasts as long as the
    /// session.
    pub fn lasting(self, time_to_live: Duration) -> Self {
        Self {
            lasting: Some(time_to_live),
            ..self
        }
    }

    /// Makes what is [remembered](Self::remember) hold in all of the actor's sessions, such as
    /// those of scheduled jobs.
    pub fn in_all_sessions(self) -> Self {
        Self {
            all_sessions: true,
            ..self
        }
    }

    /// Keeps this answer from reversing an earlier one.
    ///
    /// It then fails with [`ApprovalError::Answered`](crate::ApprovalError::Answered). Use it for
    /// someone who was shown the question before anyone had answered.
    pub fn unless_answered(self) -> Self {
        Self {
            only_if_pending: true,
            ..self
        }
    }

    /// Keeps this answer from covering rules that were not in `shown`.
    ///
    /// Another host can add its rules to a question that waits. The answer then fails with
    /// [`ApprovalError::Changed`](crate::ApprovalError::Changed).
    pub fn unless_changed(self, shown: &Approval) -> Self {
        Self {
            rules_shown: Some(shown.asks.len()),
            ..self
        }
    }

    /// The same answer, with nothing to be remembered.
    pub(super) fn for_one_call(self) -> Self {
        Self {
            remember: None,
            lasting: None,
            all_sessions: false,
            ..self
        }
    }

    /// When what is remembered expires, if the answer is given now.
    pub(super) fn lasts_until(&self, now: Time) -> Option<Time> {
        self.lasting.map(|time_to_live| now.after(time_to_live))
    }
}
