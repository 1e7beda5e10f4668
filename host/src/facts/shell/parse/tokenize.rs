//! Calls brush's tokenizer, and works around the ways in which it differs from bash.

use std::collections::BTreeSet;
use std::panic::catch_unwind;

use brush_parser::{ParserOptions, Token, uncached_tokenize_str};

use crate::facts::shell::scan::is_name_character;
use crate::facts::shell::{Unfollowed, WorkBudget};

/// A private-use character that is put in each of the [`hazards`] while the tokenizer runs.
pub(super) const MARKER: char = '\u{f8fe}';

/// Splits a script into the tokens that the grammar is to be given.
pub(super) fn tokenize(
    text: &str,
    options: &ParserOptions,
    work: &mut WorkBudget,
) -> Result<Vec<Token>, Unfollowed> {
    let mut tokens = tokenize_with_markers(text, options)?;
    // The tokenizer empties a `${NAME}` that shares its line with a here-document.
    if tokens.iter().any(|token| token.to_str().contains("${}")) {
        work.spend(text.len())?;
        let rewritten: String = text.split_inclusive('\n').map(without_braces).collect();
        tokens = tokenize_with_markers(&rewritten, options)?;
    }
    Ok(separate_parentheses(tokens))
}

/// The indexes at which the tokenizer would be misled, unless they are inside quotes, a comment or
/// a here-document.
///
/// It never finishes a here-document with an empty delimiter, as in `<<''`, and it takes the `#` in
/// `<(a)#` for the start of a comment.
pub(super) fn hazards(text: &str) -> Vec<usize> {
    let mut indexes: Vec<_> = text
        .match_indices('<')
        .filter_map(|(index, _)| empty_delimiter(text, index))
        .collect();
    if text.contains("<(") || text.contains(">(") || text.contains("=(") {
        indexes.extend(text.match_indices(")#").map(|(index, _)| index + 1));
    }
    indexes
}

/// If a here-document whose delimiter opens with two quotes starts at `index`, returns the index
/// between those quotes.
fn empty_delimiter(text: &str, index: usize) -> Option<usize> {
    let (before, operator) = text.split_at(index);
    let is_here_string = before.ends_with('<');
    if is_here_string {
        return None;
    }
    let after_operator = operator.strip_prefix("<<")?;
    let delimiter = after_operator.trim_start_matches(['-', ' ', '\t']);
    let after_quote = delimiter.strip_prefix(['\'', '"'])?;
    let is_empty = after_quote.starts_with(['\'', '"']);
    is_empty.then_some(text.len() - after_quote.len())
}

/// Defuses each hazard with a [`MARKER`], tokenises, and takes the markers out again.
///
/// A marker that ends up inside a word was in plain text, where it did no harm. One that starts a
/// word was in a real hazard, and the script is refused.
fn tokenize_with_markers(text: &str, options: &ParserOptions) -> Result<Vec<Token>, Unfollowed> {
    let marked = insert_markers(text);
    // The tokenizer panics on some here-documents that are cut short inside a substitution.
    let mut tokens = catch_unwind(|| uncached_tokenize_str(&marked, &options.tokenizer_options()))
        .map_err(|_| Unfollowed::ParserFailed)?
        .map_err(|_| Unfollowed::Unparsable)?;

    for token in &mut tokens {
        if let Token::Word(word, _) = token {
            if word.starts_with(MARKER) {
                return Err(Unfollowed::Ambiguous);
            }
            word.retain(|c| c != MARKER);
        }
    }
    Ok(tokens)
}

/// Returns the text with a marker in each hazard, and with a line break at its end.
fn insert_markers(text: &str) -> String {
    let hazards: BTreeSet<_> = hazards(text).into_iter().collect();
    let mut marked = String::with_capacity(text.len() + 1);
    for (index, c) in text.char_indices() {
        if hazards.contains(&index) {
            marked.push(MARKER);
        }
        marked.push(c);
    }
    marked.push('\n');
    marked
}

/// On a line that starts a here-document, writes `${NAME}` as `$NAME` where that means the same.
fn without_braces(line: &str) -> String {
    if !line.contains("<<") {
        return line.to_owned();
    }
    let mut rewritten = String::with_capacity(line.len());
    let mut rest = line;
    while let Some((before, after)) = rest.split_once("${") {
        rewritten.push_str(before);
        let name_length = after.find(|c| !is_name_character(c)).unwrap_or(after.len());
        let (name, after_name) = after.split_at(name_length);
        match after_name.strip_prefix('}') {
            Some(tail) if !name.is_empty() && !tail.starts_with(is_name_character) => {
                rewritten.extend(["$", name]);
                rest = tail;
            }
            _ => {
                rewritten.push_str("${");
                rest = after;
            }
        }
    }
    rewritten + rest
}

/// Adds a line break wherever [`needs_line_break`] calls for one.
fn separate_parentheses(tokens: Vec<Token>) -> Vec<Token> {
    let mut separated = Vec::with_capacity(tokens.len());
    for token in tokens {
        if let Some(previous) = separated.last()
            && needs_line_break(previous, &token)
        {
            separated.push(Token::Operator("\n".to_owned(), token.location().clone()));
        }
        separated.push(token);
    }
    separated
}

/// Without a line break, the grammar takes `( (a) )` for arithmetic, and `esac)` for a pattern.
fn needs_line_break(previous: &Token, next: &Token) -> bool {
    let both_are = |operator| is_operator(previous, operator) && is_operator(next, operator);
    if both_are("(") || both_are(")") {
        let has_gap = previous.location().end.index != next.location().start.index;
        if has_gap {
            return true;
        }
    }
    previous.to_str() == "esac" && is_operator(next, ")")
}

fn is_operator(token: &Token, operator: &str) -> bool {
    matches!(token, Token::Operator(text, _) if text == operator)
}
