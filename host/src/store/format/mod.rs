//! The stored format: its version, its tables, the names of its entries and its digests.
//!
//! A store is a log of records, and a map of entries. Each entry has an owner, a name, JSON, and
//! perhaps a time at which it expires. [`EntryKind`] lists the kinds of entry.
//!
//! Three kinds of change need no new version:
//!
//! - A new kind of entry. It takes a name of its own, and an owner of its own if it must outlast
//!   sessions. Releases that do not know it ignore it, and remove it when it expires.
//! - A new index.
//! - A new field that an older release can safely ignore.
//!
//! Any other change adds a migration. A migration that has been released is never edited.

mod digest;
mod key;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
pub(super) mod migrations;

use callward_secrets::Personal;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;

pub(crate) use digest::{digest, key_digest};
pub(crate) use key::{APPROVALS, EntryKind, Key, REMEMBERED, SESSION};

/// How one policies folder's data is kept, in a store that other folders may share.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Tenant {
    /// Keeps its entries apart from those of other folders. The default is the empty one.
    #[serde(skip_serializing_if = "SmolStr::is_empty")]
    pub(crate) namespace: SmolStr,
    /// Keeps its state, labels and held updates apart too, but not its answers or its records.
    #[serde(skip)]
    pub(crate) partition: SmolStr,
    /// The kinds of personal data that are masked in its records.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) personal: Vec<Personal>,
}
