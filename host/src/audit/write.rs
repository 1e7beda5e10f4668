//! Makes records. Their JSON is part of the stored format.

use std::time::Instant;

use serde_json::Value;
use smol_str::SmolStr;

use super::kept::Truncator;
use super::object::Object;
use crate::event::{Event, Tool, Turn};
use crate::id::RecordId;
use crate::mask::{Masker, column, distinct, masked, personal};
use crate::store::{Row, Tenant, Transaction};

/// Of `context`, and of its `agents`.
const MAX_KEYS: usize = 64;

/// Writes what every record starts with, and then its body.
pub(crate) fn row(
    transaction: &Transaction,
    (kind, id): (&str, RecordId),
    (session, tool): (&str, Option<&Tool>),
    body: impl FnOnce(&mut Object, &str),
) -> Row {
    let (time, mut record) = (transaction.now, Object::new());
    let names = [
        session,
        tool.map_or("", Tool::server),
        tool.map_or("", Tool::name),
    ];
    let [session, server, name] = names.map(|name| SmolStr::new(column(name)));
    record
        .text("kind", kind)
        .text("id", id.as_str())
        .value("time", &time)
        .text("session", &session);
    if tool.is_some() {
        record.object("tool", |tool| {
            _ = tool.text("name", &name).text("server", &server)
        });
    }
    let Tenant {
        namespace,
        personal,
    } = &transaction.tenant;
    record.optional(
        "namespace",
        Some(namespace.as_str()).filter(|name| !name.is_empty()),
    );
    body(&mut record, &session);
    let json = personal::mask_record(record.finish(), personal);
    Row {
        id,
        time,
        namespace: namespace.clone(),
        session,
        server,
        tool: name,
        result: None,
        cause: None,
        json,
    }
}

pub(crate) fn context(object: &mut Object, truncator: &Truncator, turn: &Turn, session: &str) {
    let agents: Vec<_> = turn
        .agents()
        .iter()
        .take(MAX_KEYS)
        .map(|agent| column(agent))
        .collect();
    object
        .text("session", session)
        .text("turn", &column(turn.id()))
        .value("agents", &agents);
    object
        .value("interactive", &turn.is_interactive())
        .value("background", &turn.is_background());
    for (place, (key, value)) in turn.given().take(MAX_KEYS).enumerate() {
        object.entry(
            &distinct(column(key), place),
            &truncator.keep_under(key, value),
        );
    }
    if turn.given().nth(MAX_KEYS).is_some() || turn.agents().len() > MAX_KEYS {
        truncator.cut.set(true);
    }
}

/// The record of what a person did. `subject` is the session and the tool.
pub(crate) fn answer(
    transaction: &Transaction,
    action: &str,
    approval: Option<&str>,
    by: Option<&str>,
    subject: (&str, Option<&Tool>),
    details: Value,
) -> Row {
    row(
        transaction,
        ("answer", RecordId::new(Instant::now())),
        subject,
        |record, _| {
            record
                .text("action", action)
                .optional("approval", approval)
                .optional("by", by.map(column).as_deref());
            let given = details
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(_, value)| !value.is_null());
            given.for_each(|(key, value)| _ = record.entry(key, value));
        },
    )
}

/// The record of how a guarded call ended. `ran` says whether the tool was started.
pub(crate) fn call(
    transaction: &Transaction,
    event: &Event,
    outcome: &str,
    ran: bool,
    reason: Option<&str>,
    decisions: &[String],
) -> Row {
    let truncator = Truncator::new(transaction, Masker::new(event));
    row(
        transaction,
        ("call", RecordId::new(Instant::now())),
        (event.turn.session(), event.tool()),
        |record, session| {
            record
                .value("call_id", &event.record_id().map(column))
                .text("outcome", outcome)
                .value("ran", &ran);
            record
                .value("reason", &reason.map(masked))
                .value("decisions", &decisions);
            record.object("context", |object| {
                context(object, &truncator, &event.turn, session)
            });
        },
    )
}
