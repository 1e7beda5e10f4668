//! Mistakes in a policies folder.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Why a folder did not load: every problem that was found.
#[derive(Clone, Debug)]
pub struct LoadError(Vec<Problem>);

impl LoadError {
    pub(crate) fn new(mut problems: Vec<Problem>) -> Self {
        problems.sort_by(|a, b| {
            (&a.file, a.span().map(|span| span.start))
                .cmp(&(&b.file, b.span().map(|span| span.start)))
        });
        Self(problems)
    }

    /// The problems, by file and line. There is at least one.
    pub fn problems(&self) -> &[Problem] {
        &self.0
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            &self
                .0
                .iter()
                .map(Problem::to_string)
                .collect::<Vec<_>>()
                .join("\n"),
        )
    }
}

impl std::error::Error for LoadError {}

/// One mistake, and where it is.
#[derive(Clone)]
pub struct Problem {
    file: PathBuf,
    message: String,
    help: Option<String>,
    place: Option<(Arc<str>, Range<usize>)>,
}

impl Problem {
    pub(crate) fn in_file(file: &Path, message: impl Into<String>) -> Self {
        Self {
            file: file.to_owned(),
            message: message.into(),
            help: None,
            place: None,
        }
    }

    /// Marks a part of the file's text. The span may come from a guest, so it is made to fit.
    pub(crate) fn at(self, text: &Arc<str>, span: Range<usize>) -> Self {
        let start = text.floor_char_boundary(span.start);
        Self {
            place: Some((
                Arc::clone(text),
                start..text.ceil_char_boundary(span.end.clamp(start, text.len())),
            )),
            ..self
        }
    }

    pub(crate) fn with_help(self, help: impl Into<String>) -> Self {
        Self {
            help: Some(help.into()).filter(|help| !help.is_empty()),
            ..self
        }
    }

    /// A warning, as the mistake that `strict` makes of it.
    pub(super) fn made_strict(self) -> Self {
        Self {
            message: format!(
                "{} (a warning, which `strict` in callward.toml refuses)",
                self.message
            ),
            ..self
        }
    }

    /// The file or folder.
    pub fn file(&self) -> &Path {
        &self.file
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// How to put it right.
    pub fn help(&self) -> Option<&str> {
        self.help.as_deref()
    }

    /// The file's text, decoded and with LF line ends, if the problem is at a place in it.
    pub fn text(&self) -> Option<&str> {
        Some(&self.place.as_ref()?.0)
    }

    /// The bytes of [`text`](Self::text) that are at fault.
    pub fn span(&self) -> Option<Range<usize>> {
        Some(self.place.as_ref()?.1.clone())
    }

    /// The line that they start on, counted from 1.
    pub fn line(&self) -> Option<usize> {
        Some(
            self.text()?
                .get(..self.span()?.start)?
                .matches('\n')
                .count()
                + 1,
        )
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        self.line().map_or(Ok(()), |line| write!(f, ":{line}"))?;
        write!(f, ": {}", self.message)?;
        self.help()
            .map_or(Ok(()), |help| write!(f, " (help: {help})"))
    }
}

impl fmt::Debug for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Help for a name that must be one of a few: the nearest, or else all of them.
pub(super) fn one_of(name: &str, choices: &[&str]) -> String {
    let scored = choices
        .iter()
        .map(|choice| (strsim::jaro_winkler(&name.to_lowercase(), choice), choice));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, nearest)) if score > 0.82 => format!("did you mean `{nearest}`?"),
        _ => format!("expected one of `{}`", choices.join("`, `")),
    }
}
