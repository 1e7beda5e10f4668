//! The fields that every record starts with, and the row that holds a record in the store.

use serde::Serialize;
use smol_str::SmolStr;

use crate::event::{Event, Tool};
use crate::id::RecordId;
use crate::mask::{column, personal};
use crate::store::{Row, StoreError, Transaction};
use crate::time::Time;

/// What a record is about.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Decision,
    Answer,
    Call,
    Reset,
    Access,
}

/// The session and the tool that a record can be found by.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub(crate) session: &'a str,
    pub(crate) tool: Option<&'a Tool>,
}

impl<'a> Subject<'a> {
    pub(crate) fn of(event: &'a Event) -> Self {
        Self {
            session: event.turn.session(),
            tool: event.tool(),
        }
    }
}

/// Says which record this is.
pub(crate) struct Header<'a> {
    pub(crate) kind: Kind,
    pub(crate) id: RecordId,
    pub(crate) subject: Subject<'a>,
}

/// A whole record, in the shape of its JSON.
#[derive(Serialize)]
struct Json<'a, Body> {
    kind: Kind,
    id: &'a str,
    time: Time,
    session: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool: Option<&'a MaskedTool>,
    #[serde(skip_serializing_if = "str::is_empty")]
    namespace: &'a str,
    #[serde(flatten)]
    body: Body,
}

/// A tool's names, masked and shortened as the store's columns are.
#[derive(Default, Serialize)]
struct MaskedTool {
    name: SmolStr,
    server: SmolStr,
}

impl<'a> Header<'a> {
    /// The header of a record that gets a new id.
    pub(super) fn new(
        transaction: &Transaction,
        kind: Kind,
        subject: Subject<'a>,
    ) -> Result<Self, StoreError> {
        let id = RecordId::random().map_err(|error| transaction.unavailable(&error))?;
        Ok(Self { kind, id, subject })
    }

    /// The row for a record with this header, followed by the fields of `body`.
    pub(crate) fn row(
        &self,
        transaction: &Transaction,
        body: impl Serialize,
    ) -> Result<Row, StoreError> {
        let tenant = &transaction.tenant;
        let session = SmolStr::new(column(self.subject.session));
        let tool = self.subject.tool.map(|tool| MaskedTool {
            name: SmolStr::new(column(tool.name())),
            server: SmolStr::new(column(tool.server())),
        });
        let record = Json {
            kind: self.kind,
            id: self.id.as_str(),
            time: transaction.now,
            session: &session,
            tool: tool.as_ref(),
            namespace: &tenant.namespace,
            body,
        };
        let json =
            serde_json::to_string(&record).map_err(|error| transaction.unavailable(&error))?;

        // The columns of a record that has no tool are empty.
        let tool = tool.unwrap_or_default();
        Ok(Row {
            id: self.id,
            time: transaction.now,
            namespace: tenant.namespace.clone(),
            session,
            server: tool.server,
            tool: tool.name,
            result: None,
            cause: None,
            json: personal::mask_record(json, &tenant.personal),
        })
    }
}
