//! Makes records. Their JSON is part of the stored format.

use std::borrow::Cow;
use std::time::Instant;

use serde_json::Value;
use smol_str::SmolStr;

use super::RecordId;
use super::kept::Keeper;
use super::mask::{Masker, distinct, masked};
use super::object::Object;
use crate::event::View;
use crate::event::json::Stored;
use crate::store::{EntryKind, Row, Tenant, Transaction};
use crate::{Decision, Event, Step, Tool, Turn, Verdict};

const MAX_NAME_BYTES: usize = 512;
/// Of `context`, and of its `agents`.
const MAX_KEYS: usize = 64;

/// A name as records hold it.
pub(super) fn column(name: &str) -> Cow<'_, str> {
    Masker::plain().message(name, MAX_NAME_BYTES)
}

/// Writes what every record starts with, and then its body.
fn row(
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
    let json = super::personal::mask_record(record.finish(), personal);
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

/// How far the policies got with an event.
#[derive(Clone, Copy)]
pub(crate) enum Judged<'a> {
    Whole(&'a View),
    /// It was given up. Its payload may hold what a policy took out, or would have, and so is not recorded.
    InPart,
    /// It was refused as it stands, before any policy saw it.
    NotAtAll,
}

/// Only the final payload is recorded, so that what a policy took out of it stays out of the log.
pub(crate) fn decision(
    transaction: &Transaction,
    event: &Event,
    judged: Judged,
    decision: &Decision,
) -> Row {
    let keeper = Keeper::new(transaction, Masker::new(event));
    let (view, payload) = match judged {
        Judged::Whole(view) => (Some(view), Some(&view.payload)),
        Judged::InPart => (None, None),
        Judged::NotAtAll => (None, event.payload.as_ref().ok()),
    };
    let approval = decision
        .approval()
        .map(|approval| approval.id())
        .or(decision.outcome.answered.as_deref());
    let row = row(
        transaction,
        ("decision", decision.id),
        (event.turn.session(), event.tool()),
        |record, session| {
            record.optional("type", event.phase().map(|phase| phase.as_str()));
            record.optional("call_id", event.record_id().map(column).as_deref());
            record
                .text("result", decision.result().as_str())
                .text("cause", decision.cause().as_str());
            record
                .optional("policy", decision.policy())
                .optional("rule", decision.rule());
            record
                .optional("reason", decision.reason())
                .optional("approval", approval);
            record.object("context", |object| {
                context(object, &keeper, &event.turn, session)
            });
            if let Some(payload) = payload {
                record.value(
                    "data",
                    &keeper.keep(&payload.data, payload.request_data.is_some()),
                );
                payload
                    .request_data
                    .iter()
                    .for_each(|call| _ = record.value("request_data", &keeper.keep(call, false)));
            }
            if let Some(facts) = view.and_then(View::known_facts) {
                record.value("facts", &keeper.keep(&keeper.masker.facts(facts), false));
            }
            state(record, &keeper, transaction);
            record
                .objects("policies", decision.steps(), step)
                .text("revision", decision.revision());
            // These come last: writing the fields above sets them.
            record
                .value("masked", &keeper.masker.touched)
                .value("cut", &keeper.cut);
        },
    );
    Row {
        result: Some(decision.result()),
        cause: Some(decision.cause()),
        ..row
    }
}

fn step(object: &mut Object, step: &Step) {
    object
        .text("policy", step.policy())
        .text("pass", step.pass());
    object.text("result", step.result().map_or("ABSTAIN", Verdict::as_str));
    object
        .optional("rule", step.rule())
        .optional("reason", step.reason());
    object.optional("fault", step.fault().map(|cause| cause.as_str()));
    if step.has_replaced() {
        object.value("replaced", &true);
    }
    object
        .value("fuel", &step.fuel())
        .value("fuel_budget", &step.fuel_budget());
    object.value("micros", &(step.time().as_micros() as u64));
}

/// The labels and the state that the policies read.
fn state(record: &mut Object, keeper: &Keeper, transaction: &Transaction) {
    let reads = transaction.reads();
    let parsed = |json: &Option<std::sync::Arc<str>>| {
        Some(serde_json::from_str::<Stored>(json.as_ref()?).ok()?.0)
    };
    if let Some(labels) = reads
        .iter()
        .find(|(key, _)| key.kind() == EntryKind::Labels)
        .and_then(|(_, json)| parsed(json))
    {
        record.value("labels", &keeper.keep(&labels, true));
    }
    let states: Vec<_> = reads
        .iter()
        .filter_map(|(key, json)| match key.kind() {
            EntryKind::State(policy) => Some((policy, parsed(json)?)),
            _ => None,
        })
        .collect();
    if !states.is_empty() {
        record.object("state", |all| {
            states
                .iter()
                .for_each(|(policy, state)| _ = all.entry(policy, &keeper.keep(state, true)))
        });
    }
}

fn context(object: &mut Object, keeper: &Keeper, turn: &Turn, session: &str) {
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
            &keeper.keep_under(key, value),
        );
    }
    if turn.given().nth(MAX_KEYS).is_some() || turn.agents().len() > MAX_KEYS {
        keeper.cut.set(true);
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
    let keeper = Keeper::new(transaction, Masker::new(event));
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
                context(object, &keeper, &event.turn, session)
            });
        },
    )
}
