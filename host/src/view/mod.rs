//! The event as a policy sees it: one JSON document, whose costly parts are made only when read.
//!
//! A [`View`] is what all the policies share. A [`PolicyView`] adds one policy's own state.

mod policy_view;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use serde_json::{Value, json};

use crate::catalogue::Catalogue;
use crate::event::json::{self, Data};
use crate::event::{Event, Payload, Turn};
use crate::facts::{Facts, Listing, Wrappers};
use crate::fault::Fault;
use crate::store::Transaction;
use crate::verdict::Cause;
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
    /// The same facts, in the form that every policy reads them.
    facts_as_data: OnceLock<Data>,
    /// What is below each folder that a policy has asked about.
    listings: Mutex<HashMap<String, Listing>>,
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
            facts_as_data: OnceLock::new(),
            listings: Mutex::default(),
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
            facts_as_data: OnceLock::new(),
            listings: Mutex::default(),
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

    /// The same facts as JSON.
    pub(crate) fn facts_as_data(&self) -> Result<&Data, Fault> {
        if let Some(data) = self.facts_as_data.get() {
            return Ok(data);
        }
        let data = serde_json::to_string(self.facts()?).and_then(|text| json::parse_stored(&text));
        let data = data.map_err(|error| Fault::of_host(Cause::Trap, error.to_string()))?;
        Ok(self.facts_as_data.get_or_init(|| data))
    }

    /// The paths below `folder` whose names match `glob`. It is `None` unless the call reaches all
    /// of that folder, so a policy cannot look anywhere else.
    fn named_below(&self, folder: &str, glob: &str) -> Result<Option<Value>, Fault> {
        let mut listings = self.listings.lock().unwrap_or_else(PoisonError::into_inner);
        if !listings.contains_key(folder) {
            let deadline = self.transaction.deadline().in_real_time();
            if let Some(listing) = self.facts()?.look_below(folder, deadline)? {
                listings.insert(folder.to_owned(), listing);
            }
        }
        let named = listings.get(folder).and_then(|listing| listing.named(glob));
        Ok(named.map(|named| json!(named)))
    }

    /// The facts, if something has needed them.
    pub(crate) fn known_facts(&self) -> Option<&Facts> {
        self.facts.get()?.as_ref().ok()
    }
}
