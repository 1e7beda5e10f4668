//! Pointing at the part of an expression's text that holds a mistake.

use std::ops::Range;

use callward_policy::ConfigError;
use cel::IdedExpr;
use cel::common::ast::{Expr, SourceInfo};
use cel::parser::pratt_parser::{Lexer, TokenKind};

use crate::tree;

/// The most of an expression that a message quotes.
const MAX_QUOTED_BYTES: usize = 160;

/// An expression's text, and where the parser found each of its parts.
pub(crate) struct Source<'a> {
    pub(crate) text: &'a str,
    positions: SourceInfo,
}

impl<'a> Source<'a> {
    pub(crate) fn new(text: &'a str, positions: SourceInfo) -> Self {
        Self { text, positions }
    }

    /// A mistake at an expression's own token: a literal, a name, or its operator.
    pub(crate) fn error(&self, expression: &IdedExpr, message: impl Into<String>) -> ConfigError {
        ConfigError::new(message).span(self.token(expression))
    }

    /// A mistake in the name of a field or a function.
    ///
    /// The parser gives the position of the `.` or `(` beside such a name, so this marks the
    /// occurrence of the name that is nearest to it.
    pub(crate) fn error_in_name(
        &self,
        expression: &IdedExpr,
        name: &str,
        message: String,
    ) -> ConfigError {
        let token = self.token(expression);
        let nearest = self.nearest(name, &token);
        ConfigError::new(message).span(nearest.unwrap_or(token))
    }

    /// The span of an expression with all of its parts.
    pub(crate) fn extent(&self, expression: &IdedExpr) -> Range<usize> {
        let mut extent = self.token(expression);
        tree::each_node(expression, &mut |part| {
            if self.positions.offset_for(part.id).is_some() {
                let span = self.with_own_name(part);
                extent = extent.start.min(span.start)..extent.end.max(span.end);
            }
        });
        self.with_brackets_closed(extent)
    }

    /// The text of an expression, or the start of it.
    pub(crate) fn quote(&self, expression: &IdedExpr) -> &'a str {
        let Range { start, end } = self.extent(expression);
        let end = self
            .text
            .floor_char_boundary(end.min(start + MAX_QUOTED_BYTES));
        self.text.get(start..end).unwrap_or(self.text)
    }

    /// The line and the column at which an expression starts, both counted from 1.
    pub(crate) fn position(&self, expression: &IdedExpr) -> (usize, usize) {
        let (before, _) = self.text.split_at(self.extent(expression).start);
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        (line, column)
    }

    /// An expression's own token, with the name of the field or the function that goes with it.
    fn with_own_name(&self, expression: &IdedExpr) -> Range<usize> {
        let token = self.token(expression);
        let name = match &expression.expr {
            Expr::Select(select) => select.field.as_str(),
            Expr::Call(call) if !tree::is_operator(call) => &call.func_name,
            _ => return token,
        };
        match self.nearest(name, &token) {
            Some(span) => span.start.min(token.start)..span.end.max(token.end),
            None => token,
        }
    }

    /// Widens a span over the brackets that it opens or closes, which the parser does not record.
    fn with_brackets_closed(&self, span: Range<usize>) -> Range<usize> {
        let mut lexer = Lexer::new(self.text);
        let mut open = Vec::new();
        let mut widened = span.clone();
        loop {
            let token = lexer.lex();
            match token.kind {
                TokenKind::TokEnd | TokenKind::TokError => return widened,
                TokenKind::TokLeftParen | TokenKind::TokLeftBracket | TokenKind::TokLeftBrace => {
                    open.push(token.start);
                }
                TokenKind::TokRightParen
                | TokenKind::TokRightBracket
                | TokenKind::TokRightBrace => {
                    if let Some(start) = open.pop()
                        && (span.contains(&start) || span.contains(&token.start))
                    {
                        widened = widened.start.min(start)..widened.end.max(token.end);
                    }
                }
                _ => {}
            }
        }
    }

    /// The occurrence of a name that is nearest to a token.
    fn nearest(&self, name: &str, token: &Range<usize>) -> Option<Range<usize>> {
        self.text
            .match_indices(name)
            .map(|(start, _)| start..start + name.len())
            .min_by_key(|span| distance(span, token))
    }

    /// The span of an expression's own token, or of the whole text if that is not known.
    fn token(&self, expression: &IdedExpr) -> Range<usize> {
        let Some((first, last)) = self.positions.offset_for(expression.id) else {
            return 0..self.text.len();
        };
        let start = self.text.floor_char_boundary(first as usize);
        let end = self.text.ceil_char_boundary(last as usize + 1);
        start..end
    }
}

/// The number of bytes between two spans, which is 0 if they touch or overlap.
fn distance(a: &Range<usize>, b: &Range<usize>) -> usize {
    let after = a.start.saturating_sub(b.end);
    let before = b.start.saturating_sub(a.end);
    after.max(before)
}
