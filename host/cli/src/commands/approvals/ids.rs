//! Finds the approval or remembered answer that the start of an id stands for.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use callward::{Approval, ApprovalError, Remembered, Store};

/// A shorter start could too easily be that of a question which came a moment ago.
const MIN_PREFIX_DIGITS: usize = 4;

/// The whole id that starts with `prefix`, if just one does.
pub(super) fn complete(store: &Store, prefix: &str) -> Result<String> {
    if store.approval(prefix)?.is_some() {
        return Ok(prefix.to_owned());
    }
    let approvals = store.approvals()?;
    let remembered = store.remembered()?;
    let ids = approvals.iter().map(Approval::id);
    let ids = ids.chain(remembered.iter().map(Remembered::id));
    let matching: BTreeSet<_> = ids.filter(|id| id.starts_with(prefix)).collect();

    let first = *matching.first().ok_or(ApprovalError::NotFound)?;
    ensure!(
        prefix.len() >= MIN_PREFIX_DIGITS,
        "Give at least {MIN_PREFIX_DIGITS} digits of the id."
    );
    ensure!(
        matching.len() == 1,
        "More than one id starts with {prefix}: {}. Give more of it.",
        Vec::from_iter(matching).join(", ")
    );
    Ok(first.to_owned())
}
