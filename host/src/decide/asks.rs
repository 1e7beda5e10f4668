//! Lists the rules that ask about a call: each with its identity, and as people are shown it.

use std::collections::HashMap;

use super::combine;
use super::step::{MAX_REASON_BYTES, Step};
use crate::approval::{Ask, Asked, Origin, RuleId};
use crate::folder::{Folder, Policy};
use crate::mask::Masker;
use crate::store::Transaction;
use crate::verdict::Verdict;

/// The steps must not have been masked yet. A rule that asks in both passes counts once, with its later words.
pub(super) fn of_steps(
    folder: &Folder,
    transaction: &Transaction,
    steps: &[Step],
    masker: &Masker,
) -> Vec<Asked> {
    let mut asks = Vec::<Asked>::new();
    let mut indexes = HashMap::new();
    for step in combine::counting(steps).filter(|step| step.verdict == Some(Verdict::Ask)) {
        let policy = folder.policy(&step.policy).map(AsRef::as_ref);
        for asked in of_step(step, policy, origin(folder, policy), transaction, masker) {
            let index = *indexes
                .entry(asked.id.name().to_owned())
                .or_insert(asks.len());
            match asks.get_mut(index) {
                Some(earlier) => *earlier = asked,
                None => asks.push(asked),
            }
        }
    }
    asks
}

fn of_step(
    step: &Step,
    policy: Option<&Policy>,
    origin: Origin,
    transaction: &Transaction,
    masker: &Masker,
) -> Vec<Asked> {
    let shown = |rule: Option<&str>, reason: Option<&str>| {
        let rule = rule.map(|rule| masker.rule_name(rule, policy).into_owned());
        let reason = reason.map(|reason| {
            masker
                .policy_text(reason, policy, MAX_REASON_BYTES)
                .into_owned()
        });
        let reason = reason.unwrap_or_else(|| {
            combine::usual_reason(&step.policy, rule.as_deref(), "needs approval for this")
        });
        Ask::new(&step.policy, rule, reason)
    };
    let id = |rule, summary| {
        RuleId::new(
            transaction,
            Some(&step.policy),
            rule,
            summary,
            origin.clone(),
        )
    };
    let verdict = shown(step.rule.as_deref(), step.reason.as_deref());
    if step.named_rules.is_empty() {
        return vec![Asked {
            id: id(step.rule.as_deref(), None),
            shown: verdict.clone(),
            verdict,
        }];
    }
    let summary = step
        .rule
        .as_deref()
        .filter(|summary| step.named_rules.iter().all(|rule| rule.name != *summary));
    let each = step.named_rules.iter().map(|rule| Asked {
        id: id(Some(&rule.name), summary),
        shown: shown(Some(&rule.name), rule.reason.as_deref()),
        verdict: verdict.clone(),
    });
    each.collect()
}

/// The question of a folder whose `default` is to ask.
pub(super) fn by_default(folder: &Folder, transaction: &Transaction) -> Asked {
    let ask = Ask::new("", None, combine::default_reason("ask"));
    Asked {
        id: RuleId::new(transaction, None, None, None, origin(folder, None)),
        shown: ask.clone(),
        verdict: ask,
    }
}

fn origin(folder: &Folder, policy: Option<&Policy>) -> Origin {
    let namespace = &folder.settings.tenant.namespace;
    Origin {
        folder: if namespace.is_empty() {
            folder.place.clone()
        } else {
            namespace.to_string()
        },
        files: policy
            .map_or(folder.revision.as_str(), |policy| &policy.files)
            .to_owned(),
    }
}
