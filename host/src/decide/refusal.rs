//! Records a step that a runtime blocked with no decision.

use crate::decide::Decision;
use crate::event::Event;
use crate::fault::Fault;
use crate::id::Revision;
use crate::mask::Masker;
use crate::store::{Store, StoreError, Tenant};
use crate::verdict::Cause;

use super::record::{self, Judged};
use super::step::MAX_REASON_BYTES;

impl Store {
    /// Records that a step was blocked with no decision, as when the folder does not load or the input is unreadable.
    ///
    /// The record is that of a DENY with the cause `refused`, and its revision is all zeros. It leaves the payload
    /// out, since no policy has had the chance to take anything from it.
    pub fn record_refusal(&self, event: &Event, reason: &str) -> Result<(), StoreError> {
        let fault = Fault::of_host(
            Cause::Refused,
            Masker::new(event).message(reason, MAX_REASON_BYTES),
        );
        let decision = Decision::refusal(fault, Revision::of(&[]), Vec::new());
        self.atomically(&Tenant::default(), |transaction| {
            transaction.record(record::decision(
                transaction,
                event,
                Judged::InPart,
                &decision,
            ));
            Ok(())
        })
    }
}
