//! The first rule that matches decides. If it asks, a yes to it must not also pass what the later rules are there for.

use callward_policy::{Outcome, Verdict};

use crate::program::{Program, Run};
use crate::verdict::condition;

const MAX_NAME_BYTES: usize = 256;
const UNCHECKED: &str = " (not checked)";

/// The first rule's ASK, naming also each later rule that would have stopped the call.
pub(crate) fn with_later_rules<'a>(
    first: &Verdict,
    later: impl Iterator<Item = &'a (Program, Verdict)>,
    run: &Run,
) -> Verdict {
    let name = |rule: &Verdict| rule.rule.clone().unwrap_or_default();
    let mut others = Vec::new();
    for (when, rule) in later {
        match (run.execute(when, condition), rule.outcome) {
            (Ok(false), _) => {}
            (Ok(true), Outcome::Ask) => others.push((name(rule), rule.reason.clone())),
            // A rule that denies everything else tells no two calls apart.
            (Ok(true), Outcome::Deny) if !when.is_always_true() => {
                let said = format!(
                    "A yes overrides the rule `{}`, which denies this.",
                    name(rule)
                );
                others.push((
                    name(rule),
                    Some(
                        rule.reason
                            .iter()
                            .fold(said, |said, reason| said + " " + reason),
                    ),
                ));
                break;
            }
            (Ok(true), _) => break,
            // The first rule may be there to catch what this one cannot read, so the error does not deny.
            // The name differs from the rule's own, so that a yes here is no yes to the calls that it matches.
            (Err(error), Outcome::Ask | Outcome::Deny) => {
                let mut unchecked = name(rule);
                unchecked.truncate(unchecked.floor_char_boundary(MAX_NAME_BYTES - UNCHECKED.len()));
                others.push((
                    unchecked + UNCHECKED,
                    Some(format!(
                        "The rule `{}` cannot be checked: {error}",
                        name(rule)
                    )),
                ));
            }
            (Err(_), Outcome::Allow | Outcome::Abstain) => {}
        }
    }
    let mut verdict = first.clone();
    if !others.is_empty() {
        verdict.rules.push((name(first), first.reason.clone()));
        verdict.rules.extend(others);
    }
    verdict
}
