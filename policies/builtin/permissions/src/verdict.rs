//! Turns what was found about each part of a call into one verdict.

use std::collections::BTreeMap;

use callward_policy::{Outcome, Verdict};

/// The host takes no longer name.
const MAX_RULE_BYTES: usize = 256;
const MAX_REASONS: usize = 4;
const DEFAULT: &str = "default";
const UNKNOWN: &str = "unknown";

/// The outcome for one command, path, URL or unknown.
pub(crate) struct Part {
    outcome: Outcome,
    /// The rules that `reason` speaks of.
    shown: Vec<String>,
    reason: String,
    /// Every rule that it rests on, with that rule's own reason.
    rules: BTreeMap<String, String>,
}

fn reason(what: &str, outcome: Outcome, rule: Option<&str>) -> String {
    match (outcome, rule) {
        (Outcome::Deny, Some(rule)) => format!("{what} is denied by the rule `{rule}`."),
        (Outcome::Deny, None) => format!("{what} is denied, because no rule allows it."),
        (Outcome::Ask, Some(rule)) => format!("{what} needs approval, by the rule `{rule}`."),
        (Outcome::Ask, None) => format!("{what} needs approval, because no rule allows it."),
        _ => format!("{what} is allowed."),
    }
}

impl Part {
    pub(crate) fn decided(what: &str, outcome: Outcome, rule: Option<&str>) -> Self {
        Self::of_one_rule(
            outcome,
            rule.unwrap_or(DEFAULT),
            reason(what, outcome, rule),
        )
    }

    pub(crate) fn doubted(what: &str, doubted: &[&str], asking: Option<&str>) -> Self {
        let reason =
            |rules: &str| format!("{what} needs approval, because it may come under `{rules}`.");
        let shown: Vec<_> = doubted
            .iter()
            .copied()
            .chain(asking)
            .map(str::to_owned)
            .collect();
        let rules = doubted
            .iter()
            .map(|rule| ((*rule).to_owned(), reason(rule)))
            .collect();
        Self {
            outcome: Outcome::Ask,
            reason: reason(&shown.join("` or `")),
            shown,
            rules,
        }
    }

    pub(crate) fn unknown(unknown: &str, outcome: Outcome) -> Self {
        Self::of_one_rule(
            outcome,
            UNKNOWN,
            format!("Not all of this can be checked ({unknown})."),
        )
    }

    /// `None` is the default.
    pub(crate) fn also_asked_by(&mut self, what: &str, rule: Option<&str>) {
        self.rules
            .entry(rule.unwrap_or(DEFAULT).to_owned())
            .or_insert_with(|| reason(what, Outcome::Ask, rule));
    }

    fn of_one_rule(outcome: Outcome, rule: &str, reason: String) -> Self {
        let rules = if outcome == Outcome::Ask {
            [(rule.to_owned(), reason.clone())].into()
        } else {
            BTreeMap::new()
        };
        Self {
            outcome,
            shown: vec![rule.to_owned()],
            reason,
            rules,
        }
    }
}

/// An ASK names all the rules that asked, so that an answer remembered for one does not cover another.
pub(crate) fn strictest(parts: &[Part]) -> Verdict {
    let outcome = match parts
        .iter()
        .map(|part| part.outcome)
        .max()
        .unwrap_or_default()
    {
        Outcome::Allow if parts.iter().any(|part| part.outcome == Outcome::Abstain) => {
            return Verdict::abstain();
        }
        Outcome::Abstain => return Verdict::abstain(),
        outcome => outcome,
    };
    let mut deciding: Vec<_> = parts
        .iter()
        .filter(|part| part.outcome == outcome)
        .collect();
    deciding.sort_by_key(|part| {
        part.shown
            .iter()
            .all(|rule| rule == DEFAULT || rule == UNKNOWN)
    });
    if outcome != Outcome::Ask {
        deciding.truncate(1);
    }
    let mut shown: Vec<_> = deciding
        .iter()
        .flat_map(|part| &part.shown)
        .map(String::as_str)
        .collect();
    shown.sort_unstable();
    shown.dedup();
    let reasons: Vec<_> = deciding.iter().map(|part| part.reason.as_str()).collect();
    let mut verdict = Verdict::new(outcome)
        .rule(fitted(shown.join(" + ")))
        .reason(summary(&reasons));

    let mut by_rule = BTreeMap::<&str, Vec<&str>>::new();
    for (rule, reason) in deciding.iter().flat_map(|part| &part.rules) {
        by_rule.entry(rule).or_default().push(reason);
    }
    for (rule, reasons) in by_rule {
        verdict = verdict.name_rule(fitted(rule.to_owned()), Some(summary(&reasons)));
    }
    verdict
}

fn summary(reasons: &[&str]) -> String {
    match reasons.split_at_checked(MAX_REASONS) {
        Some((first, more @ [_, ..])) => format!(
            "{} So do {} more parts of the call.",
            first.join(" "),
            more.len()
        ),
        _ => reasons.join(" "),
    }
}

/// A name that is too long ends in a hash of all of it.
fn fitted(mut name: String) -> String {
    if name.len() > MAX_RULE_BYTES {
        let mut hasher = std::hash::DefaultHasher::new();
        std::hash::Hasher::write(&mut hasher, name.as_bytes());
        name.truncate(name.floor_char_boundary(MAX_RULE_BYTES - 19));
        name += &format!("…{:016x}", std::hash::Hasher::finish(&hasher));
    }
    name
}
