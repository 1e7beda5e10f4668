//! The owners and names of entries.
//!
//! An owner is `session:NAME`, `actor:NAME`, `global` or `console`. The start of an entry's name
//! says what [kind](EntryKind) of entry it is.

use super::Tenant;

/// Starts the name of each owner that is a session.
pub(crate) const SESSION: &str = "session:";
const ACTOR: &str = "actor:";
const GLOBAL: &str = "global";
const CONSOLE: &str = "console";

// Each of these starts the names of one kind of entry.
pub(crate) const APPROVALS: &str = "approvals/";
pub(crate) const REMEMBERED: &str = "remembered/";
const HELD: &str = "held/";
const SPENT: &str = "spent/";
const STATE: &str = "state/";
const LABELS: &str = "labels";

/// Stands between a name and its namespace. A policy's name is a path, and so never holds it.
const NAMESPACE_SEPARATOR: &str = "//";
/// Stands between a policy's name and the digest of its state's key. No namespace starts with `#`.
const KEY_SEPARATOR: &str = "//#";

/// Names an entry. All of an owner's entries can be removed together.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Key {
    pub(crate) owner: String,
    pub(crate) name: String,
}

/// What an entry holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum EntryKind<'a> {
    /// A state of the policy with this name: a `state::Entry`.
    State(&'a str),
    /// A session's labels: an object.
    Labels,
    /// The approvals whose ids start alike: a list of `StoredApproval`.
    Approvals,
    /// The answers that are remembered about one actor and tool: a list of `StoredAnswer`.
    Remembered,
    /// The updates that wait for one call: a `Held`.
    Held,
    /// The yeses that one attempt at a call has used: a `Spent`.
    Spent,
    /// One of the console's, which never expire, or a kind that only a later release knows.
    Other,
}

impl Key {
    /// An approval's id starts with this many digits of its call's digest. Those digits name the
    /// entry that holds it.
    pub(crate) const APPROVAL_DIGITS: usize = 10;

    pub(crate) fn session_owner(session: &str) -> String {
        [SESSION, session].concat()
    }

    pub(crate) fn actor_owner(actor: &str) -> String {
        [ACTOR, actor].concat()
    }

    pub(crate) fn global_owner() -> String {
        GLOBAL.to_owned()
    }

    /// `key_digest` is for a policy that keeps a state for each value of a key.
    pub(crate) fn state(
        owner: String,
        policy: &str,
        key_digest: Option<&str>,
        tenant: &Tenant,
    ) -> Self {
        Self {
            owner,
            name: in_namespace(Self::state_name(policy, key_digest), tenant),
        }
    }

    /// How the names of a policy's states start, in any namespace.
    pub(crate) fn state_name(policy: &str, key_digest: Option<&str>) -> String {
        match key_digest {
            Some(digest) => [STATE, policy, KEY_SEPARATOR, digest].concat(),
            None => [STATE, policy].concat(),
        }
    }

    pub(crate) fn session(&self) -> Option<&str> {
        self.owner.strip_prefix(SESSION)
    }

    pub(crate) fn actor(&self) -> Option<&str> {
        self.owner.strip_prefix(ACTOR)
    }

    /// The namespace of an entry that holds a state.
    pub(crate) fn namespace(&self) -> &str {
        let mut parts = self.name.split(NAMESPACE_SEPARATOR).skip(1);
        parts.find(|part| !part.starts_with('#')).unwrap_or("")
    }

    pub(crate) fn labels(session: &str, tenant: &Tenant) -> Self {
        Self {
            owner: Self::session_owner(session),
            name: in_namespace(LABELS.to_owned(), tenant),
        }
    }

    // The next four need no namespace in their names, since it is a part of each digest.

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

    pub(crate) fn held(session: &str, call_digest: &str, tenant: &Tenant) -> Self {
        Self {
            owner: Self::session_owner(session),
            name: [HELD, call_digest, &tenant.partition].concat(),
        }
    }

    pub(crate) fn spent(session: &str, call_digest: &str) -> Self {
        Self {
            owner: Self::session_owner(session),
            name: [SPENT, call_digest].concat(),
        }
    }

    /// The console's invitations and sign-ins: a list of `StoredGrant`.
    pub(crate) fn console_grants() -> Self {
        Self {
            owner: CONSOLE.to_owned(),
            name: "grants".to_owned(),
        }
    }

    /// The console's URL: a text.
    pub(crate) fn console_url() -> Self {
        Self {
            owner: CONSOLE.to_owned(),
            name: "url".to_owned(),
        }
    }

    /// The name of the entry that holds the approval with this id, or those of this call.
    pub(crate) fn approvals_name(id_or_digest: &str) -> String {
        let mut name = APPROVALS.to_owned();
        name.extend(id_or_digest.chars().take(Self::APPROVAL_DIGITS));
        name
    }

    pub(crate) fn kind(&self) -> EntryKind<'_> {
        let name = match self.name.split_once(NAMESPACE_SEPARATOR) {
            Some((name, _namespace)) => name,
            None => &self.name,
        };
        match name.strip_prefix(STATE) {
            Some(policy) => EntryKind::State(policy),
            None if name == LABELS => EntryKind::Labels,
            None if name.starts_with(APPROVALS) => EntryKind::Approvals,
            None if name.starts_with(REMEMBERED) => EntryKind::Remembered,
            None if name.starts_with(HELD) => EntryKind::Held,
            None if name.starts_with(SPENT) => EntryKind::Spent,
            None => EntryKind::Other,
        }
    }
}

fn in_namespace(name: String, tenant: &Tenant) -> String {
    let Tenant {
        namespace,
        partition,
        ..
    } = tenant;
    if !partition.is_empty() {
        [&name, namespace.as_str(), partition].join(NAMESPACE_SEPARATOR)
    } else if !namespace.is_empty() {
        [&name, NAMESPACE_SEPARATOR, namespace].concat()
    } else {
        name
    }
}
