//! Lets several hosts that judge one attempt at a call each use its one yes.
//!
//! The first host to use a yes takes it out of the approvals, as always. It leaves a copy that
//! counts only for that attempt, and once for each other host.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::stored::StoredApproval;
use crate::store::{Expiry, Key, StoreError, Transaction, digest};
use crate::time::Time;

/// How long the other hosts have. A runtime may run its hooks one after another.
const SPENT_LIFETIME: Duration = Duration::from_secs(180);

/// One attempt at a call, as one host sees it.
pub(crate) struct Attempt {
    /// The digest of its id.
    pub(super) id: String,
    /// The digest of the host's identity.
    host: String,
}

/// The yeses that an attempt has used. Its JSON is part of the stored format.
#[derive(Serialize, Deserialize)]
pub(super) struct Spent {
    attempt: String,
    /// The hosts that have allowed it.
    hosts: Vec<String>,
    pub(super) approvals: Vec<StoredApproval>,
    expires_at: Time,
}

impl Attempt {
    pub(crate) fn new(transaction: &Transaction, id: &str, host: &str) -> Self {
        Self {
            id: digest(transaction, [&json!(["attempt", id])]),
            host: digest(transaction, [&json!(["host", host])]),
        }
    }

    /// The yeses that other hosts have used for this attempt, and this one has not.
    pub(super) fn spent_by_others(
        &self,
        transaction: &Transaction,
        key: &Key,
    ) -> Result<Option<Spent>, StoreError> {
        let spent = transaction.get::<Spent>(key)?;
        Ok(spent.filter(|spent| {
            spent.attempt == self.id
                && !spent.hosts.contains(&self.host)
                && transaction.now < spent.expires_at
        }))
    }

    /// Notes that this host has used these yeses, and those that were `spent` already.
    pub(super) fn spend(
        &self,
        transaction: &Transaction,
        key: &Key,
        spent: Option<Spent>,
        yeses: Vec<StoredApproval>,
    ) -> Result<(), StoreError> {
        if spent.is_none() && yeses.is_empty() {
            return Ok(());
        }
        let mut spent = spent.unwrap_or_else(|| Spent {
            attempt: self.id.clone(),
            hosts: Vec::new(),
            approvals: Vec::new(),
            expires_at: transaction.now.after(SPENT_LIFETIME),
        });
        spent.hosts.push(self.host.clone());
        for mut yes in yeses {
            yes.approval.forget_payload();
            spent.approvals.push(yes);
        }
        transaction.put(key, Some(&spent), Expiry::At(spent.expires_at))
    }
}
