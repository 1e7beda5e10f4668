//! Takes what has expired out of the store's entries.

use super::entries::{put_approvals, put_remembered};
use super::held::Held;
use super::stored::{StoredAnswer, StoredApproval};
use crate::state;
use crate::store::{EntryKind, Expiry, Key, StoreError, Transaction};

/// Takes what has expired out of an entry that is due.
pub(crate) fn expire(transaction: &Transaction, key: &Key) -> Result<(), StoreError> {
    match key.kind() {
        EntryKind::Approvals => expire_approvals(transaction, key),
        EntryKind::Remembered => expire_remembered(transaction, key),
        EntryKind::Held => Held::expire(transaction, key),
        EntryKind::State(_) => state::expire(transaction, key),
        EntryKind::Labels | EntryKind::Spent | EntryKind::Other => {
            transaction.put::<()>(key, None, Expiry::Never)
        }
    }
}

/// An approval that has expired becomes a stub, and a stub that has had its time goes.
fn expire_approvals(transaction: &Transaction, key: &Key) -> Result<(), StoreError> {
    let now = transaction.now;
    let mut all: Vec<StoredApproval> = transaction.list(key)?;
    for stored in &mut all {
        if stored.approval.has_expired(now) {
            stored.approval.reduce_to_stub();
        }
    }
    all.retain(|stored| stored.next_change().is_none_or(|time| now < time));
    put_approvals(transaction, key, &all)
}

fn expire_remembered(transaction: &Transaction, key: &Key) -> Result<(), StoreError> {
    let mut all: Vec<StoredAnswer> = transaction.list(key)?;
    all.retain(|stored| stored.answer.holds(transaction.now));
    put_remembered(transaction, key, &all)
}
