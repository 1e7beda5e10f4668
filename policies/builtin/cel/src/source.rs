//! Pointing at the part of an expression's text that holds a mistake.

use std::ops::Range;

use callward_policy::ConfigError;
use cel::IdedExpr;
use cel::common::ast::SourceInfo;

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
        let nearest = self
            .text
            .match_indices(name)
            .map(|(start, _)| start..start + name.len())
            .min_by_key(|span| distance(span, &token));
        ConfigError::new(message).span(nearest.unwrap_or(token))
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
