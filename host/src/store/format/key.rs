//! The owners and names of entries.

use super::Tenant;

/// Starts the name of each owner that is a session.
pub(crate) const SESSION: &str = "session:";
pub(crate) const APPROVALS: &str = "approvals/";
pub(crate) const REMEMBERED: &str = "remembered/";
const HELD: &str = "held/";
const STATE: &str = "state/";
const LABELS: &str = "labels";
/// Stands between a name and its namespace. A policy's name is a path, and so never holds it.
const IN_NAMESPACE: &str = "//";

/// Names an entry. All of an owner's entries can be removed together.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Key {
    pub(crate) owner: String,
    pub(crate) name: String,
}

/// What an entry holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum EntryKind<'a> {
    /// The state of the policy with this name: an object.
    State(&'a str),
    /// A session's labels: an object.
    Labels,
    /// The approvals whose ids start alike: a list of `StoredApproval`.
    Approvals,
    /// The answers that are remembered about one actor and tool: a list of `Kept`.
    Remembered,
    /// The updates that wait for one call: a `Held`.
    Held,
    /// A later release wrote it.
    Other,
}

impl Key {
    /// An approval's id starts with this many digits of its call's digest, which name the entry that holds it.
    pub(crate) const APPROVAL_DIGITS: usize = 10;

    pub(crate) fn session_owner(session: &str) -> String {
        [SESSION, session].concat()
    }

    pub(crate) fn actor_owner(actor: &str) -> String {
        format!("actor:{actor}")
    }

    pub(crate) fn global_owner() -> String {
        "global".to_owned()
    }

    pub(crate) fn state(owner: String, policy: &str, tenant: &Tenant) -> Self {
        Self {
            owner,
            name: in_namespace([STATE, policy].concat(), tenant),
        }
    }

    pub(crate) fn labels(session: &str, tenant: &Tenant) -> Self {
        Self {
            owner: Self::session_owner(session),
            name: in_namespace(LABELS.to_owned(), tenant),
        }
    }

    // The next three are named by digests, of which the namespace is a part.

    pub(crate) fn approvals(session: &str, call_digest: &str) -> Self {
        Self {
            owner: Self::session_owner(session),
            name: Self::approvals_name(call_digest),
        }
    }

    pub(crate) fn remembered(owner: String, subject_digest: &str) -> Self {
        Self {
            owner,
            name: [REMEMBERED, subject_digest].concat(),
        }
    }

    pub(crate) fn held(session: &str, call_digest: &str) -> Self {
        Self {
            owner: Self::session_owner(session),
            name: [HELD, call_digest].concat(),
        }
    }

    pub(crate) fn approvals_name(id_or_digest: &str) -> String {
        APPROVALS
            .chars()
            .chain(id_or_digest.chars().take(Self::APPROVAL_DIGITS))
            .collect()
    }

    pub(crate) fn kind(&self) -> EntryKind<'_> {
        let name = self
            .name
            .split_once(IN_NAMESPACE)
            .map_or(self.name.as_str(), |(name, _)| name);
        match name.strip_prefix(STATE) {
            Some(policy) => EntryKind::State(policy),
            None if name == LABELS => EntryKind::Labels,
            None if name.starts_with(APPROVALS) => EntryKind::Approvals,
            None if name.starts_with(REMEMBERED) => EntryKind::Remembered,
            None if name.starts_with(HELD) => EntryKind::Held,
            None => EntryKind::Other,
        }
    }
}

fn in_namespace(name: String, tenant: &Tenant) -> String {
    if tenant.namespace.is_empty() {
        name
    } else {
        [&name, IN_NAMESPACE, &tenant.namespace].concat()
    }
}
