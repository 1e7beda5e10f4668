//! Matches a name against a glob.
//!
//! Braces are not expanded here, so a glob may stand for any number of alternatives. The matcher
//! never backtracks: its time is about the length of the glob times that of the name.

use super::lexer::{self, SyntaxError, Token};
use super::{Dialect, bytewise};
use crate::braces;

#[derive(Clone, Debug)]
pub(super) struct Glob {
    steps: Vec<Step>,
    dialect: Dialect,
}

#[derive(Clone, Debug)]
enum Step {
    Token(Token),
    /// `{a,b}`, with at least one choice.
    Choices(Vec<Vec<Step>>),
}

impl Glob {
    pub(super) fn new(text: &str, dialect: Dialect) -> Result<Self, SyntaxError> {
        let mut tokens = lexer::tokens(text, dialect)?;
        if dialect == Dialect::Settings {
            tokens = bytewise::tokens(tokens);
        }
        Ok(Self {
            steps: steps(&tokens),
            dialect,
        })
    }

    pub(super) fn matches(&self, name: &str) -> bool {
        let name = match self.dialect {
            Dialect::Settings => bytewise::text(name),
            Dialect::Limits => name.into(),
        };
        advance(&self.steps, &name, vec![0]).contains(&name.len())
    }
}

/// Turns each pair of braces into one step. The lexer has limited how deeply they nest.
fn steps(mut tokens: &[Token]) -> Vec<Step> {
    let mut sequence = Vec::new();
    while let Some(group) = braces::groups(tokens).next() {
        sequence.extend(group.before.iter().cloned().map(Step::Token));
        let mut choices: Vec<_> = group.choices.into_iter().map(steps).collect();
        choices.retain(|choice| !choice.is_empty());
        if !choices.is_empty() {
            sequence.push(Step::Choices(choices));
        }
        tokens = group.after;
    }
    sequence.extend(tokens.iter().cloned().map(Step::Token));
    sequence
}

/// Every offset in the name at which the steps can end, if they start at one of these.
///
/// Both lists of offsets are sorted.
fn advance(steps: &[Step], name: &str, mut offsets: Vec<usize>) -> Vec<usize> {
    for step in steps {
        let Some(&first) = offsets.first() else {
            break;
        };
        match step {
            Step::Token(Token::Char(wanted) | Token::Brace(wanted)) => {
                advance_one(name, &mut offsets, |found| found == *wanted);
            }
            Step::Token(Token::AnyChar) => advance_one(name, &mut offsets, |_| true),
            Step::Token(Token::Class(class)) => {
                advance_one(name, &mut offsets, |found| class.matches(found));
            }
            Step::Token(Token::AnyText) => {
                offsets.clear();
                offsets.extend((first..=name.len()).filter(|&end| name.is_char_boundary(end)));
            }
            Step::Token(Token::AnyFolders) => {
                let after_slashes = name.match_indices('/').map(|(slash, _)| slash + 1);
                merge(&mut offsets, after_slashes.filter(|&end| end > first));
            }
            Step::Choices(choices) => {
                let starts = std::mem::take(&mut offsets);
                for choice in choices {
                    merge(&mut offsets, advance(choice, name, starts.clone()));
                }
            }
        }
    }
    offsets
}

/// Moves each offset past one character, and drops those at which the character does not fit.
fn advance_one(name: &str, offsets: &mut Vec<usize>, fits: impl Fn(char) -> bool) {
    offsets.retain_mut(|offset| {
        let Some(next) = name.get(*offset..).and_then(|rest| rest.chars().next()) else {
            return false;
        };
        *offset += next.len_utf8();
        fits(next)
    });
}

fn merge(offsets: &mut Vec<usize>, more: impl IntoIterator<Item = usize>) {
    offsets.extend(more);
    offsets.sort_unstable();
    offsets.dedup();
}
