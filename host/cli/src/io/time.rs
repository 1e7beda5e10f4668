//! Times and spans of time, as people write and read them.

use std::time::{Duration, SystemTime};

use super::terminal;

pub(crate) const MINUTE: u64 = 60;
pub(crate) const HOUR: u64 = 60 * MINUTE;
pub(crate) const DAY: u64 = 24 * HOUR;

/// Reads a time, a day, which stands for its start in UTC, or an age.
pub(crate) fn parse(text: &str) -> Result<SystemTime, &'static str> {
    if let Ok(time) = humantime::parse_rfc3339_weak(text) {
        return Ok(time);
    }
    if let Ok(midnight) = humantime::parse_rfc3339_weak(&format!("{text}T00:00:00Z")) {
        return Ok(midnight);
    }
    if let Ok(age) = humantime::parse_duration(text) {
        let time = SystemTime::now().checked_sub(age);
        return Ok(time.unwrap_or(SystemTime::UNIX_EPOCH));
    }
    Err(
        "write a time in UTC such as 2026-01-31T09:00:00Z, a day such as 2026-01-31, \
         or an age such as 2h",
    )
}

/// A span in its largest unit, rounded down: `40 s`, `12 min`, `3 h`, `2 days`.
pub(crate) fn span(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ ..MINUTE => format!("{seconds} s"),
        seconds @ ..HOUR => format!("{} min", seconds / MINUTE),
        seconds @ ..DAY => format!("{} h", seconds / HOUR),
        seconds => terminal::count((seconds / DAY) as usize, "day", "days"),
    }
}

/// How long ago a time was. One that another machine's clock puts ahead counts as now.
pub(crate) fn since(time: SystemTime) -> Duration {
    time.elapsed().unwrap_or(Duration::ZERO)
}

/// How long it is until a time, or zero if that has passed.
pub(crate) fn until(time: SystemTime) -> Duration {
    let left = time.duration_since(SystemTime::now());
    left.unwrap_or(Duration::ZERO)
}
