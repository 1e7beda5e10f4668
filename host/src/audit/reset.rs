//! The record of an operator's clearing one state of a policy.

use serde::Serialize;

use super::answer::as_column;
use super::{Header, Kind, Subject};
use crate::state::Scope;
use crate::store::{StoreError, Transaction};

/// A record of the kind `reset`.
#[derive(Serialize)]
pub(crate) struct ResetRecord<'a> {
    #[serde(skip)]
    pub(crate) session: Option<&'a str>,
    pub(crate) policy: &'a str,
    pub(crate) scope: Scope,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "as_column")]
    pub(crate) actor: Option<&'a str>,
    /// It is masked already.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) key: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "as_column")]
    pub(crate) by: Option<&'a str>,
}

impl ResetRecord<'_> {
    /// Adds the record to what the transaction commits.
    pub(crate) fn stage(&self, transaction: &Transaction) -> Result<(), StoreError> {
        let subject = Subject {
            session: self.session.unwrap_or(""),
            tool: None,
        };
        let header = Header::new(transaction, Kind::Reset, subject)?;
        transaction.record(header.row(transaction, self)?);
        Ok(())
    }
}
