//! The entries of the owners that share one lock.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::OVERHEAD_BYTES;
use crate::store::format::SESSION;
use crate::store::{Expiry, Key};
use crate::time::Time;

#[derive(Default)]
pub(super) struct Shard {
    /// An owner is here only while it has an entry.
    owners: HashMap<String, OwnerData>,
    /// The entries that expire, the soonest first.
    expiring: BTreeSet<(Time, Key)>,
}

#[derive(Default)]
struct OwnerData {
    /// By name.
    entries: HashMap<String, Entry>,
    last_used: Time,
}

struct Entry {
    json: Arc<str>,
    expiry: Expiry,
}

/// How many bytes an entry counts for against the store's capacity.
pub(super) fn entry_size(key: &Key, json: &str) -> usize {
    key.owner.len() + key.name.len() + json.len() + OVERHEAD_BYTES
}

impl Shard {
    pub(super) fn get(&self, key: &Key) -> Option<&Arc<str>> {
        let entry = self.owners.get(&key.owner)?.entries.get(&key.name)?;
        Some(&entry.json)
    }

    /// Adds or replaces an entry, and marks its owner as used at `now`.
    pub(super) fn insert(&mut self, key: Key, json: Arc<str>, expiry: Expiry, now: Time) {
        let data = self.owners.entry(key.owner.clone()).or_default();
        data.last_used = data.last_used.max(now);
        let entry = Entry { json, expiry };
        if let Some(replaced) = data.entries.insert(key.name.clone(), entry) {
            self.unschedule(&key, &replaced);
        }
        if let Some(time) = expiry.time() {
            self.expiring.insert((time, key));
        }
    }

    pub(super) fn remove(&mut self, key: &Key) {
        let Some(data) = self.owners.get_mut(&key.owner) else {
            return;
        };
        let removed = data.entries.remove(&key.name);
        if data.entries.is_empty() {
            self.owners.remove(&key.owner);
        }
        if let Some(removed) = removed {
            self.unschedule(key, &removed);
        }
    }

    /// Removes all of an owner's entries, and returns how many bytes they counted for.
    pub(super) fn remove_owner(&mut self, owner: &str) -> usize {
        let Some(data) = self.owners.remove(owner) else {
            return 0;
        };
        let mut freed = 0;
        for (name, entry) in data.entries {
            let owner = owner.to_owned();
            let key = Key { owner, name };
            freed += entry_size(&key, &entry.json);
            self.unschedule(&key, &entry);
        }
        freed
    }

    pub(super) fn mark_used(&mut self, owner: &str, now: Time) {
        if let Some(data) = self.owners.get_mut(owner) {
            data.last_used = data.last_used.max(now);
        }
    }

    /// The entries whose name starts with `prefix`.
    pub(super) fn scan(&self, prefix: &str) -> Vec<(Key, Arc<str>)> {
        let mut found = Vec::new();
        for (owner, data) in &self.owners {
            for (name, entry) in &data.entries {
                if name.starts_with(prefix) {
                    let key = Key {
                        owner: owner.clone(),
                        name: name.clone(),
                    };
                    found.push((key, Arc::clone(&entry.json)));
                }
            }
        }
        found
    }

    /// The entries that are due at or before `now`, the soonest first.
    pub(super) fn due(&self, now: Time) -> impl Iterator<Item = &Key> {
        self.expiring
            .iter()
            .take_while(move |(time, _)| *time <= now)
            .map(|(_, key)| key)
    }

    /// The owners that are sessions, and were last used at or before this time.
    pub(super) fn idle_sessions(&self, before: Time) -> Vec<String> {
        self.owners
            .iter()
            .filter(|(owner, data)| owner.starts_with(SESSION) && data.last_used <= before)
            .map(|(owner, _)| owner.clone())
            .collect()
    }

    /// Forgets when an entry that has been replaced or removed was due.
    fn unschedule(&mut self, key: &Key, entry: &Entry) {
        if let Some(time) = entry.expiry.time() {
            self.expiring.remove(&(time, key.clone()));
        }
    }
}
