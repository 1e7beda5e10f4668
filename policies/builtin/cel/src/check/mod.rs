//! Mistakes that can be found at load.

mod fields;
pub(crate) mod names;
pub(crate) mod rules;
pub(crate) mod syntax;
pub(crate) mod unknown;
pub(crate) mod yields;

use std::ops::Range;

use callward_policy::ConfigError;
use cel::IdedExpr;
use cel::common::ast::SourceInfo;

/// An expression's text, for marking a part of it.
pub(crate) struct Source<'a> {
    text: &'a str,
    info: SourceInfo,
}

impl<'a> Source<'a> {
    pub(crate) fn new(text: &'a str, info: SourceInfo) -> Self {
        Self { text, info }
    }

    /// A mistake at an expression's own token: a literal, a name, or its operator.
    pub(crate) fn error(&self, at: &IdedExpr, message: String) -> ConfigError {
        ConfigError::new(message).span(self.token(at))
    }

    /// A mistake in a name that the parser places at the `.` or `(` beside it.
    fn error_in_name(&self, at: &IdedExpr, name: &str, message: String) -> ConfigError {
        let token = self.token(at);
        let nearest = self
            .text
            .match_indices(name)
            .map(|(start, _)| start..start + name.len())
            .min_by_key(|found| {
                found
                    .start
                    .saturating_sub(token.end)
                    .max(token.start.saturating_sub(found.end))
            });
        ConfigError::new(message).span(nearest.unwrap_or(token))
    }

    fn token(&self, expression: &IdedExpr) -> Range<usize> {
        let Some((first, last)) = self.info.offset_for(expression.id) else {
            return 0..self.text.len();
        };
        self.text.floor_char_boundary(first as usize)
            ..self.text.ceil_char_boundary(last as usize + 1)
    }
}

/// Suggests the choice that is nearest to a misspelt name, if one is near.
fn did_you_mean<'a>(name: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let name = name.to_lowercase();
    let scored = choices
        .into_iter()
        .map(|choice| (strsim::jaro_winkler(&name, &choice.to_lowercase()), choice));
    let (score, best) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (score > 0.82).then(|| format!("did you mean `{best}`?"))
}

/// Help for a name that must be one of a few.
fn one_of(name: &str, choices: &[&str]) -> String {
    did_you_mean(name, choices.iter().copied())
        .unwrap_or_else(|| format!("expected one of `{}`", choices.join("`, `")))
}
