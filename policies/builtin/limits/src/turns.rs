//! A count for each of the latest turns.

use callward_policy::{Error, Event, Value, Verdict, json};

use crate::limit::is_request_from_person;

/// Background work can outlive its turn, so this many turns are counted at once.
const TURNS_KEPT: usize = 64;

/// The id of every turn in a runtime that does not name its turns.
const UNNAMED_TURN: &str = "";

/// Each turn's id and its count, the latest first.
pub(crate) struct TurnCounts(Vec<(String, u64)>);

impl TurnCounts {
    /// Reads them from the policy's state. There are none before the first is counted.
    pub(crate) fn load(event: &Event, key: &str) -> Result<Self, Error> {
        Ok(Self(event.state(key)?.unwrap_or_default()))
    }

    /// Adds one to the count of the event's turn, and returns what that was before.
    pub(crate) fn count(&mut self, event: &Event) -> u64 {
        let id = &event.turn().id;
        let before = self.remove(id).unwrap_or(0);
        self.0.insert(0, (id.clone(), before + 1));
        self.0.truncate(TURNS_KEPT);
        before
    }

    /// The value to keep in the policy's state.
    pub(crate) fn to_json(&self) -> Value {
        json!(self.0)
    }

    fn remove(&mut self, turn: &str) -> Option<u64> {
        let index = self.0.iter().position(|(id, _)| id == turn)?;
        let (_, count) = self.0.remove(index);
        Some(count)
    }
}

/// Abstains on a request. Where turns have no names, a request from a person starts a new one.
pub(crate) fn start_turn(request: &Event, key: &str) -> Result<Verdict, Error> {
    let mut counts = TurnCounts::load(request, key)?;
    if is_request_from_person(request) && counts.remove(UNNAMED_TURN).is_some() {
        return Ok(Verdict::abstain().set(key, counts.to_json()));
    }
    Ok(Verdict::abstain())
}
