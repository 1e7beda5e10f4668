//! When work must stop: at a point in time, or when its caller stops waiting.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::{Duration, Instant};

use crate::fault::Fault;
use crate::time::{self, Clock};
use crate::verdict::Cause;

/// The time by which a decision, or an operation on the store, must end.
///
/// A decision has one deadline, which its transaction holds. Clones are handles to that same
/// deadline, so the policies, the facts and the store all see it when it is extended.
#[derive(Clone)]
pub(crate) struct Deadline(Arc<Shared>);

struct Shared {
    /// The clock that policies are timed by. `None` is the system's.
    clock: Option<Arc<dyn Clock>>,
    /// The deadline on `clock`, before any extension.
    on_clock: Instant,
    /// The same moment on the system's clock, which is what the store and threads wait by.
    in_real_time: Instant,
    extension_nanos: AtomicU64,
    cancellation: Option<Cancellation>,
}

/// Lets an async caller say that it no longer waits for a decision. Clones share one flag.
#[derive(Clone, Default)]
pub(crate) struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    pub(crate) fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl Deadline {
    /// A deadline `timeout` after `start`, which is a time on `clock`.
    pub(crate) fn new(
        start: Instant,
        timeout: Duration,
        clock: Option<Arc<dyn Clock>>,
        cancellation: Option<Cancellation>,
    ) -> Self {
        let on_clock = time::saturating_add(start, timeout);
        let in_real_time = match &clock {
            Some(clock) => {
                let remaining = on_clock.saturating_duration_since(clock.monotonic());
                time::saturating_add(Instant::now(), remaining)
            }
            None => on_clock,
        };
        Self(Arc::new(Shared {
            clock,
            on_clock,
            in_real_time,
            extension_nanos: AtomicU64::new(0),
            cancellation,
        }))
    }

    /// A deadline `timeout` from now, on the system's clock.
    pub(crate) fn after(timeout: Duration) -> Self {
        Self::new(Instant::now(), timeout, None, None)
    }

    /// A deadline that never passes.
    pub(crate) fn none() -> Self {
        Self::after(Duration::MAX)
    }

    /// A separate deadline on the same clock, which only the caller's cancellation ends.
    pub(crate) fn without_time_limit(&self) -> Self {
        Self::new(
            self.now(),
            Duration::MAX,
            self.0.clock.clone(),
            self.0.cancellation.clone(),
        )
    }

    /// Moves the deadline later, by time that must not count against it.
    pub(crate) fn extend(&self, by: Duration) {
        let nanos = u64::try_from(by.as_nanos()).unwrap_or(u64::MAX);
        let before = self.0.extension_nanos.load(Ordering::Relaxed);
        // Only the deciding thread extends, so nothing can come between the load and the store.
        let total = before.saturating_add(nanos);
        self.0.extension_nanos.store(total, Ordering::Relaxed);
    }

    /// The time on the deadline's clock.
    pub(crate) fn now(&self) -> Instant {
        time::monotonic(self.0.clock.as_deref())
    }

    /// The deadline on the system's clock, for waiting on something outside the sandbox.
    pub(crate) fn in_real_time(&self) -> Instant {
        time::saturating_add(self.0.in_real_time, self.extension())
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        let cancellation = self.0.cancellation.as_ref();
        cancellation.is_some_and(Cancellation::is_cancelled)
    }

    /// Fails if the caller has stopped waiting, or if `now` is past the deadline.
    pub(crate) fn check(&self, now: Instant) -> Result<(), Fault> {
        if self.is_cancelled() {
            let message = "the caller stopped waiting for the decision";
            return Err(Fault::of_host(Cause::Timeout, message));
        }
        if now > time::saturating_add(self.0.on_clock, self.extension()) {
            let message = "the whole decision ran out of time; see `timeout` in callward.toml";
            return Err(Fault::of_host(Cause::Timeout, message));
        }
        Ok(())
    }

    fn extension(&self) -> Duration {
        Duration::from_nanos(self.0.extension_nanos.load(Ordering::Relaxed))
    }
}
