//! What is worked out once for a decision, however many times it has to be drafted.

use std::sync::Arc;
use std::time::Duration;

use super::Evaluation;
use crate::deadline::Deadline;
use crate::event::Payload;
use crate::fault::Fault;
use crate::folder::Policy;

/// What a decision gets for the store and for starting instances, beyond its policies' own time.
const SPARE_TIME: Duration = Duration::from_secs(5);

pub(super) struct Plan<'a> {
    /// The event's payload, with its arguments under their canonical names and types.
    pub(super) payload: Arc<Payload>,
    /// The policies that apply to it, in name order.
    pub(super) policies: Vec<&'a Policy>,
    pub(super) deadline: Deadline,
}

impl<'a> Plan<'a> {
    /// Fails if the event is malformed or too large, or if its arguments are ambiguous.
    pub(super) fn new(evaluation: &Evaluation<'a>) -> Result<Self, Fault> {
        let settings = &evaluation.folder.settings;
        let given = evaluation.event.payload.clone()?;
        let payload = settings.catalogue.canonical(given)?;
        let policies = evaluation.folder.matching(&payload);
        let timeout = settings
            .timeout
            .unwrap_or_else(|| default_timeout(&policies, payload.size));
        let deadline = Deadline::new(
            evaluation.start,
            timeout,
            evaluation.store.clock.clone(),
            evaluation.cancellation.clone(),
        );
        Ok(Self {
            payload,
            policies,
            deadline,
        })
    }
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
