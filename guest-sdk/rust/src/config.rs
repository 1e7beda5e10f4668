//! Reading a policy's configuration, and saying what is wrong with it.

use std::fmt;
use std::ops::Range;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_path_to_error::Segment;

/// The configuration of a policy that takes none. Any setting is an error.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct NoConfig {}

/// One or more mistakes in a configuration. The host shows each at its place in the operator's file.
#[derive(Debug)]
pub struct ConfigError(pub(crate) Vec<Problem>);

#[derive(Debug, Default)]
pub(crate) struct Problem {
    pub(crate) message: String,
    pub(crate) pointer: String,
    pub(crate) span: Option<Range<usize>>,
    pub(crate) help: Option<String>,
}

impl ConfigError {
    /// A mistake in the configuration as a whole.
    pub fn new(message: impl Into<String>) -> Self {
        Self(vec![Problem {
            message: message.into(),
            ..Problem::default()
        }])
    }

    /// Places it at a JSON pointer, such as `/limits/0/max`.
    pub fn at(self, pointer: &str) -> Self {
        self.each(|problem| problem.pointer = pointer.to_owned())
    }

    /// Marks these bytes of the string that it is placed at.
    pub fn span(self, bytes: Range<usize>) -> Self {
        self.each(|problem| problem.span = Some(bytes.clone()))
    }

    /// Says how to put it right.
    pub fn help(self, help: &str) -> Self {
        self.each(|problem| problem.help = Some(help.to_owned()))
    }

    /// Reports all of these together, or succeeds if there are none.
    pub fn all(errors: impl IntoIterator<Item = Self>) -> Result<(), Self> {
        let problems: Vec<_> = errors.into_iter().flat_map(|error| error.0).collect();
        if problems.is_empty() {
            Ok(())
        } else {
            Err(Self(problems))
        }
    }

    fn each(mut self, change: impl FnMut(&mut Problem)) -> Self {
        self.0.iter_mut().for_each(change);
        self
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = self.0.iter().map(|problem| match problem.pointer.as_str() {
            "" => problem.message.clone(),
            pointer => format!("{pointer}: {}", problem.message),
        });
        f.write_str(&lines.collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for ConfigError {}

pub(crate) fn parse<T: DeserializeOwned>(json: &str) -> Result<T, ConfigError> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json)).map_err(
        |error| {
            let pointer: String = (error.path().iter())
                .filter_map(|segment| match segment {
                    Segment::Seq { index } => Some(format!("/{index}")),
                    Segment::Map { key } => Some(crate::event::child("", key)),
                    Segment::Enum { .. } | Segment::Unknown => None,
                })
                .collect();
            ConfigError::new(without_position(error.inner())).at(&pointer)
        },
    )
}

/// An error's message without its line and column, which refer to text that nobody wrote.
pub(crate) fn without_position(error: &serde_json::Error) -> String {
    let message = error.to_string();
    message
        .rsplit_once(" at line ")
        .map_or(message.as_str(), |(before, _)| before)
        .to_owned()
}
