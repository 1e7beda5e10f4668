//! When approvals and remembered answers leave the store.

use std::time::Duration;

use super::ApprovalStatus;
use super::held::Held;
use super::stored::StoredAnswer;
use super::stored::StoredApproval;
use crate::store::{EntryKind, Expiry, Key, StoreError, Transaction};
use crate::time::Time;

/// How long an expired approval still denies its call once. Only a stub of it is kept meanwhile.
const STUB_LIFETIME: Duration = Duration::from_secs(24 * 3600);

/// When the approval loses its payload or, if it has lost that, when it goes.
fn next_change(stored: &StoredApproval) -> Option<Time> {
    match stored.approval.status {
        ApprovalStatus::Pending | ApprovalStatus::Approved => Some(stored.approval.expires_at),
        ApprovalStatus::Expired => Some(stored.approval.expires_at.after(STUB_LIFETIME)),
        ApprovalStatus::Rejected => None,
    }
}

pub(super) fn put_approvals(
    transaction: &Transaction,
    key: &Key,
    all: &[StoredApproval],
) -> Result<(), StoreError> {
    transaction.put_list(
        key,
        all,
        Expiry::earliest(all.iter().filter_map(next_change)),
    )
}

pub(super) fn put_remembered(
    transaction: &Transaction,
    key: &Key,
    all: &[StoredAnswer],
) -> Result<(), StoreError> {
    transaction.put_list(
        key,
        all,
        Expiry::earliest(all.iter().filter_map(|stored| stored.answer.expires_at)),
    )
}

/// Takes what has expired out of an entry that is due.
pub(crate) fn expire(transaction: &Transaction, key: &Key) -> Result<(), StoreError> {
    let now = transaction.now;
    match key.kind() {
        EntryKind::Approvals => {
            let mut all: Vec<StoredApproval> = transaction.list(key)?;
            for stored in all
                .iter_mut()
                .filter(|stored| stored.approval.has_expired(now))
            {
                stored.approval.reduce_to_stub();
            }
            all.retain(|stored| next_change(stored).is_none_or(|time| now < time));
            put_approvals(transaction, key, &all)
        }
        EntryKind::Remembered => {
            let mut all: Vec<StoredAnswer> = transaction.list(key)?;
            all.retain(|stored| stored.answer.holds(now));
            put_remembered(transaction, key, &all)
        }
        EntryKind::Held => Held::expire(transaction, key),
        EntryKind::State(_) | EntryKind::Labels | EntryKind::Other => {
            transaction.put::<()>(key, None, Expiry::Never)
        }
    }
}
