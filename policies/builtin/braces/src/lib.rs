//! Spells out each `{a,b}` in a pattern, so that braces mean the same in paths, commands and the names of tools.

const MAX_ALTERNATIVES: usize = 256;

/// What braces with no comma between them mean.
#[derive(Clone, Copy, PartialEq)]
pub enum Lone {
    /// `{a}` is `a`, as in a glob.
    Choice,
    /// `stash@{0}` and `{}` are text, as in a shell.
    Text,
}

/// The patterns that this one stands for. A brace that has no partner is text.
///
/// ```
/// use callward_braces::{Lone, expand};
///
/// assert_eq!(expand("git {push,stash drop s@{0}}", Lone::Text)?, ["git push", "git stash drop s@{0}"]);
/// assert_eq!(expand("{a,b{c,d}}{e}", Lone::Choice)?, ["ae", "bce", "bde"]);
/// # Ok::<(), &str>(())
/// ```
///
/// # Errors
///
/// If there are more than 256. The error is help for the operator.
pub fn expand(pattern: &str, lone: Lone) -> Result<Vec<String>, &'static str> {
    let mut done = Vec::new();
    let mut waiting = vec![pattern.to_owned()];
    while let Some(text) = waiting.pop() {
        match first_group(&text, lone) {
            Some((before, choices, after)) => {
                waiting.extend(
                    choices
                        .iter()
                        .rev()
                        .map(|choice| [before, choice, after].concat()),
                );
            }
            None => done.push(text),
        }
        if done.len() + waiting.len() > MAX_ALTERNATIVES {
            return Err("it has more than 256 alternatives");
        }
    }
    Ok(done)
}

/// The text before the first group, its choices, and the text after it.
fn first_group(text: &str, lone: Lone) -> Option<(&str, Vec<&str>, &str)> {
    text.match_indices('{').find_map(|(open, _)| {
        let (choices, after) = choices(text.get(open + 1..)?)?;
        (choices.len() > 1 || lone == Lone::Choice).then_some((text.get(..open)?, choices, after))
    })
}

/// Splits the text that follows a `{` at its own commas, up to its `}`.
fn choices(text: &str) -> Option<(Vec<&str>, &str)> {
    let mut choices = Vec::new();
    let mut start = 0;
    let mut depth = 0_usize;
    for (index, sign) in text.char_indices() {
        match sign {
            '{' => depth += 1,
            '}' if depth > 0 => depth -= 1,
            ',' | '}' if depth == 0 => {
                choices.push(text.get(start..index)?);
                start = index + 1;
                if sign == '}' {
                    return Some((choices, text.get(start..)?));
                }
            }
            _ => {}
        }
    }
    None
}
