//! One kind's lists of patterns: deny, else ask, else allow, else the default.

use callward_policy::{ConfigError, Outcome};
use serde::Deserialize;

use crate::verdict::Part;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Lists {
    allow: Vec<String>,
    ask: Vec<String>,
    deny: Vec<String>,
}

/// Whether a pattern covers something.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Match {
    No,
    /// It depends on a computed argument, or on what a folder holds.
    Maybe,
    Yes,
}

impl From<bool> for Match {
    fn from(matches: bool) -> Self {
        if matches { Self::Yes } else { Self::No }
    }
}

struct Rule<P> {
    name: String,
    outcome: Outcome,
    pattern: P,
}

/// The strictest come first.
pub(crate) struct Rules<P>(Vec<Rule<P>>);

impl<P> Rules<P> {
    /// `parse` fails with help on how to write the pattern.
    pub(crate) fn new(
        kind: &str,
        lists: Lists,
        parse: fn(&str) -> Result<P, &'static str>,
        errors: &mut Vec<ConfigError>,
    ) -> Self {
        let mut rules = Vec::new();
        let lists = [
            ("deny", Outcome::Deny, lists.deny),
            ("ask", Outcome::Ask, lists.ask),
            ("allow", Outcome::Allow, lists.allow),
        ];
        for (list, outcome, texts) in lists {
            for (place, text) in texts.iter().enumerate() {
                match parse(text) {
                    Ok(pattern) => rules.push(Rule {
                        name: format!("{kind}: {text}"),
                        outcome,
                        pattern,
                    }),
                    Err(help) => {
                        let error = ConfigError::new(format!("`{text}` would never match"));
                        errors.push(error.at(&format!("/{kind}/{list}/{place}")).help(help));
                    }
                }
            }
        }
        Self(rules)
    }

    /// The names of the deny and ask rules.
    pub(crate) fn refusing(&self) -> Vec<String> {
        self.0
            .iter()
            .filter(|rule| rule.outcome > Outcome::Allow)
            .map(|rule| rule.name.clone())
            .collect()
    }

    pub(crate) fn allowing(&self) -> impl Iterator<Item = &P> {
        self.0
            .iter()
            .filter(|rule| rule.outcome == Outcome::Allow)
            .map(|rule| &rule.pattern)
    }

    /// `matches` is told whether doubt should widen the pattern, as it does for deny and ask, or narrow it.
    pub(crate) fn judge(
        &self,
        what: String,
        default: Outcome,
        matches: impl Fn(&P, bool) -> Match,
    ) -> Part {
        let found: Vec<_> = self
            .0
            .iter()
            .map(|rule| (rule, matches(&rule.pattern, rule.outcome > Outcome::Allow)))
            .collect();
        let matching = |how: Match| {
            found
                .iter()
                .filter(move |(_, found)| *found == how)
                .map(|(rule, _)| *rule)
        };
        let sure = matching(Match::Yes).next();
        let outcome = sure.map_or(default, |rule| rule.outcome);
        let doubted = matching(Match::Maybe).filter(|rule| rule.outcome > Outcome::Allow);
        let doubted: Vec<_> = doubted.map(|rule| rule.name.as_str()).collect();
        let first = sure.map(|rule| rule.name.as_str());
        let mut part = if outcome < Outcome::Deny && !doubted.is_empty() {
            Part::doubted(&what, &doubted, first.filter(|_| outcome == Outcome::Ask))
        } else {
            Part::decided(&what, outcome, first)
        };
        // A yes to one rule is no yes to another that asks about the same thing.
        if outcome == Outcome::Ask {
            for rule in matching(Match::Yes).filter(|rule| rule.outcome == Outcome::Ask) {
                part.also_asked_by(&what, Some(&rule.name));
            }
            if sure.is_none() {
                part.also_asked_by(&what, None);
            }
        }
        part
    }
}
