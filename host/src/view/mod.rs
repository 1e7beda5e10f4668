//! The event as a policy sees it: one JSON document, whose costly parts are made only when read.
//!
//! A [`View`] is what all the policies share. A [`PolicyView`] adds one policy's own state.

mod pointer;
mod policy_view;

use std::sync::{Arc, OnceLock};

use crate::catalogue::Catalogue;
use crate::event::{Event, Payload, Turn};
use crate::facts::{Facts, Wrappers};
use crate::fault::Fault;
use crate::store::Transaction;
pub(crate) use policy_view::{PolicyView, Spelling};

/// What all the policies that judge one payload share.
pub(crate) struct View {
    pub(crate) turn: Turn,
    pub(crate) call_id: Option<Arc<str>>,
    pub(crate) payload: Arc<Payload>,
    pub(crate) catalogue: Arc<Catalogue>,
    wrappers: Arc<Wrappers>,
    /// State and labels are read through it, and it has the decision's time and deadline.
    pub(crate) transaction: Arc<Transaction>,
    /// Whether the step has gone ahead already, and is judged again only for its updates.
    pub(crate) is_confirmed: bool,
    facts: OnceLock<Result<Facts, Fault>>,
}

impl View {
    pub(crate) fn new(
        event: &Event,
        payload: Arc<Payload>,
        catalogue: &Arc<Catalogue>,
        wrappers: &Arc<Wrappers>,
        transaction: &Arc<Transaction>,
    ) -> Self {
        Self {
            turn: event.turn.clone(),
            call_id: event.call_id.clone(),
            payload,
            catalogue: Arc::clone(catalogue),
            wrappers: Arc::clone(wrappers),
            transaction: Arc::clone(transaction),
            is_confirmed: false,
            facts: OnceLock::new(),
        }
    }

    /// The same event with another payload, whose facts have yet to be found.
    pub(crate) fn with_payload(&self, payload: Arc<Payload>) -> Self {
        Self {
            turn: self.turn.clone(),
            call_id: self.call_id.clone(),
            payload,
            catalogue: Arc::clone(&self.catalogue),
            wrappers: Arc::clone(&self.wrappers),
            transaction: Arc::clone(&self.transaction),
            is_confirmed: self.is_confirmed,
            facts: OnceLock::new(),
        }
    }

    /// The payload's facts. They are found on the first call, and a failure is kept too.
    pub(crate) fn facts(&self) -> Result<&Facts, Fault> {
        let facts = self.facts.get_or_init(|| {
            Facts::of(
                &self.payload,
                &self.turn,
                &self.catalogue,
                &self.wrappers,
                self.transaction.deadline().in_real_time(),
            )
        });
        facts.as_ref().map_err(Fault::clone)
    }

    /// The facts, if something has needed them.
    pub(crate) fn known_facts(&self) -> Option<&Facts> {
        self.facts.get()?.as_ref().ok()
    }
}
