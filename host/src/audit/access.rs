//! The record of a change in who may use the console.

use serde::Serialize;

use super::answer::as_column;
use super::{Header, Kind, Subject};
use crate::store::{StoreError, Transaction};

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum AccessAction {
    Invite,
    SignIn,
    Revoke,
}

/// A record of the kind `access`.
#[derive(Serialize)]
pub(crate) struct AccessRecord<'a> {
    pub(crate) action: AccessAction,
    #[serde(serialize_with = "as_column")]
    pub(crate) name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) role: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "as_column")]
    pub(crate) by: Option<&'a str>,
}

impl AccessRecord<'_> {
    /// Adds the record to what the transaction commits.
    pub(crate) fn stage(&self, transaction: &Transaction) -> Result<(), StoreError> {
        let subject = Subject {
            session: "",
            tool: None,
        };
        let header = Header::new(transaction, Kind::Access, subject)?;
        transaction.record(header.row(transaction, self)?);
        Ok(())
    }
}
