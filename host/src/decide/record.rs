//! Turns a decision into its record, whose JSON is part of the stored format.

use std::borrow::Cow;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;
use serde_json::value::RawValue;

use super::{Decision, Step};
use crate::audit::{Context, Header, Kind, Subject, Truncated, Truncator};
use crate::event::json::Data;
use crate::event::{Event, Payload, Phase};
use crate::mask::{EventSecrets, Masker, column};
use crate::state;
use crate::store::{EntryKind, Row, StoreError, Transaction};
use crate::verdict::{Cause, Verdict};
use crate::view::View;

/// How far the policies got with an event, which says how much of it the record may hold.
pub(super) enum Progress {
    /// They all judged it. Only the final payload is recorded, so that what a policy took out of
    /// it stays out of the log.
    Judged(Arc<View>),
    /// The event itself is at fault, so no policy saw it. Its own payload is recorded.
    Invalid,
    /// The host gave up, before or while they judged it. The payload may hold what a policy would
    /// have taken out, so none is recorded.
    Abandoned,
}

impl Progress {
    fn payload<'a>(&'a self, event: &'a Event) -> Option<&'a Payload> {
        match self {
            Self::Judged(view) => Some(&view.payload),
            Self::Invalid => event.payload.as_deref().ok(),
            Self::Abandoned => None,
        }
    }

    /// The facts, if anything needed them.
    fn facts(&self) -> Option<&Data> {
        match self {
            Self::Judged(view) => view.known_facts().and_then(|_| view.facts_as_data().ok()),
            Self::Invalid | Self::Abandoned => None,
        }
    }
}

/// The fields of a record of the kind `decision`, after its header.
#[derive(Serialize)]
struct Body<'a> {
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    phase: Option<Phase>,
    #[serde(skip_serializing_if = "Option::is_none")]
    call_id: Option<Cow<'a, str>>,
    result: Verdict,
    cause: Cause,
    #[serde(skip_serializing_if = "Option::is_none")]
    policy: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    approval: Option<&'a str>,
    context: Context<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    data: Option<Truncated<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    request_data: Option<Truncated<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    facts: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    labels: Option<Truncated<'a>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    state: BTreeMap<&'a str, Truncated<'a>>,
    policies: &'a [Step],
    revision: &'a str,
    // These two must come last: serialising the fields above is what sets them.
    masked: &'a Cell<bool>,
    cut: &'a Cell<bool>,
}

/// Adds a decision's record to what the transaction commits.
pub(super) fn stage(
    transaction: &Transaction,
    event: &Event,
    masker: &Masker,
    progress: &Progress,
    decision: &Decision,
) -> Result<(), StoreError> {
    // The record says whether anything was masked in its own values.
    masker.has_masked().set(false);
    let truncator = Truncator::new(transaction, masker);
    let payload = progress.payload(event);
    let request_data = payload.and_then(|payload| payload.request_data.as_ref());
    let facts = progress.facts().map(|facts| truncator.facts(facts));
    let facts = facts
        .transpose()
        .map_err(|error| transaction.unavailable(&error))?;
    let read = StateRead::of(transaction);

    let of_call = |value| truncator.value(value, EventSecrets::Ignore);
    let of_store = |value| truncator.value(value, EventSecrets::Mask);
    let state = read.by_policy.iter();
    let body = Body {
        phase: event.phase(),
        call_id: event.record_id().map(column),
        result: decision.result(),
        cause: decision.cause(),
        policy: decision.policy(),
        rule: decision.rule(),
        reason: decision.reason(),
        approval: decision.approval_id(),
        context: Context::new(&event.turn, &truncator),
        data: payload.map(|payload| truncator.payload(payload)),
        request_data: request_data.map(|call| of_call(call.node())),
        facts,
        labels: read.labels.as_ref().map(|labels| of_store(labels.into())),
        state: state
            .map(|(name, own)| (&**name, of_store(own.into())))
            .collect(),
        policies: decision.steps(),
        revision: decision.revision(),
        masked: masker.has_masked(),
        cut: truncator.has_cut(),
    };
    let header = Header {
        kind: Kind::Decision,
        id: decision.id,
        subject: Subject::of(event),
    };
    transaction.record(Row {
        result: Some(decision.result()),
        cause: Some(decision.cause()),
        ..header.row(transaction, body)?
    });
    Ok(())
}

/// The labels and the state that a decision read, as they were before it.
#[derive(Default)]
struct StateRead {
    labels: Option<Data>,
    by_policy: Vec<(String, Data)>,
}

impl StateRead {
    fn of(transaction: &Transaction) -> Self {
        // A damaged entry is left out. Reading it has denied the step, and the reason names it.
        let parse =
            |json: Option<Arc<str>>| state::Stored::parse(&json?)?.values_at(transaction.now);
        let mut read = Self::default();
        for (key, json) in transaction.reads() {
            match key.kind() {
                EntryKind::Labels => read.labels = parse(json),
                EntryKind::State(policy) => {
                    if let Some(state) = parse(json) {
                        read.by_policy.push((policy.to_owned(), state));
                    }
                }
                _ => {}
            }
        }
        read
    }
}
