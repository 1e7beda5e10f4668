//! How large a policy's state and a session's labels may grow.

use serde_json::{Map, Value};

use super::{Action, Update};
use crate::event::json;
use crate::fault::{Fault, shorten};

const KIB: usize = 1024;

/// Room beyond a quota that only a flag may use, and only when updates are salvaged. So filling
/// the state cannot keep out a flag that would stop later calls.
const FLAG_RESERVE_BYTES: usize = 8 * KIB;

/// An update that sets or increments is a flag if its key and value take no more than this.
const MAX_FLAG_BYTES: usize = 128;

/// How many levels down a value is when a policy reads it, as in `event.session_state.key`.
const DEPTH_IN_EVENT: usize = 2;

/// What is left for a value of an event's 64 levels. [`json::measure`] enforces it.
const MAX_LEVELS: usize = 64 - DEPTH_IN_EVENT;

/// How much of a key a message quotes.
const MAX_QUOTED_KEY_BYTES: usize = 64;

pub(super) struct Quota {
    bytes: usize,
    /// What is limited, in the words of a message about a policy.
    subject: &'static str,
    /// What that message tells its reader to do.
    remedy: &'static str,
}

impl Quota {
    pub(super) const STATE: Self = Self {
        bytes: 256 * KIB,
        subject: "its state",
        remedy: "have the policy delete what it no longer needs, \
                 or if it is a session's state, start a new session",
    };

    pub(super) const LABELS: Self = Self {
        bytes: 16 * KIB,
        subject: "the session's labels",
        remedy: "set fewer labels, or start a new session",
    };

    /// Makes all of the updates. Fails if one cannot be made, or if the result is too large.
    pub(super) fn apply_all(
        &self,
        map: &mut Map<String, Value>,
        updates: &[Update],
    ) -> Result<(), Fault> {
        for update in updates {
            if let Err(why) = update.apply(map) {
                let key = shorten(update.key.clone(), MAX_QUOTED_KEY_BYTES);
                let message = format!("it cannot update `{key}`: {why}");
                return Err(Fault::policy_error(message));
            }
        }
        // A map that nothing changed may be past its quota already, because of a flag.
        if !updates.is_empty() && !is_within(map, self.bytes) {
            return Err(self.exceeded());
        }
        Ok(())
    }

    /// Makes one update, or leaves the map as it was if the update fails or does not fit.
    pub(super) fn apply_if_it_fits(&self, map: &mut Map<String, Value>, update: &Update) {
        let room = match update.action {
            Action::Delete => usize::MAX,
            Action::Set | Action::Increment if is_small(update) => self.bytes + FLAG_RESERVE_BYTES,
            _ => self.bytes,
        };
        let before = map.get(&update.key).cloned();
        if update.apply(map).is_ok() && is_within(map, room) {
            return;
        }
        map.remove(&update.key);
        if let Some(value) = before {
            map.insert(update.key.clone(), value);
        }
    }

    fn exceeded(&self) -> Fault {
        let kib = self.bytes / KIB;
        Fault::policy_error(format!(
            "{} would pass the quota of {kib} KiB and {MAX_LEVELS} levels; {}",
            self.subject, self.remedy
        ))
    }
}

fn is_small(update: &Update) -> bool {
    size(&update.key, &update.value).is_some_and(|size| size <= MAX_FLAG_BYTES)
}

fn is_within(map: &Map<String, Value>, bytes: usize) -> bool {
    let total: Option<usize> = map.iter().map(|(key, value)| size(key, value)).sum();
    total.is_some_and(|total| total <= bytes)
}

/// About how many bytes a key and its value take. `None` if no event could hold the value.
fn size(key: &str, value: &Value) -> Option<usize> {
    let value_size = json::measure(value, DEPTH_IN_EVENT).ok()?;
    Some(key.len() + value_size)
}
