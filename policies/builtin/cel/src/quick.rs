//! The quick parser. It takes a seventeenth of the full one's fuel, but knows neither the extensions' macros nor
//! where a mistake stands, and it passes some text that is not CEL.

use cel::IdedExpr;
use cel::parser::PrattParser;
use cel::parser::pratt_parser::{Lexer, TokenKind};

use crate::tree;

/// Well within what the full parser takes, so that the quick one lets nothing more load.
const MAX_DEPTH: u16 = 32;

/// `None` leaves the text to the full parser.
pub(crate) fn parse(text: &str) -> Option<IdedExpr> {
    let parser = PrattParser::new()
        .enable_optional_syntax(true)
        .max_recursion_depth(MAX_DEPTH);
    is_plain(text)
        .then(|| parser.parse(text).ok())?
        .filter(|expression| tree::is_within(expression, MAX_DEPTH))
}

/// Whether the text keeps clear of everything that the quick parser passes and the full one may refuse.
fn is_plain(text: &str) -> bool {
    use TokenKind::*;
    let (mut lexer, mut previous, mut open) = (Lexer::new(text), TokEnd, 0_u16);
    loop {
        let token = lexer.lex();
        let spelling = text.get(token.start..token.end).unwrap_or_default();
        match (previous, token.kind) {
            (_, TokEnd) => return true,
            (_, TokError) | (TokMinus, TokExclamation) | (TokExclamation, TokMinus) => {
                return false;
            }
            // A forgotten quote would swallow the lines up to the next one.
            (_, TokString | TokBytes) if spelling.contains(['\n', '\r']) => return false,
            (_, TokBytes) if spelling.starts_with(['r', 'R']) => return false,
            (_, TokInt | TokUint) if spelling.contains('X') => return false,
            (_, TokWhitespace) if spelling.contains('\x0b') => return false,
            (_, TokWhitespace | TokComment) => continue,
            (_, TokLeftParen) if open == MAX_DEPTH => return false,
            (_, TokLeftParen) => open += 1,
            (_, TokRightParen) => open = open.saturating_sub(1),
            _ => {}
        }
        previous = token.kind;
    }
}
