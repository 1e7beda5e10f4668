//! Mistakes in a policies folder.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// A name is suggested only if its Jaro-Winkler similarity to what was written is above this.
const MIN_SIMILARITY: f64 = 0.82;

/// Why a policies folder did not load.
///
/// A folder loads whole or not at all. Loading goes on past the first mistake, so the error holds
/// every [`Problem`] that was found. It displays as one problem to a line.
///
/// # Examples
///
/// ```
/// let error = callward::Host::load("no/such/folder").unwrap_err();
/// for problem in error.problems() {
///     eprintln!("{}: {}", problem.file().display(), problem.message());
/// }
/// assert_eq!(error.problems()[0].help(), Some("check the path"));
/// ```
#[derive(Clone, Debug)]
pub struct LoadError(Vec<Problem>);

impl LoadError {
    pub(crate) fn new(mut problems: Vec<Problem>) -> Self {
        problems.sort_by(|a, b| a.sort_key().cmp(&b.sort_key()));
        Self(problems)
    }

    /// Returns the problems, ordered by file and then by position. There is at least one.
    pub fn problems(&self) -> &[Problem] {
        &self.0
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.0.iter().map(Problem::to_string).collect();
        f.write_str(&lines.join("\n"))
    }
}

impl std::error::Error for LoadError {}

/// One mistake in a policies folder, and where it is.
///
/// Those that stop a folder from loading are in a [`LoadError`]. Those that do not are in
/// [`Status::warnings`](crate::Status::warnings).
///
/// It displays as `FILE:LINE: MESSAGE (help: HELP)`, without the line or the help if it has none.
/// To show the mistake in its context, use [`text`](Self::text) and [`span`](Self::span).
///
/// # Examples
///
/// ```
/// let folder = tempfile::tempdir()?;
/// std::fs::write(folder.path().join("limits.toml"), "builtin = 'limit'")?;
///
/// let error = callward::Host::load(folder.path()).unwrap_err();
/// let problem = &error.problems()[0];
/// assert_eq!(problem.message(), "unknown built-in `limit`; did you mean `limits`?");
/// assert_eq!(problem.line(), Some(1));
/// assert_eq!(&problem.text().unwrap()[problem.span().unwrap()], "'limit'");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone)]
pub struct Problem {
    file: PathBuf,
    message: String,
    help: Option<String>,
    excerpt: Option<Excerpt>,
}

/// A file's whole text, and the part of it that is wrong.
#[derive(Clone)]
struct Excerpt {
    text: Arc<str>,
    span: Range<usize>,
}

impl Problem {
    pub(crate) fn in_file(file: &Path, message: impl Into<String>) -> Self {
        Self {
            file: file.to_owned(),
            message: message.into(),
            help: None,
            excerpt: None,
        }
    }

    /// Marks a part of the file's text. The span may come from a guest, so it is made to fit.
    pub(crate) fn at(mut self, text: &Arc<str>, span: Range<usize>) -> Self {
        let start = text.floor_char_boundary(span.start);
        let end = text.ceil_char_boundary(span.end.clamp(start, text.len()));
        self.excerpt = Some(Excerpt {
            text: Arc::clone(text),
            span: start..end,
        });
        self
    }

    /// Marks one place in the file's text. The line and the column, in bytes, count from 1.
    pub(super) fn at_position(self, text: &Arc<str>, line: usize, column: usize) -> Self {
        let earlier_lines = text.split_inclusive('\n').take(line.saturating_sub(1));
        let start = earlier_lines.map(str::len).sum::<usize>() + column.saturating_sub(1);
        self.at(text, start..start + 1)
    }

    /// Sets the help. An empty text means that there is none.
    pub(crate) fn with_help(mut self, help: impl Into<String>) -> Self {
        let help = help.into();
        self.help = if help.is_empty() { None } else { Some(help) };
        self
    }

    /// Turns a warning into the error that `strict = true` makes of it.
    pub(super) fn made_strict(mut self) -> Self {
        self.message += " (a warning, which `strict` in callward.toml refuses)";
        self
    }

    fn sort_key(&self) -> (&Path, Option<usize>) {
        (&self.file, self.span().map(|span| span.start))
    }

    /// Returns the path of the file or folder that is at fault.
    ///
    /// For a policy that the runtime supplied, and that so has no file, this is the policy's name.
    pub fn file(&self) -> &Path {
        &self.file
    }

    /// Returns what is wrong, without the file, the line or the help.
    ///
    /// It is written for a person, and its wording may change.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Returns advice on how to put it right, if there is any.
    pub fn help(&self) -> Option<&str> {
        self.help.as_deref()
    }

    /// Returns the whole text of the file, decoded and with LF line ends.
    ///
    /// It is `None` if the problem is not at a particular position, as for a file that cannot be
    /// read. [`span`](Self::span) and [`line`](Self::line) are then `None` too.
    pub fn text(&self) -> Option<&str> {
        let excerpt = self.excerpt.as_ref()?;
        Some(&excerpt.text)
    }

    /// Returns the range of bytes in [`text`](Self::text) that is at fault.
    ///
    /// It may be empty. Both ends are on character boundaries, so it is safe to slice the text by.
    pub fn span(&self) -> Option<Range<usize>> {
        let excerpt = self.excerpt.as_ref()?;
        Some(excerpt.span.clone())
    }

    /// Returns the line on which [`span`](Self::span) starts, counted from 1.
    pub fn line(&self) -> Option<usize> {
        let excerpt = self.excerpt.as_ref()?;
        let before = excerpt.text.get(..excerpt.span.start)?;
        Some(before.matches('\n').count() + 1)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        if let Some(line) = self.line() {
            write!(f, ":{line}")?;
        }
        write!(f, ": {}", self.message)?;
        if let Some(help) = self.help() {
            write!(f, " (help: {help})")?;
        }
        Ok(())
    }
}

impl fmt::Debug for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Help for a name that is none of the `choices`: the nearest one if it is close, or else them all.
pub(super) fn suggest(name: &str, choices: &[&str]) -> String {
    match nearest(name, choices) {
        Some(choice) => format!("did you mean `{choice}`?"),
        None => format!("expected one of `{}`", choices.join("`, `")),
    }
}

/// The choice that a name is likely to be a misspelling of.
pub(super) fn nearest<'a>(name: &str, choices: &[&'a str]) -> Option<&'a str> {
    let name = name.to_lowercase();
    let similarity = |choice: &str| strsim::jaro_winkler(&name, &choice.to_lowercase());
    let choices = choices.iter().copied();
    let nearest = choices.max_by(|a, b| similarity(a).total_cmp(&similarity(b)))?;
    (similarity(nearest) > MIN_SIMILARITY).then_some(nearest)
}
