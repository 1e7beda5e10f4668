//! A TOML file that is read one setting at a time, so that every mistake is reported with its line.
//!
//! A setting is named by a JSON pointer, such as `/rules/0/when`. In the methods here, an empty
//! `help` means that there is none.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Map, Number, Value};
use serde_path_to_error::Segment;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::files::File;
use super::locations::{Location, Locations};
use super::problem::{Problem, suggest};
use super::text;

const DURATION_HELP: &str = r#"write a time with its unit, such as "200ms", "30s" or "1h""#;

#[derive(Default)]
pub(super) struct Document {
    path: PathBuf,
    text: Arc<str>,
    locations: Locations,
    /// The settings that have not been taken.
    rest: Map<String, Value>,
    /// The keys that were asked for, from which one is suggested in place of an unknown key.
    known_keys: Vec<&'static str>,
    pub(super) problems: Vec<Problem>,
}

impl Document {
    /// Parses a settings file. Having no file is the same as having an empty one.
    pub(super) fn parse(file: Option<&File>) -> Result<Self, Problem> {
        let Some(file) = file else {
            return Ok(Self::default());
        };
        Self::of_text(&file.path, &text::decode(file)?)
    }

    /// Reads a TOML file that holds data, and no settings.
    pub(super) fn data(path: &Path, text: &Arc<str>) -> Result<Value, Problem> {
        let document = Self::of_text(path, text)?;
        match document.problems.into_iter().next() {
            Some(problem) => Err(problem),
            None => Ok(document.rest.into()),
        }
    }

    fn of_text(path: &Path, text: &Arc<str>) -> Result<Self, Problem> {
        let root = DeTable::parse(text).map_err(|error| not_toml(path, text, &error))?;
        let mut document = Self {
            path: path.to_owned(),
            text: Arc::clone(text),
            ..Self::default()
        };
        document.rest = document.convert_table("", root.get_ref());
        Ok(document)
    }

    fn convert_table(&mut self, pointer: &str, table: &DeTable) -> Map<String, Value> {
        let mut object = Map::new();
        for (key, value) in table {
            let value = self.convert(&child_pointer(pointer, key.get_ref()), key.span(), value);
            object.insert(key.get_ref().to_string(), value);
        }
        object
    }

    /// Converts a value to JSON, and notes where it and each of its parts are written.
    fn convert(&mut self, pointer: &str, key: Range<usize>, value: &Spanned<DeValue>) -> Value {
        self.locations.add(Location {
            pointer: pointer.to_owned(),
            key,
            value: value.span(),
            string: value.get_ref().as_str().map(str::to_owned),
        });
        match value.get_ref() {
            DeValue::String(text) => text.as_ref().into(),
            DeValue::Boolean(flag) => (*flag).into(),
            DeValue::Datetime(time) => time.to_string().into(),
            DeValue::Integer(digits) => {
                let integer = i64::from_str_radix(digits.as_str(), digits.radix()).ok();
                self.require_in_range(pointer, integer.map(Number::from))
            }
            DeValue::Float(digits) => {
                let float = digits.as_str().parse().ok();
                self.require_in_range(pointer, float.and_then(Number::from_f64))
            }
            DeValue::Array(items) => {
                let mut array = Vec::new();
                for (index, item) in items.iter().enumerate() {
                    array.push(self.convert(&format!("{pointer}/{index}"), item.span(), item));
                }
                array.into()
            }
            DeValue::Table(table) => self.convert_table(pointer, table).into(),
        }
    }

    /// Reports a number that could not be converted. Zero stands in, so that reading can go on.
    fn require_in_range(&mut self, pointer: &str, number: Option<Number>) -> Value {
        let Some(number) = number else {
            self.refuse(pointer, "this number is out of range", "");
            return 0.into();
        };
        number.into()
    }

    /// Whether the file has this setting, even if it is wrong or has been taken.
    pub(super) fn has(&self, pointer: &str) -> bool {
        self.locations.has(pointer)
    }

    /// A setting that has not been taken yet, as it is written.
    pub(super) fn peek(&self, key: &str) -> Option<&Value> {
        self.rest.get(key)
    }

    /// Takes a setting. One of the wrong type is reported, and gives `None`.
    pub(super) fn take<T: DeserializeOwned>(&mut self, key: &'static str) -> Option<T> {
        self.known_keys.push(key);
        let value = self.rest.remove(key)?;
        self.deserialize(&child_pointer("", key), value)
    }

    /// Deserializes the value that was taken from `pointer`. A mistake is reported at the part of
    /// the value that is wrong, and gives `None`.
    pub(super) fn deserialize<T: DeserializeOwned>(
        &mut self,
        pointer: &str,
        value: Value,
    ) -> Option<T> {
        let error = match serde_path_to_error::deserialize(value) {
            Ok(value) => return Some(value),
            Err(error) => error,
        };
        let mut pointer = pointer.to_owned();
        for segment in error.path() {
            match segment {
                Segment::Seq { index } => pointer = format!("{pointer}/{index}"),
                Segment::Map { key } => pointer = child_pointer(&pointer, key),
                _ => {}
            }
        }
        self.refuse(&pointer, &error.inner().to_string(), "");
        None
    }

    /// Takes a string and parses it. If `parse` fails, its message is reported with `help`.
    pub(super) fn take_with<T>(
        &mut self,
        key: &'static str,
        help: &str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Option<T> {
        let parsed = match self.take(key)? {
            Value::String(text) => parse(&text),
            _ => Err(format!("`{key}` must be a string")),
        };
        match parsed {
            Ok(value) => Some(value),
            Err(message) => {
                self.refuse(&child_pointer("", key), &message, help);
                None
            }
        }
    }

    /// Like [`take_with`](Self::take_with), for a list of strings. Every bad item is reported, and
    /// any of them makes the result `None`.
    pub(super) fn take_each<T>(
        &mut self,
        key: &'static str,
        help: &str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Option<Vec<T>> {
        let items: Vec<String> = self.take(key)?;
        let mut values = Vec::new();
        for (index, item) in items.iter().enumerate() {
            match parse(item) {
                Ok(value) => values.push(value),
                Err(message) => self.refuse(&format!("/{key}/{index}"), &message, help),
            }
        }
        if values.len() < items.len() {
            return None;
        }
        Some(values)
    }

    /// Takes a time above zero, such as `"30s"`.
    pub(super) fn take_duration(&mut self, key: &'static str) -> Option<Duration> {
        let parse = |text: &str| match humantime::parse_duration(text) {
            Ok(duration) if !duration.is_zero() => Ok(duration),
            _ => Err(format!("`{key}` must be a time above zero, not `{text}`")),
        };
        self.take_with(key, DURATION_HELP, parse)
    }

    /// Reports each setting that has not been taken.
    pub(super) fn refuse_the_rest(&mut self) {
        for key in std::mem::take(&mut self.rest).keys() {
            let message = format!("unknown setting `{key}`");
            let help = suggest(key, &self.known_keys);
            self.refuse(&child_pointer("", key), &message, &help);
        }
    }

    /// Reports a problem at a setting.
    pub(super) fn refuse(&mut self, pointer: &str, message: &str, help: &str) {
        let problem = self.problem(pointer, None, message, help);
        self.problems.push(problem);
    }

    /// Makes a problem at the value that a pointer names, or else at the nearest one that holds it.
    ///
    /// If that value is a string, `within` narrows the problem to a span of it.
    pub(super) fn problem(
        &self,
        pointer: &str,
        within: Option<Range<usize>>,
        message: &str,
        help: &str,
    ) -> Problem {
        let problem = reworded(&self.path, message, help);
        let Some(location) = self.locations.nearest(pointer) else {
            return problem;
        };
        let span = if problem.message().starts_with("unknown setting") {
            location.key.clone()
        } else {
            let narrowed = within.and_then(|span| location.span_in_file(&self.text, span));
            narrowed.unwrap_or(location.value.clone())
        };
        problem.at(&self.text, span)
    }
}

/// The pointer to a key of the table at `parent`.
pub(super) fn child_pointer(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}

fn not_toml(path: &Path, text: &Arc<str>, error: &toml::de::Error) -> Problem {
    let message = format!("this is not valid TOML: {}", error.message());
    let problem = Problem::in_file(path, message).at(text, error.span().unwrap_or(0..0));
    match unusual_space_on_line(&problem) {
        Some(space) => problem.with_help(format!(
            "replace U+{:04X} on this line with a plain space",
            u32::from(space)
        )),
        None => problem,
    }
}

/// Text that was pasted from a web page may have a space that TOML refuses and nobody can see.
fn unusual_space_on_line(problem: &Problem) -> Option<char> {
    let line = problem.text()?.lines().nth(problem.line()? - 1)?;
    line.chars().find(|c| c.is_whitespace() && !c.is_ascii())
}

/// Makes a problem of a message that may be serde's, in the words that the manual uses.
///
/// serde writes "unknown field `a`, expected one of `b`, `c`". If there is no other help, its list
/// becomes a suggestion.
fn reworded(path: &Path, mut message: &str, help: &str) -> Problem {
    let mut help = help.to_owned();
    if help.is_empty()
        && message.starts_with("unknown ")
        && let Some((unknown, expected)) = message.split_once(", expected ")
    {
        let name = backquoted(unknown).next().unwrap_or("");
        let choices: Vec<_> = backquoted(expected).collect();
        help = suggest(name, &choices);
        message = unknown;
    }
    let message = message
        .replace("unknown field", "unknown setting")
        .replace("unknown variant", "unknown value");
    Problem::in_file(path, message).with_help(help)
}

/// The parts of a text that are between backquotes.
fn backquoted(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}
