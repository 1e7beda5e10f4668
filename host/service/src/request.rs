//! The operations that never wait for a person or a tool.

use std::time::{Duration, SystemTime};

use callward::{Answer, Event, RecordFilter, State};

/// An operation for [`Service::call`](crate::Service::call).
#[derive(Clone, Debug)]
pub enum Request {
    /// Judges an event as [`Service::evaluate`](crate::Service::evaluate) does, and also reports
    /// what each policy said.
    Explain(Event),
    /// Says that a call which the runtime asked about went ahead, and commits its held updates.
    Confirm(Event),
    /// Judges an event, and commits and records nothing.
    DryRun {
        /// The event to judge.
        event: Event,
        /// The state to judge it with, in place of the store's.
        state: Option<State>,
    },
    /// Lists the loaded policies, in the order that they run.
    Policies,
    /// Reports which revision is in force, and whether the last reload failed.
    Status,
    /// Loads the folder again. If it does not load, the last good revision stays in force.
    Reload,
    /// Starts to reload the folder whenever it changes. A forked child must request this again,
    /// because the watching thread does not survive `fork`.
    Watch,
    /// Runs an operation on the service's store.
    Store(StoreRequest),
}

/// An operation that needs only a store. See [`call_store`](crate::call_store).
#[derive(Clone, Debug)]
pub enum StoreRequest {
    /// Lists the approvals that have not been used, oldest first.
    Approvals,
    /// Looks up one approval.
    Approval {
        /// The approval's id.
        id: String,
    },
    /// Lists the remembered answers that still hold, oldest first.
    Remembered,
    /// Answers an approval, or reverses an answer that has not been used.
    Answer {
        /// The approval's id.
        id: String,
        /// The answer.
        answer: Answer,
    },
    /// Makes a remembered answer hold in all of its actor's sessions.
    Widen {
        /// The id of the approval that was answered.
        id: String,
        /// Who widens it, for the audit log.
        by: Option<String>,
    },
    /// Withdraws an approval, and all that was remembered from it.
    Revoke {
        /// The approval's id.
        id: String,
        /// Who revokes it, for the audit log.
        by: Option<String>,
    },
    /// Lists the records that match a filter, oldest first.
    Records(RecordFilter),
    /// Records that the runtime blocked a step by itself.
    RecordRefusal {
        /// The step.
        event: Event,
        /// Why it was blocked.
        reason: String,
    },
    /// Removes old records.
    PruneRecords {
        /// The time of the oldest record to keep.
        before: SystemTime,
    },
    /// Forgets a session's state, labels, approvals and remembered answers. Its records stay.
    EndSession {
        /// The session's id.
        session: String,
    },
    /// Ends each session that has been idle.
    ExpireSessions {
        /// How long a session must have gone without a decision.
        idle: Duration,
    },
}
