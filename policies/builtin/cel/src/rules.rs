//! Judging an event by a list of rules.
//!
//! The first rule that matches decides. If it asks, the verdict also names each later rule that
//! would have stopped the call, so that a remembered yes to the first does not get past them.

use callward_policy::{Outcome, Verdict};

use crate::config::{MAX_RULE_NAME_BYTES, Rule};
use crate::program::{Program, Run};
use crate::verdict;

/// Added to the name of a later rule whose condition fails with an error.
const UNCHECKED_SUFFIX: &str = " (not checked)";

pub(crate) struct CompiledRule {
    pub(crate) name: String,
    when: Program,
    outcome: Outcome,
    reason: Option<String>,
}

/// The verdict of the first rule that matches, if any does. An error in a rule up to that one is
/// an error of the whole policy.
pub(crate) fn first_match(rules: &[CompiledRule], run: &Run) -> Result<Option<Verdict>, String> {
    let mut remaining = rules.iter();
    while let Some(rule) = remaining.next() {
        match rule.matches(run) {
            Ok(false) => {}
            Ok(true) if rule.outcome == Outcome::Ask => {
                return Ok(Some(ask(rule, remaining.as_slice(), run)));
            }
            Ok(true) => return Ok(Some(rule.verdict())),
            Err(error) => return Err(format!("rule `{}`: {error}", rule.name)),
        }
    }
    Ok(None)
}

/// The ASK of `first`, which also names each later rule that needs an answer of its own.
fn ask(first: &CompiledRule, later: &[CompiledRule], run: &Run) -> Verdict {
    let mut verdict = first.verdict();
    for rule in later {
        match (rule.matches(run), rule.outcome) {
            (Ok(false), _) => {}
            (Ok(true), Outcome::Ask) => {
                verdict = verdict.name_rule(&rule.name, rule.reason.clone());
            }
            // A rule that denies everything else is left out, since it tells no two calls apart.
            (Ok(true), Outcome::Deny) if !rule.when.is_always_true() => {
                verdict = verdict.name_rule(&rule.name, Some(rule.override_reason()));
                break;
            }
            (Ok(true), _) => break,
            // The first rule may be there to catch what this one cannot read, so the error does not
            // deny. It asks instead.
            (Err(error), Outcome::Ask | Outcome::Deny) => {
                let reason = format!("The rule `{}` cannot be checked: {error}", rule.name);
                verdict = verdict.name_rule(rule.unchecked_name(), Some(reason));
            }
            (Err(_), Outcome::Allow | Outcome::Abstain) => {}
        }
    }
    // A verdict that names any rule must name them all.
    if !verdict.rules.is_empty() {
        verdict
            .rules
            .insert(0, (first.name.clone(), first.reason.clone()));
    }
    verdict
}

impl CompiledRule {
    pub(crate) fn new(rule: Rule, when: Program) -> Self {
        Self {
            name: rule.name,
            when,
            outcome: rule.result,
            reason: rule.reason,
        }
    }

    fn matches(&self, run: &Run) -> Result<bool, String> {
        run.execute(&self.when, verdict::condition)
    }

    fn verdict(&self) -> Verdict {
        let mut verdict = Verdict::new(self.outcome).rule(&self.name);
        verdict.reason = self.reason.clone();
        verdict
    }

    /// Tells the person who is asked that a yes also gets past this rule, which denies.
    fn override_reason(&self) -> String {
        let warning = format!(
            "A yes overrides the rule `{}`, which denies this.",
            self.name
        );
        match &self.reason {
            Some(reason) => format!("{warning} {reason}"),
            None => warning,
        }
    }

    /// The name to ask under when the rule cannot be checked. It differs from the rule's own, so
    /// that a yes to it is not a yes to the calls that the rule matches.
    fn unchecked_name(&self) -> String {
        let mut name = self.name.clone();
        name.truncate(name.floor_char_boundary(MAX_RULE_NAME_BYTES - UNCHECKED_SUFFIX.len()));
        name + UNCHECKED_SUFFIX
    }
}
