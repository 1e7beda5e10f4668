//! A folder's place among those of one host, which keeps its names and labels apart from theirs.

use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

use crate::store::{Key, Tenant};

/// How many folders come before this one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Layer(pub(crate) u8);

impl Layer {
    pub(crate) const FIRST: Self = Self(0);

    pub(crate) fn is_first(&self) -> bool {
        *self == Self::FIRST
    }

    /// The folder's number as people count, from 1.
    pub(crate) fn number(self) -> usize {
        usize::from(self.0) + 1
    }

    /// The first layer, and each up to this one.
    pub(crate) fn and_earlier(self) -> impl Iterator<Item = Self> {
        (0..=self.0).map(Self)
    }

    /// The name of one of its policies. State and answers go by names, so a later folder's differ.
    pub(crate) fn qualify(self, name: &str) -> SmolStr {
        if self.is_first() {
            return name.into();
        }
        format!("{}/{name}", self.number()).into()
    }

    /// A later folder's labels are kept as the state of a policy of this name. No real one has it,
    /// since a file whose name starts with a dot is ignored.
    pub(super) fn labels_holder(self) -> Option<SmolStr> {
        (!self.is_first()).then(|| self.qualify(".labels"))
    }

    /// Whether this is such a name, and no policy's.
    pub(crate) fn is_labels_holder(name: &str) -> bool {
        name.ends_with("/.labels")
    }

    /// The entry that holds the labels which this folder's policies have set.
    pub(crate) fn labels_key(self, session: &str, tenant: &Tenant) -> Key {
        match self.labels_holder() {
            Some(holder) => Key::state(Key::session_owner(session), &holder, None, tenant),
            None => Key::labels(session, tenant),
        }
    }
}
