//! The keyed digests that tie an answer to what was asked. They are part of the stored format.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::facts::Facts;
use crate::store::digest;
use crate::view::View;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Binding {
    /// Of the actor, the phase and the tool.
    pub(super) subject: String,
    /// Of that, and the payload, the working directory and the facts.
    pub(super) arguments: String,
    /// Of that, and the session, the whole actor and the call id.
    pub(super) call: String,
}

impl Binding {
    pub(super) fn of(view: &View, facts: &Facts) -> Self {
        Self::with_numbers(
            view,
            facts,
            view.payload
                .exact_numbers
                .as_ref()
                .map(|exact| &exact.digest)
                .as_slice(),
        )
    }

    /// What version 1 made of a call with long numbers. It can be that of other calls too, so only its noes hold.
    pub(super) fn of_version_1(view: &View, facts: &Facts) -> Option<Self> {
        Some(Self::with_numbers(
            view,
            facts,
            &view.payload.exact_numbers.as_ref()?.digits,
        ))
    }

    fn with_numbers(view: &View, facts: &Facts, numbers: &[impl Serialize]) -> Self {
        let (payload, turn) = (&view.payload, &view.turn);
        let digest = |parts: &[&Value]| digest(&view.transaction, parts);
        let subject = digest(&[&json!([turn.actor(), payload.phase, payload.tool])]);
        // Without the empty lists, so that a release which adds a kind of fact keeps other calls' approvals.
        let mut facts = json!(facts);
        facts
            .as_object_mut()
            .into_iter()
            .for_each(|lists| lists.retain(|_, list| list.get(0).is_some()));
        let around = json!([subject, turn.text("cwd"), facts, numbers]);
        let arguments = digest(&[
            &around,
            &payload.data,
            payload.request_data.as_ref().unwrap_or(&Value::Null),
        ]);
        let actor = turn.object("actor").filter(|actor| !actor.is_empty());
        let call = digest(&[&json!([
            arguments,
            turn.session(),
            actor,
            view.call_id.as_deref()
        ])]);
        Self {
            subject,
            arguments,
            call,
        }
    }
}
