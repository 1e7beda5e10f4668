//! Turns a script into a syntax tree, using the `brush_parser` crate.
//!
//! brush cannot safely be given arbitrary input. Its grammar backtracks, so nesting costs it
//! exponential time, and its tokenizer differs from bash in a few corners. [`tokenize`] works
//! around the differences that can be mended. [`checks`] refuses the rest, and charges for the work
//! in advance.
//!
//! Words stay source text in the tree. brush's grammar for words is not used at all, because
//! [`scan`](super::scan) reads them in one pass.

mod checks;
mod tokenize;

use brush_parser::{ParserOptions, ast};

use super::{Unfollowed, WorkBudget};

const MAX_SCRIPT_BYTES: usize = 256 * 1024;
/// What parsing any script costs, besides one unit for each byte.
const WORK_PER_SCRIPT: usize = 64;

/// The language that a script is read in.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    Bash,
    Posix,
}

/// Parses a script, if brush is known to read it quickly and as a shell would.
pub(super) fn parse(
    text: &str,
    dialect: Dialect,
    work: &mut WorkBudget,
) -> Result<ast::Program, Unfollowed> {
    if text.len() > MAX_SCRIPT_BYTES {
        return Err(Unfollowed::TooComplex);
    }
    let options = ParserOptions {
        enable_extended_globbing: false,
        sh_mode: dialect == Dialect::Posix,
        ..ParserOptions::default()
    };

    work.spend(text.len() + WORK_PER_SCRIPT)?;
    checks::check_text(text, work)?;
    let tokens = tokenize::tokenize(text, &options, work)?;

    checks::check_tokens(&tokens)?;
    work.spend(checks::grammar_cost(&tokens))?;
    brush_parser::parse_tokens(&tokens, &options).map_err(|_| Unfollowed::Unparsable)
}
