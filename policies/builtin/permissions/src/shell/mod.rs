//! Patterns for commands: a program, its leading operands, and flags anywhere.

mod alternative;
mod arguments;
mod flag;
mod invocation;
mod known;

use callward_patterns::braces::{self, Lone};
use callward_policy::{ConfigError, warn};

use crate::rules::{Match, Pattern};
use alternative::Alternative;
pub(crate) use invocation::Invocation;

/// A pattern as it is written, and then each that its braces stand for.
pub(crate) struct ShellPattern(Vec<Alternative>);

impl ShellPattern {
    /// Whether it allows this command, and names this operand of it without a wildcard.
    pub(crate) fn allows_by_name(&self, command: &Invocation, operand: &str) -> bool {
        self.0
            .iter()
            .any(|one| one.names_operand(operand) && one.matches_narrowly(command))
    }
}

impl Pattern for ShellPattern {
    type Subject<'a> = Invocation<'a>;

    fn parse(text: &str) -> Result<Self, &'static str> {
        // The pattern also matches as it is written, since a command can hold braces in quotes.
        let mut alternatives = vec![Alternative::parse(text)?];
        if text.contains('{') {
            match expanded(text) {
                Ok(others) => alternatives.extend(others),
                Err(help) => {
                    let message = format!("the braces in `{text}` match only themselves");
                    warn(ConfigError::new(message).at("/shell").help(help));
                }
            }
        }
        Ok(Self(alternatives))
    }

    fn matches_widely(&self, command: &Invocation) -> Match {
        Match::best(self.0.iter().map(|one| one.matches_widely(command)))
    }

    fn matches_narrowly(&self, command: &Invocation) -> bool {
        self.0.iter().any(|one| one.matches_narrowly(command))
    }
}

/// The other patterns that this one's braces stand for.
fn expanded(text: &str) -> Result<Vec<Alternative>, &'static str> {
    let mut alternatives = Vec::new();
    for other in braces::expand(text, Lone::Text)? {
        if other != text && !other.trim().is_empty() {
            alternatives.push(Alternative::parse(&other)?);
        }
    }
    Ok(alternatives)
}
