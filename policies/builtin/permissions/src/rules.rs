//! The rules of one kind. A subject gets deny, else ask, else allow, else the default.

use callward_policy::{ConfigError, Outcome, warn};

use crate::config::Lists;
use crate::pattern::{Finding, Pattern};
use crate::rule::Rule;
use crate::verdict::{Action, Part};

/// With more pairs of rules than this, loading does not look for one that hides another.
const MAX_COMPARISONS: usize = 20_000;

/// The rules of one kind, the strictest first.
pub(crate) struct Rules<P>(Vec<Rule<P>>);

impl<P: Pattern> Rules<P> {
    /// Parses the lists under the key `kind`, and adds an error for each entry that is wrong.
    pub(crate) fn new(kind: &str, lists: Lists, errors: &mut Vec<ConfigError>) -> Self {
        let strictest_first = [
            ("deny", Outcome::Deny, lists.deny),
            ("ask", Outcome::Ask, lists.ask),
            ("allow", Outcome::Allow, lists.allow),
        ];
        let mut rules = Vec::new();
        for (list, outcome, entries) in strictest_first {
            for (index, entry) in entries.into_iter().enumerate() {
                let pointer = format!("/{kind}/{list}/{index}");
                rules.extend(Rule::new(kind, outcome, entry, pointer, errors));
            }
        }
        let rules = Self(rules);
        rules.warn_of_hidden();
        rules
    }

    /// Warns of each allow rule that can never decide, because a deny rule covers all of it.
    ///
    /// An ask rule that hides one is no sure mistake: it may be meant to hold for a while.
    fn warn_of_hidden(&self) {
        let is_plain_denial = |rule: &&Rule<P>| rule.outcome == Outcome::Deny && rule.is_plain();
        let denials: Vec<_> = self.0.iter().filter(is_plain_denial).collect();
        let comparisons = denials.len().saturating_mul(self.allowing().count());
        if comparisons == 0 || comparisons > MAX_COMPARISONS {
            return;
        }
        let patterns: Vec<_> = denials.iter().map(|rule| &rule.pattern).collect();
        for rule in self.allowing() {
            let same = denials.iter().position(|denial| denial.text == rule.text);
            let index = same.or_else(|| P::first_to_cover(&patterns, &rule.text));
            if let Some(denial) = index.and_then(|index| denials.get(index)) {
                let (allowed, denied) = (&rule.text, &denial.text);
                let message = format!("`{allowed}` allows nothing, because `{denied}` is denied");
                let help = "a deny rule always wins: name this in that rule's `except` too";
                warn(ConfigError::new(message).at(&rule.pointer).help(help));
            }
        }
    }

    /// The names of the deny and ask rules.
    pub(crate) fn refusing(&self) -> impl Iterator<Item = &str> {
        let refusing = self.0.iter().filter(|rule| rule.refuses());
        refusing.map(|rule| rule.name.as_str())
    }

    /// The allow rules.
    pub(crate) fn allowing(&self) -> impl Iterator<Item = &Rule<P>> {
        self.0.iter().filter(|rule| !rule.refuses())
    }

    /// Judges one subject.
    pub(crate) fn judge(&self, subject: &P::Subject<'_>, action: Action, default: Outcome) -> Part {
        judge(self.0.iter(), subject, action, default)
    }

    /// Judges one subject by those ask and deny rules whose patterns `applies` picks.
    pub(crate) fn judge_by_refusals(
        &self,
        subject: &P::Subject<'_>,
        action: Action,
        applies: impl Fn(&P) -> bool,
    ) -> Option<Part> {
        let refusing = self
            .0
            .iter()
            .filter(|rule| rule.refuses() && applies(&rule.pattern));
        let part = judge(refusing, subject, action, Outcome::Abstain);
        (!part.abstains()).then_some(part)
    }

    /// Judges one subject as if there were no ask or deny rules.
    pub(crate) fn judge_leniently(
        &self,
        subject: &P::Subject<'_>,
        action: Action,
        default: Outcome,
    ) -> Part {
        judge(self.allowing(), subject, action, default)
    }
}

fn judge<'r, P: Pattern + 'r>(
    strictest_first: impl Iterator<Item = &'r Rule<P>>,
    subject: &P::Subject<'_>,
    action: Action,
    default: Outcome,
) -> Part {
    let mut strictest = None;
    let mut asking = Vec::new();
    let mut doubted = Vec::new();
    for rule in strictest_first {
        match rule.matches(subject) {
            Finding::No => {}
            Finding::Maybe(found) => doubted.push(rule.cited(found)),
            Finding::Yes => {
                strictest.get_or_insert(rule);
                if rule.outcome != Outcome::Ask {
                    break;
                }
                asking.push(rule.cited(None));
            }
        }
    }
    let outcome = strictest.map_or(default, |rule| rule.outcome);
    let deciding = strictest.map(|rule| rule.cited(None));

    let mut part = match outcome {
        Outcome::Deny => Part::decided(action, outcome, deciding.as_ref()),
        _ if doubted.is_empty() => Part::decided(action, outcome, deciding.as_ref()),
        Outcome::Ask => Part::doubted(action, &doubted, deciding.as_ref()),
        _ => Part::doubted(action, &doubted, None),
    };
    // Approving one rule does not approve another that asks about the same subject.
    if outcome == Outcome::Ask {
        for rule in &asking {
            part.also_asked_by(action, Some(rule));
        }
        if deciding.is_none() {
            part.also_asked_by(action, None);
        }
    }
    part
}
