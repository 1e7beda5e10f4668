//! Which rule asked. What people are shown of a rule is masked and shortened, so it is never what answers go by.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Ask;
use crate::store::{Transaction, digest};

/// One rule of one policy. It is part of the stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct RuleId {
    /// The digest of the policy's name and the rule's, as the policy gave it.
    name: String,
    /// The same of the verdict's own `rule`, where that sums up several. Version 1 knew them only by that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    summary: Option<String>,
    /// `None` in an answer that version 1 stored.
    origin: Option<Origin>,
}

/// Where a rule comes from. Folders that share a store may each have a policy and a rule of the same name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// The folder's namespace, or else the digest of its path. It stays as the policy is edited.
    pub(crate) folder: String,
    /// The digests of the policy's files. They are the same on each machine of a fleet.
    pub(crate) files: String,
}

/// A rule that asks about a call.
#[derive(Clone, Debug)]
pub(crate) struct Asked {
    pub(crate) id: RuleId,
    pub(crate) shown: Ask,
    /// The verdict that it is a part of, as that is shown.
    pub(crate) verdict: Ask,
}

impl RuleId {
    /// `policy` is `None` for the folder's default.
    pub(crate) fn new(
        transaction: &Transaction,
        policy: Option<&str>,
        rule: Option<&str>,
        summary: Option<&str>,
        origin: Origin,
    ) -> Self {
        let summary = summary.map(|summary| name(transaction, policy, Some(summary)));
        Self {
            name: name(transaction, policy, rule),
            summary,
            origin: Some(origin),
        }
    }

    /// Gives the rules of what version 1 stored, which has none, from what it showed.
    pub(super) fn fill_in(rules: &mut Vec<Self>, shown: &[Ask], transaction: &Transaction) {
        if rules.is_empty() {
            let of = |ask: &Ask| Self {
                name: name(transaction, ask.policy(), ask.rule()),
                summary: None,
                origin: None,
            };
            rules.extend(shown.iter().map(of));
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// Whether an answer to this rule is an answer to the one that asks now.
    pub(super) fn answers(&self, asking: &Self) -> bool {
        self.name == asking.name
            || (self.origin.is_none() && asking.summary.as_ref() == Some(&self.name))
    }

    /// Whether the two are of one folder, or of one policy in copies of it. A remembered yes goes no further.
    pub(super) fn has_origin_of(&self, other: &Self) -> bool {
        match (&self.origin, &other.origin) {
            (Some(own), Some(other)) => own.folder == other.folder || own.files == other.files,
            _ => true,
        }
    }
}

fn name(transaction: &Transaction, policy: Option<&str>, rule: Option<&str>) -> String {
    digest(transaction, &[&json!(["rule", policy, rule])])
}
