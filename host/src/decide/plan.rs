//! What is worked out once for a decision, however many times it has to be drafted.

use std::iter;
use std::sync::Arc;
use std::time::Duration;

use super::Evaluation;
use crate::deadline::Deadline;
use crate::event::Payload;
use crate::fault::Fault;
use crate::folder::{Folder, Policy};

/// What a decision gets for the store and for starting instances, beyond its policies' own time.
const SPARE_TIME: Duration = Duration::from_secs(5);

pub(super) struct Plan<'a> {
    /// The event's payload, with its arguments under their canonical names and types.
    pub(super) payload: Arc<Payload>,
    pub(super) first: Selection<'a>,
    pub(super) later: Vec<Selection<'a>>,
    pub(super) deadline: Deadline,
}

/// A folder, and those of its policies that apply to the event, in name order.
pub(super) struct Selection<'a> {
    pub(super) folder: &'a Folder,
    pub(super) policies: Vec<&'a Policy>,
}

impl<'a> Plan<'a> {
    /// Fails if the event is malformed or too large, or if its arguments are ambiguous.
    pub(super) fn new(evaluation: &Evaluation<'a>) -> Result<Self, Fault> {
        let snapshot = evaluation.snapshot;
        let given = evaluation.event.payload.clone()?;
        snapshot.check_expected(&given)?;
        let payload = snapshot.first.settings.catalogue.canonical(given)?;
        let select = |folder: &'a Folder| Selection {
            folder,
            policies: folder.matching(&payload),
        };
        let first = select(&snapshot.first);
        let later: Vec<_> = snapshot.folders().skip(1).map(select).collect();
        let deadline = Deadline::new(
            evaluation.start,
            timeout(iter::once(&first).chain(&later), payload.size),
            evaluation.store.clock.clone(),
            evaluation.cancellation.clone(),
        );
        Ok(Self {
            payload,
            first,
            later,
            deadline,
        })
    }

    pub(super) fn selections(&self) -> impl DoubleEndedIterator<Item = &Selection<'a>> {
        iter::once(&self.first).chain(&self.later)
    }
}

/// The shortest time limit that a folder sets. If none sets one, it is the time that they all need.
fn timeout<'a>(
    selections: impl Iterator<Item = &'a Selection<'a>> + Clone,
    event_bytes: usize,
) -> Duration {
    let limits = selections
        .clone()
        .filter_map(|each| each.folder.settings.timeout);
    limits.min().unwrap_or_else(|| {
        let needs = selections.map(|each| default_timeout(&each.policies, event_bytes));
        needs.fold(Duration::ZERO, Duration::saturating_add)
    })
}

/// Enough time for the slowest policy to judge twice, as it does after a replacement.
fn default_timeout(policies: &[&Policy], event_bytes: usize) -> Duration {
    let slowest = policies
        .iter()
        .filter(|policy| !policy.is_monitor)
        .map(|policy| policy.sandbox.budget(event_bytes).timeout)
        .max()
        .unwrap_or(Duration::ZERO);
    slowest.saturating_mul(2).saturating_add(SPARE_TIME)
}
