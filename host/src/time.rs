//! Calendar time, for records, expiry and `event.time`, and the clock that timeouts go by.

use std::fmt;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A year stands in for "no limit", since an `Instant` has no largest value.
const LONGEST_WAIT: Duration = Duration::from_secs(365 * 24 * 3600);

/// A source of the time, for tests and simulations.
///
/// Any closure that returns a [`SystemTime`] is a clock.
///
/// ```
/// use callward::Store;
/// use std::time::{Duration, UNIX_EPOCH};
///
/// let store = Store::memory().with_clock(|| UNIX_EPOCH + Duration::from_secs(1_800_000_000));
/// ```
pub trait Clock: Send + Sync + 'static {
    /// Returns the calendar time, which records, expiry and `event.time` go by.
    fn now(&self) -> SystemTime;

    /// Returns the time that the timeouts of policies and decisions go by.
    ///
    /// It must never go back. The default is the system's.
    fn monotonic(&self) -> Instant {
        Instant::now()
    }
}

impl<F: Fn() -> SystemTime + Send + Sync + 'static> Clock for F {
    fn now(&self) -> SystemTime {
        self()
    }
}

/// Milliseconds since 1970, within the years that RFC 3339 can write.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Time(i64);

impl Time {
    /// The last second of the year 9999.
    const LAST: i64 = 253_402_300_799_000;

    pub(crate) fn millis(self) -> i64 {
        self.0
    }

    pub(crate) fn after(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(millis(duration)).min(Self::LAST))
    }

    pub(crate) fn before(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(millis(duration)).max(0))
    }

    /// How long after `earlier` this is, or zero.
    pub(crate) fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(u64::try_from(self.0 - earlier.0).unwrap_or(0))
    }
}

fn millis(duration: Duration) -> i64 {
    i64::try_from(duration.as_millis()).unwrap_or(i64::MAX)
}

/// The time on a clock, or on the system's if there is none.
pub(crate) fn monotonic(clock: Option<&dyn Clock>) -> Instant {
    clock.map_or_else(Instant::now, Clock::monotonic)
}

/// `start + wait`, which cannot overflow however long the operator's timeout is.
pub(crate) fn saturating_add(start: Instant, wait: Duration) -> Instant {
    start + wait.min(LONGEST_WAIT)
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        // A time before 1970 counts as its start.
        let since_1970 = time.duration_since(UNIX_EPOCH).unwrap_or(Duration::ZERO);
        Self::default().after(since_1970)
    }
}

impl From<Time> for SystemTime {
    fn from(time: Time) -> Self {
        UNIX_EPOCH + time.since(Time::default())
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_rfc3339_millis((*self).into()).fmt(f)
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        humantime::parse_rfc3339(&text)
            .map(Self::from)
            .map_err(serde::de::Error::custom)
    }
}
