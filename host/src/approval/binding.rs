//! The keyed digests that tie an answer to what was asked. They are part of the stored format.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::catalogue;
use crate::event::Phase;
use crate::event::json::{Data, Node};
use crate::facts::Facts;
use crate::store::digest;
use crate::view::View;

/// Three digests of one call, each of which covers more of it than the one before.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Binding {
    /// The actor's name, the phase and the tool. An answer for a whole tool goes by this.
    pub(super) subject: String,
    /// Also the payload, the working directory and the facts. An answer for the arguments goes by
    /// this.
    pub(super) arguments: String,
    /// Also the session, the whole actor and the call id. An answer for one call goes by this.
    pub(super) call: String,
}

impl Binding {
    /// A retry may be worded differently, so the model's prose about the call is left out.
    pub(super) fn of(view: &View, facts: &Facts) -> Self {
        let call = catalogue::without_prose(&view.payload);
        Self::of_call(view, facts, call.as_ref().or(view.payload.call()))
    }

    /// The binding with that prose left in, as earlier releases stored it, if the call has any.
    pub(super) fn with_prose(view: &View, facts: &Facts) -> Option<Self> {
        catalogue::without_prose(&view.payload)?;
        Some(Self::of_call(view, facts, view.payload.call()))
    }

    /// The binding that version 1 gave this call, if it differs: if the call has long numbers.
    ///
    /// Other calls can have had that binding too, so only a no that was stored under it still
    /// holds.
    pub(super) fn of_version_1(view: &View, facts: &Facts) -> Option<Self> {
        let numbers = view.payload.exact_numbers.as_ref()?;
        Some(Self::new(view, facts, view.payload.call(), &numbers.digits))
    }

    fn of_call(view: &View, facts: &Facts, call: Option<&Data>) -> Self {
        let numbers = view.payload.exact_numbers.as_ref();
        let numbers_digest = numbers.map(|numbers| &numbers.digest);
        Self::new(view, facts, call, numbers_digest.as_slice())
    }

    /// `call` stands for the payload's own, and `numbers` for the digits that parsing rounded away.
    fn new(view: &View, facts: &Facts, call: Option<&Data>, numbers: &[impl Serialize]) -> Self {
        let View { payload, turn, .. } = view;
        let transaction = &view.transaction;

        let subject = digest(
            transaction,
            [&json!([turn.actor(), payload.phase, payload.tool])],
        );

        let around = json!([
            subject,
            turn.text("cwd"),
            without_empty_lists(facts),
            numbers
        ]);
        let call = call.map_or(Node::NULL, Data::node);
        let (first, second) = match payload.phase {
            Phase::ToolCall => (call, Node::NULL),
            _ => (payload.data.node(), call),
        };
        let arguments = digest(transaction, [(&around).into(), first, second]);

        let actor = turn.object("actor").filter(|actor| !actor.is_empty());
        let call_id = view.call_id.as_deref();
        let call = digest(
            transaction,
            [&json!([arguments, turn.session(), actor, call_id])],
        );

        Self {
            subject,
            arguments,
            call,
        }
    }
}

/// The stored format leaves out the kinds of fact that a call has none of.
fn without_empty_lists(facts: &Facts) -> Value {
    let mut facts = facts.identity();
    if let Value::Object(lists) = &mut facts {
        lists.retain(|_, list| list.get(0).is_some());
    }
    facts
}
