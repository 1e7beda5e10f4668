//! The `cel` crate's quick parser, which is tried before its full one.
//!
//! It takes a seventeenth of the fuel. But it does not know the extensions' macros, it records no
//! positions, and it accepts some text that is not CEL. So it is given only text on which the two
//! parsers agree.

use cel::IdedExpr;
use cel::parser::PrattParser;
use cel::parser::pratt_parser::{Lexer, TokenKind};

use crate::tree;

/// Well within the full parser's limit, so that the quick one accepts nothing deeper than it does.
const MAX_DEPTH: u16 = 32;

const VERTICAL_TAB: char = '\x0b';

/// Parses the text, or returns `None` to leave it to the full parser.
pub(crate) fn parse(text: &str) -> Option<IdedExpr> {
    if !parsers_agree_on(text) {
        return None;
    }
    let parser = PrattParser::new()
        .enable_optional_syntax(true)
        .max_recursion_depth(MAX_DEPTH);
    let parsed = parser.parse(text).ok();
    parsed.filter(|expression| tree::is_within_depth(expression, MAX_DEPTH))
}

/// Whether the text avoids everything that the quick parser accepts and the full one may refuse.
fn parsers_agree_on(text: &str) -> bool {
    use TokenKind::*;
    let mut lexer = Lexer::new(text);
    let mut previous = TokEnd;
    let mut open_parentheses = 0_u16;
    loop {
        let token = lexer.lex();
        // The end has no spelling, and nor may a token that the lexer refuses.
        let spelling = text.get(token.start..token.end).unwrap_or_default();
        if is_doubtful_token(token.kind, spelling) {
            return false;
        }
        match (previous, token.kind) {
            (_, TokEnd) => return true,
            (_, TokWhitespace | TokComment) => continue,
            // CEL's grammar repeats `-` or `!`, and does not mix them.
            (TokMinus, TokExclamation) | (TokExclamation, TokMinus) => return false,
            // Parentheses leave no node in the tree, so their depth is counted here.
            (_, TokLeftParen) if open_parentheses == MAX_DEPTH => return false,
            (_, TokLeftParen) => open_parentheses += 1,
            (_, TokRightParen) => open_parentheses = open_parentheses.saturating_sub(1),
            _ => {}
        }
        previous = token.kind;
    }
}

/// Whether the full parser may refuse this token.
fn is_doubtful_token(kind: TokenKind, spelling: &str) -> bool {
    use TokenKind::*;
    match kind {
        TokError => true,
        // A forgotten quote would swallow the lines up to the next one.
        TokString | TokBytes if spelling.contains(['\n', '\r']) => true,
        // CEL has `br'…'` and `0x1F`, but not `rb'…'` or `0X1F`.
        TokBytes => spelling.starts_with(['r', 'R']),
        TokInt | TokUint => spelling.contains('X'),
        TokWhitespace => spelling.contains(VERTICAL_TAB),
        _ => false,
    }
}
