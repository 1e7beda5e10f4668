//! What an operator does with the policies' state: see it, and clear it.

use std::time::SystemTime;

use serde::Serialize;
use serde_json::Value;

use crate::audit::ResetRecord;
use crate::mask::{EventSecrets, Masker};
use crate::state::{Layer, Scope, Stored};
use crate::store::{
    EntryKind, Expiry, Key, Store, StoreError, Tenant, Transaction, default_deadline, key_digest,
};
use crate::time::Time;

/// At most this many states are cleared in one step, so that no decision waits long for the store.
const STATES_PER_STEP: usize = 256;

/// One state of one policy, as [`Store::states`] lists it. It is for people, so secrets are masked.
///
/// Its JSON has `policy`, `scope` and `values`, and those of `session`, `actor`, `key`, `namespace`
/// and `expires_at` that apply.
#[derive(Clone, Debug, Serialize)]
pub struct PolicyState {
    policy: String,
    scope: Scope,
    #[serde(skip_serializing_if = "Option::is_none")]
    session: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    actor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    #[serde(skip_serializing_if = "String::is_empty")]
    namespace: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_at: Option<Time>,
    values: Option<Value>,
    #[serde(skip)]
    entry: Key,
    #[serde(skip)]
    tenant: Tenant,
}

impl PolicyState {
    /// `entry` is `None` if it is damaged.
    fn new(policy: &str, key: &Key, entry: Option<Stored>) -> Self {
        let is_whole = entry.is_some();
        let Stored { terms, values } = entry.unwrap_or_default();
        let values = Masker::without_event().value(&values, EventSecrets::Ignore);
        let scope = match (key.session(), key.actor()) {
            (Some(_), _) => Scope::Session,
            (None, Some(_)) => Scope::Actor,
            (None, None) => Scope::Global,
        };
        Self {
            policy: policy.to_owned(),
            scope,
            session: key.session().map(str::to_owned),
            actor: key.actor().map(str::to_owned),
            key: terms.key,
            namespace: key.namespace().to_owned(),
            expires_at: terms.expires_at,
            values: is_whole.then_some(values),
            entry: key.clone(),
            tenant: Tenant {
                namespace: key.namespace().into(),
                personal: terms.personal,
                ..Tenant::default()
            },
        }
    }

    /// Returns the name of its policy.
    pub fn policy(&self) -> &str {
        &self.policy
    }

    /// Returns its session, if it is a session's state.
    pub fn session(&self) -> Option<&str> {
        self.session.as_deref()
    }

    /// Returns its actor, if it is an actor's state.
    pub fn actor(&self) -> Option<&str> {
        self.actor.as_deref()
    }

    /// Returns the value of the policy's `state_key` that it is for.
    pub fn key(&self) -> Option<&str> {
        self.key.as_deref()
    }

    /// Returns the namespace of the policy's folder, which is empty by default.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// Returns when it is forgotten, unless it changes before then.
    pub fn expires_at(&self) -> Option<SystemTime> {
        self.expires_at.map(SystemTime::from)
    }

    /// Returns what the policy keeps in it, as an object. It is `None` if the entry is damaged.
    pub fn values(&self) -> Option<&Value> {
        self.values.as_ref()
    }

    fn clear(&self, transaction: &Transaction, by: Option<&str>) -> Result<(), StoreError> {
        transaction.put::<()>(&self.entry, None, Expiry::Never)?;
        let record = ResetRecord {
            session: self.session(),
            policy: &self.policy,
            scope: self.scope,
            actor: self.actor(),
            key: self.key(),
            by,
        };
        record.stage(transaction)
    }
}

impl Store {
    /// Returns the states that the policies keep, in order of policy, owner and key.
    ///
    /// `policy` and `key`, a value of its `state_key`, narrow the list.
    ///
    /// # Errors
    ///
    /// Fails if the store cannot be read.
    pub fn states(
        &self,
        policy: Option<&str>,
        key: Option<&str>,
    ) -> Result<Vec<PolicyState>, StoreError> {
        let transaction = Transaction::new(self, &Tenant::default());
        transaction.prepare()?;
        let digest = key.map(|key| key_digest(&transaction, key));
        let start_for = |policy: &str| Key::state_name(policy, digest.as_deref());
        let start = policy.map_or_else(|| Key::state_name("", None), start_for);

        let mut states = Vec::new();
        for (key, json) in self.backend.enter().scan(&start, default_deadline())? {
            let EntryKind::State(name) = key.kind() else {
                continue;
            };
            let entry = Stored::parse(&json);
            let is_wanted = policy.is_none_or(|policy| policy == name)
                && key.name.starts_with(&start_for(name));
            let has_expired = entry
                .as_ref()
                .is_some_and(|entry| entry.has_expired(transaction.now));
            if is_wanted && !has_expired && !Layer::is_labels_holder(name) {
                states.push(PolicyState::new(name, &key, entry));
            }
        }
        states.sort_by(|a, b| order(a).cmp(&order(b)));
        Ok(states)
    }

    /// Clears these states, and records each. `by` is for the record.
    ///
    /// # Errors
    ///
    /// Fails if the store cannot be written. Some may have been cleared by then.
    pub fn reset_states(&self, states: &[PolicyState], by: Option<&str>) -> Result<(), StoreError> {
        let of_one_tenant = states.chunk_by(|a, b| a.tenant == b.tenant);
        for step in of_one_tenant.flat_map(|states| states.chunks(STATES_PER_STEP)) {
            let Some(first) = step.first() else { continue };
            self.atomically(&first.tenant, |transaction| {
                step.iter()
                    .try_for_each(|state| state.clear(transaction, by))
            })?;
        }
        Ok(())
    }
}

fn order(state: &PolicyState) -> impl Ord {
    (
        &state.policy,
        &state.namespace,
        &state.entry.owner,
        &state.key,
    )
}
