//! Reads and writes the store's entries for approvals and remembered answers.
//!
//! Each entry is a list: the approvals of one call, or the answers about one tool.

use super::RuleId;
use super::binding::Binding;
use super::stored::{StoredAnswer, StoredApproval};
use crate::store::{Expiry, Key, StoreError, Transaction};

pub(super) fn read_approvals(
    transaction: &Transaction,
    key: &Key,
) -> Result<Vec<StoredApproval>, StoreError> {
    let copy_number = transaction.backend.enter().copy_number();
    let mut all: Vec<StoredApproval> = transaction.list(key)?;
    for stored in &mut all {
        stored.forget_inherited_yes(copy_number);
        RuleId::fill_in(&mut stored.rules, &stored.approval.asks, transaction);
    }
    Ok(all)
}

pub(super) fn put_approvals(
    transaction: &Transaction,
    key: &Key,
    all: &[StoredApproval],
) -> Result<(), StoreError> {
    let expiry = Expiry::earliest(all.iter().filter_map(StoredApproval::next_change));
    transaction.put_list(key, all, expiry)
}

pub(super) fn read_remembered(
    transaction: &Transaction,
    key: &Key,
) -> Result<Vec<StoredAnswer>, StoreError> {
    let mut all: Vec<StoredAnswer> = transaction.list(key)?;
    for stored in &mut all {
        RuleId::fill_in(&mut stored.rules, &stored.answer.asks, transaction);
    }
    Ok(all)
}

pub(super) fn put_remembered(
    transaction: &Transaction,
    key: &Key,
    all: &[StoredAnswer],
) -> Result<(), StoreError> {
    let expiry = Expiry::earliest(all.iter().filter_map(|stored| stored.answer.expires_at));
    transaction.put_list(key, all, expiry)
}

/// Adds an answer to those about one tool.
///
/// For the rules that it answers, it takes the place of any earlier answer of the same scope.
pub(super) fn add_remembered(
    transaction: &Transaction,
    key: &Key,
    new: StoredAnswer,
) -> Result<(), StoreError> {
    let mut all = read_remembered(transaction, key)?;
    for earlier in &mut all {
        earlier.give_way_to(&new);
    }
    all.retain(|earlier| earlier.answer.holds(transaction.now) && !earlier.answer.asks.is_empty());
    all.push(new);
    put_remembered(transaction, key, &all)
}

/// The answers about a call's tool: its session's, and those that were widened to its actor.
///
/// A call that has no session has none.
pub(super) fn remembered_about(
    transaction: &Transaction,
    binding: &Binding,
    session: &str,
    actor: &str,
) -> Result<Vec<StoredAnswer>, StoreError> {
    if session.is_empty() {
        return Ok(Vec::new());
    }
    let of_owner = |owner| read_remembered(transaction, &Key::remembered(owner, &binding.subject));
    let mut remembered = of_owner(Key::session_owner(session))?;
    if !actor.is_empty() {
        remembered.extend(of_owner(Key::actor_owner(actor))?);
    }
    Ok(remembered)
}
