//! The record of how a guarded call ended.

use std::borrow::Cow;

use serde::Serialize;

use super::{Context, Header, Kind, Subject, Truncator};
use crate::event::Event;
use crate::mask::{Masker, column, masked};
use crate::store::{StoreError, Transaction};

/// What the agent got from a guarded call.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CallOutcome {
    Success,
    /// The tool failed, panicked or was cancelled.
    Error,
    /// The call was stopped, or its result was withheld.
    Blocked,
    /// The tool paused its run, and has no result yet.
    Paused,
}

/// A record of the kind `call`. A guard keeps it up to date as the call goes on.
#[derive(Clone)]
pub(crate) struct CallRecord {
    pub(crate) call: Event,
    pub(crate) outcome: CallOutcome,
    /// Whether the tool was started.
    pub(crate) ran: bool,
    /// Why the call was blocked or cut short.
    pub(crate) reason: Option<String>,
    /// The ids of the decisions about the call and about its result.
    pub(crate) decisions: Vec<String>,
}

#[derive(Serialize)]
struct Body<'a> {
    call_id: Option<Cow<'a, str>>,
    outcome: CallOutcome,
    ran: bool,
    reason: Option<String>,
    decisions: &'a [String],
    context: Context<'a>,
}

impl CallRecord {
    /// Adds the record to what the transaction commits.
    pub(crate) fn stage(&self, transaction: &Transaction) -> Result<(), StoreError> {
        let masker = Masker::new(&self.call);
        let truncator = Truncator::new(transaction, &masker);
        let body = Body {
            call_id: self.call.record_id().map(column),
            outcome: self.outcome,
            ran: self.ran,
            reason: self.reason.as_deref().map(masked),
            decisions: &self.decisions,
            context: Context::new(&self.call.turn, &truncator),
        };
        let header = Header::new(transaction, Kind::Call, Subject::of(&self.call))?;
        transaction.record(header.row(transaction, body)?);
        Ok(())
    }
}
