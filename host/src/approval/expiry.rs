//! When approvals and remembered answers leave the store.

use std::time::Duration;

use super::ApprovalStatus;
use super::held::Held;
use super::pending::Filed;
use super::remembered::Kept;
use crate::store::{EntryKind, Expiry, Key, StoreError, Transaction};
use crate::time::Time;

/// How long an expired approval still denies its call once. Only a stub of it is kept meanwhile.
const STUB_LIFETIME: Duration = Duration::from_secs(24 * 3600);

/// When the approval loses its payload or, if it has lost that, when it goes.
fn next_change(filed: &Filed) -> Option<Time> {
    match filed.approval.status {
        ApprovalStatus::Pending | ApprovalStatus::Approved => Some(filed.approval.expires_at),
        ApprovalStatus::Expired => Some(filed.approval.expires_at.after(STUB_LIFETIME)),
        ApprovalStatus::Rejected => None,
    }
}

pub(super) fn put_approvals(
    transaction: &Transaction,
    key: &Key,
    all: &[Filed],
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
    all: &[Kept],
) -> Result<(), StoreError> {
    transaction.put_list(
        key,
        all,
        Expiry::earliest(all.iter().filter_map(|kept| kept.answer.expires_at)),
    )
}

/// Takes what has expired out of an entry that is due.
pub(crate) fn expire(transaction: &Transaction, key: &Key) -> Result<(), StoreError> {
    let now = transaction.now;
    match key.kind() {
        EntryKind::Approvals => {
            let mut all: Vec<Filed> = transaction.list(key)?;
            for filed in all
                .iter_mut()
                .filter(|filed| filed.approval.has_expired(now))
            {
                filed.approval.reduce_to_stub();
            }
            all.retain(|filed| next_change(filed).is_none_or(|time| now < time));
            put_approvals(transaction, key, &all)
        }
        EntryKind::Remembered => {
            let mut all: Vec<Kept> = transaction.list(key)?;
            all.retain(|kept| kept.answer.holds(now));
            put_remembered(transaction, key, &all)
        }
        EntryKind::Held => Held::expire(transaction, key),
        EntryKind::State(_) | EntryKind::Labels | EntryKind::Other => {
            transaction.put::<()>(key, None, Expiry::Never)
        }
    }
}
