//! The time limit of one call into a guest.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use crate::deadline::Deadline;
use crate::fault::Fault;
use crate::verdict::Cause;

/// Holds a call to the policy's own `timeout`, and to the deadline of the whole decision.
///
/// While a guest runs, its store is borrowed. So the caller keeps a clone of the timer that is in
/// the store, and the two share the excluded time.
#[derive(Clone)]
pub(super) struct Timer {
    start: Instant,
    timeout: Duration,
    /// See [`set_excluded_time`](Self::set_excluded_time).
    excluded_nanos: Arc<AtomicU64>,
    deadline: Deadline,
}

impl Timer {
    pub(super) fn new(timeout: Duration, deadline: &Deadline) -> Self {
        Self {
            start: deadline.now(),
            timeout,
            excluded_nanos: Arc::default(),
            deadline: deadline.clone(),
        }
    }

    /// Starts again for another call. Nothing carries over from the last one.
    pub(super) fn restart(&mut self, now: Instant, timeout: Duration, deadline: &Deadline) {
        self.start = now;
        self.timeout = timeout;
        self.deadline = deadline.clone();
        self.set_excluded_time(Duration::ZERO);
    }

    /// Fails if either limit has passed.
    pub(super) fn check(&self) -> Result<(), Fault> {
        let now = self.deadline.now();
        let excluded = Duration::from_nanos(self.excluded_nanos.load(Ordering::Relaxed));
        let guest_time = (now - self.start).saturating_sub(excluded);
        if guest_time > self.timeout {
            let message = format!("it ran past its `timeout` of {:.0?}", self.timeout);
            return Err(Fault::new(Cause::Timeout, message));
        }
        self.deadline.check(now)
    }

    /// Sets how much of this call's time does not count against the policy's `timeout`: what the
    /// host has spent on state and facts, and what it has granted for reading the facts.
    pub(super) fn set_excluded_time(&self, time: Duration) {
        let nanos = time.as_nanos() as u64;
        self.excluded_nanos.store(nanos, Ordering::Relaxed);
    }
}
