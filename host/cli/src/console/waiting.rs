//! The store's approvals, read once for all the pages that are open.

use std::sync::Arc;
use std::time::{Duration, Instant};

use callward::{Approval, ApprovalStatus, Store, StoreError};
use parking_lot::Mutex;

const MIN_LIFETIME: Duration = Duration::from_millis(250);
/// A copy that was slow to read is used for this many times as long as that took.
const LIFETIME_FACTOR: u32 = 4;

pub(super) struct Waiting {
    store: Store,
    /// The last copy, and when it becomes too old.
    copy: Mutex<Option<(Approvals, Instant)>>,
}

/// The approvals that have not been used, oldest first.
#[derive(Clone)]
pub(super) struct Approvals(Arc<[Approval]>);

impl Approvals {
    pub(super) fn pending(&self) -> impl Iterator<Item = &Approval> {
        let all = self.0.iter();
        all.filter(|approval| approval.status() == ApprovalStatus::Pending)
    }

    /// The yeses that have not been used, and the noes.
    pub(super) fn answered(&self) -> impl DoubleEndedIterator<Item = &Approval> {
        let answers = [ApprovalStatus::Approved, ApprovalStatus::Rejected];
        let all = self.0.iter();
        all.filter(move |approval| answers.contains(&approval.status()))
    }
}

impl Waiting {
    pub(super) fn new(store: &Store) -> Self {
        Self {
            store: store.clone(),
            copy: Mutex::default(),
        }
    }

    pub(super) fn read(&self) -> Result<Approvals, StoreError> {
        let mut copy = self.copy.lock();
        let start = Instant::now();
        if let Some((approvals, end)) = &*copy
            && start < *end
        {
            return Ok(approvals.clone());
        }
        let approvals = Approvals(self.store.approvals()?.into());
        let lifetime = MIN_LIFETIME.max(start.elapsed() * LIFETIME_FACTOR);
        *copy = Some((approvals.clone(), Instant::now() + lifetime));
        Ok(approvals)
    }

    /// Makes the next read go to the store.
    pub(super) fn note_change(&self) {
        *self.copy.lock() = None;
    }
}
