//! Turns a decision into its record, whose JSON is part of the stored format.

use super::{Decision, Step};
use crate::audit::{Object, Truncator, context, row};
use crate::event::Event;
use crate::event::json::Stored;
use crate::mask::{Masker, column};
use crate::store::{EntryKind, Row, Transaction};
use crate::verdict::Verdict;
use crate::view::View;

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
    let truncator = Truncator::new(transaction, Masker::new(event));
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
                context(object, &truncator, &event.turn, session)
            });
            if let Some(payload) = payload {
                record.value(
                    "data",
                    &truncator.keep(&payload.data, payload.request_data.is_some()),
                );
                payload.request_data.iter().for_each(|call| {
                    _ = record.value("request_data", &truncator.keep(call, false))
                });
            }
            if let Some(facts) = view.and_then(View::known_facts) {
                record.value(
                    "facts",
                    &truncator.keep(&truncator.masker.facts(facts), false),
                );
            }
            state(record, &truncator, transaction);
            record
                .objects("policies", decision.steps(), step)
                .text("revision", decision.revision());
            // These come last: writing the fields above sets them.
            record
                .value("masked", &truncator.masker.touched)
                .value("cut", &truncator.cut);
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
fn state(record: &mut Object, truncator: &Truncator, transaction: &Transaction) {
    let reads = transaction.reads();
    let parsed = |json: &Option<std::sync::Arc<str>>| {
        Some(serde_json::from_str::<Stored>(json.as_ref()?).ok()?.0)
    };
    if let Some(labels) = reads
        .iter()
        .find(|(key, _)| key.kind() == EntryKind::Labels)
        .and_then(|(_, json)| parsed(json))
    {
        record.value("labels", &truncator.keep(&labels, true));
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
                .for_each(|(policy, state)| _ = all.entry(policy, &truncator.keep(state, true)))
        });
    }
}
