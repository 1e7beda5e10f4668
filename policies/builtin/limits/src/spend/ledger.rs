//! Turns the running totals that sessions report into one sum.

use serde::{Deserialize, Serialize};

/// The most sessions that are remembered. One that is forgotten and then reports again is counted
/// from zero, which errs towards refusing.
const MAX_SESSIONS: usize = 8000;

/// How many sessions are carried into a new day. There is always room for this many.
const SESSIONS_CARRIED: usize = 1000;

/// A short name, a total of up to 13 characters, and their punctuation.
const BYTES_PER_SESSION: usize = 32;

/// A short name is this many hexadecimal digits, of four bits each.
const SHORT_NAME_BYTES: usize = 13;
const SHORT_NAME_BITS: usize = SHORT_NAME_BYTES * 4;

/// Amounts are rounded to a billionth of a dollar, so that sums of cents meet their thresholds.
const UNITS_PER_DOLLAR: f64 = 1e9;

/// What has been spent, as it is kept in the policy's state.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Ledger {
    /// The date that is being counted. It is empty if the limit is for a session.
    day: String,
    pub(super) spent: f64,
    /// The highest threshold that a person has approved.
    pub(super) approved: f64,
    /// Each session's [short name](short_name) and its last total, the latest session first.
    sessions: Vec<(String, f64)>,
}

impl Ledger {
    /// Starts from zero if this date is a later one. The latest sessions keep their totals, so
    /// that what they spent before today is not counted again.
    pub(super) fn advance_to(&mut self, today: String) {
        if today > self.day {
            self.day = today;
            self.spent = 0.0;
            self.approved = 0.0;
            self.sessions.truncate(SESSIONS_CARRIED);
        }
    }

    /// Adds what this session has spent since it last reported its total.
    pub(super) fn record(&mut self, session: &str, total: f64, spare_bytes: usize) {
        let total = rounded(total);
        let short = short_name(session);
        // Version 1 of this policy kept whole names.
        let is_this_session = |name: &str| name == short || name == session;
        let index = self
            .sessions
            .iter()
            .position(|(name, _)| is_this_session(name));
        let before = match index.and_then(|index| self.sessions.get(index)) {
            Some((_, last_total)) => *last_total,
            None => 0.0,
        };
        if total <= rounded(before) {
            return;
        }
        self.spent = rounded(self.spent + total - before);
        if let Some(index) = index {
            self.sessions.remove(index);
        }
        self.sessions.insert(0, (short, total));
        self.forget_oldest(spare_bytes);
    }

    /// Forgets the sessions that do not fit in the state.
    fn forget_oldest(&mut self, spare_bytes: usize) {
        let capacity = (spare_bytes / BYTES_PER_SESSION).clamp(SESSIONS_CARRIED, MAX_SESSIONS);
        let mut bytes = 0;
        self.sessions.retain(|(name, _)| {
            bytes += BYTES_PER_SESSION + name.len().saturating_sub(SHORT_NAME_BYTES);
            bytes <= capacity * BYTES_PER_SESSION
        });
    }
}

fn rounded(dollars: f64) -> f64 {
    (dollars * UNITS_PER_DOLLAR).round() / UNITS_PER_DOLLAR
}

/// Part of the name's FNV-1a hash, which unlike the standard library's is the same in every build.
fn short_name(session: &str) -> String {
    const OFFSET_BASIS: u64 = 0xcbf2_9ce4_8422_2325;
    const PRIME: u64 = 0x0100_0000_01b3;
    const MASK: u64 = (1 << SHORT_NAME_BITS) - 1;

    let mut hash = OFFSET_BASIS;
    for byte in session.bytes() {
        hash = (hash ^ u64::from(byte)).wrapping_mul(PRIME);
    }
    let folded = (hash ^ (hash >> SHORT_NAME_BITS)) & MASK;
    format!("{folded:0SHORT_NAME_BYTES$x}")
}
