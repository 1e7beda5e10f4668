//! A turn, as the `context` of a record.

use std::borrow::Cow;

use serde::{Serialize, Serializer};

use super::{Truncated, Truncator};
use crate::event::Turn;
use crate::mask::{column, distinct_key};

/// A record keeps no more than this many of a turn's agents, and as many of its other keys.
const MAX_ENTRIES: usize = 64;

#[derive(Serialize)]
pub(crate) struct Context<'a> {
    session: Cow<'a, str>,
    turn: Cow<'a, str>,
    agents: Vec<Cow<'a, str>>,
    interactive: bool,
    background: bool,
    /// All else that the runtime gave, such as `cwd` and `actor`.
    #[serde(flatten, serialize_with = "as_map")]
    given: Vec<(Cow<'a, str>, Truncated<'a>)>,
}

impl<'a> Context<'a> {
    pub(crate) fn new(turn: &'a Turn, truncator: &'a Truncator<'a>) -> Self {
        if turn.agents().len() > MAX_ENTRIES || turn.given().nth(MAX_ENTRIES).is_some() {
            truncator.note_cut();
        }
        let agents = turn.agents().iter().take(MAX_ENTRIES);
        let mut given = Vec::new();
        for (index, (key, value)) in turn.given().take(MAX_ENTRIES).enumerate() {
            let masked_key = distinct_key(column(key), index);
            given.push((masked_key, truncator.value_of_key(key, value)));
        }
        Self {
            session: column(turn.session()),
            turn: column(turn.id()),
            agents: agents.map(|agent| column(agent)).collect(),
            interactive: turn.is_interactive(),
            background: turn.is_background(),
            given,
        }
    }
}

fn as_map<S: Serializer>(
    entries: &[(Cow<'_, str>, Truncated<'_>)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(entries.iter().map(|(key, value)| (key, value)))
}
