//! Which rule asked.
//!
//! What people are shown of a rule is masked and shortened, so two rules can look alike. Answers go
//! by a digest of the raw names instead.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Ask;
use crate::store::{Transaction, digest};

/// One rule of one policy. It is part of the stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct RuleId {
    /// The digest of the policy's name and the rule's, as the policy gave it.
    name: String,
    /// The same digest for the verdict's own `rule`, where that sums up several rules. Version 1
    /// stored their answer under that alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    summary: Option<String>,
    /// `None` in an answer that version 1 stored.
    origin: Option<Origin>,
}

/// Where a rule comes from.
///
/// Folders that share a store may each have a policy and a rule of the same name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Origin {
    /// The folder's namespace, or else the digest of its path. Editing a policy leaves it as it is.
    pub(crate) folder: String,
    /// The digests of the policy's files. They are the same on each machine of a fleet.
    pub(crate) files: String,
}

/// A rule that asks about a call.
#[derive(Clone, Debug)]
pub(crate) struct Asked {
    pub(crate) id: RuleId,
    /// The rule and its reason, masked.
    pub(crate) shown: Ask,
    /// The policy's whole verdict, masked. It differs from `shown` if that names several rules.
    pub(crate) verdict: Ask,
    /// Whether the call has effects that the rule's folder cannot tell.
    pub(crate) has_unknown_facts: bool,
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

    /// Fills in the identities of an entry from version 1, which stored only the names it showed.
    pub(super) fn fill_in(rules: &mut Vec<Self>, shown: &[Ask], transaction: &Transaction) {
        if !rules.is_empty() {
            return;
        }
        for ask in shown {
            rules.push(Self {
                name: name(transaction, ask.policy(), ask.rule()),
                summary: None,
                origin: None,
            });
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

    /// Whether the two come from one folder, or from copies of one policy.
    ///
    /// A remembered yes goes no further than that.
    pub(super) fn has_origin_of(&self, other: &Self) -> bool {
        match (&self.origin, &other.origin) {
            (Some(own), Some(other)) => own.folder == other.folder || own.files == other.files,
            _ => true,
        }
    }
}

fn name(transaction: &Transaction, policy: Option<&str>, rule: Option<&str>) -> String {
    digest(transaction, [&json!(["rule", policy, rule])])
}
