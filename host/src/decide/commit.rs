//! Commits a draft with its record, and denies on the record when that cannot be done.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use super::record::{self, Progress};
use super::{Decision, Draft, Evaluation, Step};
use crate::deadline::Deadline;
use crate::fault::Fault;
use crate::mask::Masker;
use crate::store::{Commit, StoreError, Transaction};

impl Evaluation<'_> {
    /// Writes what the transaction has staged, and the draft's record, in one atomic step.
    pub(super) fn commit(
        &self,
        transaction: &Transaction,
        masker: &Masker,
        draft: &Draft,
    ) -> Result<Commit, StoreError> {
        record::stage(
            transaction,
            self.event,
            masker,
            &draft.progress,
            &draft.decision,
        )?;
        transaction.commit(Some(self.event.turn.session()))
    }

    /// Denies an event whose judging was cut short or never began, and records that.
    pub(crate) fn abandon(&self, fault: Fault) -> Decision {
        let deny = || self.commit_denial(fault.clone(), Progress::Abandoned);
        catch_unwind(AssertUnwindSafe(deny))
            .unwrap_or_else(|_| Decision::of_fault(fault, self.snapshot.revision))
    }

    /// Denies because of a fault, in a transaction that holds nothing but the record.
    pub(super) fn commit_denial(&self, fault: Fault, progress: Progress) -> Decision {
        let draft = self.denial(fault, progress);
        let transaction = Transaction::new(self.store, self.tenant());
        match self.commit(&transaction, &Masker::new(self.event), &draft) {
            // The transaction has read nothing, so it cannot have met a conflict.
            Ok(_) => draft.decision,
            Err(error) => self.deny_for_store(error, Vec::new()),
        }
    }

    /// Denies because the store failed, and makes one short attempt to record that.
    ///
    /// The attempt can succeed: a store that has no room for state still has room for records.
    pub(super) fn deny_for_store(&self, error: StoreError, steps: Vec<Step>) -> Decision {
        let fault = Fault::from(error);
        tracing::error!(%fault, "a decision could not be committed");
        let decision = Decision {
            steps,
            ..Decision::of_fault(fault, self.snapshot.revision)
        };
        let deadline = Deadline::after(Duration::ZERO);
        let transaction = Transaction::until(self.store, self.tenant(), deadline);
        let masker = Masker::new(self.event);
        let recorded = record::stage(
            &transaction,
            self.event,
            &masker,
            &Progress::Abandoned,
            &decision,
        )
        .and_then(|()| transaction.commit(None));
        if let Err(error) = recorded {
            tracing::error!(%error, "a denial could not be recorded");
        }
        decision
    }
}
