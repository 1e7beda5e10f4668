//! Turns what was found about each part of a call into one verdict.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::hash::{DefaultHasher, Hasher};

use callward_policy::{Outcome, Verdict};

/// The longest name of a rule that the host accepts.
const MAX_RULE_BYTES: usize = 256;

/// A verdict gives the reasons of this many parts, and counts the rest.
const MAX_REASONS: usize = 4;

/// The reason of one part has this many sentences from its rules.
const MAX_NOTES: usize = 4;

/// The name of the rule for a part that no pattern matches.
const DEFAULT: &str = "default";

/// The name of the rule for a part that cannot be checked.
const UNKNOWN: &str = "unknown";

/// How a reason speaks of a part, such as ``Running `ls` ``. It is written out only for a reason.
pub(crate) type Action<'a> = fmt::Arguments<'a>;

/// The outcome for the tool, or for one command, path, URL or unknown.
pub(crate) struct Part {
    outcome: Outcome,
    reason: String,
    /// The rules that `reason` speaks of.
    shown: Vec<String>,
    /// Every rule that needs an approval for it, with that rule's own reason.
    asking: BTreeMap<String, String>,
}

/// A rule, as a reason speaks of it.
pub(crate) struct Cited<'a> {
    pub(crate) name: &'a str,
    /// A sentence on what was found that may come under it.
    pub(crate) found: Option<String>,
    /// The operator's own reason for it.
    pub(crate) reason: Option<&'a str>,
}

impl Part {
    /// A part that this rule decides, or the default if it is `None`.
    pub(crate) fn decided(action: Action, outcome: Outcome, rule: Option<&Cited>) -> Self {
        let reason = decided_reason(action, outcome, rule);
        Self::of_one_rule(outcome, rule.map_or(DEFAULT, |rule| rule.name), reason)
    }

    /// A part that may come under the `doubted` rules, and surely comes under an ask rule if
    /// `sure` is one.
    pub(crate) fn doubted(action: Action, doubted: &[Cited], sure: Option<&Cited>) -> Self {
        let mut asking = BTreeMap::new();
        for rule in doubted {
            asking.insert(rule.name.to_owned(), doubted_reason(action, &[rule]));
        }
        let shown: Vec<_> = doubted.iter().chain(sure).collect();
        Self {
            outcome: Outcome::Ask,
            reason: doubted_reason(action, &shown),
            shown: shown.iter().map(|rule| rule.name.to_owned()).collect(),
            asking,
        }
    }

    pub(crate) fn abstains(&self) -> bool {
        self.outcome == Outcome::Abstain
    }

    /// An entry of the facts' `unknown`.
    pub(crate) fn unknown(unknown: &str, outcome: Outcome) -> Self {
        let reason = format!("Not all of this can be checked ({unknown}).");
        Self::of_one_rule(outcome, UNKNOWN, reason)
    }

    /// Adds a rule that needs its own approval. `None` is the default.
    pub(crate) fn also_asked_by(&mut self, action: Action, rule: Option<&Cited>) {
        self.asking
            .entry(rule.map_or(DEFAULT, |rule| rule.name).to_owned())
            .or_insert_with(|| decided_reason(action, Outcome::Ask, rule));
    }

    fn of_one_rule(outcome: Outcome, rule: &str, reason: String) -> Self {
        let mut asking = BTreeMap::new();
        if outcome == Outcome::Ask {
            asking.insert(rule.to_owned(), reason.clone());
        }
        Self {
            outcome,
            reason,
            shown: vec![rule.to_owned()],
            asking,
        }
    }

    /// Whether its reason names none of the operator's patterns.
    fn is_generic(&self) -> bool {
        self.shown
            .iter()
            .all(|rule| rule == DEFAULT || rule == UNKNOWN)
    }
}

fn decided_reason(action: Action, outcome: Outcome, rule: Option<&Cited>) -> String {
    let sentence = match (outcome, rule.map(|rule| rule.name)) {
        (Outcome::Deny, Some(rule)) => format!("{action} is denied by the rule `{rule}`."),
        (Outcome::Deny, None) => format!("{action} is denied, because no rule allows it."),
        (Outcome::Ask, Some(rule)) => format!("{action} needs approval, by the rule `{rule}`."),
        (Outcome::Ask, None) => format!("{action} needs approval, because no rule allows it."),
        (Outcome::Allow, _) => format!("{action} is allowed."),
        // A verdict that abstains gives no reason.
        (Outcome::Abstain, _) => return String::new(),
    };
    with_notes(sentence, rule.as_slice())
}

fn doubted_reason(action: Action, rules: &[&Cited]) -> String {
    let names: Vec<_> = rules.iter().map(|rule| rule.name).collect();
    let names = names.join("` or `");
    let sentence = format!("{action} needs approval, because it may come under `{names}`.");
    with_notes(sentence, rules)
}

/// Adds what was found and the operator's reasons to a sentence about these rules, each only once.
fn with_notes(mut text: String, rules: &[&Cited]) -> String {
    let found = rules.iter().filter_map(|rule| rule.found.as_deref());
    let reasons = rules.iter().filter_map(|rule| rule.reason);
    let mut added = BTreeSet::new();
    for note in found.chain(reasons) {
        if added.len() < MAX_NOTES && added.insert(note) {
            text.push(' ');
            text.push_str(note);
        }
    }
    text
}

/// The verdict on the whole call.
///
/// An ASK names all the rules that asked, so that an answer which is remembered for one does not
/// cover another.
pub(crate) fn strictest(parts: &[Part]) -> Verdict {
    let outcome = overall_outcome(parts);
    if outcome == Outcome::Abstain {
        return Verdict::abstain();
    }
    let mut deciding: Vec<_> = parts
        .iter()
        .filter(|part| part.outcome == outcome)
        .collect();
    // A reason that names a pattern is the more useful, so it goes first.
    deciding.sort_by_key(|part| part.is_generic());
    if outcome != Outcome::Ask {
        deciding.truncate(1);
    }

    let mut shown = BTreeSet::new();
    let mut reasons = Vec::new();
    let mut reasons_by_rule = BTreeMap::<&str, Vec<&str>>::new();
    for part in deciding {
        shown.extend(part.shown.iter().map(String::as_str));
        reasons.push(part.reason.as_str());
        for (rule, reason) in &part.asking {
            reasons_by_rule.entry(rule).or_default().push(reason);
        }
    }

    let name = Vec::from_iter(shown).join(" + ");
    let mut verdict = Verdict::new(outcome)
        .rule(shortened(&name))
        .reason(summary(&reasons));
    for (rule, reasons) in reasons_by_rule {
        verdict = verdict.name_rule(shortened(rule), Some(summary(&reasons)));
    }
    verdict
}

/// The strictest outcome, except that a call is allowed only if every part of it is.
fn overall_outcome(parts: &[Part]) -> Outcome {
    let any_abstains = parts.iter().any(|part| part.outcome == Outcome::Abstain);
    match parts.iter().map(|part| part.outcome).max() {
        Some(Outcome::Allow) if any_abstains => Outcome::Abstain,
        Some(outcome) => outcome,
        None => Outcome::Abstain,
    }
}

fn summary(reasons: &[&str]) -> String {
    match reasons.split_at_checked(MAX_REASONS) {
        Some((first, rest)) if !rest.is_empty() => {
            let first = first.join(" ");
            format!("{first} So do {} more parts of the call.", rest.len())
        }
        _ => reasons.join(" "),
    }
}

/// A name that is too long is cut, and ends in a hash of all of it so that it stays distinct.
fn shortened(name: &str) -> String {
    if name.len() <= MAX_RULE_BYTES {
        return name.to_owned();
    }
    let mut hasher = DefaultHasher::new();
    hasher.write(name.as_bytes());
    let ending = format!("…{:016x}", hasher.finish());
    let (start, _) = name.split_at(name.floor_char_boundary(MAX_RULE_BYTES - ending.len()));
    format!("{start}{ending}")
}
