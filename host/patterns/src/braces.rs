//! Finds and expands `{a,b}`, in paths, commands and the names of tools.
//!
//! [`expand`] does the whole job for plain text. Text in which a brace may be quoted or escaped is
//! first turned into [`Symbol`]s, and [`groups`] finds the braces among those.

/// The most patterns or words that one is expanded to.
pub const MAX_ALTERNATIVES: usize = 256;

/// One unit of a text that may hold braces.
pub trait Symbol: Clone {
    /// The character that this is, unless it is quoted, escaped or no character at all.
    fn bare(&self) -> Option<char>;
}

impl Symbol for char {
    fn bare(&self) -> Option<char> {
        Some(*self)
    }
}

/// A text, divided at one pair of braces.
#[derive(Debug)]
pub struct Group<'a, S> {
    /// What precedes the `{`.
    pub before: &'a [S],
    /// What the braces hold, split at their own commas. There is always at least one choice.
    pub choices: Vec<&'a [S]>,
    /// What follows the `}`.
    pub after: &'a [S],
}

impl<'a, S: Symbol> Group<'a, S> {
    /// The whole text, with this choice instead of the braces.
    pub fn with(&self, choice: &[S]) -> Vec<S> {
        [self.before, choice, self.after].concat()
    }

    /// The group that opens at this index, if that is a `{` and it has a partner.
    fn at(text: &'a [S], open: usize) -> Option<Self> {
        if text.get(open)?.bare() != Some('{') {
            return None;
        }
        let mut choices = Vec::new();
        let mut start = open + 1;
        let mut depth = 0_usize;
        for (index, symbol) in text.iter().enumerate().skip(start) {
            match symbol.bare() {
                Some('{') => depth += 1,
                Some('}') if depth > 0 => depth -= 1,
                Some(',') if depth == 0 => {
                    choices.push(text.get(start..index)?);
                    start = index + 1;
                }
                Some('}') => {
                    choices.push(text.get(start..index)?);
                    return Some(Self {
                        before: text.get(..open)?,
                        choices,
                        after: text.get(index + 1..)?,
                    });
                }
                _ => {}
            }
        }
        None
    }
}

/// Each pair of braces, in the order in which they open. A brace that has no partner is text.
pub fn groups<S: Symbol>(text: &[S]) -> impl Iterator<Item = Group<'_, S>> {
    (0..text.len()).filter_map(|open| Group::at(text, open))
}

/// What braces with no comma between them mean.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lone {
    /// `{a}` is `a`, as in a glob.
    Choice,
    /// `stash@{0}` and `{}` are text, as in a shell.
    Text,
}

/// The patterns that this one stands for, in order.
///
/// ```
/// use callward_patterns::braces::{Lone, expand};
///
/// assert_eq!(expand("git {push,drop s@{0}}", Lone::Text)?, ["git push", "git drop s@{0}"]);
/// assert_eq!(expand("{a,b{c,d}}{e}", Lone::Choice)?, ["ae", "bce", "bde"]);
/// # Ok::<(), &str>(())
/// ```
///
/// # Errors
///
/// If there are more than [`MAX_ALTERNATIVES`]. The error is help for the operator.
pub fn expand(pattern: &str, lone: Lone) -> Result<Vec<String>, &'static str> {
    let mut expanded = Vec::new();
    let mut pending: Vec<Vec<char>> = vec![pattern.chars().collect()];
    while let Some(text) = pending.pop() {
        let first = groups(&text).find(|group| group.choices.len() > 1 || lone == Lone::Choice);
        match first {
            // The last choice is pushed first, so that they are popped in the order written.
            Some(group) => pending.extend(group.choices.iter().rev().map(|one| group.with(one))),
            None => expanded.push(text.iter().collect()),
        }
        if expanded.len() + pending.len() > MAX_ALTERNATIVES {
            return Err("it has more than 256 alternatives");
        }
    }
    Ok(expanded)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn choices_nest_multiply_and_may_be_empty() {
        assert_eq!(
            expand("{a,b{,é}}{1,2}", Lone::Text).unwrap(),
            ["a1", "a2", "b1", "b2", "bé1", "bé2"]
        );
    }

    #[test]
    fn a_brace_without_a_partner_is_text() {
        assert_eq!(expand("}{x{a,b}", Lone::Choice).unwrap(), ["}{xa", "}{xb"]);
    }

    #[test]
    fn braces_without_a_comma_are_a_choice_or_text() {
        assert_eq!(expand("{{a,b}}{}", Lone::Choice).unwrap(), ["a", "b"]);
        assert_eq!(expand("{{a,b}}{}", Lone::Text).unwrap(), ["{a}{}", "{b}{}"]);
    }

    #[test]
    fn too_many_alternatives_are_refused() {
        let most = expand(&"{a,b}".repeat(8), Lone::Text).unwrap();
        assert_eq!(most.len(), MAX_ALTERNATIVES);
        assert!(expand(&"{a,b}".repeat(9), Lone::Text).is_err());
    }
}
