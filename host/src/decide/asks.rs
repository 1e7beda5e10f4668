//! Lists the rules that ask about a call: each with its identity, and as people are shown it.

use std::collections::HashMap;

use super::chain::Chain;
use super::combine::{self, Combined};
use super::judgement::Judgement;
use super::layers::Layers;
use super::outcome::reason_of_default;
use crate::approval::{Ask, Asked, Origin, RuleId};
use crate::fault::Fault;
use crate::mask::{Masker, OperatorText};
use crate::verdict::Verdict;

/// The rules of all the folders that ask. It fails if the call's facts cannot be found.
///
/// A rule that asks about two payloads is listed once, with its words about the second.
pub(super) fn of_layers(layers: &Layers, masker: &Masker) -> Result<Vec<Asked>, Fault> {
    let mut asks = Vec::<Asked>::new();
    let mut index_by_name = HashMap::new();
    for chain in layers.chains() {
        for mut asked in of_chain(chain, masker)? {
            let name = asked.id.name().to_owned();
            let index = *index_by_name.entry(name).or_insert(asks.len());
            match asks.get_mut(index) {
                Some(earlier) => {
                    asked.has_unknown_facts |= earlier.has_unknown_facts;
                    *earlier = asked;
                }
                None => asks.push(asked),
            }
        }
    }
    Ok(asks)
}

fn of_chain(chain: &Chain, masker: &Masker) -> Result<Vec<Asked>, Fault> {
    let combined = chain.combined();
    if combined.verdict() != Verdict::Ask {
        return Ok(Vec::new());
    }
    let has_unknown_facts = !chain.view.facts()?.unknown.is_empty();
    if let Combined::Default(_) = combined {
        return Ok(vec![of_default(chain, has_unknown_facts)]);
    }
    let mut asks = Vec::new();
    for judgement in combine::counting(&chain.judgements) {
        if judgement.verdict == Some(Verdict::Ask) {
            asks.extend(of_policy(chain, judgement, has_unknown_facts, masker));
        }
    }
    Ok(asks)
}

/// The question of a folder whose `default` is to ask.
fn of_default(chain: &Chain, has_unknown_facts: bool) -> Asked {
    let layer = chain.folder.layer;
    // An answer to one folder's default must not pass for one to another's.
    let rule = (!layer.is_first()).then(|| format!("folder {}", layer.number()));
    let origin = origin(chain, chain.folder.revision.as_str());
    let id = RuleId::new(&chain.view.transaction, None, rule.as_deref(), None, origin);
    let ask = Ask::new("", rule, reason_of_default(layer, "ask"));
    Asked {
        id,
        shown: ask.clone(),
        verdict: ask,
        has_unknown_facts,
    }
}

fn of_policy(
    chain: &Chain,
    judgement: &Judgement,
    has_unknown_facts: bool,
    masker: &Masker,
) -> Vec<Asked> {
    let id = |rule, summary| {
        let policy = Some(judgement.policy_name());
        let origin = origin(chain, &judgement.policy.files);
        RuleId::new(&chain.view.transaction, policy, rule, summary, origin)
    };
    let rule = judgement.rule.as_deref();
    let verdict = shown(judgement, rule, judgement.reason.as_deref(), masker);
    let named_rules = &judgement.named_rules;
    if named_rules.is_empty() {
        return vec![Asked {
            id: id(rule, None),
            shown: verdict.clone(),
            verdict,
            has_unknown_facts,
        }];
    }

    // The verdict's own `rule` sums the others up, unless it is one of them, or is one rule that
    // asks about several subjects.
    let is_one_rule = |rule: &str| {
        named_rules.iter().any(|named| named.name == rule) || judgement.policy.declares(rule)
    };
    let summary = rule.filter(|rule| !is_one_rule(rule));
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
            has_unknown_facts,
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
fn origin(chain: &Chain, files: &str) -> Origin {
    let folder = chain.folder;
    let namespace = &folder.settings.tenant.namespace;
    let folder = if namespace.is_empty() || !folder.layer.is_first() {
        folder.path_digest.clone()
    } else {
        namespace.to_string()
    };
    Origin {
        folder,
        files: files.to_owned(),
    }
}
