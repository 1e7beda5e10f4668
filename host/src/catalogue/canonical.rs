//! Makes arguments canonical, so that a policy and a tool cannot read one call in two ways.

use serde_json::{Map, Number, Value};

use super::{Entry, Kind};
use crate::fault::{Fault, shorten};
use crate::verdict::Cause;

/// One change that makes an argument canonical.
pub(super) enum Edit {
    Remove(String),
    /// Moves a value to the catalogue's spelling, converting it if `value` is given.
    Replace {
        given: String,
        name: String,
        value: Option<Value>,
    },
}

impl Edit {
    pub(super) fn apply(self, arguments: &mut Map<String, Value>) {
        match self {
            Self::Remove(key) => drop(arguments.remove(&key)),
            Self::Replace { given, name, value } => {
                let old = arguments.remove(&given);
                arguments.extend(value.or(old).map(|value| (name, value)));
            }
        }
    }
}

/// Whether two names are the same but for letter case and punctuation.
pub(crate) fn is_same_name(a: &str, b: &str) -> bool {
    // Through upper case, so that letters such as `ſ` and `ı` meet `s` and `i`.
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars()
            .flat_map(char::to_uppercase)
            .flat_map(char::to_lowercase)
            .filter(|c| c.is_alphanumeric())
    }
    fn ascii(name: &str) -> impl Iterator<Item = u8> {
        name.bytes()
            .filter(u8::is_ascii_alphanumeric)
            .map(|letter| letter.to_ascii_lowercase())
    }
    a == b
        || if a.is_ascii() && b.is_ascii() {
            ascii(a).eq(ascii(b))
        } else {
            letters(a).eq(letters(b))
        }
}

/// The arguments that a tool's entries name, with their types. Where two agree but for spelling, the first counts.
pub(super) struct Declared<'a> {
    names: Vec<&'a str>,
    kinds: Vec<(&'a str, Kind)>,
}

impl<'a> Declared<'a> {
    /// The entries come most exact first.
    pub(super) fn by(entries: impl Iterator<Item = &'a Entry> + Clone) -> Self {
        let typed = entries.clone().flat_map(|entry| &entry.arguments);
        let kinds: Vec<_> = typed.map(|(name, kind)| (name.as_str(), *kind)).collect();
        let roles = entries.flat_map(Entry::roles).map(|name| name.key.as_str());
        Self {
            names: roles.chain(kinds.iter().map(|(name, _)| *name)).collect(),
            kinds,
        }
    }

    fn spelling(&self, given: &str) -> Option<&'a str> {
        self.names
            .iter()
            .copied()
            .find(|name| is_same_name(name, given))
    }

    /// The same arguments under the catalogue's spellings, if any differs.
    pub(super) fn respelt(&self, arguments: &Map<String, Value>) -> Option<Map<String, Value>> {
        let respell = |(key, value): (&String, &Value)| {
            (self.spelling(key).unwrap_or(key).to_owned(), value.clone())
        };
        let differs = arguments
            .keys()
            .any(|key| self.spelling(key).is_some_and(|name| name != key));
        differs.then(|| arguments.iter().map(respell).collect())
    }

    pub(super) fn edits(&self, arguments: &Map<String, Value>) -> Result<Vec<Edit>, Fault> {
        let invalid = |message| Fault::new(Cause::InvalidArguments, message);
        let (mut edits, mut found) = (Vec::new(), Vec::<(&str, &String)>::new());
        for (given, value) in arguments {
            let Some(name) = self.spelling(given) else {
                continue;
            };
            if value.is_null() {
                // First, so that a null under the catalogue's spelling cannot remove a value moved there.
                edits.insert(0, Edit::Remove(given.clone()));
                continue;
            }
            if let Some((_, other)) = found.iter().find(|(known, _)| *known == name) {
                let [first, second] = [*other, given].map(|key| shorten(key.clone(), 64));
                return Err(invalid(format!(
                    "`{first}` and `{second}` are two spellings of `{name}`. Give only one."
                )));
            }
            found.push((name, given));
            let value = match self
                .kinds
                .iter()
                .find(|(typed, _)| is_same_name(typed, name))
            {
                Some(&(_, kind)) if !fits(kind, value) => {
                    Some(convert(kind, value).ok_or_else(|| {
                        invalid(format!("The argument `{name}` must be {}.", describe(kind)))
                    })?)
                }
                _ => None,
            };
            if value.is_some() || given != name {
                edits.push(Edit::Replace {
                    given: given.clone(),
                    name: name.to_owned(),
                    value,
                });
            }
        }
        Ok(edits)
    }
}

pub(super) fn fits(kind: Kind, value: &Value) -> bool {
    match kind {
        Kind::String => value.is_string(),
        Kind::Bool => value.is_boolean(),
        Kind::Int => value.is_i64() || value.is_u64(),
        Kind::Number => value.is_number(),
        Kind::List => value.is_array(),
        Kind::Object => value.is_object(),
    }
}

pub(super) fn convert(kind: Kind, value: &Value) -> Option<Value> {
    /// Past this, a float no longer tells one whole number from the next.
    const EXACT: f64 = (1u64 << 53) as f64;
    match (kind, value) {
        (Kind::Bool, Value::String(text)) => text
            .to_ascii_lowercase()
            .parse::<bool>()
            .ok()
            .map(Value::Bool),
        (Kind::Int | Kind::Number, Value::String(text)) => {
            let number = Value::Number(
                text.parse::<i64>()
                    .map(Number::from)
                    .or_else(|_| text.parse())
                    .ok()?,
            );
            if fits(kind, &number) {
                Some(number)
            } else {
                convert(kind, &number)
            }
        }
        (Kind::Int, Value::Number(number)) => number
            .as_f64()
            .filter(|float| float.fract() == 0.0 && float.abs() < EXACT)
            .map(|float| (float as i64).into()),
        _ => None,
    }
}

fn describe(kind: Kind) -> &'static str {
    match kind {
        Kind::String => "a string",
        Kind::Bool => "true or false",
        Kind::Int => "a whole number",
        Kind::Number => "a number",
        Kind::List => "a list",
        Kind::Object => "an object",
    }
}
