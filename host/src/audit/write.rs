//! Makes records. Their JSON is part of the stored format.

use std::cell::Cell;
use std::collections::BTreeMap;

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Value, json};

use super::mask::{Masked, Masker, masked};
use crate::approval::digest;
use crate::event::{View, json};
use crate::store::{Row, Transaction, random_id};
use crate::time::Time;
use crate::{Cause, Decision, Event, Phase, Step, Tool, Turn, Verdict};

/// A larger value is kept as its digest and an excerpt.
const MAX_VALUE_BYTES: usize = 8 << 10;
const EXCERPT_BYTES: usize = 2 << 10;
const MAX_NAME_BYTES: usize = 512;

/// What every record starts with.
#[derive(serde::Serialize)]
struct Head {
    kind: &'static str,
    id: String,
    time: Time,
    session: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool: Option<Tool>,
}

impl Head {
    fn new(transaction: &Transaction, kind: &'static str, id: String, (session, tool): (&str, Option<&Tool>)) -> Self {
        let tool = tool.map(|tool| Tool::identify(&column(tool.name()), &column(tool.server())));
        Self { kind, id, time: transaction.now, session: column(session), tool }
    }

    fn row(self, body: impl Serialize, outcome: Option<(Verdict, Cause)>) -> Row {
        #[derive(serde::Serialize)]
        struct Whole<'a, Body> {
            #[serde(flatten)]
            head: &'a Head,
            #[serde(flatten)]
            body: Body,
        }
        let json = serde_json::to_string(&Whole { head: &self, body }).unwrap_or_else(|_| json!(self).to_string());
        let (server, tool) =
            self.tool.map(|tool| (tool.server().to_owned(), tool.name().to_owned())).unwrap_or_default();
        let (result, cause) = outcome.unzip();
        Row { id: self.id, time: self.time, session: self.session, server, tool, result, cause, json }
    }
}

/// A name as records hold it.
pub(super) fn column(name: &str) -> String {
    Masker::plain().message(name, MAX_NAME_BYTES)
}

#[derive(serde::Serialize)]
struct DecisionBody<'a> {
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    phase: Option<Phase>,
    #[serde(skip_serializing_if = "Option::is_none")]
    call_id: Option<String>,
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
    data: Option<Kept<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    request_data: Option<Kept<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    facts: Option<Kept<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    labels: Option<Kept<'a>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    state: BTreeMap<&'a str, Kept<'a>>,
    policies: &'a [Step],
    revision: &'a str,
    // These come last: serialising the fields above sets them.
    masked: &'a Cell<bool>,
    cut: &'a Cell<bool>,
}

/// Only the final payload is recorded, so that what a policy took out of it stays out of the log.
pub(crate) fn decision(transaction: &Transaction, event: &Event, view: Option<&View>, decision: &Decision) -> Row {
    let keeper = Keeper { transaction, masker: Masker::new(event), cut: Cell::new(false) };
    let was_replaced = decision.steps().iter().any(Step::has_replaced);
    let payload = view.map(|view| &view.payload).or(event.payload.as_ref().ok().filter(|_| !was_replaced));
    let facts = view.and_then(|view| view.facts.get()).map(|facts| keeper.masker.facts(facts));
    let reads =
        transaction.reads().into_iter().filter(|(key, _)| key.name == "labels" || key.name.starts_with("state/"));
    let reads: Vec<(_, Value)> =
        reads.filter_map(|(key, json)| Some((key.name, serde_json::from_str(&json?).ok()?))).collect();

    let body = DecisionBody {
        phase: event.phase(),
        call_id: event.record_id().map(column),
        result: decision.result(),
        cause: decision.cause(),
        policy: decision.policy(),
        rule: decision.rule(),
        reason: decision.reason(),
        approval: decision.approval().map(|approval| approval.id()).or(decision.outcome.answered.as_deref()),
        context: Context(&keeper, &event.turn),
        data: payload.map(|payload| keeper.keep(&payload.data, payload.request_data.is_some())),
        request_data: payload.and_then(|payload| payload.request_data.as_ref()).map(|call| keeper.keep(call, false)),
        facts: facts.as_ref().map(|facts| keeper.keep(facts, false)),
        labels: reads.iter().find(|(name, _)| name == "labels").map(|(_, labels)| keeper.keep(labels, true)),
        state: reads
            .iter()
            .filter_map(|(name, state)| Some((name.strip_prefix("state/")?, keeper.keep(state, true))))
            .collect(),
        policies: decision.steps(),
        revision: decision.revision(),
        masked: &keeper.masker.touched,
        cut: &keeper.cut,
    };
    let head = Head::new(transaction, "decision", decision.id().to_owned(), (event.turn.session(), event.tool()));
    head.row(body, Some((decision.result(), decision.cause())))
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
    let mut body = details.as_object().cloned().unwrap_or_default();
    body.extend(
        [("action", json!(action)), ("approval", json!(approval)), ("by", json!(by.map(column)))]
            .map(|(key, value)| (key.to_owned(), value)),
    );
    body.retain(|_, value| !value.is_null());
    Head::new(transaction, "answer", random_id::<8>(), subject).row(body, None)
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
    let keeper = Keeper { transaction, masker: Masker::new(event), cut: Cell::new(false) };
    let body = json!({
        "call_id": event.record_id().map(column), "outcome": outcome, "ran": ran, "reason": reason.map(masked),
        "decisions": decisions, "context": Context(&keeper, &event.turn),
    });
    Head::new(transaction, "call", random_id::<8>(), (event.turn.session(), event.tool())).row(body, None)
}

/// A value as a record would keep it.
pub(crate) fn excerpt(transaction: &Transaction, value: &Value) -> Value {
    json!(Keeper { transaction, masker: Masker::plain(), cut: Cell::new(false) }.keep(value, false))
}

struct Keeper<'a> {
    transaction: &'a Transaction,
    masker: Masker<'a>,
    cut: Cell<bool>,
}

impl<'a> Keeper<'a> {
    fn keep(&'a self, value: &'a Value, with_known: bool) -> Kept<'a> {
        Kept(self, self.masker.value(value, with_known))
    }
}

/// A masked value, or `{"$cut": {digest, bytes, excerpt}}` for a large one.
struct Kept<'a>(&'a Keeper<'a>, Masked<'a, 'a>);

impl Serialize for Kept<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(keeper, mut value) = *self;
        let bytes = json::measure(value.value, 0).unwrap_or(usize::MAX);
        if bytes <= MAX_VALUE_BYTES {
            return value.serialize(serializer);
        }
        keeper.cut.set(true);
        value.limit = EXCERPT_BYTES;
        let mut start = std::io::Cursor::new(vec![0; EXCERPT_BYTES].into_boxed_slice());
        // This fails when the buffer is full, which is the cut.
        drop(serde_json::to_writer(&mut start, &value));
        let excerpt = String::from_utf8_lossy(start.get_ref());
        let digest = digest(keeper.transaction, &[value.value]);
        json!({"$cut": {"digest": digest, "bytes": bytes, "excerpt": excerpt.trim_end_matches(['\0', '\u{fffd}'])}})
            .serialize(serializer)
    }
}

struct Context<'a>(&'a Keeper<'a>, &'a Turn);

impl Serialize for Context<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        const MAX_KEYS: usize = 64;
        let Self(keeper, turn) = *self;
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("session", &column(turn.session()))?;
        map.serialize_entry("turn", &column(turn.id()))?;
        map.serialize_entry(
            "agents",
            &turn.agents().iter().take(MAX_KEYS).map(|agent| column(agent)).collect::<Vec<_>>(),
        )?;
        map.serialize_entry("interactive", &turn.is_interactive())?;
        map.serialize_entry("background", &turn.is_background())?;
        for (key, value) in turn.given().take(MAX_KEYS) {
            map.serialize_entry(&column(key), &Kept(keeper, keeper.masker.value(value, false).under(key)))?;
        }
        if turn.given().nth(MAX_KEYS).is_some() || turn.agents().len() > MAX_KEYS {
            keeper.cut.set(true);
        }
        map.end()
    }
}
