//! What an operation returns.

use callward::{Approval, Decision, DryRun, PolicyInfo, Record, Remembered, State, Status};

/// The result of a [`Request`](crate::Request) that succeeded.
#[derive(Clone, Debug)]
pub enum Reply {
    /// The operation has no result.
    Done,
    /// A decision, to be shown with what each policy said.
    Explained(Box<Decision>),
    /// Whether any updates were held for the call that was confirmed.
    Confirmed(bool),
    /// The result of a dry run.
    DryRun {
        /// What the decision would be, and what it would change.
        run: Box<DryRun>,
        /// The request's state, with the updates made. It is `None` if the request had no state,
        /// or if the updates do not fit it.
        state: Option<State>,
    },
    /// The loaded policies.
    Policies(Vec<PolicyInfo>),
    /// Which revision is in force, and why it is not the one on disk.
    Status(Status),
    /// The approvals that have not been used.
    Approvals(Vec<Approval>),
    /// The approval that was answered or looked up, or `None` if the lookup found nothing.
    Approval(Option<Box<Approval>>),
    /// The remembered answers that still hold.
    Remembered(Vec<Remembered>),
    /// Records of the audit log.
    Records(Vec<Record>),
    /// How many records were removed, or how many sessions were ended.
    Removed(u64),
}
