//! The updates and labels in one policy's verdict.

use std::collections::BTreeMap;
use std::time::Duration;

use callward_secrets::MASK;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::entry::{Entry, Terms};
use super::quota::Quota;
use super::{Action, Owner, Update, read};
use crate::event::Turn;
use crate::fault::Fault;
use crate::mask::column;
use crate::store::{Key, Transaction};
use crate::time::Time;

/// What one policy wants to change in its own state and in the session's labels.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Changes {
    #[serde(flatten)]
    pub(crate) owner: Owner,
    pub(crate) state_updates: Vec<Update>,
    pub(crate) set_labels: BTreeMap<String, String>,
    /// `None` unless the policy has a `state_ttl`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) lifetime: Option<Lifetime>,
    /// See [`Changes::salvaged`].
    #[serde(skip)]
    is_salvaged: bool,
}

/// When changes were made, and when the state that they leave is forgotten.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Lifetime {
    pub(super) from: Time,
    pub(super) until: Time,
}

/// An entry of the store, as it would be after the changes.
struct ChangedEntry {
    key: Key,
    entry: Entry,
}

impl Changes {
    pub(crate) fn new(
        owner: Owner,
        state_updates: Vec<Update>,
        set_labels: BTreeMap<String, String>,
    ) -> Self {
        Self {
            owner,
            state_updates,
            set_labels,
            lifetime: None,
            is_salvaged: false,
        }
    }

    /// The same changes, after which the state lasts for this long.
    pub(crate) fn lasting(mut self, ttl: Option<Duration>, now: Time) -> Self {
        self.lifetime = ttl.map(|ttl| Lifetime {
            from: now,
            until: now.after(ttl),
        });
        self
    }

    /// The same changes, of which each that fits is made and the others are dropped.
    ///
    /// This is for a step that has already had its effect. A flag that stops later calls must not
    /// be lost because a large value came with it.
    pub(crate) fn salvaged(mut self) -> Self {
        self.is_salvaged = true;
        self
    }

    /// Adds what the same policy wanted to change for another payload of the same step.
    ///
    /// What both want is done once. Where they disagree on a value, these changes prevail.
    pub(crate) fn absorb(&mut self, other: Self) {
        let mut updates = other.state_updates;
        updates.retain(|update| !self.state_updates.contains(update));
        updates.append(&mut self.state_updates);
        self.state_updates = updates;
        for (name, text) in other.set_labels {
            self.set_labels.entry(name).or_insert(text);
        }
    }

    /// Fails if the two set one key to different numbers. Either may be too low for what runs.
    pub(crate) fn check_agreement(&self, other: &Self) -> Result<(), Fault> {
        let is_total = |update: &&Update| update.action == Action::Set && update.value.is_number();
        for own in self.state_updates.iter().filter(is_total) {
            let mut others = other.state_updates.iter().filter(is_total);
            if others.any(|rival| rival.key == own.key && !self.state_updates.contains(rival)) {
                return Err(Fault::policy_error(format!(
                    "The policy `{}` sets one number in its state for this call, and another for \
                     what a later folder made of it. Have it count with `increment`.",
                    self.owner.policy
                )));
            }
        }
        Ok(())
    }

    /// Checks that the changes could be made, and stages nothing.
    pub(crate) fn check(&self, transaction: &Transaction, turn: &Turn) -> Result<(), Fault> {
        self.changed_entries(transaction, turn)?;
        Ok(())
    }

    /// Stages the changes in a transaction. If they cannot be made, none is staged.
    pub(crate) fn apply(&self, transaction: &Transaction, turn: &Turn) -> Result<(), Fault> {
        for ChangedEntry { key, entry } in self.changed_entries(transaction, turn)? {
            entry.put(transaction, &key)?;
        }
        Ok(())
    }

    /// It reads only the entries that change, so that the others cannot cause a conflict.
    fn changed_entries(
        &self,
        transaction: &Transaction,
        turn: &Turn,
    ) -> Result<Vec<ChangedEntry>, Fault> {
        let mut changed = Vec::new();
        if !self.state_updates.is_empty() {
            let key = self.owner.key(turn, transaction);
            let mut entry = Entry {
                terms: self.terms(transaction),
                values: read(transaction, &key)?,
            };
            self.update_state(&mut entry.values)?;
            changed.push(ChangedEntry { key, entry });
        }
        if !self.set_labels.is_empty() {
            let layer = self.owner.layer;
            let key = layer.labels_key(turn.session(), &transaction.tenant);
            let mut entry = Entry {
                terms: Terms::default(),
                values: read(transaction, &key)?,
            };
            self.update_labels(&mut entry.values)?;
            changed.push(ChangedEntry { key, entry });
        }
        Ok(changed)
    }

    fn terms(&self, transaction: &Transaction) -> Terms {
        // Changes that were held are made only now, so their time starts now.
        let ttl = self.lifetime.map(|each| each.until.since(each.from));
        let mut terms = Terms {
            expires_at: ttl.map(|ttl| transaction.now.after(ttl)),
            ..Terms::default()
        };
        if let Some(key) = &self.owner.state_key {
            let key = if self.owner.is_key_secret { MASK } else { key };
            terms.key = Some(column(key).into_owned());
            terms.personal.clone_from(&transaction.tenant.personal);
        }
        terms
    }

    /// After an error, `state` may be partly changed and must be discarded.
    pub(super) fn update_state(&self, state: &mut Map<String, Value>) -> Result<(), Fault> {
        self.update(state, &self.state_updates, &Quota::STATE)
    }

    /// After an error, `labels` may be partly changed and must be discarded.
    pub(super) fn update_labels(&self, labels: &mut Map<String, Value>) -> Result<(), Fault> {
        let to_update = |(name, text): (&String, &String)| Update {
            key: name.clone(),
            action: Action::Set,
            value: text.as_str().into(),
        };
        let updates: Vec<_> = self.set_labels.iter().map(to_update).collect();
        self.update(labels, &updates, &Quota::LABELS)
    }

    fn update(
        &self,
        map: &mut Map<String, Value>,
        updates: &[Update],
        quota: &Quota,
    ) -> Result<(), Fault> {
        if !self.is_salvaged {
            return quota.apply_all(map, updates);
        }
        for update in updates {
            quota.apply_if_it_fits(map, update);
        }
        Ok(())
    }
}
