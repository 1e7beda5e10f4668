//! Lists the rules that ask about a call: each with its identity, and as people are shown it.

use std::collections::HashMap;

use super::combine;
use super::judgement::Judgement;
use super::outcome::reason_of_default;
use crate::approval::{Ask, Asked, Origin, RuleId};
use crate::folder::Folder;
use crate::mask::Masker;
use crate::store::Transaction;
use crate::verdict::Verdict;

/// The rules of all the policies that ask.
///
/// A rule that asks in both passes is listed once, with the words of the second.
pub(super) fn of_policies(
    folder: &Folder,
    transaction: &Transaction,
    judgements: &[Judgement],
    masker: &Masker,
) -> Vec<Asked> {
    let mut asks = Vec::<Asked>::new();
    let mut index_by_name = HashMap::new();
    for judgement in combine::counting(judgements) {
        if judgement.verdict != Some(Verdict::Ask) {
            continue;
        }
        for asked in of_policy(folder, transaction, judgement, masker) {
            let name = asked.id.name().to_owned();
            let index = *index_by_name.entry(name).or_insert(asks.len());
            match asks.get_mut(index) {
                Some(earlier) => *earlier = asked,
                None => asks.push(asked),
            }
        }
    }
    asks
}

/// The question of a folder whose `default` is to ask.
pub(super) fn of_default(folder: &Folder, transaction: &Transaction) -> Asked {
    let ask = Ask::new("", None, reason_of_default("ask"));
    let origin = origin(folder, folder.revision.as_str());
    Asked {
        id: RuleId::new(transaction, None, None, None, origin),
        shown: ask.clone(),
        verdict: ask,
    }
}

fn of_policy(
    folder: &Folder,
    transaction: &Transaction,
    judgement: &Judgement,
    masker: &Masker,
) -> Vec<Asked> {
    let id = |rule, summary| {
        let policy = Some(judgement.policy_name());
        let origin = origin(folder, &judgement.policy.files);
        RuleId::new(transaction, policy, rule, summary, origin)
    };
    let rule = judgement.rule.as_deref();
    let verdict = shown(judgement, rule, judgement.reason.as_deref(), masker);
    let named_rules = &judgement.named_rules;
    if named_rules.is_empty() {
        return vec![Asked {
            id: id(rule, None),
            shown: verdict.clone(),
            verdict,
        }];
    }

    // The verdict's own `rule` sums the others up, unless it is one of them.
    let summary = rule.filter(|rule| named_rules.iter().all(|named| named.name != *rule));
    let mut asks = Vec::new();
    for named in named_rules {
        asks.push(Asked {
            id: id(Some(&named.name), summary),
            shown: shown(
                judgement,
                Some(&named.name),
                named.reason.as_deref(),
                masker,
            ),
            verdict: verdict.clone(),
        });
    }
    asks
}

/// A rule and its reason, masked.
fn shown(judgement: &Judgement, rule: Option<&str>, reason: Option<&str>, masker: &Masker) -> Ask {
    let rule = rule.map(|rule| judgement.masked_rule(rule, masker));
    let reason = match reason {
        Some(reason) => judgement.masked_reason(reason, masker),
        None => judgement.default_reason(rule.as_deref(), "needs approval for this"),
    };
    Ask::new(judgement.policy_name(), rule, reason)
}

/// `files` is the digest of the files that the rule is written in.
fn origin(folder: &Folder, files: &str) -> Origin {
    let namespace = &folder.settings.tenant.namespace;
    let folder = if namespace.is_empty() {
        folder.path_digest.clone()
    } else {
        namespace.to_string()
    };
    Origin {
        folder,
        files: files.to_owned(),
    }
}
