//! Turns what was found about each part of a call into one verdict.

use callward_policy::{Outcome, Verdict};

/// The host takes no longer name.
const MAX_RULE_BYTES: usize = 256;
const MAX_REASONS: usize = 4;

/// The outcome for one command, path, URL or unknown.
pub(crate) struct Part {
    outcome: Outcome,
    rules: Vec<String>,
    reason: String,
}

impl Part {
    pub(crate) fn decided(what: &str, outcome: Outcome, rule: Option<&str>) -> Self {
        let reason = match (outcome, rule) {
            (Outcome::Deny, Some(rule)) => format!("{what} is denied by the rule `{rule}`."),
            (Outcome::Deny, None) => format!("{what} is denied, because no rule allows it."),
            (Outcome::Ask, Some(rule)) => format!("{what} needs approval, by the rule `{rule}`."),
            (Outcome::Ask, None) => format!("{what} needs approval, because no rule allows it."),
            _ => format!("{what} is allowed."),
        };
        Self { outcome, rules: vec![rule.unwrap_or("default").to_owned()], reason }
    }

    pub(crate) fn doubted(what: &str, rules: Vec<String>) -> Self {
        let reason = format!("{what} needs approval, because it may come under `{}`.", rules.join("` or `"));
        Self { outcome: Outcome::Ask, rules, reason }
    }

    pub(crate) fn unknown(unknown: &str, outcome: Outcome) -> Self {
        Self {
            outcome,
            rules: vec!["unknown".to_owned()],
            reason: format!("Not all of this can be checked ({unknown})."),
        }
    }
}

/// An ASK is named for all the rules that asked, so that an answer remembered for one does not cover another.
pub(crate) fn strictest(parts: &[Part]) -> Verdict {
    let outcome = match parts.iter().map(|part| part.outcome).max().unwrap_or_default() {
        Outcome::Allow if parts.iter().any(|part| part.outcome == Outcome::Abstain) => return Verdict::abstain(),
        Outcome::Abstain => return Verdict::abstain(),
        outcome => outcome,
    };
    let mut deciding: Vec<_> = parts.iter().filter(|part| part.outcome == outcome).collect();
    deciding.sort_by_key(|part| part.rules.iter().all(|rule| rule == "default" || rule == "unknown"));
    if outcome != Outcome::Ask {
        deciding.truncate(1);
    }
    let mut rules: Vec<_> = deciding.iter().flat_map(|part| &part.rules).map(String::as_str).collect();
    rules.sort_unstable();
    rules.dedup();
    let mut reasons: Vec<_> = deciding.iter().take(MAX_REASONS).map(|part| part.reason.clone()).collect();
    if deciding.len() > MAX_REASONS {
        reasons.push(format!("So do {} more parts of the call.", deciding.len() - MAX_REASONS));
    }
    Verdict::new(outcome).rule(fitted(rules.join(" + "))).reason(reasons.join(" "))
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
