//! Records a step that a runtime blocked with no decision.

use super::Decision;
use super::judgement::MAX_REASON_BYTES;
use super::record::{self, Progress};
use crate::event::Event;
use crate::fault::Fault;
use crate::id::Revision;
use crate::mask::Masker;
use crate::store::{Store, StoreError, Tenant};
use crate::verdict::Cause;

impl Store {
    /// Records that a step was blocked with no decision, as when the folder does not load.
    ///
    /// The record is that of a DENY with the cause `refused`, and its revision is all zeros. It
    /// leaves the payload out, since no policy has had the chance to take anything from it.
    ///
    /// # Errors
    ///
    /// Fails if the store cannot be written.
    pub fn record_refusal(&self, event: &Event, reason: &str) -> Result<(), StoreError> {
        let masker = Masker::new(event);
        let reason = masker.message(reason, MAX_REASON_BYTES);
        let decision = Decision::of_fault(Fault::of_host(Cause::Refused, reason), Revision::ZERO);
        self.atomically(&Tenant::default(), |transaction| {
            record::stage(transaction, event, &masker, &Progress::Abandoned, &decision)
        })
    }
}
