//! A TOML file that is read one setting at a time, so that every mistake is reported at its place.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use toml::Spanned;
use toml::de::DeValue;

use super::files::File;
use super::problem::{Problem, one_of};
use super::text;

#[derive(Default)]
pub(super) struct Document {
    path: PathBuf,
    text: Arc<str>,
    /// The settings that have not been taken.
    rest: Map<String, Value>,
    places: Vec<Place>,
    /// The settings that were asked for.
    known: Vec<&'static str>,
    pub(super) problems: Vec<Problem>,
}

struct Place {
    pointer: String,
    key: Range<usize>,
    value: Range<usize>,
    /// The value, if it is a string.
    text: Option<String>,
}

impl Document {
    pub(super) fn parse(file: &File) -> Result<Self, Problem> {
        let text = text::decode(file)?;
        let root = toml::de::DeTable::parse(&text).map_err(|error| {
            let problem = Problem::in_file(
                &file.path,
                format!("this is not valid TOML: {}", error.message()),
            );
            let problem = problem.at(&text, error.span().unwrap_or_default());
            let line = problem
                .line()
                .and_then(|number| text.lines().nth(number - 1));
            match line.and_then(|line| {
                line.chars()
                    .find(|found| found.is_whitespace() && !found.is_ascii())
            }) {
                Some(space) => problem.with_help(format!(
                    "replace U+{:04X} on this line with a plain space",
                    u32::from(space)
                )),
                None => problem,
            }
        })?;
        let mut document = Self {
            path: file.path.clone(),
            text: Arc::clone(&text),
            ..Self::default()
        };
        for (key, value) in root.get_ref() {
            let value = document.convert(child("", key.get_ref()), key.span(), value);
            document.rest.insert(key.get_ref().to_string(), value);
        }
        Ok(document)
    }

    fn convert(&mut self, pointer: String, key: Range<usize>, value: &Spanned<DeValue>) -> Value {
        let text = value.get_ref().as_str().map(str::to_owned);
        self.places.push(Place {
            pointer: pointer.clone(),
            key,
            value: value.span(),
            text,
        });
        let converted = match value.get_ref() {
            DeValue::String(text) => Some(text.as_ref().into()),
            DeValue::Boolean(flag) => Some((*flag).into()),
            DeValue::Datetime(time) => Some(time.to_string().into()),
            DeValue::Integer(number) => i64::from_str_radix(number.as_str(), number.radix())
                .ok()
                .map(Into::into),
            DeValue::Float(number) => number
                .as_str()
                .parse()
                .ok()
                .and_then(serde_json::Number::from_f64)
                .map(Into::into),
            DeValue::Array(items) => Some(
                items
                    .iter()
                    .enumerate()
                    .map(|(i, item)| self.convert(format!("{pointer}/{i}"), item.span(), item))
                    .collect(),
            ),
            DeValue::Table(table) => {
                let entry = |(key, item): (&Spanned<toml::de::DeString>, _)| {
                    (
                        key.get_ref().to_string(),
                        self.convert(child(&pointer, key.get_ref()), key.span(), item),
                    )
                };
                Some(table.iter().map(entry).collect())
            }
        };
        converted.unwrap_or_else(|| {
            self.refuse(&pointer, "this number is out of range", "");
            0.into()
        })
    }

    pub(super) fn has(&self, pointer: &str) -> bool {
        self.places.iter().any(|place| place.pointer == pointer)
    }

    /// Takes a setting. One of the wrong type is reported, and is then absent.
    pub(super) fn take<T: DeserializeOwned>(&mut self, key: &'static str) -> Option<T> {
        self.known.push(key);
        let value = self.rest.remove(key)?;
        self.read(&child("", key), value)
    }

    /// Reads a value that stands at a pointer.
    pub(super) fn read<T: DeserializeOwned>(&mut self, pointer: &str, value: Value) -> Option<T> {
        let error = match serde_path_to_error::deserialize(value) {
            Ok(value) => return Some(value),
            Err(error) => error,
        };
        let pointer =
            error
                .path()
                .iter()
                .fold(pointer.to_owned(), |pointer, segment| match segment {
                    serde_path_to_error::Segment::Seq { index } => format!("{pointer}/{index}"),
                    serde_path_to_error::Segment::Map { key } => child(&pointer, key),
                    _ => pointer,
                });
        let problem = self.problem(&pointer, None, &error.inner().to_string(), "");
        self.problems.push(problem);
        None
    }

    /// Takes a string and makes something of it. `parse` fails with a message, and `help` says what is wanted.
    pub(super) fn take_with<T>(
        &mut self,
        key: &'static str,
        help: &str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Option<T> {
        let pointer = child("", key);
        let Value::String(text) = self.take(key)? else {
            self.refuse(&pointer, &format!("`{key}` must be a string"), help);
            return None;
        };
        parse(&text)
            .map_err(|message| self.refuse(&pointer, &message, help))
            .ok()
    }

    /// Like [`take_with`](Self::take_with), for a list of strings.
    pub(super) fn take_each<T>(
        &mut self,
        key: &'static str,
        help: &str,
        parse: impl Fn(&str) -> Result<T, String>,
    ) -> Option<Vec<T>> {
        let items: Vec<String> = self.take(key)?;
        let parse = |(index, item): (usize, &String)| {
            parse(item)
                .map_err(|message| self.refuse(&format!("/{key}/{index}"), &message, help))
                .ok()
        };
        items
            .iter()
            .enumerate()
            .map(parse)
            .collect::<Vec<_>>()
            .into_iter()
            .collect()
    }

    pub(super) fn take_duration(&mut self, key: &'static str) -> Option<Duration> {
        self.take_with(
            key,
            r#"write a time with its unit, such as "200ms", "30s" or "1h""#,
            |text| {
                let duration = humantime::parse_duration(text)
                    .ok()
                    .filter(|duration| !duration.is_zero());
                duration.ok_or_else(|| format!("`{key}` must be a time above zero, not `{text}`"))
            },
        )
    }

    /// Reports each setting that nobody asked for.
    pub(super) fn refuse_the_rest(&mut self) {
        for key in std::mem::take(&mut self.rest).keys() {
            self.refuse(
                &child("", key),
                &format!("unknown setting `{key}`"),
                &one_of(key, &self.known),
            );
        }
    }

    pub(super) fn refuse(&mut self, pointer: &str, message: &str, help: &str) {
        self.problems
            .push(self.problem(pointer, None, message, help));
    }

    /// A problem at the value that a pointer names, or else at the nearest one that holds it.
    pub(super) fn problem(
        &self,
        pointer: &str,
        within: Option<Range<usize>>,
        message: &str,
        help: &str,
    ) -> Problem {
        let (message, help) = match message
            .split_once(", expected ")
            .filter(|_| help.is_empty() && message.starts_with("unknown "))
        {
            Some((unknown, choices)) => {
                let choices: Vec<_> = choices.split('`').skip(1).step_by(2).collect();
                (
                    unknown,
                    one_of(unknown.split('`').nth(1).unwrap_or_default(), &choices),
                )
            }
            None => (message, help.to_owned()),
        };
        let message = message
            .replace("unknown field", "unknown setting")
            .replace("unknown variant", "unknown value");
        let at_key = message.starts_with("unknown setting");
        let problem = Problem::in_file(&self.path, message).with_help(help);
        let holds = |place: &&Place| {
            pointer
                .strip_prefix(&place.pointer)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        match self
            .places
            .iter()
            .filter(holds)
            .max_by_key(|place| place.pointer.len())
        {
            Some(place) if at_key => problem.at(&self.text, place.key.clone()),
            Some(place) => problem.at(
                &self.text,
                within
                    .and_then(|span| self.find(place, span))
                    .unwrap_or(place.value.clone()),
            ),
            None => problem,
        }
    }

    /// Where a part of a string stands in the file, in which the string has quotes and perhaps escapes.
    fn find(&self, place: &Place, span: Range<usize>) -> Option<Range<usize>> {
        let (written, meant) = (self.text.get(place.value.clone())?, place.text.as_deref()?);
        let part = meant.get(span.clone()).filter(|part| !part.is_empty())?;
        let start = match written.rfind(meant) {
            Some(start) => start + span.start,
            None => {
                written
                    .match_indices(part)
                    .nth(meant.get(..span.start)?.matches(part).count())?
                    .0
            }
        };
        Some(place.value.start + start..place.value.start + start + part.len())
    }
}

pub(super) fn child(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}
