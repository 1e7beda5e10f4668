//! Reading a policy's configuration, and saying what is wrong with it.

use std::fmt;
use std::ops::Range;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_path_to_error::{Path, Segment};

/// The configuration of a policy that takes none. Any setting is an error.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct NoConfig {}

/// One or more mistakes in a configuration.
///
/// The host shows each at its line in the operator's file, and does not load the folder.
///
/// # Examples
///
/// ```
/// use callward_policy::ConfigError;
///
/// let error = ConfigError::new("`max` is 0, so nothing can pass")
///     .at("/limits/0/max")
///     .help("raise it, or remove this limit");
/// assert_eq!(error.to_string(), "/limits/0/max: `max` is 0, so nothing can pass");
/// ```
#[derive(Debug)]
pub struct ConfigError(pub(crate) Vec<Problem>);

/// One mistake, as the WIT's `problem` carries it.
#[derive(Debug, Default)]
pub(crate) struct Problem {
    pub(crate) message: String,
    pub(crate) pointer: String,
    pub(crate) span: Option<Range<usize>>,
    pub(crate) help: Option<String>,
}

impl ConfigError {
    /// Makes an error with this message. It is about the whole configuration, until
    /// [`at`](Self::at) says otherwise.
    pub fn new(message: impl Into<String>) -> Self {
        Self(vec![Problem {
            message: message.into(),
            ..Problem::default()
        }])
    }

    /// Says which value is at fault, by a JSON pointer into the `[config]` table, such as
    /// `/limits/0/max`.
    pub fn at(self, pointer: &str) -> Self {
        self.change_each(|problem| problem.pointer = pointer.to_owned())
    }

    /// Narrows the mistake to these bytes of the value at fault, if that value is a string.
    ///
    /// By default the whole value is marked.
    pub fn span(self, bytes: Range<usize>) -> Self {
        self.change_each(|problem| problem.span = Some(bytes.clone()))
    }

    /// Adds a line that says how to put the mistake right. By default there is none.
    pub fn help(self, help: &str) -> Self {
        self.change_each(|problem| problem.help = Some(help.to_owned()))
    }

    /// Joins several errors, so that the operator sees them all at once.
    ///
    /// # Errors
    ///
    /// Fails with all of their mistakes, in order, unless there are none. On the joined error,
    /// [`at`](Self::at), [`span`](Self::span) and [`help`](Self::help) change every mistake.
    pub fn all(errors: impl IntoIterator<Item = Self>) -> Result<(), Self> {
        let problems: Vec<_> = errors.into_iter().flat_map(|error| error.0).collect();
        if problems.is_empty() {
            Ok(())
        } else {
            Err(Self(problems))
        }
    }

    fn change_each(mut self, change: impl Fn(&mut Problem)) -> Self {
        for problem in &mut self.0 {
            change(problem);
        }
        self
    }
}

/// One line for each mistake: its pointer, if it has one, and its message.
impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, problem) in self.0.iter().enumerate() {
            if index > 0 {
                writeln!(f)?;
            }
            if !problem.pointer.is_empty() {
                write!(f, "{}: ", problem.pointer)?;
            }
            f.write_str(&problem.message)?;
        }
        Ok(())
    }
}

impl std::error::Error for ConfigError {}

/// Reads a configuration. An error points at the value that could not be read.
pub(crate) fn parse<T: DeserializeOwned>(json: &str) -> Result<T, ConfigError> {
    let mut deserializer = serde_json::Deserializer::from_str(json);
    serde_path_to_error::deserialize(&mut deserializer).map_err(|error| {
        ConfigError::new(without_position(error.inner())).at(&to_pointer(error.path()))
    })
}

fn to_pointer(path: &Path) -> String {
    let mut pointer = String::new();
    for segment in path {
        match segment {
            Segment::Seq { index } => pointer = child(&pointer, &index.to_string()),
            Segment::Map { key } => pointer = child(&pointer, key),
            Segment::Enum { .. } | Segment::Unknown => {}
        }
    }
    pointer
}

/// The JSON pointer to one key of the value at `parent`.
pub(crate) fn child(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// An error's message without its line and column, which refer to JSON that nobody wrote.
pub(crate) fn without_position(error: &serde_json::Error) -> String {
    let message = error.to_string();
    match message.rsplit_once(" at line ") {
        Some((before, _position)) => before.to_owned(),
        None => message,
    }
}
