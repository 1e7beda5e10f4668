//! The record of what a person, or a runtime on their behalf, did about an ASK.

use serde::{Serialize, Serializer};

use super::{Header, Kind, Subject};
use crate::mask::column;
use crate::store::{StoreError, Transaction};

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Action {
    Approve,
    Reject,
    /// A remembered answer was made to hold in all of its actor's sessions.
    Widen,
    Revoke,
    /// A runtime that asks by itself said that the call went ahead.
    Confirm,
}

/// A record of the kind `answer`.
#[derive(Serialize)]
pub(crate) struct AnswerRecord<'a, Details> {
    #[serde(skip)]
    pub(crate) subject: Subject<'a>,
    pub(crate) action: Action,
    /// The id of the approval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) approval: Option<&'a str>,
    /// Who acted. It is masked as it is written.
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "as_column")]
    pub(crate) by: Option<&'a str>,
    /// The further fields of this action, already masked, or `()` if it has none.
    #[serde(flatten)]
    pub(crate) details: Details,
}

impl<Details: Serialize> AnswerRecord<'_, Details> {
    /// Adds the record to what the transaction commits.
    pub(crate) fn stage(&self, transaction: &Transaction) -> Result<(), StoreError> {
        let header = Header::new(transaction, Kind::Answer, self.subject)?;
        transaction.record(header.row(transaction, self)?);
        Ok(())
    }
}

pub(super) fn as_column<S: Serializer>(
    name: &Option<&str>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    name.map(column).serialize(serializer)
}
